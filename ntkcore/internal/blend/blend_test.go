package blend_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

var inner = ntkcore.ReLU{Depth: 2, Bias: 0.3, InputBias: 1}

// sample has all forms on a view, and a plain kernel on all 10 columns.
var sample = &blend.Kernel{Constant: 0.5, Sources: []blend.Source{
	{
		Kernel: inner, View: blend.View{First: 1, Features: 8},
		Parts: []blend.Part{{Form: blend.Plain, Weight: 1}, {Form: blend.Sized, Weight: 3}},
	},
	{Kernel: ntkcore.ReLU{Depth: 1}, Parts: []blend.Part{{Form: blend.Plain, Weight: 5}}},
}}

// byDefinition returns the sample's entry.
func byDefinition(t *testing.T, x, y []float64) float64 {
	k := func(f ntkcore.Function, a, b []float64) float64 {
		return testkit.Must(ntkcore.Gram(t.Context(), f, mat.NewDense(1, len(a), a), mat.NewDense(1, len(b), b))).At(0, 0)
	}
	u, v := x[1:9], y[1:9]
	entry, a, b := k(inner, u, v), k(inner, u, u), k(inner, v, v)
	normalized := entry / math.Sqrt(a*b)
	sized := normalized * (1 + math.Exp(-math.Abs(math.Log(a/b))/4)) / 2
	return 0.5 + entry + 3*sized + 5*k(ntkcore.ReLU{Depth: 1}, x, y)
}

func TestEntriesFollowTheDefinition(t *testing.T) {
	x, y := testkit.Normal(20, 10, 0), testkit.Normal(3, 10, 1)
	for _, others := range []*mat.Dense{x, y} {
		var want []float64
		for i := range 20 {
			for j := range others.RawMatrix().Rows {
				want = append(want, byDefinition(t, x.RawRowView(i), others.RawRowView(j)))
			}
		}
		testkit.CheckClose(t, "entries", testkit.Must(ntkcore.Gram(t.Context(), sample, x, others)).RawMatrix().Data, want, 1e-10)
	}
	gram := testkit.Must(ntkcore.Gram(t.Context(), sample, x, nil))
	testkit.CheckClose(t, "diagonal", testkit.Must(ntkcore.Diagonal(t.Context(), sample, x)), linalg.Diagonal(gram.RawMatrix()), 1e-10)
}

func TestPartMatricesAddUpToTheKernel(t *testing.T) {
	job, x := testkit.NewJob(t), testkit.Normal(300, 10, 0) // of several blocks
	sum := slices.Repeat([]float64{sample.Constant}, 300*300)
	for k, matrix := range testkit.Must(sample.PartMatrices(job, testkit.Must(dataset.Of(x)))) {
		floats.AddScaled(sum, sample.Parts()[k].Weight, matrix.Data)
	}
	testkit.CheckClose(t, "sum", sum, testkit.Must(ntkcore.Gram(t.Context(), sample, x, nil)).RawMatrix().Data, 1e-10)
}

func TestProductsEqualThoseOfTheMatrix(t *testing.T) {
	job, x, v := testkit.NewJob(t), testkit.Normal(150, 10, 0), testkit.Normal(150, 2, 1)
	for _, kernel := range []*blend.Kernel{sample, blend.Sum(inner, ntkcore.ReLU{Depth: 5})} {
		var want mat.Dense
		want.Mul(testkit.Must(ntkcore.Gram(t.Context(), kernel, x, nil)), v)
		got, entries := make([]float64, 300), testkit.Must(ntkcore.Within(job, kernel, testkit.Must(dataset.Of(x))))
		testkit.Must(0, entries.Apply(t.Context(), job.Options, 2, got, v.RawMatrix().Data))
		testkit.CheckClose(t, "product", got, want.RawMatrix().Data, 1e-10)
	}
}
