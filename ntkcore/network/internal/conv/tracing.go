package conv

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
)

// field holds Σ and Θ, or the derivatives of a result in them, for all the pairs of places
// that a result depends on: a row for each position down, and a column for each across.
type field [2][]float64

func newField(job *ntkcore.Job, size int) field { return field{job.Floats(size), job.Floats(size)} }

func (f field) set(other field, size int) {
	copy(f[NNGP][:size], other[NNGP])
	copy(f[NTK][:size], other[NTK])
}

func (f field) add(other field, size int) {
	floats.Add(f[NNGP][:size], other[NNGP][:size])
	floats.Add(f[NTK][:size], other[NTK][:size])
}

// grid is the layouts of a field's two axes.
type grid [2]layout

func (g *grid) size() int { return g[0].size * g[1].size }

// pairs calls visit with each position, and its two places.
func (g *grid) pairs(visit func(at, left, right int)) {
	at, width := 0, g[1].places
	g[0].pairs(func(p0, q0 int) {
		g[1].pairs(func(p1, q1 int) {
			visit(at, p0*width+p1, q0*width+q1)
			at++
		})
	})
}

// tracedStep is a Step on whole fields. A pool counts as a Convolve with other taps.
type tracedStep struct {
	Step
	in, out grid
	taps    [2]*taps
	table   int  // as in recordLayout
	isLast  bool // whether it lies in the last segment

	saved     field // by a Save, for its Add
	activated field // the input of its activation
}

// tracing is the steps for the offset 0 at the end of some segments, with the memory to go through them and back.
type tracing struct {
	steps        []*tracedStep
	state, spare field
	rows         []float64 // sums down, but not yet across
}

func newTracing(job *ntkcore.Job, segments []Segment, record recordLayout) *tracing {
	t := new(tracing)
	wanted := [2]offsets{{0}, {0}}
	for s, segment := range slices.Backward(segments) {
		grids := make([]grid, len(segment.Steps)+1)
		for axis := range wanted {
			levels, places := trace(segment.Steps, axis, wanted[axis]), segment.placesAt(axis)
			for k, level := range levels {
				grids[k][axis] = layOut(places[k], level)
			}
			if s > 0 {
				wanted[axis] = levels[0].beforePool(segments[s-1].Pool[axis])
			}
		}
		if s+1 < len(segments) {
			t.prepend(poolStep(segment.Pool, grids[len(segment.Steps)], t.steps[0].in))
		}
		for k, step := range slices.Backward(segment.Steps) {
			traced := &tracedStep{Step: step, in: grids[k], out: grids[k+1], table: record.tables[s][k], isLast: s+1 == len(segments)}
			for axis := 0; axis < 2 && step.Kind == Convolve; axis++ {
				traced.taps[axis] = convolutionTaps(step.Windows[axis], traced.in[axis], traced.out[axis])
			}
			t.prepend(traced)
		}
	}
	t.allocate(job)
	return t
}

func (t *tracing) prepend(step *tracedStep) { t.steps = slices.Insert(t.steps, 0, step) }

func poolStep(windows [2]Window, in, out grid) *tracedStep {
	area := float64(windows[0].Size * windows[1].Size)
	return &tracedStep{
		Step: Step{Kind: Convolve, Affine: &simd.Affine{1 / (area * area)}},
		in:   in,
		out:  out,
		taps: [2]*taps{poolTaps(windows[0], in[0], out[0]), poolTaps(windows[1], in[1], out[1])},
	}
}

func (t *tracing) allocate(job *ntkcore.Job) {
	var open []*tracedStep
	largest := 0
	for _, step := range t.steps {
		largest = max(largest, step.in.size(), step.out.size(), step.out[0].size*step.in[1].size)
		switch step.Kind {
		case Save:
			step.saved = newField(job, step.in.size())
			open = append(open, step)
		case Add:
			step.saved = open[len(open)-1].saved
			open = open[:len(open)-1]
		}
		if step.Dual != nil {
			step.activated = newField(job, step.out.size())
		}
	}
	t.state = newField(job, largest)
	t.spare = newField(job, largest)
	t.rows = job.Floats(largest)
}

// sum sets dst to the sums over the step's windows of src, times its weight.
func (s *tracedStep) sum(dst, src, rows []float64) {
	in, out := s.in[1].size, s.out[1].size
	clear(rows[:s.out[0].size*in])
	s.taps[0].each(func(to, from int) { floats.AddScaled(rows[to*in:][:in], s.Affine[0], src[from*in:][:in]) })
	clear(dst[:s.out.size()])
	for i := range s.out[0].size {
		s.taps[1].each(func(to, from int) { dst[i*out+to] += rows[i*in+from] })
	}
}

// spread is the transpose of sum.
func (s *tracedStep) spread(dst, src, rows []float64) {
	in, out := s.in[1].size, s.out[1].size
	clear(rows[:s.out[0].size*in])
	for i := range s.out[0].size {
		s.taps[1].each(func(to, from int) { rows[i*in+from] += src[i*out+to] })
	}
	clear(dst[:s.in.size()])
	s.taps[0].each(func(to, from int) { floats.AddScaled(dst[from*in:][:in], s.Affine[0], rows[to*in:][:in]) })
}

// forward returns both kernels at the first position. If left and right are the same
// side, findsVariances makes it fill in that side's variances in the last segment.
func (t *tracing) forward(ctx context.Context, channels int, left, right []float64, findsVariances bool) ([2]float64, error) {
	t.steps[0].in.pairs(func(at, p, q int) {
		t.state[NNGP][at] = floats.Dot(left[p*channels:][:channels], right[q*channels:][:channels]) / float64(channels)
		t.state[NTK][at] = 0
	})
	for _, step := range t.steps {
		if err := ctx.Err(); err != nil {
			return [2]float64{}, err
		}
		size := step.out.size()
		switch step.Kind {
		case Convolve:
			for output := range t.state {
				step.sum(t.spare[output], t.state[output], t.rows)
			}
			t.state, t.spare = t.spare, t.state
			floats.AddConst(step.Affine[1], t.state[NNGP][:size])
			floats.AddScaled(t.state[NTK][:size], step.Affine[2], t.state[NNGP][:size])
		case Save:
			step.saved.set(t.state, size)
		case Add:
			t.state.add(step.saved, size)
		}
		if step.Dual == nil {
			continue
		}
		step.activated.set(t.state, size)
		step.out.pairs(func(at, p, q int) {
			if findsVariances && step.isLast {
				left[step.table+2*p] = max(t.state[NNGP][at], 0)
			}
			dual := step.Partials(left[step.table+2*p], right[step.table+2*q], t.state[NNGP][at])
			t.state[NNGP][at] = dual.Product
			t.state[NTK][at] *= dual.Gain
		})
	}
	return [2]float64{t.state[NNGP][0], t.state[NTK][0]}, nil
}

// backward follows a forward with the same arguments. It adds to slopes, which is laid out as
// a side, the derivatives of seed·result in the left side. With findsVariances, it passes on
// instead what slopes holds for the last segment's variances; then both sides move.
func (t *tracing) backward(ctx context.Context, channels int, left, right []float64, findsVariances bool, seed [2]float64, slopes []float64) error {
	moving := 1.0
	if findsVariances {
		moving = 2
	}
	for output, values := range t.state {
		clear(values)
		values[0] = seed[output]
	}
	for _, step := range slices.Backward(t.steps) {
		if err := ctx.Err(); err != nil {
			return err
		}
		byNNGP, byNTK, size := t.state[NNGP], t.state[NTK], step.out.size()
		if step.Dual != nil {
			step.out.pairs(func(at, p, q int) {
				dual := step.Partials(left[step.table+2*p], right[step.table+2*q], step.activated[NNGP][at])
				byGain, byVariance := byNTK[at]*step.activated[NTK][at], &slopes[step.table+2*p]
				*byVariance += moving * (byNNGP[at]*dual.ProductByP + byGain*dual.GainByP)
				byNNGP[at] = byNNGP[at]*dual.Gain + byGain*dual.GainByC
				byNTK[at] *= dual.Gain
				if findsVariances && step.isLast {
					byNNGP[at] += *byVariance
				}
			})
		}
		switch step.Kind {
		case Convolve:
			floats.AddScaled(byNNGP[:size], step.Affine[2], byNTK[:size])
			for output := range t.state {
				step.spread(t.spare[output], t.state[output], t.rows)
			}
			t.state, t.spare = t.spare, t.state
		case Add:
			step.saved.set(t.state, size)
		case Save:
			t.state.add(step.saved, size)
		}
	}
	t.steps[0].in.pairs(func(at, p, q int) {
		floats.AddScaled(slopes[p*channels:][:channels], moving*t.state[NNGP][at]/float64(channels), right[q*channels:][:channels])
	})
	return nil
}
