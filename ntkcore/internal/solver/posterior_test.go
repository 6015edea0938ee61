package solver

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func exactOf(t *testing.T, prior gaussian.Prior, data gaussian.Observations) *Exact {
	job := testkit.NewJob(t)
	return testkit.Must(testkit.Must(Solve(job, prior, data)).Posterior(job, prior, data))
}

func predictions(t *testing.T, p Predictor, x mat.Matrix) Prediction {
	job, rows := testkit.NewJob(t), testkit.Must(dataset.Of(x))
	out := Prediction{linalg.New(job, rows.Len(), 2), job.Floats(rows.Len())}
	return testkit.Must(out, p.Predict(job, rows, out))
}

func checkRow(t *testing.T, got Prediction, i int, means []float64, variance float64) {
	t.Helper()
	testkit.CheckClose(t, "means and variance", append(slices.Clone(linalg.Row(got.Means, i)), got.Variances[i]), append(means, variance), 1e-8)
}

func TestExactPosterior(t *testing.T) {
	x, y := testkit.Wave(140, 0)
	data, fresh := testkit.Observe(x, y), testkit.Normal(3, 3, 9)
	got := predictions(t, exactOf(t, testkit.Prior, data), fresh)
	for i := range 3 {
		means, variance := testkit.Posterior(t, testkit.Prior, x, y, data.Weights, fresh.RawRowView(i))
		checkRow(t, got, i, means, variance)
	}
}

func TestNeighborsSolveAProcessOnTheNearestRows(t *testing.T) {
	const count = 20
	x, y := testkit.Wave(200, 0)
	data, fresh := testkit.Observe(x, y), testkit.Normal(70, 3, 9)
	direction := func(row []float64) []float64 {
		extended := append(slices.Clone(row), 1) // the input bias
		return floats.ScaleTo(extended, 1/floats.Norm(extended, 2), extended)
	}
	for _, c := range []struct {
		kernel ntkcore.Function
		point  func(row []float64) []float64
	}{
		{testkit.Prior.Kernel, direction},
		{testkit.Opaque{Function: testkit.Prior.Kernel}, slices.Clone[[]float64]},
	} {
		prior := gaussian.Prior{Amplitude: 0.7, Kernel: c.kernel, Noise: 0.05}
		got := predictions(t, testkit.Must(NewNeighbors(testkit.NewJob(t), prior, data, count)), fresh)
		for i := range 70 {
			distances := make([]float64, 200)
			for j := range distances {
				distances[j] = floats.Distance(c.point(fresh.RawRowView(i)), c.point(x.RawRowView(j)), 2)
			}
			order := make([]int, 200)
			floats.Argsort(distances, order)
			near := order[:count]
			weights := linalg.Take(testkit.NewJob(t), data.Weights, near)
			means, variance := testkit.Posterior(t, prior, testkit.RowsAt(x, near), testkit.RowsAt(y, near), weights, fresh.RawRowView(i))
			checkRow(t, got, i, means, variance)
		}
	}
}

// The posterior covariance is the inverse of the new rows' block of the joint precision.
func TestJointCovariance(t *testing.T) {
	const n, m = 30, 4
	x, y := testkit.Wave(n, 0)
	data := testkit.Observe(x, y)
	fresh := testkit.Normal(m, 3, 9)
	got := linalg.New(testkit.NewJob(t), m, m)
	testkit.Must(0, exactOf(t, testkit.Prior, data).Joint(testkit.NewJob(t), testkit.Must(dataset.Of(fresh)), linalg.New(testkit.NewJob(t), m, 2), got))

	var all, precision, want mat.Dense
	all.Stack(x, fresh)
	noiseless := slices.Repeat([]float64{math.Inf(1)}, m)
	testkit.Must(0, precision.Inverse(testkit.Covariance(t, testkit.Prior, &all, slices.Concat(data.Weights, noiseless))))
	testkit.Must(0, want.Inverse(precision.Slice(n, n+m, n, n+m)))
	testkit.CheckClose(t, "covariance", got.Data, want.RawMatrix().Data, 1e-9)
}

func TestLeaveOneOutMatchesRefits(t *testing.T) {
	const n = 24
	x, y := testkit.Wave(n, 0)
	x.SetRow(22, x.RawRowView(5))
	x.SetRow(23, x.RawRowView(5))
	job, weights := testkit.NewJob(t), testkit.Observe(x, y).Weights
	data, places := testkit.Merged(t, testkit.Observe(x, y))
	for _, posterior := range []Posterior{exactOf(t, testkit.Prior, data), testkit.Must(NewNeighbors(job, testkit.Prior, data, n))} {
		got := Prediction{linalg.New(job, n, 2), job.Floats(n)}
		testkit.Must(0, LeaveOneOut(job, posterior, gaussian.Originals{Places: places, Y: y.RawMatrix(), Weights: weights}, got))
		for i := range n {
			rest := slices.Delete(job.Sequence(n), i, i+1)
			means, variance := testkit.Posterior(t, testkit.Prior, testkit.RowsAt(x, rest), testkit.RowsAt(y, rest), linalg.Take(job, weights, rest), x.RawRowView(i))
			checkRow(t, got, i, means, variance)
		}
	}
}

func TestGradientsMatchDifferences(t *testing.T) {
	data, row := testkit.Observe(testkit.Wave(50, 0)), []float64{0.3, -0.2, 0.9}
	scaled := gaussian.Prior{Amplitude: 0.7, Kernel: ntkcore.ReLU{Depth: 2, Bias: 0.5, InputBias: 1, FeatureScales: []float64{1, 2, 0.5}}, Noise: 0.05}
	for _, prior := range []gaussian.Prior{scaled, {Amplitude: 0.7, Kernel: testkit.Opaque{Function: scaled.Kernel}, Noise: 0.05}} {
		for _, posterior := range []Posterior{exactOf(t, prior, data), testkit.Must(NewNeighbors(testkit.NewJob(t), prior, data, 9))} {
			got := Gradients{make([]float64, 6), make([]float64, 3)}
			testkit.Must(0, posterior.Differentiate(testkit.NewJob(t), testkit.Must(dataset.Dense(1, 3, row)), got))
			at := func(row []float64) Prediction { return predictions(t, posterior, mat.NewDense(1, 3, row)) }
			second := testkit.CentralDifferences(func(row []float64) float64 { return at(row).Means.Data[1] }, row)
			testkit.CheckClose(t, "mean", []float64{got.Means[1], got.Means[3], got.Means[5]}, second, 1e-6)
			testkit.CheckClose(t, "variance", got.Variances, testkit.CentralDifferences(func(row []float64) float64 { return at(row).Variances[0] }, row), 1e-6)
		}
	}
}

func TestIterationSolvesInFewPasses(t *testing.T) {
	x, y := testkit.Wave(400, 0)
	data := testkit.Observe(x, y)
	for _, rounds := range []bool{false, true} { // float32 alone would not reach this tolerance
		solved := testkit.Must(Iterate(testkit.NewJob(t), testkit.Prior, data, Iteration{Tolerance: 1e-10, MaxPasses: 200, Rank: 170, Rounds: rounds}, nil))
		var image mat.Dense
		image.Mul(testkit.Covariance(t, testkit.Prior, x, data.Weights), mat.NewDense(400, 2, solved.Alpha.Data))
		testkit.CheckClose(t, "K·alpha", image.RawMatrix().Data, y.RawMatrix().Data, 1e-8)
		// Without a preconditioner it takes over a hundred.
		if solved.Passes > 16 {
			t.Errorf("%d passes", solved.Passes)
		}
	}
}

func TestWithManyFeaturesTheProbeCorrectsTheNeighboursVariances(t *testing.T) {
	const n = 900
	job, x := testkit.NewJob(t), testkit.Normal(n, 40, 0)
	data, prior := testkit.Observe(x, testkit.Normal(n, 1, 1)), gaussian.Prior{Amplitude: 1, Kernel: ntkcore.ReLU{Depth: 1, InputBias: 1}, Noise: 0.1}
	near := testkit.Must(NewNeighbors(job, prior, data, 15))
	probe := testkit.Must(NewProbe(job, near, 0))
	solved := testkit.Must(Iterate(job, prior, data, Iteration{Tolerance: 1e-4, MaxPasses: 100, Rank: 60, Rounds: true}, probe.Z))
	leftOut := func(posterior Posterior) Prediction {
		out := NewPrediction(job, n, 1)
		testkit.Must(0, LeaveRowsOut(job, posterior, job.Sequence(n), out))
		return out
	}
	want := leftOut(testkit.Must(testkit.Must(Solve(job, prior, data)).Posterior(job, prior, data)))
	got := leftOut(Corrected{near, solved.Alpha, probe.Share(solved.Probed)})
	before, after := floats.Sum(leftOut(near).Variances)/floats.Sum(want.Variances), floats.Sum(got.Variances)/floats.Sum(want.Variances)
	if before < 2 || math.Abs(after-1) > 0.15 {
		t.Errorf("the variances are %g times the exact ones, and %g without the probe", after, before)
	}
	if off := floats.Distance(got.Means.Data, want.Means.Data, 2) / floats.Distance(data.Y.Data, want.Means.Data, 2); off > 0.15 {
		t.Errorf("the leave-one-out means are off by %g of their errors", off)
	}
}

// Only large arrays come from the allocator, which spoils those that are released.
func TestNeighborsKeepWhatTheyNeedOfManySparseRows(t *testing.T) {
	const n = 70_000
	x, y := testkit.Normal(n, 1, 0), testkit.Normal(n, 2, 1)
	data := testkit.Observe(x, y)
	pattern := dataset.CSR{Features: 1, Starts: make([]int64, n+1), Columns: make([]int64, n)}
	for i := range pattern.Starts {
		pattern.Starts[i] = int64(i)
	}
	want := predictions(t, testkit.Must(NewNeighbors(testkit.NewJob(t), testkit.Prior, data, 1)), testkit.RowsAt(x, []int{0}))
	data.X = testkit.Must(dataset.Sparse(pattern, x.RawMatrix().Data))
	got := Prediction{linalg.New(testkit.NewJob(t), 1, 2), make([]float64, 1)}
	testkit.Must(0, testkit.Must(NewNeighbors(testkit.NewJob(t), testkit.Prior, data, 1)).Predict(testkit.NewJob(t), data.X.Slice(0, 1), got))
	checkRow(t, got, 0, want.Means.Data, want.Variances[0])
}

func TestEarlierSetsHoldOnlyTheNearestEarlierRows(t *testing.T) {
	const n, count = 300, 5
	x := testkit.Normal(n, 2, 0)
	found := testkit.Must(EarlierSets(testkit.NewJob(t), testkit.Must(dataset.Of(x)), testkit.NewJob(t).Sequence(n), count))
	taken := 0
	for i := range n {
		distances := make([]float64, i)
		for j := range distances {
			distances[j] = floats.Distance(x.RawRowView(i), x.RawRowView(j), 2)
		}
		nearest := make([]int, i)
		floats.Argsort(distances, nearest)
		got := slices.DeleteFunc(slices.Clone(found.Neighbors(i)), func(row int) bool { return row < 0 })
		if found.Own(i) != i || len(got) > i || !slices.Equal(got, nearest[:len(got)]) {
			t.Fatalf("row %d has the set %v", i, found.Set(i))
		}
		taken += len(got)
	}
	if taken < 0.93*n*count {
		t.Errorf("only %d neighbours were found", taken)
	}
}
