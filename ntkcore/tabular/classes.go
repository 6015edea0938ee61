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
	m.Classes = keepOccurring(texts, labels)
	classes := len(m.Classes)
	if classes < 2 {
		return fault.Invalid("y has only one class with any weight; a classifier needs at least two")
	}
	logFactors, err := f.logClassWeights(texts, labels)
	if err != nil {
		return err
	}
	if err := f.planFolds(classes); err != nil {
		return err
	}
	y := calibration.Indicators(f.job, labels, classes)
	experts, err := f.fitExperts(targetForm{y: y, areIndicators: true}, targetForm{y: y, areIndicators: true, byLogLoss: true})
	if err != nil {
		return err
	}

	outOfFold, counts := f.outOfFold(experts)
	inputs, truth := stacking.SoftmaxInputs(f.job, outOfFold), linalg.TakeInts(f.job, labels, f.testedRows())
	prior := stacking.SoftmaxPrior(len(inputs), classes)
	m.Softmax = prior.Centre
	if !calibration.AreOftenAlone(labels, f.places, experts[0].data, classes) {
		if m.Softmax, err = prior.Fit(f.job, inputs, truth, counts); err != nil {
			return err
		}
	}
	floats.Add(m.Softmax.Offsets, logFactors)
	f.estimateLogLoss(m.Softmax.Logits(f.job, inputs...), truth, counts)
	return nil
}

// keepOccurring returns the texts that some label names, and makes the labels positions among those.
func keepOccurring(texts []string, labels []int) (classes []string) {
	occurs, positions := make([]bool, len(texts)), make([]int, len(texts))
	for _, label := range labels {
		occurs[label] = true
	}
	for k, text := range texts {
		if occurs[k] {
			positions[k] = len(classes)
			classes = append(classes, text)
		}
	}
	for i, label := range labels {
		labels[i] = positions[label]
	}
	return classes
}

// logClassWeights returns what the class weights add to each logit.
func (f *fitter) logClassWeights(texts []string, labels []int) ([]float64, error) {
	weights := calibration.ClassWeights{Balanced: f.BalanceClasses}
	if len(f.ClassWeights) > 0 {
		weights.Factors = slices.Repeat([]float64{1}, len(f.model.Classes))
	}
	for name, factor := range f.ClassWeights {
		if !slices.Contains(texts, name) {
			return nil, fault.Invalid("ClassWeights names %q, which is no class of the target", name)
		}
		if class := slices.Index(f.model.Classes, name); class >= 0 {
			weights.Factors[class] = factor
		}
	}
	return weights.LogFactors(labels, f.weights, len(f.model.Classes))
}

func (f *fitter) estimateLogLoss(logits linalg.Matrix, truth []int, counts []float64) {
	var loss, right float64
	for i, label := range truth {
		logs := linalg.Row(logits, i)
		calibration.Normalize(logs)
		loss -= counts[i] * logs[label]
		if floats.MaxIdx(logs) == label {
			right += counts[i]
		}
	}
	f.model.EstimatedError = loss / floats.Sum(counts)
	f.model.EstimatedScore = min(right/floats.Sum(counts), 1)
}
