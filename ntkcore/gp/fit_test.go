package gp

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestFitPredictsInTheTargetsUnits(t *testing.T) {
	inUnits := func(n int, seed uint64) (x, y *mat.Dense) {
		x, y = testkit.Wave(n, seed)
		y.Apply(func(_, target int, value float64) float64 { return 500 + []float64{100, 0}[target]*value }, y)
		return x, y
	}
	x, y := inUnits(150, 0)
	fresh, truth := inUnits(300, 1)
	for _, neighbors := range []int{0, 30} {
		means, deviations, err := testkit.Must(Fit(t.Context(), x, y, Config{Neighbors: neighbors})).Predict(t.Context(), fresh)
		testkit.Must(0, err)
		errors := linalg.Difference(mat.Col(nil, 0, means), mat.Col(nil, 0, truth))
		rmse := floats.Norm(errors, 2) / math.Sqrt(300)
		floats.Div(errors, mat.Col(nil, 0, deviations))
		// The noise is 20, and the targets' deviation about 90.
		if z := floats.Norm(errors, 2) / math.Sqrt(300); rmse > 45 || z < 0.8 || z > 1.3 || means.At(0, 1) != 500 {
			t.Errorf("%d neighbours: RMSE %g, standardised %g, constant %g", neighbors, rmse, z, means.At(0, 1))
		}
	}
}

func TestFitIgnoresTheScaleOfTheWeightsAndAConstantTarget(t *testing.T) {
	x, y := testkit.Wave(40, 0)
	y.SetCol(1, slices.Repeat([]float64{3}, 40))
	predict := func(y mat.Matrix, factor float64) []float64 {
		weights := testkit.Observe(x, x).Weights
		floats.Scale(factor, weights)
		config := Config{Space: Space{Depths: []int{2}, InputBiases: []float64{1}}, Weights: weights}
		means, deviations, err := testkit.Must(Fit(t.Context(), x, y, config)).Predict(t.Context(), testkit.Normal(3, 3, 9))
		testkit.Must(0, err)
		return append(mat.Col(nil, 0, means), mat.Col(nil, 0, deviations)...)
	}
	want := predict(y.ColView(0), 1)
	testkit.CheckClose(t, "heavier weights", predict(y.ColView(0), 100), want, 1e-8)
	testkit.CheckClose(t, "with a constant target", predict(y, 1), want, 1e-8)
}

func TestFitRefusesBadInput(t *testing.T) {
	x, y := testkit.Wave(10, 0)
	var missing *mat.Dense
	damaged, negative := mat.DenseCopyOf(y), -1.0
	damaged.Set(3, 1, math.NaN())
	for name, c := range map[string]struct {
		x, y   mat.Matrix
		config Config
	}{
		"nil rows":    {missing, y, Config{}},
		"nil targets": {x, nil, Config{}},
		"lengths":     {x, testkit.Normal(9, 1, 0), Config{}},
		"NaN":         {x, damaged, Config{}},
		"weights":     {x, y, Config{Weights: make([]float64, 10)}},
		"neighbours":  {x, y, Config{Neighbors: 128}},
		"depth":       {x, y, Config{Space: Space{Depths: []int{-1}}}},
		"noise":       {x, y, Config{Space: Space{Noise: &negative}}},
		"scales":      {x, y, Config{Space: Space{FeatureScales: []float64{1}}}},
	} {
		if _, err := Fit(t.Context(), c.x, c.y, c.config); !errors.Is(err, ntkcore.ErrInvalid) {
			t.Errorf("%s: error %v", name, err)
		}
	}
	if _, _, err := testkit.Must(Fit(t.Context(), x, y, Config{})).Predict(t.Context(), y); !errors.Is(err, ntkcore.ErrInvalid) {
		t.Errorf("another width: error %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Fit(cancelled, x, y, Config{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: error %v", err)
	}
}

func TestFitCentresFarRowsAndWarnsOfHardData(t *testing.T) {
	x, y := testkit.Wave(80, 0)
	changed := func(m *mat.Dense, change func(i, j int, value float64) float64) *mat.Dense {
		var result mat.Dense
		result.Apply(change, m)
		return &result
	}
	far := changed(x, func(_, _ int, value float64) float64 { return value + 1e7 })
	model := testkit.Must(Fit(t.Context(), far, y, Config{}))
	if near := testkit.Must(Fit(t.Context(), x, y, Config{})); math.Abs(model.LogEvidence()-near.LogEvidence()) > 3 || len(model.Warnings()) > 0 {
		t.Errorf("log evidence %g against %g, warnings %v", model.LogEvidence(), near.LogEvidence(), model.Warnings())
	}
	loud := changed(x, func(_, j int, value float64) float64 { return value * []float64{1, 1e4, 1}[j] })
	outlying := mat.DenseCopyOf(y)
	outlying.Set(7, 1, 1e5)
	for words, model := range map[string]*Model{
		"far from the origin": testkit.Must(Fit(t.Context(), far, y, Config{Space: Space{Kernel: testkit.Prior.Kernel}})),
		"drowns columns 0, 2": testkit.Must(Fit(t.Context(), loud, y, Config{Space: Space{Kernel: testkit.Prior.Kernel}})),
		"target in row 7":     testkit.Must(Fit(t.Context(), x, outlying, Config{})),
	} {
		if !slices.ContainsFunc(model.Warnings(), func(w ntkcore.Warning) bool { return strings.Contains(w.Message, words) }) {
			t.Errorf("no %q in %v", words, model.Warnings())
		}
	}
}

func threeClasses(n int, seed uint64) (x *mat.Dense, labels *mat.VecDense) {
	x, y := testkit.Wave(n, seed)
	labels = mat.NewVecDense(n, nil)
	for i := range n {
		labels.SetVec(i, min(max(math.Round(y.At(i, 0)+1), 0), 2))
	}
	return x, labels
}

func TestEachSolversProbabilitiesAreCalibrated(t *testing.T) {
	x, labels := threeClasses(250, 0)
	fresh, truth := threeClasses(600, 1)
	for _, solver := range []Solver{Cholesky, Iterative, Neighbors} {
		config := Config{Classes: []string{"low", "middle", "high"}, Solver: solver, Neighbors: 30, Space: Space{Depths: []int{2}, InputBiases: []float64{1}}}
		probabilities := testkit.Must(testkit.Must(Fit(t.Context(), x, labels, config)).Probabilities(t.Context(), fresh))
		var right, confidence float64
		for i := range 600 {
			best := floats.MaxIdx(probabilities.RawRowView(i))
			confidence += probabilities.At(i, best) / 600
			if float64(best) == truth.AtVec(i) {
				right += 1.0 / 600
			}
		}
		if right < 0.7 || math.Abs(right-confidence) > 0.06 {
			t.Errorf("%s: %g right, at a confidence of %g", solver, right, confidence)
		}
	}
}

func TestExtendEqualsADenseSolveOnAllRows(t *testing.T) {
	x, y := testkit.Wave(60, 0)
	first := testkit.Must(Fit(t.Context(), x.Slice(0, 50, 0, 3), y.Slice(0, 50, 0, 1), Config{}))
	grown := testkit.Must(first.Extend(t.Context(), x.Slice(50, 60, 0, 3), y.Slice(50, 60, 0, 1), Config{}))
	centred, row := mat.Col(nil, 0, y), []float64{0.3, -0.2, 0.9}
	mean, prior := stat.Mean(centred, nil), first.Priors()[0]
	floats.AddConst(-mean, centred)
	want, _ := testkit.Posterior(t, gaussian.Prior{Amplitude: prior.Amplitude, Kernel: prior.Kernel, Noise: prior.Noise}, x, mat.NewVecDense(60, centred), linalg.Ones(testkit.NewJob(t), 60), row)
	testkit.CheckClose(t, "mean", testkit.Must(grown.Means(t.Context(), mat.NewDense(1, 3, row))).RawRowView(0), []float64{mean + want[0]}, 1e-9)
}

func TestLearnedScalesFindTheFeaturesThatMatter(t *testing.T) {
	x, y := testkit.Wave(100, 0)
	scales := testkit.Must(Fit(t.Context(), x, y.ColView(0), Config{LearnScales: true})).Optima()[0].FeatureScales
	if scales[0] < 2*scales[1] {
		t.Errorf("scales %v", scales)
	}
}
