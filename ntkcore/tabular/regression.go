package tabular

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/outliers"
	"fastntk/ntkcore/internal/spread"
	"fastntk/ntkcore/internal/stacking"
)

// tested is the out-of-fold predictions of a regression.
type tested struct {
	first                *fittedExpert
	truth, means, counts []float64
}

// fitRegression fits the means, and the spread of their out-of-fold errors. Unless it
// returns used rows that are outliers, it goes on to calibrate any forecasts.
func (f *fitter) fitRegression(y []float64) ([]int, error) {
	if len(f.ClassWeights) > 0 || f.BalanceClasses {
		return nil, fault.Invalid("class weights need a target of Levels")
	}
	if err := f.planFolds(1); err != nil {
		return nil, err
	}
	m, anchor := f.model, f.findAnchor(y)
	t, err := f.fitMeans(y, anchor)
	if err != nil {
		return nil, err
	}
	errors := floats.SubTo(f.job.Floats(len(t.truth)), t.truth, t.means)
	if found := f.findOutliers(t.first, y, errors); len(found) > 0 && !f.isLastAttempt {
		return found, nil
	}
	if err := f.fitSpread(t, errors); err != nil {
		return nil, err
	}

	line, hasTimeline := f.findTimeline(anchor)
	isEarly := func(row int) bool { return !hasTimeline || f.timeOf(line, row) <= line.times[len(line.times)/2] }
	m.Bounds = spread.BoundsOf(y, f.influences, isEarly)
	for i, mean := range t.means {
		errors[i] = t.truth[i] - m.Bounds.Clamp(mean)
	}
	m.EstimatedError, m.EstimatedScore = spread.Summarize(t.truth, errors, t.counts)
	standardized := m.EstimatedError / t.first.Scale.Deviations[0]
	if m.Seen = f.seenRows(t.first, standardized*standardized); len(m.Seen.Gains) > 0 {
		m.Seen.Targets = t.first.Scale.Restore(linalg.Copy(f.lasting, m.Seen.Targets))
	}
	if !hasTimeline {
		return nil, nil
	}
	return nil, f.fitForecast(line, anchor, y)
}

// fitMeans fits an expert to the target and, if that is skewed, one to its logarithm. Their out-of-fold
// predictions give the average. Any anchor gets its expert too.
func (f *fitter) fitMeans(y []float64, anchor *ensemble.Anchor) (tested, error) {
	m, forms := f.model, []targetForm{{y: linalg.Column(y)}}
	if m.Logarithm = stacking.LogarithmIfSkewed(y, f.influences); m.Logarithm != nil {
		forms = append(forms, targetForm{y: linalg.Column(m.Logarithm.Of(f.job, y))})
	}
	stacked := len(forms)
	if anchor != nil {
		forms = append(forms, f.stepForm(anchor, y))
	}
	experts, err := f.fitExperts(forms...)
	if err != nil {
		return tested{}, err
	}
	if anchor != nil {
		anchor.Expert = &ensemble.Expert{Scale: experts[stacked].Scale, Members: experts[stacked].Members}
		m.Experts = m.Experts[:stacked]
	}

	outOfFold, counts := f.outOfFold(experts[:stacked])
	predictions, truth := m.InUnits(outOfFold), linalg.Take(f.job, y, f.testedRows())
	m.Average = stacking.FitAverage(predictions, truth, counts, m.Logarithm != nil)
	means := f.job.Floats(len(truth))
	m.Average.Combine(means, predictions)
	return tested{experts[0], truth, means, counts}, nil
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

// encodedAt returns a copy of the rows at some places, each as if its group were new.
func (f *fitter) encodedAt(places []int) linalg.Matrix {
	rows := f.model.Rows.Take(f.job, places)
	x := linalg.Shaped(rows.Len(), rows.Features(), rows.Dense(f.job))
	for i := 0; f.model.Encoding.Group != nil && i < x.Rows; i++ {
		linalg.Row(x, i)[*f.model.Encoding.Group] = columns.NewLevel
	}
	return x
}

// fitSpread fits the sizes of the errors, given how far each tested row lies from the others.
func (f *fitter) fitSpread(t tested, errors []float64) error {
	places := f.testedPlaces()
	moments, err := f.fromNeighbors(t.first, t.first.data, places)
	if err != nil {
		return err
	}
	rows := spread.Rows{X: f.encodedAt(places), Predictions: t.means, Deviations: t.first.WithNoise(moments.Variances)}
	f.model.Spread, err = spread.Fit(f.job, rows, f.model.Encoding.Numeric(), spread.Errors{Values: errors, Counts: t.counts, Groups: f.groupsAt(places)})
	return err
}
