package engine

import (
	"math"
	"testing"

	"fastntk/ntkcore/internal/adjoint"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/simd"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestContractMatchesFiniteDifferences(t *testing.T) {
	const n, m, d = 131, 140, 9
	x, y, weights := normal(n, d, 1), normal(m, d, 2), normal(n, m, 3)
	x.SetRow(0, y.RawRowView(5)) // at the cusp, central differences give the mean slope too
	for _, depth := range []int{0, 1, 20} {
		k := ReLU{Depth: depth, Bias: 0.8}
		for _, backend := range simd.Names() {
			got, job := mat.NewDense(n, d, nil), &compute.Job{Context: t.Context(), Options: compute.Options{Threads: 2, Backend: backend}}
			sums := must(k.Contract(job, rowsOf(x), rowsOf(y), must(adjoint.Between(weights.RawMatrix().Data, n, m)), got.RawMatrix().Data))
			rest := floats.Sum(sums)
			for at, weight := range weights.RawMatrix().Data {
				value, _ := entry(k, x.RawRowView(at/m), y.RawRowView(at%m))
				rest -= weight * value
			}
			if !(math.Abs(rest) < 1e-9) {
				t.Errorf("%s, depth %d: the sums are off by %g", backend, depth, rest)
			}
			for _, i := range []int{0, 7, n - 1} {
				sum := func(row []float64) (total float64) {
					for j, weight := range weights.RawRowView(i) {
						value, _ := entry(k, row, y.RawRowView(j))
						total += weight * value
					}
					return total
				}
				want, row := fd.Gradient(nil, sum, x.RawRowView(i), &fd.Settings{Formula: fd.Central}), got.RawRowView(i)
				if !floats.EqualApprox(row, want, 2e-5) {
					t.Errorf("%s, depth %d, row %d: got %v, want %v", backend, depth, i, row, want)
				}
			}
		}
	}
}
