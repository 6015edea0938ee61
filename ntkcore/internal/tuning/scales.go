package tuning

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
)

// The log scales have a Student prior about their mean: it holds them close unless
// the data insist, and then lets them go far.
const (
	scaleDegrees = 10.0
	scaleSpread  = 0.2
)

// singularLoss is a value from which any minimiser backs away.
const singularLoss = 1e10

// ScaleLoss is an objective plus that prior, as a function of one scale per feature.
//
// A point holds the logarithms of the scales, and then of the family's
// amplitudes, as in [Tuned].
type ScaleLoss struct {
	Objective Objective
	Family    Family
	Data      gaussian.Observations
	// Sample, unless empty, names the rows of Data that the objective sees.
	Sample []int
	// Unlabelled rows, if there are any, follow those, and have no noise.
	Unlabelled ntkcore.Data
	// FreeSize lets the scales grow together. Otherwise their geometric mean is 1.
	FreeSize bool
	// FixedNoise leaves out the scatter of copies, which is then a constant. For a
	// noise near 0 it is so large that it would hide all change from a minimiser.
	FixedNoise bool
}

// Scales returns the scales at a point.
func (l ScaleLoss) Scales(point []float64) []float64 {
	logs := slices.Clone(point[:l.Data.X.Features()])
	if !l.FreeSize {
		floats.AddConst(-linalg.Mean(logs), logs)
	}
	return linalg.Exponentials(logs)
}

func (l ScaleLoss) check(point, gradient []float64) error {
	size := l.Data.X.Features() + l.Family.Parts() + 1
	if l.Objective == nil {
		return fault.Invalid("the objective is nil")
	}
	if l.Unlabelled.Len() > 0 {
		if err := solver.CheckLike(l.Unlabelled, l.Data.X); err != nil {
			return err
		}
	}
	return errors.Join(
		l.Data.Check(),
		l.Family.check(),
		linalg.CheckPositions(l.Sample, l.Data.Len()),
		fault.CheckSize("the point", point, size, 1),
		fault.CheckSize("the gradient", gradient, size, 1),
	)
}

// Evaluate returns the loss at a point, and writes its gradient.
func (l ScaleLoss) Evaluate(job *ntkcore.Job, point, gradient []float64) (float64, error) {
	if err := l.check(point, gradient); err != nil {
		return 0, err
	}
	job = job.Scope()
	defer job.Release()
	data, features, parts := l.Data, l.Data.X.Features(), l.Family.Parts()
	sizes, err := l.Family.sizes(job, data.X)
	if err != nil {
		return 0, err
	}
	unit := data.UnitWeight(job)
	if len(l.Sample) > 0 {
		data = data.Take(job, l.Sample)
	}
	amplitudes := linalg.Exponentials(point[features:])
	floats.Div(amplitudes[:parts], sizes)
	prior, noise := l.Family.member(amplitudes[:parts]), amplitudes[parts]
	noises := data.NoiseShares(job, noise*unit)

	rows := l.scaledRows(job, data.X, l.Scales(point))
	value, slope, err := objectiveAt(job, l.Objective, prior, rows, data.Y, noises)
	clear(gradient)
	if err == linalg.ErrSingular {
		return singularLoss, nil
	}
	if err != nil {
		return 0, err
	}
	if err := l.signalGradient(job, prior, rows, slope, gradient[:features], gradient[features:][:parts]); err != nil {
		return 0, err
	}

	ofScatter, byNoise := noiseTerms(data.TotalScatter().Per(unit), l.FixedNoise, noise, noises, slope)
	gradient[features+parts] = byNoise
	return value + ofScatter + addScalePrior(point[:features], gradient[:features]), nil
}

// scaledRows returns a dense copy of x and the unlabelled rows, times the scales.
func (l ScaleLoss) scaledRows(job *ntkcore.Job, x ntkcore.Data, scales []float64) ntkcore.Data {
	rows := x.Stack(job, l.Unlabelled).AsDense(job)
	for row := range slices.Chunk(rows.Dense(job), len(scales)) {
		floats.Mul(row, scales)
	}
	return rows
}

// signalGradient turns the slope in the covariance into the gradients in the
// logarithms of the scales and of the parts' amplitudes.
func (l ScaleLoss) signalGradient(job *ntkcore.Job, prior gaussian.Prior, rows ntkcore.Data, slope linalg.Matrix, byScales, byParts []float64) error {
	byRows := linalg.New(job, rows.Len(), rows.Features())
	sums, err := solver.Differentiable(job, prior.Kernel, rows).GramGradients(job, rows, slope.Data, byRows.Data)
	if err != nil {
		return err
	}
	floats.ScaleTo(byScales, prior.Amplitude, linalg.ColumnProducts(byRows, linalg.Shaped(rows.Len(), rows.Features(), rows.Dense(job))))
	if !l.FreeSize {
		floats.AddConst(-linalg.Mean(byScales), byScales)
	}
	if len(byParts) == 1 {
		sums = []float64{floats.Sum(sums)}
	}
	floats.ScaleTo(byParts, prior.Amplitude, sums)
	return nil
}

// addScalePrior returns the prior's negative log density, and adds its gradient.
func addScalePrior(logs, gradient []float64) float64 {
	offsets := slices.Clone(logs)
	floats.AddConst(-linalg.Mean(logs), offsets)
	power := scaleDegrees + float64(len(logs)-1)
	width := scaleDegrees*scaleSpread*scaleSpread + floats.Dot(offsets, offsets)
	floats.AddScaled(gradient, power/width, offsets)
	return power * math.Log(width) / 2
}
