package conv

import (
	"context"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/duals"
)

// worker runs a plan for one vector of pairs of images at a time.
type worker struct {
	*plan
	*loading
	summer
	duals.Work
	ctx context.Context

	sides  simd.Sides // the loaded records of the two images, in each lane
	result []float64  // a pair, and one for each tangent
	maps   []Map      // of the current step
	usual  usualVisitor

	room     []float64 // for loadOne
	memory   []stageMemory
	records  [][]float64 // by site; only for derivatives
	matrices matrices
	// In a plan for images with themselves: by site, the largest variance in each lane.
	variances [][]float64
}

// stageMemory is a worker's slices for one stage.
type stageMemory struct {
	buffers [][]float64
	values  []sheet // of the current slice
	free    [][]float64
	open    map[slice]openSlice
}

type openSlice struct {
	buffer   []float64
	received int
}

// newWorker returns one for values and any tangents or, if it keeps records, for the way back.
func newWorker(ctx context.Context, job *ntkcore.Job, l *loading, p *plan, be *simd.Backend, keepsRecords bool) *worker {
	rows := cutSlices(job, 2, p.widest*simd.Pair)
	w := &worker{
		plan: p, loading: l, ctx: ctx, Work: duals.Work{Backend: be},
		summer:    summer{lanes: be.Lanes(l.model.Precision), identity: l.model.Precision.Affine(1, 0, 0), row: rows[0], zeros: rows[1]},
		result:    make([]float64, l.layers()*simd.Pair),
		room:      l.newRoom(job),
		records:   make([][]float64, len(l.sites)),
		variances: make([][]float64, len(l.sites)),
	}
	for _, s := range p.stages {
		memory := stageMemory{
			buffers: cutSlices(job, s.bufferCount, l.layers()*slices.Max(s.words)),
			values:  make([]sheet, len(s.words)),
			open:    map[slice]openSlice{},
		}
		if !keepsRecords {
			memory.free = cutSlices(job, s.mostOpen, l.layers()*s.words[0])
		}
		for value, buffer := range s.buffers {
			memory.values[value].buffer = memory.buffers[buffer]
		}
		w.memory = append(w.memory, memory)
	}
	w.allocateForMaps(job, keepsRecords)
	return w
}

// allocateForMaps gives each stage's maps their records in one array, which all stages share. Tangents need only the current map's.
func (w *worker) allocateForMaps(job *ntkcore.Job, keepsRecords bool) {
	starts, size, attended := map[Map]int{}, 0, 0
	for _, s := range w.stages {
		next := 0
		for k, step := range s.Steps {
			for _, m := range step.Maps {
				starts[m], size = next, max(size, next+m.recordWords(s.words[k+1]))
				if keepsRecords {
					next += m.recordWords(s.words[k+1])
				}
			}
			if step.isWhole() {
				attended = max(attended, s.placesOf(k+1).Count())
			}
		}
	}
	if keepsRecords || w.model.Tangents > 0 {
		storage := job.Floats(size)
		for m, start := range starts {
			w.records[m.at().index] = storage[start:]
		}
	}
	if first := w.stages[0]; first.hasWholeInput() {
		attended = max(attended, first.Places.Count())
	}
	w.matrices.allocate(job, attended)
}

// cutSlices returns count arrays that start on cache lines, as the job's do from some size on.
func cutSlices(job *ntkcore.Job, count, size int) [][]float64 {
	// Rows that lay a multiple of 4 kB apart would compete for the same places in the cache.
	stride := size + 5*simd.Pair
	storage := job.Floats(count * stride)
	slices := make([][]float64, count)
	for k := range slices {
		slices[k] = storage[k*stride:][:size]
	}
	return slices
}

// outputs returns how many of Σ and Θ count.
func (w *worker) outputs() int {
	if w.isOwn {
		return 1
	}
	return 1 + int(w.model.Output)
}

// run leaves the kernels in w.result, unless the context ends.
func (w *worker) run(sides simd.Sides) error {
	w.sides = sides
	for at := range w.stages[0].slices {
		if w.finish(0, at, w.products(at)); w.ctx.Err() != nil {
			return w.ctx.Err()
		}
	}
	return nil
}

// products returns the buffer of the first stage's input.
func (w *worker) products(at slice) []float64 {
	input, channels := sheetOf(w.stages[0].bundlesOf(at), 0, w.memory[0].buffers[0]), w.model.Channels
	if w.stages[0].hasWholeInput() && channels >= manyChannels {
		w.allProducts(&input)
	} else {
		for t := range input.stretches(0, input.rows()) {
			w.lanes.Products(t.of(&input), &w.sides, t.left*channels, t.right*channels, channels)
		}
	}
	clear(input.buffer[input.words() : w.layers()*input.words()])
	return input.buffer
}

// arrange returns the sheets of a slice's values.
func (w *worker) arrange(s int, at slice, input []float64) []sheet {
	stage, memory := w.stages[s], &w.memory[s]
	bundles := stage.bundlesOf(at)
	for value := range memory.values {
		memory.values[value].setLayouts(&bundles, value)
	}
	memory.values[0].buffer = input
	return memory.values
}

// stencilOf returns that of one term of a step.
func stencilOf(bundles [Axes]*bundle, step, term int) stencil {
	return stencil{bundles[0].taps[step][term], bundles[1].taps[step][term], bundles[2].taps[step][term]}
}

// A mode says what a slice's way through the steps leaves besides its values.
type mode int

const (
	plain     mode = iota
	observing      // the images' records for this stage
	recording      // the maps' records
)

// forward takes a slice through the steps of stage s, and returns its last value. It leaves off if the context ends.
func (w *worker) forward(s int, at slice, input []float64, m mode) *sheet {
	stage, values := w.stages[s], w.arrange(s, at, input)
	bundles, withRecords := stage.bundlesOf(at), m == recording || w.model.Tangents > 0
	for k := range stage.Steps {
		step, result := &stage.Steps[k], &values[k+1]
		isFused := m == plain && !withRecords && !step.isWhole()
		for t := range step.Terms {
			var visitor rowVisitor
			if isFused && t == len(step.Terms)-1 {
				visitor = w.visitorOf(step, result)
			}
			w.addTerm(result, &values[step.Terms[t].From], stencilOf(bundles, k, t), &step.Terms[t], t > 0, visitor)
		}
		for _, own := range step.Maps {
			if isFused || w.ctx.Err() != nil {
				break
			}
			if m == observing {
				own.observe(w, result)
			}
			if withRecords {
				own.record(w, result)
			} else {
				own.apply(w, result, 0, result.rows())
			}
		}
	}
	return &values[len(stage.Steps)]
}

func (w *worker) addTerm(dst, src *sheet, by stencil, term *Term, accumulate bool, visitor rowVisitor) {
	w.sum(dst, src, by, term.Affine, accumulate, visitor)
	for k := range w.model.Tangents {
		w.sum(dst.layer(k+1), src.layer(k+1), by, term.Affine.linear(), accumulate, nil)
		if term.Tangents != nil && term.Tangents[k] != (Affine{}) {
			w.sum(dst.layer(k+1), src, by, term.Tangents[k], true, nil)
		}
	}
}

func (w *worker) visitRow(s *sheet, i int) {
	for _, m := range w.maps {
		m.apply(w, s, i, i+1)
	}
}

// visitorOf returns the one that applies a step's maps to the rows of its result.
func (w *worker) visitorOf(step *Step, s *sheet) rowVisitor {
	if len(step.Maps) == 0 {
		return nil
	}
	a, isActivation := step.Maps[0].(*Activation)
	if !isActivation || a.Dual.Closed == nil || len(step.Maps) > 1 || s.planes.places > 1 || len(s.down.diagonals)+len(s.across.diagonals) > 2 {
		w.maps = step.Maps
		return w
	}
	left, right := s.placesOfRow(0)
	d := &s.across.diagonals[0]
	w.usual = usualVisitor{w, a.Dual.Closed, a.table + 2*(left+d.first), a.table + 2*(right+d.first+d.offset), 2 * s.across.places}
	return &w.usual
}

// usualVisitor applies one closed form to a sheet of one offset. It is the innermost loop of most networks.
type usualVisitor struct {
	worker            *worker
	dual              *simd.Dual
	left, right, step int // where the first row's numbers start, and how far on the next one's do
}

func (v *usualVisitor) visitRow(s *sheet, i int) {
	v.worker.lanes.Activate(s.row(i), &v.worker.sides, v.left+i*v.step, v.right+i*v.step, v.dual)
}

// finish takes a slice through stage s, and passes it on.
func (w *worker) finish(s int, at slice, input []float64) {
	switch isLast := s == len(w.stages)-1; {
	case isLast && w.isOwn:
		w.forward(s, at, input, observing)
	case isLast:
		copy(w.result, w.forward(s, at, input, plain).buffer)
	default:
		state := w.forward(s, at, input, plain)
		w.stages[s].eachLink(at, func(target slice, by stencil) { w.passOn(s, state, target, by) })
	}
}

// passOn adds a finished slice of stage s to one of the next, and finishes that if it is then complete.
func (w *worker) passOn(s int, state *sheet, target slice, by stencil) {
	next, memory := w.stages[s+1], &w.memory[s+1]
	open := memory.open[target]
	if open.received == 0 {
		open.buffer = memory.free[len(memory.free)-1]
		memory.free = memory.free[:len(memory.free)-1]
	}
	pooled := &memory.values[0]
	*pooled = sheetOf(next.bundlesOf(target), 0, open.buffer)
	if open.received == 0 {
		clear(open.buffer[:w.layers()*pooled.words()])
	}
	for k := range w.layers() {
		w.pool(pooled.layer(k), state.layer(k), by, w.stages[s].PoolWeight)
	}
	if open.received++; open.received < next.sources(target) {
		memory.open[target] = open
		return
	}
	w.finish(s+1, target, open.buffer)
	delete(memory.open, target)
	memory.free = append(memory.free, open.buffer)
}
