package gaussian_test

import (
	"math"
	"slices"
	"testing"

	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestAScaleWeighsTheRows(t *testing.T) {
	y := linalg.Shaped(2, 2, []float64{0, 1, 4, 9})
	scale := gaussian.ScaleOf(y, []float64{3, 1}, false)
	testkit.CheckClose(t, "means", scale.Means, []float64{1, 3}, 1e-15)
	testkit.CheckClose(t, "deviations", scale.Deviations, []float64{math.Sqrt(3), math.Sqrt(12)}, 1e-15)
	common := gaussian.ScaleOf(y, []float64{3, 1}, true)
	testkit.CheckClose(t, "one deviation", common.Deviations, []float64{math.Sqrt(7.5), math.Sqrt(7.5)}, 1e-15)
}

func TestOnlyCopiesThatDisagreeAreCounted(t *testing.T) {
	x := testkit.Must(dataset.Dense(4, 1, []float64{1, 2, 1, 2}))
	merged, _ := testkit.Merged(t, gaussian.Observations{X: x, Y: linalg.Column([]float64{5, 0, 5, 4}), Weights: []float64{1, 3, 2, 1}})
	// The second row was seen four times, as whole weights are repeats.
	got := slices.Concat(merged.Y.Data, merged.Weights, merged.Copies, merged.Scatter)
	testkit.CheckClose(t, "targets, weights, copies and scatter", got, []float64{5, 1, 3, 4, 0, 3, 0, 12}, 1e-15)
}
