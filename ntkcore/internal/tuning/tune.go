package tuning

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
)

// Method says which evidence [Tune] maximises. Its zero value is the exact one,
// which takes the memory of two square matrices.
type Method struct {
	// Vecchia asks for that approximation, whose memory does not grow with the rows.
	Vecchia bool
	// Bytes, unless 0, is a budget that limits the number of Vecchia's terms.
	Bytes float64
	// Rough stops at the accuracy, and on the sample, with which families are compared.
	Rough bool
	// AreIndicators says that the targets are those of classes.
	AreIndicators bool
	// Start, unless nil, is where the search begins.
	Start *Start
	// Seed draws the samples.
	Seed gaussian.Seed
}

// Start is the optimum of similar data, from an earlier [Tuned].
type Start struct {
	// Depth and InputBias are those of its kernel. They count only where a Space leaves them open.
	Depth     int
	InputBias float64
	// Amplitudes count only if the family still has as many parts.
	Amplitudes []float64
	// FeatureScales and Hyperparameters are those that were learned, if any.
	FeatureScales, Hyperparameters []float64
}

// Tune returns the prior of the highest evidence in a space. Unless the noise is
// fixed, leave-one-out errors may then lower it; see reviewNoise.
//
// The observations should hold no constant target, which would only pull every
// variance towards zero. With no target at all, the prior is as small as can be.
func Tune(job *ntkcore.Job, data gaussian.Observations, space Space, method Method) (Tuned, error) {
	if err := data.Check(); err != nil {
		return Tuned{}, err
	}
	if start := method.Start; start != nil && slices.ContainsFunc(start.Amplitudes, func(a float64) bool { return !(a >= 0 && linalg.IsFinite(a)) }) {
		return Tuned{}, fault.Invalid("the amplitudes to start from must be finite and at least 0")
	}
	// On so few rows the two evidences are equal, and the exact one's optimum does not depend on their order.
	method.Vecchia = method.Vecchia && data.Len() > vecchiaNeighbors+1
	best, err := method.maximize(job, data, space)
	if err != nil || method.Rough {
		return best, err
	}
	if space.Noise == nil && data.Y.Cols > 0 {
		if best, err = method.withReviewedNoise(job, data, space, best); err != nil {
			return Tuned{}, err
		}
	}
	if !best.converged {
		job.Warnf(compute.Unconverged, "The optimiser stopped short of the best evidence, so the fit may be poorly tuned. "+
			"Standardising the features, or allowing some noise, usually helps.")
	}
	return best, nil
}

func (m Method) maximize(job *ntkcore.Job, data gaussian.Observations, space Space) (Tuned, error) {
	grid, err := space.grid(job, data.X)
	if err != nil {
		return Tuned{}, err
	}
	job = job.Scope()
	defer job.Release()
	var earlier []float64
	if m.Start != nil {
		grid.startNear(*m.Start)
		earlier = m.Start.Amplitudes
	}
	first := grid.starts()[0]
	family, near := grid.family(first), earlier
	if grid.hasChoice() {
		rough := m
		rough.Rough = true
		trial, err := rough.trial(job, "Choosing the kernel", data, family.Kernel, space.Noise)
		if err != nil {
			return Tuned{}, err
		}
		s := search{job, grid, trial, map[cell]Tuned{}}
		best, err := s.best(earlier)
		if err != nil {
			return Tuned{}, err
		}
		if best != first || len(earlier) == 0 { // an earlier optimum is nearer than a sample's
			family, near = s.known[best].Family, s.known[best].Amplitudes
		}
		job.Release()
	}
	trial, err := m.trial(job, "Tuning", data, family.Kernel, space.Noise)
	if err != nil {
		return Tuned{}, err
	}
	tuned, err := trial.tune(job, family, near)
	if err != nil {
		return Tuned{}, err
	}
	if m.Vecchia {
		tuned.LogEvidence *= float64(data.Len()) / float64(trial.terms.Len())
	}
	return tuned, nil
}

// trial draws the rows to tune on. The kernel metric says which rows are near.
func (m Method) trial(job *ntkcore.Job, stage string, data gaussian.Observations, metric ntkcore.Function, noise *float64) (t trial, err error) {
	t = trial{data: data, noise: noise, warm: m.Start != nil, rough: m.Rough, onStep: stepReporter(job, stage)}
	switch {
	case m.Vecchia:
		t.terms = new(solver.Sets)
		t.data, *t.terms, err = drawTerms(job, data, metric, m.terms(data), m.Seed)
	case m.Rough:
		// Beyond 3,000 rows, a step on this sample costs at most a 27th of a full one.
		t.data = data.Sample(job, min(max(data.Len()/3, 1000), 2500), m.Seed)
	}
	return t, err
}

// terms returns how many of Vecchia's terms to sum.
func (m Method) terms(data gaussian.Observations) int {
	count := 8000.0
	if m.Rough {
		count = 2000
	}
	if m.Bytes > 0 {
		affordable := m.Bytes / 2 / float64(termBytes(data.Y.Cols))
		count = min(count, max(affordable, 500))
	}
	return min(int(count), data.Len())
}
