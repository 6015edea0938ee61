package ntkcore

import (
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestScalesAroundAKernelAreScalesWithinIt(t *testing.T) {
	scales, job := []float64{0.5, 2, 1.3}, &Job{Context: t.Context()}
	plain := ReLU{Depth: 2, Bias: 0.4, InputBias: 1}
	within := plain
	within.FeatureScales = scales
	around := WithFeatureScales(plain, scales)
	x, y := normal(9, 3, 1), normal(7, 3, 2)
	if !mat.EqualApprox(must(Gram(t.Context(), around, x, y)), must(Gram(t.Context(), within, x, y)), 1e-14) {
		t.Error("the matrices differ")
	}
	gradients := func(kernel Function) []float64 {
		analytic, both := kernel.(Differentiable), make([]float64, 2*9*3)
		must(analytic.RowGradients(job, must(DataOf(x)), must(DataOf(y)), normal(9, 7, 3).RawMatrix().Data, both[:27]))
		return must(both, analytic.DiagonalGradients(job, must(DataOf(x)), both[27:]))
	}
	if !floats.EqualApprox(gradients(around), gradients(within), 1e-12) {
		t.Error("the gradients differ")
	}
	if _, err := Gram(t.Context(), WithFeatureScales(plain, scales[:2]), x, nil); err == nil {
		t.Error("two scales passed for three features")
	}
}
