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

// secondCells views those of some pairs, with a row for each.
func secondCells(pairs []float64) simd.View {
	return simd.View{Data: pairs[simd.Cell:], Stride: simd.Pair}
}

var ones = simd.View{Data: []float64{1, 1, 1, 1, 1, 1, 1, 1}}

// withUnitTangents sets dst to the covariances of src, with tangent kernels of 1.
func (w *Work) withUnitTangents(dst, src []float64) {
	copy(dst, src)
	w.Backend.Binary(simd.Multiply, secondCells(dst), ones, false, ones, len(src)/simd.Pair, simd.Cell)
}

// Record is [Rule.Apply], and fills in a record of the same length as the pairs.
func (w *Work) Record(r *Rule, pairs []float64, record Record, at Places) {
	copy(record.In, pairs)
	w.withUnitTangents(record.Out, pairs)
	r.Apply(w.Backend.Lanes(simd.Precision{}), record.Out, at)
	copy(pairs, record.Out)
	w.Backend.Binary(simd.Multiply, secondCells(pairs), secondCells(pairs), false, secondCells(record.In), len(pairs)/simd.Pair, simd.Cell)
}

// eachChunk shows visit the partials of a few pairs at a time, and the word at which those start.
func (w *Work) eachChunk(r *Rule, record Record, at Places, visit func(first int, part Record, partials []float64)) {
	for first := 0; first < len(record.In); first += chunk * simd.Pair {
		part := record.Part(first, min(chunk*simd.Pair, len(record.In)-first))
		if own := at.after(first / simd.Pair * r.Width()); r.Closed != nil {
			w.Backend.Partials(w.partials[:], part.In, part.Out, own.Sides, own.Left, own.Right, r.Closed)
		} else {
			w.seriesPartials(r, part, own)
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

// seriesPartials uses the heat equation: a dual's derivative in p is half that dual with two more derivatives of the left function.
func (w *Work) seriesPartials(r *Rule, record Record, at Places) {
	count, width, isOdd := len(record.In)/simd.Pair, r.Width(), r.series.Step == 2
	sum := func(series simd.Series) []float64 {
		pairs := w.polynomials[:len(record.In)]
		w.withUnitTangents(pairs, record.In)
		w.Backend.Lanes(simd.Precision{}).Series(pairs, at.Sides, at.Left, at.Right, series)
		return pairs
	}
	numbers := func(i, k, lane int) (both [2]float64) {
		both[0], both[1] = at.Sides.At(at.Left+i*width+k, at.Right+i*width+k, lane)
		return both
	}
	const inverse, mean, curvature = 0, 1, 3

	sums := sum(r.byCovariance)
	for i := range count {
		for lane := range simd.Cell {
			inverses := numbers(i, inverse, lane)
			factor := inverses[0] * inverses[1]
			if isOdd {
				factor *= factor * record.In[i*simd.Pair+lane]
			}
			own := w.partials[i*simd.PartialWords+lane:]
			own[simd.ProductByC], own[simd.GainByC] = record.Out[i*simd.Pair+simd.Cell+lane], factor*sums[i*simd.Pair+simd.Cell+lane]
		}
	}
	series := r.byVariance
	for side, ofProduct := range [2]int{simd.ProductByP, simd.ProductByQ} {
		sums := sum(series)
		series.Shifts = [2]int{0, series.Shifts[0]}
		for i := range count {
			for lane := range simd.Cell {
				own, means := numbers(i, inverse, lane)[side], numbers(i, mean, lane)
				ofMean := numbers(i, curvature, lane)[side] * means[1-side] * own
				partials := w.partials[i*simd.PartialWords+ofProduct+lane:]
				partials[0] = (ofMean + (sums[i*simd.Pair+lane]-means[0]*means[1])*own*own) / 2
				partials[simd.Cell] = sums[i*simd.Pair+simd.Cell+lane] * own * own / 2
			}
		}
	}
}
