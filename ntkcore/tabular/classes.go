package tabular

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/stacking"
	"fastntk/ntkcore/internal/trees"
)

// mostClassesOfOneRow limits the classes that no held-out row can test.
const mostClassesOfOneRow = 300

// fitClasses fits two experts to the classes' indicators, one by the evidence and one by the log loss, and the trees.
// Their out-of-fold predictions give the softmax. The labels are positions among the texts.
func (f *fitter) fitClasses(texts []string, labels []int) error {
	m := f.model
	m.Classes = slices.Clone(texts)
	classes := len(texts)
	if slices.Min(labels) == slices.Max(labels) {
		return fault.Invalid("y has only one class with any weight; a classifier needs at least two")
	}
	isLone := calibration.LoneClasses(labels, f.given.Places, classes)
	if lone := len(linalg.Where(f.job, classes, func(class int) bool { return isLone[class] })); lone > mostClassesOfOneRow {
		return fault.Invalid("y has %s classes of one row each, as identifiers would. "+
			"Merge the rare classes or, for a quantity, fit a regression", fault.Count(lone))
	}
	logFactors, err := f.logClassWeights(labels)
	if err != nil {
		return err
	}
	if err := f.planFolds(classes); err != nil {
		return err
	}
	y := calibration.Indicators(f.job, labels, classes)
	forms := []targetForm{{y: y, areIndicators: true}}
	if f.groups == nil { // the log loss is that of a row whose group was seen
		forms = append(forms, targetForm{y: y, areIndicators: true, byLogLoss: true})
	}
	experts, err := f.fitExperts(forms...)
	if err != nil {
		return err
	}

	outOfFold, counts := f.outOfFold(experts)
	inputs, truth := stacking.SoftmaxInputs(f.job, outOfFold), linalg.TakeInts(f.job, labels, f.testedRows())
	fromTrees, err := f.fitTrees(y)
	if err != nil {
		return err
	}
	inputs = append(inputs, fromTrees...)
	imputed, informative := calibration.WithLoneRowsImputed(f.job, inputs, truth, counts, calibration.LoneClasses(labels, f.groupsAt(f.given.Places), classes))
	if m.Softmax, err = stacking.SoftmaxPrior(len(inputs), classes).Fit(f.job, imputed, truth, informative); err != nil {
		return err
	}
	m.Seen = f.seenClasses(experts[0], m.Softmax.Logits(f.job, inputs...)).Frequencies(f.lasting, experts[0].Scale, logFactors)
	floats.Add(m.Softmax.Offsets, logFactors)
	m.EstimatedError, m.EstimatedScore = calibration.LogLoss(m.Softmax.Logits(f.job, inputs...), truth, counts)
	return nil
}

// seenClasses returns how the rows gain from their copies, given the logits at the tested rows.
func (f *fitter) seenClasses(e *fittedExpert, logits linalg.Matrix) copies.Seen {
	n := e.data.Len()
	repeats := f.given.Repeats(f.job, n)
	if floats.Max(repeats) == 1 {
		return copies.Seen{}
	}
	tested, byPlace := f.testedPlaces(), linalg.New(f.job, n, logits.Cols)
	for i, place := range tested {
		copy(linalg.Row(byPlace, place), linalg.Row(logits, i))
		calibration.ToProbabilities(linalg.Row(byPlace, place))
	}
	seen := copies.New(f.lasting.Floats(n), e.data.Y, f.lasting.Floats(n))
	shares, places := calibration.PerClass(f.job, e.Scale.Restore(linalg.Copy(f.job, e.data.Y))), linalg.SortedDistinct(f.job, tested)
	copies.Counted{Repeats: repeats, Shares: shares}.Gains(seen.Gains, places, linalg.TakeRows(f.job, byPlace, places))
	return seen
}

// fitTrees gives the model its trees, for the used rows' indicators. It returns their inputs to the softmax at the tested rows, out of fold.
func (f *fitter) fitTrees(indicators linalg.Matrix) ([]linalg.Matrix, error) {
	job := f.job.Scope()
	defer job.Release()
	m, n := f.model, f.model.Rows.Len()
	table := trees.Table{
		X: linalg.Shaped(n, m.Rows.Features(), m.Rows.Dense(job)), Numeric: m.Encoding.Numeric(), Ignored: -1,
		Shares: linalg.New(job, n, indicators.Cols), Weights: job.Floats(n), Groups: f.groupsAt(job.Sequence(n)), Seed: f.Seed,
	}
	if group := m.Encoding.Group; group != nil && len(m.Encoding.Features) > 1 { // whose levels will be new
		table.Ignored = *group
	}
	for i, place := range f.given.Places {
		floats.AddScaled(linalg.Row(table.Shares, place), f.influences[i], linalg.Row(indicators, i))
		table.Weights[place] += f.influences[i]
	}
	for place, weight := range table.Weights {
		floats.Scale(1/weight, linalg.Row(table.Shares, place))
	}
	fitted, scores, err := trees.Fit(job, table)
	if err != nil {
		return nil, err
	}
	m.Trees = fitted
	tested := f.testedPlaces()
	return stacking.TreeInputs(f.job, trees.Scores{Logits: linalg.TakeRows(job, scores.Logits, tested), Shares: linalg.TakeRows(job, scores.Shares, tested)}), nil
}

// logClassWeights returns what the class weights add to each logit.
func (f *fitter) logClassWeights(labels []int) ([]float64, error) {
	weights := calibration.ClassWeights{Balanced: f.BalanceClasses}
	if len(f.ClassWeights) > 0 {
		weights.Factors = slices.Repeat([]float64{1}, len(f.model.Classes))
	}
	for name, factor := range f.ClassWeights {
		class := slices.Index(f.model.Classes, name)
		if class < 0 {
			return nil, fault.Invalid("ClassWeights names %q, which is no class of the target", name)
		}
		weights.Factors[class] = factor
	}
	return weights.LogFactors(labels, f.influences, len(f.model.Classes))
}
