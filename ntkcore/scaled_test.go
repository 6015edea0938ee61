package ntkcore_test

import (
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/testkit"
)

func TestScalesAroundAKernelAreScalesWithinIt(t *testing.T) {
	scales, job := []float64{0.5, 2, 1.3}, &ntkcore.Job{Context: t.Context()}
	plain := ntkcore.ReLU{Depth: 2, Bias: 0.4, InputBias: 1}
	within := plain
	within.FeatureScales = scales
	around := ntkcore.WithFeatureScales(plain, scales)
	x, y := testkit.Normal(9, 3, 1), testkit.Normal(7, 3, 2)
	if !mat.EqualApprox(testkit.Must(ntkcore.Gram(t.Context(), around, x, y)), testkit.Must(ntkcore.Gram(t.Context(), within, x, y)), 1e-14) {
		t.Error("the matrices differ")
	}
	gradients := func(kernel ntkcore.Function) []float64 {
		analytic, both := kernel.(ntkcore.Differentiable), make([]float64, 2*9*3)
		testkit.Must(analytic.RowGradients(job, testkit.Must(dataset.Of(x)), testkit.Must(dataset.Of(y)), testkit.Normal(9, 7, 3).RawMatrix().Data, both[:27]))
		return testkit.Must(both, analytic.DiagonalGradients(job, testkit.Must(dataset.Of(x)), both[27:]))
	}
	if !floats.EqualApprox(gradients(around), gradients(within), 1e-12) {
		t.Error("the gradients differ")
	}
	if _, err := ntkcore.Gram(t.Context(), ntkcore.WithFeatureScales(plain, scales[:2]), x, nil); err == nil {
		t.Error("two scales passed for three features")
	}
}
