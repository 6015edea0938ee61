package tuning

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/optimize"
	"fastntk/ntkcore/internal/plan"
)

// Balanced returns the scales with geometric mean 1.
func Balanced(scales []float64) []float64 {
	logs := linalg.Logarithms(scales)
	floats.AddConst(-linalg.Mean(logs), logs)
	return linalg.Exponentials(logs)
}

// DenseSample returns a sample to learn scales on, with dense rows less any origin.
func DenseSample(job *ntkcore.Job, data gaussian.Observations, origin []float64, budget plan.Budget, seed gaussian.Seed) (gaussian.Observations, error) {
	rows, err := budget.RowsForScales(data.Len(), data.X.Features(), data.Y.Cols)
	if err != nil {
		return gaussian.Observations{}, err
	}
	sample := data.Sample(job, rows, seed)
	sample.X = Centred(job, sample.X, origin)
	return sample, nil
}

// Centred returns dense rows, less any origin.
func Centred(job *ntkcore.Job, x ntkcore.Data, origin []float64) ntkcore.Data {
	if len(origin) == 0 {
		return x.AsDense(job)
	}
	return dataset.Computed(x.Len(), x.Features(), func(dst []float64, row int) {
		x.Expand(dst, row)
		floats.Sub(dst, origin)
	}).AsDense(job)
}

// Learn returns the scales that minimise the loss on dense rows. It starts from the Amplitudes
// of a [Tuned], and from earlier scales or, if those are empty, from equal ones.
func (l ScaleLoss) Learn(job *ntkcore.Job, amplitudes, earlier []float64) ([]float64, error) {
	features, n := l.Data.X.Features(), l.Data.Len()
	logs := l.startingLogs(amplitudes)
	point := append(make([]float64, features), logs...)
	copy(point, linalg.Logarithms(earlier))
	bounds, step := l.bounds(logs), stepReporter(job, "Learning feature scales")

	if l.Objective == (Evidence{}) && n > manyRows && len(earlier) == 0 {
		// Most of the way can be found on a part of the rows, at a tenth of the cost.
		part := l
		part.Sample = gaussian.Seed(0).Order(job, n)[:n*2/5]
		var err error
		if point, _, err = part.problem(job, point, bounds, step).Minimize(job.Context); err != nil {
			return nil, err
		}
		noise := &point[len(point)-1]
		*noise = max(*noise, logs[len(logs)-1]-1)
	}
	best, converged, err := l.problem(job, point, bounds, step).Minimize(job.Context)
	if err != nil {
		return nil, err
	}
	if !converged {
		job.Warnf(compute.Unconverged, "The feature scales stopped short of their optimum; standardising the features usually helps.")
	}
	return l.Scales(best), nil
}

// startingLogs raises small amplitudes, since one near zero has no slope in its logarithm.
func (l ScaleLoss) startingLogs(amplitudes []float64) []float64 {
	raised := slices.Clone(amplitudes)
	signal, noise := raised[:len(raised)-1], &raised[len(raised)-1]
	least := 0.02 * max(floats.Sum(signal), 0.1)
	for k := range signal {
		signal[k] = max(signal[k], least)
	}
	if !l.FixedNoise {
		*noise = max(*noise, 0.05)
	}
	return linalg.Logarithms(raised)
}

func (l ScaleLoss) bounds(logAmplitudes []float64) optimize.Bounds {
	const largestLogScale = 7.0
	features := l.Data.X.Features()
	bounds := optimize.Bounds{Lower: slices.Repeat([]float64{-largestLogScale}, features), Upper: slices.Repeat([]float64{largestLogScale}, features)}
	for k, log := range logAmplitudes {
		lower, upper := math.Log(gaussian.NoiseFloor), log+10
		if l.FixedNoise && k == len(logAmplitudes)-1 {
			lower, upper = log, log
		}
		bounds.Lower = append(bounds.Lower, lower)
		bounds.Upper = append(bounds.Upper, upper)
	}
	return bounds
}

func (l ScaleLoss) problem(job *ntkcore.Job, start []float64, bounds optimize.Bounds, onStep func()) optimize.Problem {
	numbers := float64(cmp.Or(len(l.Sample), l.Data.Len()) * l.Data.Y.Cols)
	return optimize.Problem{
		Loss: func(point, gradient []float64) (float64, error) {
			onStep()
			return l.Evaluate(job, point, gradient)
		},
		Start:          start,
		Variances:      l.variances(job, start, numbers),
		Bounds:         bounds,
		Tolerance:      0.1 + 5e-4*numbers,
		MaxEvaluations: 150,
	}
}

// variances estimates the inverse of the loss's curvature in each coordinate. A scale's
// curvature grows with its feature's share of the spread, and an idle one has only the prior's.
func (l ScaleLoss) variances(job *ntkcore.Job, point []float64, numbers float64) []float64 {
	job = job.Scope()
	defer job.Release()
	scaled := l.scaledRows(job, l.Data.X, l.Scales(point))
	rows, weights := linalg.Shaped(scaled.Len(), scaled.Features(), scaled.Dense(job)), linalg.Ones(job, scaled.Len())
	shares := linalg.Ones(job, len(point))
	spreads := shares[:rows.Cols]
	for feature := range spreads {
		_, deviation := gaussian.Moments(rows, feature, weights)
		spreads[feature] = deviation * deviation
	}
	floats.Scale(1/cmp.Or(floats.Sum(spreads), 1), spreads)
	variances := make([]float64, len(point))
	for k, share := range shares {
		variances[k] = 1 / (8 * (1 + 0.1*numbers*share))
	}
	return variances
}

// stepReporter returns a function that reports one more step of a stage.
func stepReporter(job *ntkcore.Job, stage string) func() {
	progress := ntkcore.Progress{Stage: stage, Unit: "steps"}
	job.Report(progress)
	return func() {
		progress.Done++
		job.Report(progress)
	}
}
