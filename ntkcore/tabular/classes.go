package tabular

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/stacking"
)

// fitClasses fits two experts to the classes' indicators: one by the evidence, and one by the log loss.
// Their out-of-fold predictions give the softmax. The labels are positions among the texts.
func (f *fitter) fitClasses(texts []string, labels []int) error {
	m := f.model
	m.Classes = slices.Clone(texts)
	classes := len(texts)
	if slices.Min(labels) == slices.Max(labels) {
		return fault.Invalid("y has only one class with any weight; a classifier needs at least two")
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
	imputed, informative := calibration.WithLoneRowsImputed(f.job, inputs, truth, counts, calibration.LoneClasses(labels, f.groupsAt(f.given.Places), classes))
	if m.Softmax, err = stacking.SoftmaxPrior(len(inputs), classes).Fit(f.job, imputed, truth, informative); err != nil {
		return err
	}
	scale := experts[0].Scale
	squaredError := calibration.SquaredError(m.Softmax.Logits(f.job, inputs...), truth, counts) / (scale.Deviations[0] * scale.Deviations[0])
	m.Seen = f.seenRows(experts[0], squaredError).Frequencies(f.lasting, scale, logFactors)
	floats.Add(m.Softmax.Offsets, logFactors)
	m.EstimatedError, m.EstimatedScore = calibration.LogLoss(m.Softmax.Logits(f.job, inputs...), truth, counts)
	return nil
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
