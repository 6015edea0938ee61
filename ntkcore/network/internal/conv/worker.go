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
	zeros     []float64 // a row
	runs      simd.Runs
	positions []int // 0, 1, 2, ...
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
		zeros:     cutSlices(job, 1, p.widest*simd.Pair)[0],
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
	down, across *layout
	pairs        []float64
}

func (s *sheet) row(i int) []float64 {
	width := s.across.size * simd.Pair
	return s.pairs[i*width:][:width]
}

func (s *sheet) all() []float64 { return s.pairs[:s.down.size*s.across.size*simd.Pair] }

// stretch returns one diagonal's pairs in row i, and the places in the two images where they start.
func (s *sheet) stretch(i int, across *diagonal) (pairs []float64, left, right int) {
	down := s.down.diagonalAt(i)
	left = (down.first+i-down.start)*s.across.places + across.first
	right = left + down.offset*s.across.places + across.offset
	return s.pairs[(i*s.across.size+across.start)*simd.Pair:][:across.count*simd.Pair], left, right
}

// products returns the first stage's input.
func (w *worker) products(at slice) []float64 {
	down, across := w.stages[0].bundlesOf(at)
	input := sheet{&down.layouts[0], &across.layouts[0], w.memory[0].work[1]}
	for i := range input.down.size {
		for d := range input.across.diagonals {
			pairs, left, right := input.stretch(i, &input.across.diagonals[d])
			w.lanes.Products(pairs, &w.sides, left*w.channels, right*w.channels, w.channels)
		}
	}
	return input.pairs
}

// activation is a step's dual, if it has one, and where its numbers start in the records.
type activation struct {
	dual        *simd.Dual
	step, table int
	watched     bool // by onVariances
}

// finish takes a slice through the steps of stage s, which may overwrite it, and passes it on.
func (w *worker) finish(s int, at slice, input []float64) {
	stage, memory, isLast := w.stages[s], &w.memory[s], s == len(w.stages)-1
	down, across := stage.bundlesOf(at)
	state := sheet{&down.layouts[0], &across.layouts[0], input}
	spare, depth := 0, 0
	for k := range stage.Steps {
		step := &stage.Steps[k]
		after := activation{step.Dual, k, stage.tables[k], isLast && w.onVariances != nil}
		switch step.Kind {
		case Convolve:
			next := sheet{&down.layouts[k+1], &across.layouts[k+1], memory.work[spare]}
			spare = 1 - spare
			if down.taps[k].isBox && across.taps[k].isBox {
				w.sumBoxes(&next, &state, step.Affine, &after)
			} else {
				w.sumWindows(&next, &state, down.taps[k], across.taps[k], step.Affine, &after)
			}
			state = next
			continue
		case Save:
			copy(memory.saved[depth], state.all())
			depth++
		case Add:
			depth--
			w.runs.Reset()
			w.runs.Append(state.down.size*state.across.size, 1, w.firstPositions(1), 1)
			w.lanes.Sums(state.pairs, memory.saved[depth], &w.runs, w.identity, true)
		}
		for i := range state.down.size {
			w.activate(&state, i, &after)
		}
	}
	if isLast {
		copy(w.result, state.pairs)
		return
	}
	for _, row := range down.links {
		for _, column := range across.links {
			w.pool(s, &state, row, column)
		}
	}
}

func (w *worker) activate(state *sheet, i int, a *activation) {
	if a.dual == nil {
		return
	}
	if a.watched {
		w.onVariances(a.step, i, state.row(i))
	}
	for d := range state.across.diagonals {
		pairs, left, right := state.stretch(i, &state.across.diagonals[d])
		w.lanes.Activate(pairs, &w.sides, a.table+2*left, a.table+2*right, a.dual)
	}
}

// planRowSums makes w.runs add up some rows of a sheet.
func (w *worker) planRowSums(src *sheet, rows []int) {
	w.runs.Reset()
	w.runs.Append(src.across.size, 1, rows, src.across.size)
}

// sumWindows sums down and then across, since windows are separable. It activates each
// row while that is in the first-level cache or, for a pool, which has no activation
// at all, adds it to what dst holds.
func (w *worker) sumWindows(dst, src *sheet, down, across *taps, affine *simd.Affine, after *activation) {
	isPool, rowWords := after == nil, src.across.size*simd.Pair
	i := 0
	for _, r := range down.runs {
		if isPool && len(r.first) == 0 {
			i += r.count
			continue
		}
		w.planRowSums(src, r.first)
		for k := range r.count {
			rows, sums := src.pairs[k*r.step*rowWords:], w.row
			if len(r.first) == 1 {
				sums = rows[r.first[0]*rowWords:]
			} else {
				w.lanes.Sums(sums, rows, &w.runs, w.identity, false)
			}
			w.lanes.Sums(dst.row(i), sums, &across.across, affine, isPool)
			if !isPool {
				w.activate(dst, i, after)
			}
			i++
		}
	}
}

// sumBoxes is sumWindows for padded 3 × 3 windows.
func (w *worker) sumBoxes(dst, src *sheet, affine *simd.Affine, after *activation) {
	rows := [3][]float64{w.zeros, src.row(0)}
	for i := range dst.down.size {
		rows[2] = w.zeros
		if i+1 < src.down.size {
			rows[2] = src.row(i + 1)
		}
		w.lanes.Boxes(dst.row(i), &rows, affine)
		w.activate(dst, i, after)
		rows[0], rows[1] = rows[1], rows[2]
	}
}

func (w *worker) firstPositions(count int) []int {
	for len(w.positions) < count {
		w.positions = append(w.positions, len(w.positions))
	}
	return w.positions[:count]
}

// pool adds a finished slice of stage s to one of the next, and finishes that if it is then complete.
func (w *worker) pool(s int, state *sheet, row, column link) {
	next, memory, target := w.stages[s+1], &w.memory[s+1], slice{row.target, column.target}
	down, across := next.bundlesOf(target)
	open := memory.open[target]
	if open.received == 0 {
		open.pairs = memory.free[len(memory.free)-1]
		memory.free = memory.free[:len(memory.free)-1]
	}
	pooled := sheet{&down.layouts[0], &across.layouts[0], open.pairs}
	if open.received == 0 {
		clear(pooled.all())
	}
	if row.taps != nil {
		w.sumWindows(&pooled, state, row.taps, column.taps, w.poolMaps[s], nil)
	} else {
		w.planRowSums(state, w.firstPositions(state.down.size))
		w.lanes.Sums(w.row, state.pairs, &w.runs, w.identity, false)
		w.runs.Reset()
		w.runs.Append(1, 0, w.firstPositions(state.across.size), 1)
		w.lanes.Sums(pooled.pairs, w.row, &w.runs, w.poolMaps[s], true)
	}
	if open.received++; open.received < next.sources(target) {
		memory.open[target] = open
		return
	}
	w.finish(s+1, target, open.pairs)
	delete(memory.open, target)
	memory.free = append(memory.free, open.pairs)
}
