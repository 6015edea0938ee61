package sequences

import (
	"context"
	"slices"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// bundle is some readings side by side, aligned at their ends. For each step it has a place
// for every cell of them. A lane that has not begun, or holds no reading, has no input.
type bundle struct {
	readings     []reading
	steps, cells int
	inputs       []float64 // as simd.Lanes.Products reads them
	places       []float64 // as simd.Lanes.Activate does
	masks        []float64 // pairs of 1 in the lanes that have begun, and else of 0
	begun        int       // the step from which all readings have
}

func zeroed(values []float64, n int) []float64 {
	values = slices.Grow(values[:0], n)[:n]
	clear(values)
	return values
}

func (b *bundle) pack(readings []reading) {
	b.readings, b.steps, b.begun = readings, 0, 0
	for _, r := range readings {
		b.steps = max(b.steps, r.steps)
	}
	b.cells = tile.Count(len(readings), simd.Cell)
	first, _ := readings[0].step(0)
	count, width := b.steps*b.cells, len(first)
	b.inputs = zeroed(b.inputs, count*width*simd.Cell)
	b.places = zeroed(b.places, count*simd.Pair)
	b.masks = zeroed(b.masks, count*simd.Pair)
	for k, r := range readings {
		b.begun = max(b.begun, b.steps-r.steps)
		for t := range r.steps {
			place, lane := (b.steps-r.steps+t)*b.cells+k/simd.Cell, k%simd.Cell
			inputs, numbers := r.step(t)
			for channel, value := range inputs {
				b.inputs[(place*width+channel)*simd.Cell+lane] = value
			}
			for which, value := range numbers {
				b.places[place*simd.Pair+which*simd.Cell+lane] = value
				b.masks[place*simd.Pair+which*simd.Cell+lane] = 1
			}
		}
	}
}

// worker runs the recursion on one thread.
type worker struct {
	*Model
	ctx    context.Context
	be     *simd.Backend
	lanes  simd.Lanes
	affine *simd.Affine
	bundle bundle

	whole                        simd.Runs // that leaves each pair of a state in its place
	state, totals, products, own []float64
}

func newWorker(ctx context.Context, m *Model, be *simd.Backend) *worker {
	affine := simd.Precision{}.Affine(m.WeightStd*m.WeightStd, 0, 1)
	return &worker{Model: m, ctx: ctx, be: be, lanes: be.Lanes(simd.Precision{}), affine: affine}
}

// resize prepares for steps on so many places at once.
func (w *worker) resize(places int) {
	w.whole.Reset()
	w.whole.Append(places, 1, []int{0}, 1)
	w.products = zeroed(w.products, places*simd.Pair)
}

// repeated returns the numbers once for each place.
func (w *worker) repeated(numbers []float64) []float64 {
	w.own = append(w.own[:0], numbers...)
	for size := len(numbers) * len(w.products) / simd.Pair; len(w.own) < size; {
		w.own = append(w.own, w.own[:min(len(w.own), size-len(w.own))]...)
	}
	return w.own
}

func (w *worker) apply(op simd.Op, dst, src []float64) {
	w.be.Binary(op, simd.View{Data: dst}, simd.View{Data: dst}, false, simd.View{Data: src}, 1, len(dst))
}

// addInputs turns the states after one pair of steps into Σ and Θ of the next.
func (w *worker) addInputs(state, own, others []float64) {
	w.lanes.Products(w.products, &simd.Sides{X: w.repeated(own), Z: others}, 0, 0, len(own))
	w.apply(simd.Add, state, w.products)
	w.lanes.Sums(state, state, &w.whole, w.affine, false)
}

func (w *worker) activate(state, own, others []float64) {
	w.lanes.Activate(state, &simd.Sides{X: w.repeated(own), Z: others}, 0, 0, w.Dual)
}

// findPlaces runs a reading against itself, and returns its largest variance. It rounds as
// a pair does, so equal readings keep a cosine of exactly 1.
func (w *worker) findPlaces(r reading) (largest float64) {
	w.resize(1)
	w.state = zeroed(w.state, simd.Pair)
	var cells []float64
	inFirstLane := func(numbers []float64) []float64 {
		cells = zeroed(cells, len(numbers)*simd.Cell)
		for k, value := range numbers {
			cells[k*simd.Cell] = value
		}
		return cells
	}
	for t := 0; t < r.steps && largest <= w.LargestVariance; t++ {
		inputs, place := r.step(t)
		w.addInputs(w.state, inputs, inFirstLane(inputs))
		largest = max(largest, w.state[0])
		place[0], place[1] = w.Dual.Place(w.state[0])
		w.activate(w.state, place, inFirstLane(place))
	}
	return largest
}

// advance takes the states of some places from the first on through step t of x.
func (w *worker) advance(state []float64, x reading, t, first int) {
	b := &w.bundle
	inputs, place := x.step(t)
	w.addInputs(state, inputs, b.inputs[first*len(inputs)*simd.Cell:])
	w.activate(state, place, b.places[first*simd.Pair:])
	if first < b.begun*b.cells {
		w.apply(simd.Multiply, state, b.masks[first*simd.Pair:])
	}
}

// lastStates returns those of x against the bundle, at the ends of both.
func (w *worker) lastStates(x reading) []float64 {
	b := &w.bundle
	w.resize(b.cells)
	w.state = zeroed(w.state, b.cells*simd.Pair)
	for back := min(x.steps, b.steps); back > 0; back-- {
		w.advance(w.state, x, x.steps-back, (b.steps-back)*b.cells)
	}
	return w.state
}

// summedStates returns their sums over all pairs of steps.
func (w *worker) summedStates(x reading) []float64 {
	b := &w.bundle
	row := b.cells * simd.Pair
	w.resize(b.steps * b.cells)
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

// addReadOuts adds a share of the kernel of x with each reading of the bundle to dst.
func (w *worker) addReadOuts(dst []float64, x reading, share float64) {
	states := w.lastStates
	if w.MeanOverTime {
		states = w.summedStates
	}
	found := states(x)
	for k, r := range w.bundle.readings {
		pair := found[k/simd.Cell*simd.Pair+k%simd.Cell:]
		sum := pair[0]
		if !w.Conjugate {
			sum += pair[simd.Cell]
		}
		if w.MeanOverTime {
			sum /= float64(x.steps) * float64(r.steps)
		}
		dst[k] += share * (w.WeightStd*w.WeightStd*sum + w.BiasStd*w.BiasStd)
	}
}
