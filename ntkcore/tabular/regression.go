package tabular

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/inspect"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/spread"
	"fastntk/ntkcore/internal/stacking"
)

// fitRegression fits an expert to the target and, if that is skewed, one to its logarithm.
// Their out-of-fold predictions give the average, and its errors the spread.
func (f *fitter) fitRegression(y []float64) error {
	if len(f.ClassWeights) > 0 || f.BalanceClasses {
		return fault.Invalid("class weights need a target of Levels")
	}
	if err := cmp.Or(f.planFolds(1), f.inspectTarget(y)); err != nil {
		return err
	}
	m, forms := f.model, []targetForm{{y: linalg.Column(y)}}
	if m.Logarithm = stacking.LogarithmIfSkewed(y, f.weights); m.Logarithm != nil {
		forms = append(forms, targetForm{y: linalg.Column(m.Logarithm.Of(f.job, y))})
	}
	experts, err := f.fitExperts(forms...)
	if err != nil {
		return err
	}

	outOfFold, counts := f.outOfFold(experts)
	predictions, truth := m.InUnits(outOfFold), linalg.Take(f.job, y, f.testedRows())
	m.Average = stacking.FitAverage(predictions, truth, counts, m.Logarithm != nil)
	means := f.job.Floats(len(truth))
	m.Average.Combine(means, predictions)
	errors := floats.SubTo(f.job.Floats(len(truth)), truth, means)
	f.estimateError(truth, errors, counts)
	return f.fitSpread(experts[0], means, errors, counts)
}

// inspectTarget warns if a few outliers would decide the fit.
func (f *fitter) inspectTarget(y []float64) error {
	job := f.job.Scope()
	defer job.Release()
	scale := gaussian.ScaleOf(linalg.Column(y), f.weights, false)
	return inspect.Targets(job, scale.Standardize(linalg.Copy(job, linalg.Column(y))), f.weights, nil)
}

func (f *fitter) estimateError(truth, errors, counts []float64) {
	deviation := gaussian.ScaleOf(linalg.Column(truth), counts, false).Deviations[0]
	unexplained := 0.0
	for i, value := range errors {
		unexplained += counts[i] * (value / deviation) * (value / deviation)
	}
	unexplained /= floats.Sum(counts)
	f.model.EstimatedError = deviation * math.Sqrt(unexplained)
	f.model.EstimatedScore = 1 - unexplained
}

// fitSpread fits the sizes of the errors, given how far each tested row lies from the others.
func (f *fitter) fitSpread(e *fittedExpert, means, errors, counts []float64) error {
	job := f.job.Scope()
	defer job.Release()
	nearby, err := e.Neighbors(job, e.data)
	if err != nil {
		return err
	}
	moments := solver.NewPrediction(job, len(means), 1)
	if err := solver.LeaveOneOut(job, nearby, e.tested, moments); err != nil {
		return err
	}
	x := f.model.Rows.Take(job, e.tested.Places)
	rows := spread.Rows{X: linalg.Shaped(x.Len(), x.Features(), x.Dense(job)), Predictions: means, Deviations: e.WithNoise(moments.Variances)}
	f.model.Spread, err = spread.Fit(job, rows, f.model.Encoding.Numeric(), errors, counts)
	return err
}
