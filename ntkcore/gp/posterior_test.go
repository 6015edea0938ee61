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

	"fastntk/ntkcore"
)

func exactOf(t *testing.T, prior Prior, data Observations) *Exact {
	job := newJob(t)
	solved := must(Solve(job, prior, data, newMatrix(job, data.Len(), data.Len())))
	return must(NewExact(must(NewMean(job, prior, data.X, solved.Alpha)), data, solved.Factor))
}

func predictions(t *testing.T, p Predictor, x mat.Matrix) Prediction {
	job, rows := newJob(t), must(ntkcore.DataOf(x))
	out := Prediction{newMatrix(job, rows.Len(), 2), job.Floats(rows.Len())}
	return must(out, p.Predict(job, rows, out))
}

func checkRow(t *testing.T, got Prediction, i int, means []float64, variance float64) {
	t.Helper()
	checkClose(t, "means and variance", append(slices.Clone(rowOf(got.Means, i)), got.Variances[i]), append(means, variance), 1e-8)
}

func TestExactPosterior(t *testing.T) {
	x, y := wave(140, 0)
	data, fresh := observe(x, y), normal(3, 3, 9)
	got := predictions(t, exactOf(t, testPrior, data), fresh)
	for i := range 3 {
		means, variance := posteriorOf(t, testPrior, x, y, data.Weights, fresh.RawRowView(i))
		checkRow(t, got, i, means, variance)
	}
}

func TestNeighborsSolveAProcessOnTheNearestRows(t *testing.T) {
	const count = 20
	x, y := wave(200, 0)
	data, fresh := observe(x, y), normal(70, 3, 9)
	direction := func(row []float64) []float64 {
		extended := append(slices.Clone(row), 1) // the input bias
		return floats.ScaleTo(extended, 1/floats.Norm(extended, 2), extended)
	}
	for _, c := range []struct {
		kernel ntkcore.Function
		point  func(row []float64) []float64
	}{
		{testPrior.Kernel, direction},
		{opaque{testPrior.Kernel}, slices.Clone[[]float64]},
	} {
		prior := Prior{0.7, c.kernel, 0.05}
		got := predictions(t, must(NewNeighbors(newJob(t), prior, data, count)), fresh)
		for i := range 70 {
			distances := make([]float64, 200)
			for j := range distances {
				distances[j] = floats.Distance(c.point(fresh.RawRowView(i)), c.point(x.RawRowView(j)), 2)
			}
			order := make([]int, 200)
			floats.Argsort(distances, order)
			near := order[:count]
			weights := take(newJob(t), data.Weights, near)
			means, variance := posteriorOf(t, prior, rowsAt(x, near), rowsAt(y, near), weights, fresh.RawRowView(i))
			checkRow(t, got, i, means, variance)
		}
	}
}

// The posterior covariance is the inverse of the new rows' block of the joint precision.
func TestJointCovariance(t *testing.T) {
	const n, m = 30, 4
	x, y := wave(n, 0)
	data := observe(x, y)
	fresh := normal(m, 3, 9)
	got := newMatrix(newJob(t), m, m)
	must(0, exactOf(t, testPrior, data).Covariance(newJob(t), must(ntkcore.DataOf(fresh)), got))

	var all, precision, want mat.Dense
	all.Stack(x, fresh)
	noiseless := slices.Repeat([]float64{math.Inf(1)}, m)
	must(0, precision.Inverse(covarianceOf(t, testPrior, &all, slices.Concat(data.Weights, noiseless))))
	must(0, want.Inverse(precision.Slice(n, n+m, n, n+m)))
	checkClose(t, "covariance", got.Data, want.RawMatrix().Data, 1e-9)
}

func TestLeaveOneOutMatchesRefits(t *testing.T) {
	const n = 24
	x, y := wave(n, 0)
	x.SetRow(22, x.RawRowView(5))
	x.SetRow(23, x.RawRowView(5))
	job, weights := newJob(t), observe(x, y).Weights
	data, places, err := Merge(job, must(ntkcore.DataOf(x)), y.RawMatrix(), weights)
	must(0, err)
	for _, posterior := range []Posterior{exactOf(t, testPrior, data), must(NewNeighbors(job, testPrior, data, n))} {
		got := Prediction{newMatrix(job, n, 2), job.Floats(n)}
		must(0, LeaveOneOut(job, posterior, Originals{places, y.RawMatrix(), weights}, got))
		for i := range n {
			rest := slices.Delete(sequence(job, n), i, i+1)
			means, variance := posteriorOf(t, testPrior, rowsAt(x, rest), rowsAt(y, rest), take(job, weights, rest), x.RawRowView(i))
			checkRow(t, got, i, means, variance)
		}
	}
}

func TestGradientsMatchDifferences(t *testing.T) {
	data, row := observe(wave(50, 0)), []float64{0.3, -0.2, 0.9}
	scaled := Prior{0.7, ntkcore.ReLU{Depth: 2, Bias: 0.5, InputBias: 1, FeatureScales: []float64{1, 2, 0.5}}, 0.05}
	for _, prior := range []Prior{scaled, {0.7, opaque{scaled.Kernel}, 0.05}} {
		for _, posterior := range []Posterior{exactOf(t, prior, data), must(NewNeighbors(newJob(t), prior, data, 9))} {
			got := Gradients{make([]float64, 6), make([]float64, 3)}
			must(0, posterior.Differentiate(newJob(t), must(ntkcore.DenseData(1, 3, row)), got))
			at := func(row []float64) Prediction { return predictions(t, posterior, mat.NewDense(1, 3, row)) }
			second := centralDifferences(func(row []float64) float64 { return at(row).Means.Data[1] }, row)
			checkClose(t, "mean", []float64{got.Means[1], got.Means[3], got.Means[5]}, second, 1e-6)
			checkClose(t, "variance", got.Variances, centralDifferences(func(row []float64) float64 { return at(row).Variances[0] }, row), 1e-6)
		}
	}
}

func TestIterationSolvesInFewPasses(t *testing.T) {
	x, y := wave(400, 0)
	data := observe(x, y)
	alpha, passes, err := Iterate(newJob(t), testPrior, data, Iteration{Tolerance: 1e-10, MaxPasses: 200, Rank: 170})
	must(0, err)
	var image mat.Dense
	image.Mul(covarianceOf(t, testPrior, x, data.Weights), mat.NewDense(400, 2, alpha.Data))
	checkClose(t, "K·alpha", image.RawMatrix().Data, y.RawMatrix().Data, 1e-8)
	// Without a preconditioner it takes over a hundred.
	if passes > 15 {
		t.Errorf("%d passes", passes)
	}
}

func TestFitPredictsInTheTargetsUnits(t *testing.T) {
	inUnits := func(n int, seed uint64) (x, y *mat.Dense) {
		x, y = wave(n, seed)
		y.Apply(func(_, target int, value float64) float64 { return 500 + []float64{100, 0}[target]*value }, y)
		return x, y
	}
	x, y := inUnits(150, 0)
	fresh, truth := inUnits(300, 1)
	for _, neighbors := range []int{0, 30} {
		means, deviations, err := must(Fit(t.Context(), x, y, Config{Neighbors: neighbors})).Predict(t.Context(), fresh)
		must(0, err)
		errors := difference(mat.Col(nil, 0, means), mat.Col(nil, 0, truth))
		rmse := floats.Norm(errors, 2) / math.Sqrt(300)
		floats.Div(errors, mat.Col(nil, 0, deviations))
		// The noise is 20, and the targets' deviation about 90.
		if z := floats.Norm(errors, 2) / math.Sqrt(300); rmse > 45 || z < 0.8 || z > 1.3 || means.At(0, 1) != 500 {
			t.Errorf("%d neighbours: RMSE %g, standardised %g, constant %g", neighbors, rmse, z, means.At(0, 1))
		}
	}
}

func TestFitIgnoresTheScaleOfTheWeightsAndAConstantTarget(t *testing.T) {
	x, y := wave(40, 0)
	y.SetCol(1, slices.Repeat([]float64{3}, 40))
	predict := func(y mat.Matrix, factor float64) []float64 {
		weights := observe(x, x).Weights
		floats.Scale(factor, weights)
		config := Config{Space: Space{Depths: []int{2}, InputBiases: []float64{1}}, Weights: weights}
		means, deviations, err := must(Fit(t.Context(), x, y, config)).Predict(t.Context(), normal(3, 3, 9))
		must(0, err)
		return append(mat.Col(nil, 0, means), mat.Col(nil, 0, deviations)...)
	}
	want := predict(y.ColView(0), 1)
	checkClose(t, "heavier weights", predict(y.ColView(0), 100), want, 1e-8)
	checkClose(t, "with a constant target", predict(y, 1), want, 1e-8)
}

func TestFitRefusesBadInput(t *testing.T) {
	x, y := wave(10, 0)
	var missing *mat.Dense
	damaged, negative := mat.DenseCopyOf(y), -1.0
	damaged.Set(3, 1, math.NaN())
	for name, c := range map[string]struct {
		x, y   mat.Matrix
		config Config
	}{
		"nil rows":    {missing, y, Config{}},
		"nil targets": {x, nil, Config{}},
		"lengths":     {x, normal(9, 1, 0), Config{}},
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
	if _, _, err := must(Fit(t.Context(), x, y, Config{})).Predict(t.Context(), y); !errors.Is(err, ntkcore.ErrInvalid) {
		t.Errorf("another width: error %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Fit(cancelled, x, y, Config{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: error %v", err)
	}
}

func TestFitCentresFarRowsAndWarnsOfHardData(t *testing.T) {
	x, y := wave(80, 0)
	changed := func(m *mat.Dense, change func(i, j int, value float64) float64) *mat.Dense {
		var result mat.Dense
		result.Apply(change, m)
		return &result
	}
	far := changed(x, func(_, _ int, value float64) float64 { return value + 1e7 })
	model := must(Fit(t.Context(), far, y, Config{}))
	if near := must(Fit(t.Context(), x, y, Config{})); math.Abs(model.LogEvidence-near.LogEvidence) > 3 || len(model.Warnings) > 0 {
		t.Errorf("log evidence %g against %g, warnings %v", model.LogEvidence, near.LogEvidence, model.Warnings)
	}
	loud := changed(x, func(_, j int, value float64) float64 { return value * []float64{1, 1e4, 1}[j] })
	wild := mat.DenseCopyOf(y)
	wild.Set(7, 1, 1e5)
	unequal := changed(y, func(i, j int, value float64) float64 { return []float64{x.At(i, 2), math.Sin(1e3 * value)}[j] })
	for words, model := range map[string]*Regression{
		"far from the origin":    must(Fit(t.Context(), far, y, Config{Space: Space{Kernel: testPrior.Kernel}})),
		"drowns columns 0, 2":    must(Fit(t.Context(), loud, y, Config{})),
		"that in row 7":          must(Fit(t.Context(), x, wild, Config{})),
		"to predict as target 0": must(Fit(t.Context(), x, unequal, Config{})),
	} {
		if !slices.ContainsFunc(model.Warnings, func(w ntkcore.Warning) bool { return strings.Contains(w.Message, words) }) {
			t.Errorf("no %q in %v", words, model.Warnings)
		}
	}
}

// Only large arrays come from the allocator, which spoils those that are released.
func TestNeighborsKeepWhatTheyNeedOfManySparseRows(t *testing.T) {
	const n = 70_000
	x, y := normal(n, 1, 0), normal(n, 2, 1)
	data := observe(x, y)
	pattern := ntkcore.CSR{Features: 1, Starts: make([]int64, n+1), Columns: make([]int64, n)}
	for i := range pattern.Starts {
		pattern.Starts[i] = int64(i)
	}
	want := predictions(t, must(NewNeighbors(newJob(t), testPrior, data, 1)), rowsAt(x, []int{0}))
	data.X = must(ntkcore.SparseData(pattern, x.RawMatrix().Data))
	got := Prediction{newMatrix(newJob(t), 1, 2), make([]float64, 1)}
	must(0, must(NewNeighbors(newJob(t), testPrior, data, 1)).Predict(newJob(t), data.X.Slice(0, 1), got))
	checkRow(t, got, 0, want.Means.Data, want.Variances[0])
}
