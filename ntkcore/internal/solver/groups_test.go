package solver

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestAGroupsErrorsAreThoseOfASolveWithoutIt(t *testing.T) {
	const n = 20
	job, prior := testkit.NewJob(t), gaussian.Prior{Amplitude: 2, Kernel: ntkcore.ReLU{Depth: 2}, Noise: 0.1}
	data := gaussian.Observations{
		X: testkit.Must(dataset.Of(testkit.Normal(n, 3, 0))), Y: testkit.Normal(n, 2, 1).RawMatrix(),
		Weights: linalg.Ones(job, n), Copies: job.Floats(n), Scatter: job.Floats(n),
	}
	tail := testkit.Must(testkit.Must(Solve(job, prior, data)).Tail(job, 5))
	errors := testkit.Must(tail.GroupErrors(job, []int{7, 3, 7, 7, 3}))

	own, others := data.Take(job, []int{15, 17, 18}), data.Take(job, append(job.Sequence(15), 16, 19))
	mean, predicted := testkit.Must(NewMean(job, prior, others.X, testkit.Must(Solve(job, prior, others)).Alpha)), linalg.New(job, 3, 2)
	testkit.Must(0, mean.Predict(job, own.X, Prediction{Means: predicted}))
	floats.Sub(own.Y.Data, predicted.Data)
	testkit.CheckClose(t, "errors", linalg.TakeRows(job, errors, []int{0, 2, 3}).Data, own.Y.Data, 1e-9)
}
