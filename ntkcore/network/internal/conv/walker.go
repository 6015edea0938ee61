package conv

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
)

// walker is a worker that also goes back through its plan, in float64 and without tangents.
//
// It keeps the input of each stage after the first, which the pools have made small, and that input's adjoints.
// Within a stage it goes slice by slice: forward again, with records, and then back.
type walker struct {
	*worker
	inputs, adjoints [][]float64 // by stage
	hinge            int         // the last stage that is not linear

	// slopes holds the derivatives in the two sides' records, as panels. Only those of a side that moves are complete.
	slopes  [2][]float64
	moves   [2]bool
	written []bool // whether each value of the current slice has adjoints yet
}

func newWalker(job *ntkcore.Job, l *loading, p *plan, be *simd.Backend) *walker {
	w := &walker{worker: newWorker(job.Context, job, l, p, be, true)}
	for s, stage := range p.stages {
		words := min(s, 1) * Places(stage.inputLengths).Count() * simd.Pair
		w.inputs, w.adjoints = append(w.inputs, job.Floats(words)), append(w.adjoints, job.Floats(words))
		if stage.hasMap(func(m Map) bool { return m.recordWords(1) > 0 }) {
			w.hinge = s
		}
	}
	return w
}

// kept returns the sheet of one slice in an array for a stage's whole input.
func (s *stage) kept(whole []float64, at slice) *sheet {
	b := s.bundlesOf(at)
	own, lengths := sheetOf(b, 0, nil), s.inputLengths
	start := b[0].start*lengths[1]*lengths[2] + own.planes.size*(b[1].start*lengths[2]+own.down.size*b[2].start)
	own.buffer = whole[start*simd.Pair:][:own.words()]
	return &own
}

// walk leaves the kernels in w.result, and adds to w.slopes the derivatives of the sum of the result's pair times an adjoint, the seed.
// In a plan for images with themselves there is no seed: it passes on the slopes in the last stage's numbers.
func (w *walker) walk(sides simd.Sides, seed []float64) error {
	w.sides = sides
	for _, input := range w.inputs {
		clear(input)
	}
	each := func(s int, visit func(at slice)) {
		for at := range w.stages[s].slices {
			if w.ctx.Err() != nil {
				return
			}
			visit(at)
		}
	}
	last := len(w.stages) - 1
	for s := range w.hinge {
		each(s, func(at slice) { w.keep(s, at, w.advance(s, at, plain)) })
	}
	for s := last; s >= 0; s-- {
		each(s, func(at slice) {
			if s == w.hinge {
				w.keep(s, at, w.advance(s, at, recording))
			} else if s < w.hinge {
				w.advance(s, at, recording)
			}
			w.back(s, at, seed)
		})
	}
	for s := w.hinge + 1; s <= last; s++ { // the way back through these did not need their values
		each(s, func(at slice) { w.keep(s, at, w.advance(s, at, plain)) })
	}
	return w.ctx.Err()
}

func (w *walker) advance(s int, at slice, m mode) *sheet {
	if s == 0 {
		return w.forward(0, at, w.products(at), m)
	}
	return w.forward(s, at, w.stages[s].kept(w.inputs[s], at).buffer, m)
}

// keep adds a slice's last value to the next stage's input, or makes it the result.
func (w *walker) keep(s int, at slice, state *sheet) {
	if s == len(w.stages)-1 {
		copy(w.result, state.buffer)
	}
	w.stages[s].eachLink(at, func(target slice, by stencil) {
		w.pool(w.stages[s+1].kept(w.inputs[s+1], target), state, by, w.stages[s].PoolWeight)
	})
}

// back takes a slice from the adjoints of the next stage's input to those of its own. They take the buffers of the values.
func (w *walker) back(s int, at slice, seed []float64) {
	stage, isLast, input := w.stages[s], s == len(w.stages)-1, w.memory[0].buffers[0]
	if s > 0 {
		input = stage.kept(w.adjoints[s], at).buffer
	}
	adjoints, bundles := w.arrange(s, at, input), stage.bundlesOf(at)
	w.written = slices.Grow(w.written[:0], len(adjoints))[:len(adjoints)]
	clear(w.written)

	last := len(stage.Steps)
	if isLast {
		clear(adjoints[last].buffer[:adjoints[last].words()])
		copy(adjoints[last].buffer, seed)
	}
	stage.eachLink(at, func(target slice, by stencil) {
		w.unpool(&adjoints[last], w.stages[s+1].kept(w.adjoints[s+1], target), by, stage.PoolWeight, w.written[last])
		w.written[last] = true
	})
	for k, step := range slices.Backward(stage.Steps) {
		for _, m := range slices.Backward(step.Maps) {
			if m.back(w, &adjoints[k+1]); isLast && w.isOwn {
				m.backToVariances(w, &adjoints[k+1])
			}
		}
		for t, term := range step.Terms {
			if term.Affine.Weight != 0 || !w.written[term.From] {
				w.sum(&adjoints[term.From], &adjoints[k+1], stencilOf(bundles, k, t).transposed(), term.Affine.linear(), w.written[term.From], nil)
			}
			w.written[term.From] = true
		}
	}
	if s == 0 {
		w.backToPixels(&adjoints[0])
	}
}

func (w *walker) backToPixels(adjoints *sheet) {
	channels, leftWords := w.model.Channels, 1
	if w.sides.Paired {
		leftWords = simd.Cell
	}
	for t := range adjoints.stretches(0, adjoints.rows()) {
		left, right := t.left*channels, t.right*channels
		if w.moves[0] {
			w.Backend.SpreadProducts(w.slopes[0][left*simd.Cell:], t.of(adjoints), w.sides.Z[right*simd.Cell:], true, channels)
		}
		if w.moves[1] {
			w.Backend.SpreadProducts(w.slopes[1][right*simd.Cell:], t.of(adjoints), w.sides.X[left*leftWords:], w.sides.Paired, channels)
		}
	}
}
