package conv

import (
	"context"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
)

// worker runs a plan for one vector of pairs of images at a time.
type worker struct {
	*plan
	ctx       context.Context
	channels  int
	precision simd.Precision
	lanes     simd.Lanes
	identity  *simd.Affine
	poolMaps  []*simd.Affine // per stage

	sides  simd.Sides // the records of the two images, in each lane
	result []float64  // a pair
	// onVariances, unless nil, sees each row of the last stage before its activation.
	onVariances func(step, row int, pairs []float64)

	memory    []stageMemory
	row       []float64 // the sums down some rows
	runs      simd.Runs
	positions []int // 0, 1, 2, ...
	moved     []int
}

// stageMemory is a worker's slices for one stage.
type stageMemory struct {
	work  [2][]float64
	saved [][]float64
	free  [][]float64
	open  map[slice]openSlice
}

type openSlice struct {
	pairs    []float64
	received int
}

func newWorker(ctx context.Context, job *ntkcore.Job, model Model, p *plan, backend *simd.Backend) *worker {
	w := &worker{
		plan:      p,
		ctx:       ctx,
		channels:  model.Channels,
		precision: model.Precision,
		lanes:     backend.Lanes(model.Precision),
		identity:  model.Precision.Affine(1, 0, 0),
		result:    make([]float64, simd.Pair),
		row:       cutSlices(job, 1, p.widest*simd.Pair)[0],
	}
	for _, s := range p.stages {
		slices := cutSlices(job, 2+s.depth, s.largest)
		w.memory = append(w.memory, stageMemory{
			work:  [2][]float64(slices),
			saved: slices[2:],
			free:  cutSlices(job, s.mostOpen, s.largestInput),
			open:  map[slice]openSlice{},
		})
		area := float64(s.Pool[0].Size * s.Pool[1].Size)
		w.poolMaps = append(w.poolMaps, model.Precision.Affine(1/(area*area), 0, 0))
	}
	return w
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

// run leaves the kernels in w.result, unless the context ends.
func (w *worker) run(sides simd.Sides) error {
	w.sides = sides
	for at := range w.slices {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		w.finish(0, at, w.products(at))
	}
	return nil
}

// sheet is a slice at one level: a row of pairs for each position down.
type sheet struct {
	down, across layout
	pairs        []float64
}

func (s sheet) row(i int) []float64 {
	return s.pairs[i*s.across.size*simd.Pair:][:s.across.size*simd.Pair]
}
func (s sheet) all() []float64 { return s.pairs[:s.down.size*s.across.size*simd.Pair] }

// places returns the two images' rows at a position down.
func (s sheet) places(i int) (p, q int) {
	for _, d := range s.down.diagonals {
		if i < d.start+d.count {
			p = d.first + i - d.start
			return p, p + d.offset
		}
	}
	panic("conv: no such row")
}

// stretch returns one diagonal's pairs in row i, and the two images' numbers for
// them, given where a table starts in the records and how many it has for each place.
func (s sheet) stretch(sides simd.Sides, i int, d diagonal, table, perPlace int) ([]float64, simd.Sides) {
	p, q := s.places(i)
	left := table + perPlace*(p*s.across.places+d.first)
	right := table + perPlace*(q*s.across.places+d.first+d.offset)
	return s.row(i)[d.start*simd.Pair:][:d.count*simd.Pair], sides.From(left, right)
}

// products returns the first stage's input.
func (w *worker) products(at slice) []float64 {
	down, across := w.stages[0].bundlesOf(at)
	s := sheet{down.layouts[0], across.layouts[0], w.memory[0].work[1]}
	for i := range s.down.size {
		for _, d := range s.across.diagonals {
			pairs, sides := s.stretch(w.sides, i, d, 0, w.channels)
			w.lanes.Products(pairs, sides, w.channels)
		}
	}
	return s.pairs
}

// finish takes a slice through the steps of stage s, which may overwrite it, and passes it on.
func (w *worker) finish(s int, at slice, input []float64) {
	stage, memory := w.stages[s], &w.memory[s]
	down, across := stage.bundlesOf(at)
	state, spare, depth := sheet{down.layouts[0], across.layouts[0], input}, 0, 0
	for k := range stage.Steps {
		switch step := &stage.Steps[k]; step.Kind {
		case Convolve:
			next := sheet{down.layouts[k+1], across.layouts[k+1], memory.work[spare]}
			spare = 1 - spare
			// Each row is activated while it is in the first-level cache.
			w.sumWindows(next, state, down.taps[k], across.taps[k], step.Affine, false, func(i int) { w.activate(s, k, next, i) })
			state = next
			continue
		case Save:
			copy(memory.saved[depth], state.all())
			depth++
		case Add:
			depth--
			w.runs.Reset()
			w.runs.Append(state.down.size*state.across.size, 1, []int{0}, 1)
			w.lanes.Sums(state.pairs, memory.saved[depth], &w.runs, w.identity, true)
		}
		for i := range state.down.size {
			w.activate(s, k, state, i)
		}
	}
	if s == len(w.stages)-1 {
		copy(w.result, state.pairs)
		return
	}
	for _, row := range down.links {
		for _, column := range across.links {
			w.pool(s, state, row, column)
		}
	}
}

func (w *worker) activate(s, k int, state sheet, i int) {
	stage := w.stages[s]
	dual := stage.Steps[k].Dual
	if dual == nil {
		return
	}
	if w.onVariances != nil && s == len(w.stages)-1 {
		w.onVariances(k, i, state.row(i))
	}
	for _, d := range state.across.diagonals {
		pairs, sides := state.stretch(w.sides, i, d, stage.tables[k], 2)
		w.lanes.Activate(pairs, sides, dual)
	}
}

// sumRows returns the sum of some rows of a sheet.
func (w *worker) sumRows(src sheet, rows []int) []float64 {
	if len(rows) == 1 {
		return src.row(rows[0])
	}
	w.runs.Reset()
	w.runs.Append(src.across.size, 1, rows, src.across.size)
	w.lanes.Sums(w.row, src.pairs, &w.runs, w.identity, false)
	return w.row
}

// sumWindows sums down and then across, since windows are separable, and calls done after each row.
func (w *worker) sumWindows(dst, src sheet, down, across *taps, affine *simd.Affine, accumulate bool, done func(i int)) {
	i := 0
	for _, r := range down.runs {
		if accumulate && len(r.first) == 0 {
			i += r.count
			continue
		}
		w.moved = append(w.moved[:0], r.first...)
		for range r.count {
			w.lanes.Sums(dst.row(i), w.sumRows(src, w.moved), &across.across, affine, accumulate)
			done(i)
			for k := range w.moved {
				w.moved[k] += r.step
			}
			i++
		}
	}
}

func (w *worker) firstPositions(count int) []int {
	for len(w.positions) < count {
		w.positions = append(w.positions, len(w.positions))
	}
	return w.positions[:count]
}

// pool adds a finished slice of stage s to one of the next, and finishes that if it is then complete.
func (w *worker) pool(s int, state sheet, row, column link) {
	next, memory, target := w.stages[s+1], &w.memory[s+1], slice{row.target, column.target}
	down, across := next.bundlesOf(target)
	open := memory.open[target]
	if open.received == 0 {
		open.pairs = memory.free[len(memory.free)-1]
		memory.free = memory.free[:len(memory.free)-1]
	}
	pooled := sheet{down.layouts[0], across.layouts[0], open.pairs}
	if open.received == 0 {
		clear(pooled.all())
	}
	if row.taps != nil {
		w.sumWindows(pooled, state, row.taps, column.taps, w.poolMaps[s], true, func(int) {})
	} else {
		sums := w.sumRows(state, w.firstPositions(state.down.size))
		w.runs.Reset()
		w.runs.Append(1, 0, w.firstPositions(state.across.size), 1)
		w.lanes.Sums(pooled.pairs, sums, &w.runs, w.poolMaps[s], true)
	}
	if open.received++; open.received < next.sources(target) {
		memory.open[target] = open
		return
	}
	w.finish(s+1, target, open.pairs)
	delete(memory.open, target)
	memory.free = append(memory.free, open.pairs)
}
