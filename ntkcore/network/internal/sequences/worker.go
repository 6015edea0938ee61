package sequences

import (
	"context"
	"slices"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
	"fastntk/ntkcore/network/internal/duals"
)

// bundle is some readings side by side, aligned at their ends. For each step it has a slot
// for every cell of them. A lane that has not begun, or holds no reading, has no input.
type bundle struct {
	readings     []reading
	steps, cells int
	inputs       simd.View // as simd.Layer.OtherInputs
	places       []float64 // the dual's numbers for each slot, as cells
	masks        []float64 // pairs of 1 in the lanes that have begun, and else of 0
	begun        int       // the step from which all readings have
}

func zeroed(values []float64, n int) []float64 {
	values = slices.Grow(values[:0], n)[:n]
	clear(values)
	return values
}

func (b *bundle) pack(readings []reading) {
	shortest, longest := readings[0].steps, 0
	for _, r := range readings {
		shortest, longest = min(shortest, r.steps), max(longest, r.steps)
	}
	b.readings, b.steps, b.begun = readings, longest, longest-shortest
	b.cells = tile.Count(len(readings), simd.Cell)
	count := b.steps * b.cells
	b.inputs = simd.View{Data: zeroed(b.inputs.Data, readings[0].width*count*simd.Cell), Stride: count * simd.Cell}
	perPlace := len(readings[0].places) / readings[0].steps
	b.places = zeroed(b.places, count*perPlace*simd.Cell)
	if b.begun > 0 {
		b.masks = zeroed(b.masks, count*simd.Pair)
	}
	for k, r := range readings {
		for t := range r.steps {
			slot, lane := (b.steps-r.steps+t)*b.cells+k/simd.Cell, k%simd.Cell
			inputs, numbers := r.step(t)
			for channel, value := range inputs {
				b.inputs.Data[channel*b.inputs.Stride+slot*simd.Cell+lane] = value
			}
			for at, number := range numbers {
				b.places[(slot*perPlace+at)*simd.Cell+lane] = number
			}
			if at := slot*simd.Pair + lane; b.begun > 0 {
				b.masks[at], b.masks[at+simd.Cell] = 1, 1
			}
		}
	}
}

// worker runs the recursion on one thread.
type worker struct {
	*Model
	ctx context.Context
	duals.Work
	rule          *duals.Rule
	layer         simd.Layer
	bundle        bundle
	state, totals []float64
	ones          []float64 // the places of a layer that leaves the dual to a series
}

func newWorker(ctx context.Context, s *Set, be *simd.Backend) *worker {
	m := s.model
	layer := simd.Layer{Dual: m.Dual.Closed, Weight: m.WeightStd * m.WeightStd}
	if layer.Dual == nil {
		layer.Dual, layer.Place = simd.Precision{}.Norm(0), [2]float64{1}
	}
	return &worker{Model: m, ctx: ctx, Work: duals.Work{Backend: be}, rule: s.rule, layer: layer}
}

// step takes states through the layer, whose inputs are set, with the numbers of the left side's place and of the right side's.
func (w *worker) step(state, place, places []float64) {
	l, lanes := &w.layer, w.Backend.Lanes(simd.Precision{})
	if w.Dual.Closed != nil {
		l.Place, l.Places = [2]float64(place), places
		lanes.Step(state, l)
		return
	}
	for len(w.ones) < len(state) {
		w.ones = append(w.ones, 1)
	}
	l.Places = w.ones
	lanes.Step(state, l)
	w.rule.Apply(lanes, state, duals.Places{Sides: &simd.Sides{X: place, Z: places}, OneLeft: true})
}

func (w *worker) apply(op simd.Op, dst, src []float64) {
	w.Backend.Binary(op, simd.View{Data: dst}, simd.View{Data: dst}, false, simd.View{Data: src}, 1, len(dst))
}

// findPlaces runs a reading against itself, in the first lane, and returns its largest variance and tangent kernel.
// It rounds as a pair does, so equal readings keep a cosine of exactly 1.
func (w *worker) findPlaces(r reading) (largest, tangent float64) {
	l, places := &w.layer, make([]float64, w.rule.Width()*simd.Cell)
	w.state = zeroed(w.state, simd.Pair)
	l.OtherInputs = simd.View{Data: make([]float64, r.width*simd.Cell), Stride: simd.Cell}
	for t := 0; t < r.steps && largest <= w.LargestVariance; t++ {
		inputs, place := r.step(t)
		l.Inputs = inputs
		for channel, value := range inputs {
			l.OtherInputs.Data[channel*simd.Cell] = value
		}
		variance := l.Variance(w.state[0])
		largest = max(largest, variance)
		copy(place, w.Place(w.rule, variance))
		for at, number := range place {
			places[at*simd.Cell] = number
		}
		w.step(w.state, place, places)
		tangent = max(tangent, w.state[simd.Cell])
	}
	return largest, tangent
}

// advance takes the states of some slots from the first on through step t of x.
func (w *worker) advance(state []float64, x reading, t, first int) {
	b, l := &w.bundle, &w.layer
	inputs, place := x.step(t)
	l.Inputs, l.OtherInputs = inputs, b.inputs.At(0, first*simd.Cell)
	w.step(state, place, b.places[first*len(place)*simd.Cell:])
	if first < b.begun*b.cells {
		w.apply(simd.Multiply, state, b.masks[first*simd.Pair:])
	}
}

// lastStates returns those of x against this many of the bundle's readings, at the ends of both.
func (w *worker) lastStates(x reading, count int) []float64 {
	b := &w.bundle
	w.state = zeroed(w.state, tile.Count(count, simd.Cell)*simd.Pair)
	for back := min(x.steps, b.steps); back > 0; back-- {
		w.advance(w.state, x, x.steps-back, (b.steps-back)*b.cells)
	}
	return w.state
}

// summedStates returns their sums over all pairs of steps.
func (w *worker) summedStates(x reading) []float64 {
	b := &w.bundle
	row := b.cells * simd.Pair
	// Each step of x starts a row earlier, so that every diagonal's state stays in its place.
	w.state = zeroed(w.state, (x.steps+b.steps)*row)
	w.totals = zeroed(w.totals, b.steps*row)
	for t := 0; t < x.steps && w.ctx.Err() == nil; t++ {
		state := w.state[(x.steps-t)*row:][:b.steps*row]
		w.advance(state, x, t, 0)
		w.apply(simd.Add, w.totals, state)
	}
	for t := 1; t < b.steps; t++ {
		w.apply(simd.Add, w.totals[:row], w.totals[t*row:])
	}
	return w.totals
}

// addReadOuts adds a share of the kernel of x with the bundle's first readings to dst, one for each entry.
func (w *worker) addReadOuts(dst []float64, x reading, share float64) {
	var found []float64
	if w.MeanOverTime {
		found = w.summedStates(x)
	} else {
		found = w.lastStates(x, len(dst))
	}
	for k, r := range w.bundle.readings[:len(dst)] {
		pair := found[k/simd.Cell*simd.Pair+k%simd.Cell:]
		sum := pair[0]
		if !w.Conjugate {
			sum += pair[simd.Cell]
		}
		if w.MeanOverTime {
			sum /= float64(x.steps) * float64(r.steps)
		}
		dst[k] += share * (w.ReadOutWeight*sum + w.ReadOutBias)
	}
}
