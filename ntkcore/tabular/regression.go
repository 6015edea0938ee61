package tabular

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/outliers"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/spread"
	"fastntk/ntkcore/internal/stacking"
)

// fitRegression fits an expert to the target and, if that is skewed, one to its logarithm. Their out-of-fold
// predictions give the average, and its errors the spread. It returns the used rows that are outliers.
func (f *fitter) fitRegression(y []float64) ([]int, error) {
	if len(f.ClassWeights) > 0 || f.BalanceClasses {
		return nil, fault.Invalid("class weights need a target of Levels")
	}
	if err := f.planFolds(1); err != nil {
		return nil, err
	}
	m, forms := f.model, []targetForm{{y: linalg.Column(y)}}
	if m.Logarithm = stacking.LogarithmIfSkewed(y, f.influences); m.Logarithm != nil {
		forms = append(forms, targetForm{y: linalg.Column(m.Logarithm.Of(f.job, y))})
	}
	experts, err := f.fitExperts(forms...)
	if err != nil {
		return nil, err
	}

	outOfFold, counts := f.outOfFold(experts)
	predictions, truth := m.InUnits(outOfFold), linalg.Take(f.job, y, f.testedRows())
	m.Average = stacking.FitAverage(predictions, truth, counts, m.Logarithm != nil)
	means := f.job.Floats(len(truth))
	m.Average.Combine(means, predictions)
	errors := floats.SubTo(f.job.Floats(len(truth)), truth, means)
	m.EstimatedError, m.EstimatedScore = spread.Summarize(truth, errors, counts)

	first := experts[0]
	standardized := m.EstimatedError / first.Scale.Deviations[0]
	if m.Seen = f.seenRows(first, standardized*standardized); len(m.Seen.Gains) > 0 {
		m.Seen.Targets = first.Scale.Restore(linalg.Copy(f.lasting, m.Seen.Targets))
	}
	return f.findOutliers(first, y, errors), f.fitSpread(first, means, errors, counts)
}

// findOutliers returns the used rows whose targets are gross errors, given the errors at the tested ones.
func (f *fitter) findOutliers(e *fittedExpert, y, errors []float64) []int {
	given, residuals := f.given, f.job.Floats(len(y))
	given.Y = linalg.Column(y)
	floats.AddConst(math.NaN(), residuals)
	for k, row := range f.testedRows() {
		residuals[row] = errors[k]
	}
	return outliers.Examine(f.job, given, e.data, 0).Find(f.job, residuals, nil)
}

// fitSpread fits the sizes of the errors, given how far each tested row lies from the others.
func (f *fitter) fitSpread(e *fittedExpert, means, errors, counts []float64) error {
	job := f.job.Scope()
	defer job.Release()
	nearby, err := e.Neighbors(job, e.data)
	if err != nil {
		return err
	}
	moments, tested := solver.NewPrediction(job, len(means), 1), f.testedPlaces()
	if err := solver.LeaveRowsOut(job, nearby, tested, moments); err != nil {
		return err
	}
	x := f.model.Rows.Take(job, tested)
	rows := spread.Rows{X: linalg.Shaped(x.Len(), x.Features(), x.Dense(job)), Predictions: means, Deviations: e.WithNoise(moments.Variances)}
	f.model.Spread, err = spread.Fit(job, rows, f.model.Encoding.Numeric(), errors, counts)
	return err
}
