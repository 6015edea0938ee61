package weightspace

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/testkit"
)

// inMemory implements Stream.
type inMemory struct{ rows ntkcore.Data }

func (s inMemory) Rows(job *ntkcore.Job, places []int) (ntkcore.Data, error) {
	return s.rows.Take(job, places), nil
}

func (s inMemory) AddTo(job *ntkcore.Job, sums Sums, f *Features, places []int, observed Observed) error {
	features, err := f.Of(job, s.rows.Take(job, places), nil)
	sums.Add(job, features, observed)
	return err
}

// kernel has a dense network on two columns, and two more that are features.
var kernel = &blend.Kernel{Constant: 1, Sources: []blend.Source{
	{Kernel: ntkcore.ReLU{Depth: 2, InputBias: 1}, View: blend.View{Features: 2}, Parts: []blend.Part{{Form: blend.Plain, Weight: 0.7}}},
	{Kernel: ntkcore.ReLU{}, View: blend.View{First: 2, Features: 2}, Parts: []blend.Part{{Form: blend.Plain, Weight: 0.3}}},
}}

func truth(row []float64) float64 { return math.Sin(2*row[0]) + math.Abs(row[1]) + row[2] }

// problemOf returns a regression with uneven weights, whose prior has this noise. The true one is 0.04.
func problemOf(t *testing.T, n int, size plan.FeatureSize, noise float64) (Problem, *mat.Dense) {
	job, x := testkit.NewJob(t), testkit.Normal(n, 4, 0)
	rows, y, weights := testkit.Must(dataset.Of(x)), testkit.Normal(n, 1, 1).RawMatrix(), make([]float64, n)
	for i := range n {
		weights[i] = 1 + float64(i%3)/2
		y.Data[i] = truth(x.RawRowView(i)) + 0.2*y.Data[i]
	}
	p := &process.Process{Training: testkit.Must(process.MergeRows(job, rows, weights, nil)), TypicalWeight: 1}
	p.Training.Y, p.Scale = y, gaussian.Scale{Means: []float64{0}, Deviations: []float64{1}}
	p.Data, _ = p.Training.Observe(job, p.Scale, 0)
	p.Prior = gaussian.Prior{Amplitude: 2, Kernel: kernel, Noise: noise}
	return Problem{Process: p, Stream: inMemory{rows}, Order: gaussian.Seed(0).Order(job, n), Size: size}, x
}

func TestWithAllRowsAsLandmarksItIsTheExactProcess(t *testing.T) {
	const n = 60
	job := testkit.NewJob(t)
	problem, x := problemOf(t, n, plan.FeatureSize{Linear: 2, Landmarks: n, Tested: 10}, 0.05)
	result, p := testkit.Must(problem.Fit(job)), problem.Process
	y := mat.NewDense(n, 1, p.Data.Y.Data)

	unseen, means, deviations := testkit.Normal(5, 4, 2), make([]float64, 5), make([]float64, 5)
	testkit.Must(0, result.Model.Moments(job, testkit.Must(dataset.Of(unseen)), ntkcore.Data{}, means, deviations))
	for i := range means {
		mean, variance := testkit.Posterior(t, p.Prior, x, y, p.Data.Weights, unseen.RawRowView(i))
		testkit.CheckClose(t, "mean", means[i:i+1], mean, 1e-3)
		if ratio := deviations[i] / math.Sqrt(variance+p.Prior.Noise); math.Abs(ratio-1) > 0.1 { // the draws' error
			t.Errorf("the deviation is %g times the exact one", ratio)
		}
	}
	for k, i := range result.Tested.Observations {
		others := linalg.Where(job, n, func(j int) bool { return j != i })
		mean, variance := testkit.Posterior(t, p.Prior, testkit.RowsAt(x, others), testkit.RowsAt(y, others), linalg.Take(job, p.Data.Weights, others), x.RawRowView(i))
		testkit.CheckClose(t, "left out", []float64{result.Tested.Means.Data[k], result.Tested.Variances[k]}, append(mean, variance), 1e-3)
	}
}

func TestANoiseThatIsTooLowIsRaised(t *testing.T) {
	job, unseen := testkit.NewJob(t), testkit.Normal(300, 4, 2)
	want := make([]float64, 300)
	for i := range want {
		want[i] = truth(unseen.RawRowView(i))
	}
	for _, noise := range []float64{1e-5, 0.04} {
		problem, _ := problemOf(t, 400, plan.FeatureSize{Linear: 2, Landmarks: 150, Tested: 200}, noise)
		means := make([]float64, 300)
		testkit.Must(0, testkit.Must(problem.Fit(job)).Model.Moments(job, testkit.Must(dataset.Of(unseen)), ntkcore.Data{}, means, nil))
		if rmse := floats.Distance(means, want, 2) / math.Sqrt(300); rmse > 0.25 {
			t.Errorf("from a noise of %g, the error is %g", noise, rmse)
		}
	}
}
