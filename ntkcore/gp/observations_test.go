package gp

import (
	"math"
	"slices"
	"testing"

	"fastntk/ntkcore"
)

func TestStandardizeWeighsTheRows(t *testing.T) {
	y := shaped(2, 2, []float64{0, 1, 4, 9})
	means, scales, err := Standardize(y, []float64{3, 1}, false)
	checkClose(t, "means", must(means, err), []float64{1, 3}, 1e-15)
	checkClose(t, "scales", scales, []float64{math.Sqrt(3), math.Sqrt(12)}, 1e-15)
	_, scales, err = Standardize(y, []float64{3, 1}, true)
	checkClose(t, "one scale", must(scales, err), []float64{math.Sqrt(7.5), math.Sqrt(7.5)}, 1e-15)
}

func TestTypicalNormAppliesTheScales(t *testing.T) {
	dense := must(ntkcore.DenseData(2, 2, []float64{0, 1, 3, 0}))
	pattern := ntkcore.CSR{Features: 2, Starts: []int64{0, 1, 2}, Columns: []int64{1, 0}}
	sparse := must(ntkcore.SparseData(pattern, []float64{1, 3}))
	for _, x := range []ntkcore.Data{dense, sparse} {
		got := []float64{must(TypicalNorm(newJob(t), x, nil, nil)), must(TypicalNorm(newJob(t), x, nil, []float64{2, 8}))}
		checkClose(t, "norms", got, []float64{math.Sqrt(5), math.Sqrt(50)}, 1e-15)
	}
}

func TestOnlyCopiesThatDisagreeAreCounted(t *testing.T) {
	x := must(ntkcore.DenseData(4, 1, []float64{1, 2, 1, 2}))
	merged, _, err := Merge(newJob(t), x, shaped(4, 1, []float64{5, 0, 5, 4}), []float64{1, 3, 2, 1})
	must(0, err)
	got := slices.Concat(merged.Y.Data, merged.Weights, merged.Copies, merged.Scatter)
	checkClose(t, "targets, weights, copies and scatter", got, []float64{5, 1, 3, 4, 0, 1, 0, 12}, 1e-15)
}
