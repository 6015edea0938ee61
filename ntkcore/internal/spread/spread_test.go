package spread

import (
	"cmp"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestQuantilesCoverErrorsThatGrowWithAFeature(t *testing.T) {
	const n = 6000
	job, x, errors := testkit.NewJob(t), testkit.Normal(n, 2, 0), testkit.Normal(1, n, 1).RawRowView(0)
	for i := range errors {
		errors[i] *= math.Exp(math.Tanh(x.At(i, 0)))
	}
	rows := Rows{X: x.RawMatrix(), Predictions: mat.Col(nil, 1, x), Deviations: linalg.Ones(job, n)}
	spread, scales := testkit.Must(Fit(job, rows, 2, Errors{errors, linalg.Ones(job, n), job.Sequence(n)})), make([]float64, n)
	spread.Scales(scales, rows)
	var below, count [2]float64 // among the rows with small errors, and with large ones
	for i, value := range errors {
		half := max(cmp.Compare(x.At(i, 0), 0), 0)
		count[half]++
		if value < scales[i]*spread.Quantile(0.9) {
			below[half]++
		}
	}
	testkit.CheckClose(t, "shares below the 90% quantile", []float64{below[0] / count[0], below[1] / count[1]}, []float64{0.9, 0.9}, 0.015)
}
