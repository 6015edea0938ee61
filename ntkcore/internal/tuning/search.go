package tuning

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

// Space is the set of priors that tuning chooses from. Its zero value holds the
// ReLU kernels of every depth, bias and input bias, with any amplitude and noise.
type Space struct {
	// Depths and InputBiases, unless empty, are the candidates, all of which are tried.
	Depths      []int
	InputBiases []float64
	// Bias and Noise, unless nil, are fixed. The noise is that of an observation
	// of weight 1, as a share of the target's variance.
	Bias, Noise *float64
	// FeatureScales and Origin are those of [ntkcore.ReLU].
	FeatureScales, Origin []float64

	// Kernel, unless nil, takes the place of the ReLU kernels and all their settings.
	Kernel ntkcore.Function
}

// axis is the candidates for one setting.
type axis struct {
	values []float64
	// An ordered axis is searched from start, one neighbour after the other. Of any other, all values are tried.
	ordered bool
	start   int
}

// grid is the families of a Space, by input bias and depth.
type grid struct {
	Space
	axes [2]axis
}

// cell names a family by its place on each axis.
type cell [2]int

func (s Space) grid(job *ntkcore.Job, x ntkcore.Data) (grid, error) {
	if s.Noise != nil && !(*s.Noise >= 0 && linalg.IsFinite(*s.Noise)) {
		return grid{}, fault.Invalid("the noise must be finite and at least 0, not %g", *s.Noise)
	}
	if s.Kernel != nil {
		only := axis{values: []float64{0}}
		return grid{s, [2]axis{only, only}}, nil
	}
	inputBiases := axis{values: s.InputBiases}
	if len(s.InputBiases) == 0 {
		norm, err := TypicalNorm(job, x, s.Origin, s.FeatureScales)
		if err != nil {
			return grid{}, err
		}
		inputBiases = axis{values: []float64{0.1, 0.25, 0.5, 1, 2, 4, 10, 30}, ordered: true, start: 2}
		floats.Scale(norm, inputBiases.values)
	}
	depths := axis{values: []float64{1, 2, 3, 5, 8, 13}, ordered: true}
	if len(s.Depths) > 0 {
		depths = axis{}
		for _, depth := range s.Depths {
			depths.values = append(depths.values, float64(depth))
		}
	}
	return grid{s, [2]axis{inputBiases, depths}}, nil
}

// startNear makes the ordered axes start at their values nearest to an earlier optimum.
func (g *grid) startNear(earlier Start) {
	for k, value := range []float64{earlier.InputBias, float64(earlier.Depth)} {
		a := &g.axes[k]
		distance := func(i int) float64 { return math.Abs(math.Log(a.values[i] / value)) }
		for i := range a.values {
			if distance(i) < distance(a.start) {
				a.start = i
			}
		}
	}
}

func (g grid) hasChoice() bool { return len(g.axes[0].values)*len(g.axes[1].values) > 1 }

func (g grid) family(at cell) Family {
	if g.Kernel != nil {
		return Family{Kernel: g.Kernel}
	}
	kernel := ntkcore.ReLU{
		InputBias:     g.axes[0].values[at[0]],
		Depth:         int(g.axes[1].values[at[1]]),
		FeatureScales: g.FeatureScales,
		Origin:        g.Origin,
	}
	if g.Bias != nil {
		kernel.Bias = *g.Bias
	}
	return Family{kernel, g.Bias == nil}
}

// starts returns the cells from which the search starts.
func (g grid) starts() (cells []cell) {
	for i := range g.axes[0].values {
		for j := range g.axes[1].values {
			if g.axes[0].startsAt(i) && g.axes[1].startsAt(j) {
				cells = append(cells, cell{i, j})
			}
		}
	}
	return cells
}

func (a axis) startsAt(i int) bool { return !a.ordered || i == a.start }

// search chooses among the families of a grid, and remembers those that it has tuned.
type search struct {
	job   *ntkcore.Job
	grid  grid
	trial trial
	known map[cell]Tuned
}

// best searches from each start, first with amplitudes near these.
func (s search) best(near []float64) (best cell, err error) {
	for k, start := range s.grid.starts() {
		top, err := s.ascend(start, near)
		if err != nil {
			return cell{}, err
		}
		if k == 0 || s.known[top].LogEvidence > s.known[best].LogEvidence {
			best = top
		}
	}
	return best, nil
}

func (s search) tune(at cell, near []float64) (tuned Tuned, err error) {
	tuned, found := s.known[at]
	if !found {
		tuned, err = s.trial.tune(s.job, s.grid.family(at), near)
		s.known[at] = tuned
	}
	return tuned, err
}

// ascend walks along the ordered axes until no neighbour is better.
func (s search) ascend(at cell, near []float64) (cell, error) {
	if _, err := s.tune(at, near); err != nil {
		return cell{}, err
	}
	for {
		before := at
		for k, axis := range s.grid.axes {
			if !axis.ordered {
				continue
			}
			for _, direction := range []int{1, -1} {
				var err error
				if at, err = s.walk(at, k, direction); err != nil {
					return cell{}, err
				}
			}
		}
		if at == before {
			return at, nil
		}
	}
}

// walk moves in one direction along axis k, for as long as that gains more than a rough tuning's error.
func (s search) walk(at cell, k, direction int) (cell, error) {
	for {
		next := at
		next[k] += direction
		if next[k] < 0 || next[k] >= len(s.grid.axes[k].values) {
			return at, nil
		}
		here := s.known[at]
		there, err := s.tune(next, here.Amplitudes)
		if err != nil || !(there.LogEvidence > here.LogEvidence+0.05) {
			return at, err
		}
		at = next
	}
}

// TypicalNorm returns the root mean square norm of the rows of x that are no outliers,
// as a kernel with this origin and these scales sees them, or 1 if all are zero.
func TypicalNorm(job *ntkcore.Job, x ntkcore.Data, origin, scales []float64) (float64, error) {
	job = job.Scope()
	defer job.Release()
	norms := job.Floats(x.Len())
	if err := (ntkcore.ReLU{Origin: origin, FeatureScales: scales}).Norms(job, x, norms); err != nil {
		return 0, err
	}
	unit := robust.PositiveMedian(norms)
	if unit == 0 {
		unit = floats.Norm(norms, math.Inf(1))
	}
	if unit == 0 {
		return 1, nil
	}
	for i, norm := range norms {
		norms[i] = (norm / unit) * (norm / unit) // or the squares could overflow
	}
	return unit * math.Sqrt(robust.TypicalSquare(norms)), nil
}
