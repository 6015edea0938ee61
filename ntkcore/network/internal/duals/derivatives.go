package duals

import (
	"fastntk/ntkcore/internal/simd"
)

// Everything here is in float64.

// Record is what the derivatives need of some pairs' way through a dual.
type Record struct {
	In  []float64 // the pairs before it
	Out []float64 // their products and gains
}

// Part returns the record of some words.
func (r Record) Part(first, words int) Record {
	return Record{r.In[first:][:words], r.Out[first:][:words]}
}

// Record is [Rule.Apply], and fills in a record of the same length as the pairs.
func (w *Work) Record(r *Rule, pairs []float64, record Record, at Places) {
	w.Backend.SetTangentsAside(record.In, pairs)
	r.Apply(w.Backend.Lanes(simd.Precision{}), pairs, at)
	w.Backend.BringTangentsBack(record.Out, pairs, record.In)
}

// eachChunk shows visit the partials of a few pairs at a time, and the word at which those start.
func (w *Work) eachChunk(r *Rule, record Record, at Places, visit func(first int, part Record, partials []float64)) {
	for first := 0; first < len(record.In); first += chunk * simd.Pair {
		part := record.Part(first, min(chunk*simd.Pair, len(record.In)-first))
		if own := at.after(first / simd.Pair * r.Width()); r.Closed != nil {
			w.Backend.Partials(w.partials[:], part.In, part.Out, own.Sides, own.Left, own.Right, r.Closed)
		} else {
			w.Backend.SeriesPartials(w.partials[:], part.In, part.Out, own.Sides, own.Left, own.Right, own.of(r.slopes))
		}
		visit(first, part, w.partials[:])
	}
}

// PullBack takes adjoints back through a dual, as [simd.Backend.PullBack] does.
func (w *Work) PullBack(r *Rule, adjoints []float64, record Record, at Places, byP, byQ []float64) {
	w.eachChunk(r, record, at, func(first int, part Record, partials []float64) {
		w.Backend.PullBack(adjoints[first:][:len(part.In)], part.In, part.Out, partials, byP[first:], byQ[first:])
	})
}

// Tangent is the derivatives of some pairs in one parameter. The sides hold those of the variances, as the first of two numbers for each place.
type Tangent struct {
	Pairs []float64
	Places
}

// PushForward takes tangents through a dual.
func (w *Work) PushForward(r *Rule, tangents []Tangent, record Record, at Places) {
	w.eachChunk(r, record, at, func(first int, part Record, partials []float64) {
		for _, tangent := range tangents {
			for i := range len(part.In) / simd.Pair {
				pair, in := (*[simd.Pair]float64)(tangent.Pairs[first+i*simd.Pair:]), (*[simd.Pair]float64)(part.In[i*simd.Pair:])
				own, gains := (*[simd.PartialWords]float64)(partials[i*simd.PartialWords:]), (*[simd.Cell]float64)(part.Out[i*simd.Pair+simd.Cell:])
				place := tangent.after(2 * (first/simd.Pair + i))
				for lane := range simd.Cell {
					c := pair[lane]
					p, q := place.Sides.At(place.Left, place.Right, lane)
					ofGain := own[simd.GainByC+lane]*c + own[simd.GainByP+lane]*p + own[simd.GainByQ+lane]*q
					pair[lane] = own[simd.ProductByC+lane]*c + own[simd.ProductByP+lane]*p + own[simd.ProductByQ+lane]*q
					pair[simd.Cell+lane] = gains[lane]*pair[simd.Cell+lane] + in[simd.Cell+lane]*ofGain
				}
			}
		}
	})
}
