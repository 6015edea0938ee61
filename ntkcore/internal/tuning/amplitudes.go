package tuning

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
)

const (
	leastAmplitude = 1e-12
	// Second optima come with few rows, where more starts are cheap.
	fewRows = 500
	// From this many rows on, a step costs much, and a fraction of a nat changes no prediction.
	manyRows = 1000
)

// starts lists the share of the first part in the signal, and the noise.
var starts = [][2]float64{{0.3, 0.05}, {1, 1}, {0, 1}, {1, 1e-4}, {0, 1e-4}, {0.3, 100}}

// Tuned is a prior, and how tuning found it.
type Tuned struct {
	Prior  gaussian.Prior
	Family Family
	// Amplitudes has an entry for each part, in units of its typical diagonal, then any
	// shared noise, and last the own noise of a typical observation.
	Amplitudes []float64
	// LogEvidence is that of the rows tuned on or, from Vecchia's terms, an
	// estimate for all rows.
	LogEvidence float64

	converged bool
}

// WithOneNoise returns the Amplitudes with the sum of the noises as the last.
func (t Tuned) WithOneNoise() []float64 {
	parts := t.Family.Parts()
	return append(slices.Clone(t.Amplitudes[:parts]), floats.Sum(t.Amplitudes[parts:]))
}

// trial is the rows on which families are judged.
type trial struct {
	data  gaussian.Observations
	terms *solver.Sets // Vecchia's; nil for the exact evidence
	noise *float64     // nil if it is tuned
	warm  bool         // whether the first start is the optimum of similar data
	rough bool         // whether the result need only be good enough to compare families

	onStep func()
}

// evidence returns the evidence of the family's parts, with the noise that of the unit weight.
func (t trial) evidence(job *ntkcore.Job, family Family, sizes []float64, unit float64) (evidence, error) {
	var merged evidence
	var err error
	noise, counted := t.noiseDiagonals(job, unit), t.data
	if t.terms == nil {
		merged, err = newExactEvidence(job, family.outputs(), sizes, t.data, noise)
	} else {
		merged, err = newVecchiaEvidence(job, family.outputs(), sizes, t.data, noise, *t.terms)
		own := job.Ints(t.terms.Len())
		for k := range own {
			own[k] = t.terms.Own(k)
		}
		counted.Copies = linalg.Take(job, t.data.Copies, own)
		counted.Scatter = linalg.Take(job, t.data.Scatter, own)
	}
	scatter := counted.TotalScatter().Per(unit)
	if err != nil || scatter.Count == 0 || t.noise != nil && *t.noise == 0 {
		return merged, err
	}
	return &withScatter{merged: merged, scatter: scatter}, nil
}

// hasTwoNoises reports whether the noise is tuned in two parts.
func (t trial) hasTwoNoises() bool { return t.noise == nil && t.data.ShowsBothNoises() }

// noiseDiagonals returns the diagonal of any shared noise, and that of the own noise.
func (t trial) noiseDiagonals(job *ntkcore.Job, unit float64) [][]float64 {
	own := t.data.NoiseShares(job, unit)
	if !t.hasTwoNoises() {
		return [][]float64{own}
	}
	shared := gaussian.Prior{Shared: 1, Noise: gaussian.LeastOwnShare * unit}
	return [][]float64{shared.Noises(job, t.data.Weights), own}
}

// rows returns how many rows the evidence is of.
func (t trial) rows() int {
	if t.terms != nil {
		return t.terms.Len()
	}
	return t.data.Len()
}

// startsFor returns the distinct starts for this number of parts. The first is near, if that is given.
func (t trial) startsFor(parts int, unit float64, near []float64) (distinct [][]float64) {
	for k, start := range starts {
		share, noise := start[0], start[1]
		amplitudes := []float64{1, noise}
		if parts == 2 {
			amplitudes = []float64{share, 1 - share, noise}
		}
		if t.hasTwoNoises() {
			amplitudes = append(amplitudes[:parts], noise/2, noise/2)
		}
		if k == 0 && len(near) == len(amplitudes) {
			amplitudes = slices.Clone(near)
		}
		switch {
		case t.noise == nil:
		case *t.noise == 0:
			amplitudes[parts] = gaussian.NoiseFloor
		default:
			amplitudes[parts] = *t.noise / unit
		}
		if !slices.ContainsFunc(distinct, func(other []float64) bool { return slices.Equal(other, amplitudes) }) {
			distinct = append(distinct, amplitudes)
		}
	}
	return distinct
}

// needsNoRestart reports whether an optimum is good enough, or likely to be the only one.
func (t trial) needsNoRestart(best optimum, parts int) bool {
	if t.rough {
		return true
	}
	return floats.Max(best.amplitudes[:parts]) > 0 && (t.warm || t.data.Len() > fewRows)
}

// maximize searches from one start or, while that is cheap or needed, from several.
func (t trial) maximize(evidence evidence, parts int, starts [][]float64) (optimum, error) {
	search := newton{evidence: evidence, lower: make([]float64, len(starts[0])-1), tolerance: 2e-4, onStep: t.onStep}
	if t.noise == nil {
		search.lower = append(search.lower, gaussian.NoiseFloor)
	}
	if t.rough {
		search.tolerance = 0.05
	}
	if t.rows() >= manyRows {
		targets := float64(t.data.Y.Cols)
		search.tolerance = 0.3 * targets
		search.trusted = 2 * targets
	}
	best := optimum{starts[0], math.Inf(-1), false}
	for _, start := range starts {
		found, err := search.from(start)
		if err != nil {
			return optimum{}, err
		}
		if found.value > best.value+1e-3 {
			best = found
		}
		if linalg.IsFinite(best.value) && t.needsNoRestart(best, parts) {
			break
		}
		search.cautious = true
	}
	return best, nil
}

// tune maximises the evidence over a family, and over the noise unless that is
// fixed. It starts from near, the Amplitudes of a similar family, unless that is nil.
func (t trial) tune(job *ntkcore.Job, family Family, near []float64) (Tuned, error) {
	job = job.Scope()
	defer job.Release()
	sizes, err := family.sizes(job, t.data.X)
	if err != nil {
		return Tuned{}, err
	}
	parts := len(sizes)
	unit := t.data.UnitWeight(job) // so that only the weights' ratios matter

	best := optimum{append(make([]float64, parts), gaussian.NoiseFloor), 0, true}
	if t.data.Y.Cols > 0 {
		evidence, err := t.evidence(job, family, sizes, unit)
		if err != nil {
			return Tuned{}, err
		}
		if best, err = t.maximize(evidence, parts, t.startsFor(parts, unit, near)); err != nil {
			return Tuned{}, err
		}
	}

	signal := slices.Clone(best.amplitudes[:parts])
	if floats.Max(signal) == 0 {
		floats.AddConst(leastAmplitude, signal)
	}
	floats.Div(signal, sizes)
	prior := family.member(signal)
	noises := best.amplitudes[parts:]
	prior.Shared = floats.Sum(noises[:len(noises)-1])
	prior.Noise = (noises[len(noises)-1] + gaussian.LeastOwnShare*prior.Shared) * unit
	if t.noise != nil {
		prior.Noise = *t.noise
	}
	return Tuned{prior, family, best.amplitudes, best.value, best.converged}, nil
}
