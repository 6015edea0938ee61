package engine

import (
	"math"
	"slices"
	"testing"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/small"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func times(a, b mat.Matrix) []float64 {
	var c mat.Dense
	c.Mul(a, b)
	return c.RawMatrix().Data
}

func TestApplyMatchesTheStoredMatrix(t *testing.T) {
	k := ReLU{Depth: 2, Bias: 0.5}
	for _, shape := range [][2]int{{1, 1}, {5, 131}, {400, 259}} {
		n, m := shape[0], shape[1]
		x, y := rowsOf(awkward(n, 3)), rowsOf(normal(m, 3, 2))
		square, cross := must(k.Matrix(x, nil, false)), must(k.Matrix(x, y, false))
		gram, wide := mat.NewDense(n, n, filled(square, compute.Options{})), mat.NewDense(n, m, filled(cross, compute.Options{}))
		for _, targets := range []int{1, 3, 4, 19} {
			u, v := normal(n, targets, 3), normal(m, targets, 4)
			for _, backend := range simd.Names() {
				check := func(name string, got, want []float64) {
					if !floats.EqualApprox(got, want, 1e-11) {
						t.Errorf("%s, %s, shape %v, %d targets: wrong product", name, backend, shape, targets)
					}
				}
				o, down, across := compute.Options{Threads: 3, Backend: backend}, make([]float64, n*targets), make([]float64, m*targets)
				must(0, cross.Apply(t.Context(), o, targets, down, v.RawMatrix().Data))
				check("cross", down, times(wide, v))
				must(0, cross.ApplyBoth(t.Context(), o, targets, down, v.RawMatrix().Data, across, u.RawMatrix().Data))
				check("both, down", down, times(wide, v))
				check("both, across", across, times(wide.T(), u))
				must(0, square.Apply(t.Context(), o, targets, down, u.RawMatrix().Data))
				check("symmetric", down, times(gram, u))
				alone := make([]float64, n*targets)
				must(0, square.Apply(t.Context(), compute.Options{Threads: 1, Backend: backend}, targets, alone, u.RawMatrix().Data))
				if !slices.Equal(alone, down) {
					t.Errorf("%s: the product depends on the thread count", backend)
				}
			}
		}
	}
}

func TestGroupsAndTheirSolves(t *testing.T) {
	const size = 50 // two to a span, with rows left over
	k, x := ReLU{Depth: 1, Bias: 1}, normal(2*GroupSpan, 4, 1)
	gram := mat.NewDense(2*GroupSpan, 2*GroupSpan, filled(must(k.Matrix(rowsOf(x), nil, false)), compute.Options{}))
	batch := small.Batch{Size: size, Matrices: make([]float64, 4*size*size)}
	must(0, must(k.Matrix(rowsOf(x), nil, false)).FillGroups(t.Context(), compute.Options{}, size, batch.Matrices))
	batch.Matrices[3*size*size] = -1
	right := normal(8, size-1, 2)
	solved := mat.DenseCopyOf(right)
	must(0, batch.Factorize(t.Context(), compute.Options{}))
	must(0, batch.Solve(t.Context(), compute.Options{}, 2, solved.RawMatrix().Data))
	for group, first := range []int{0, size, GroupSpan} {
		block := gram.Slice(first, first+size-1, first, first+size-1)
		if !floats.EqualApprox(times(block, solved.RowView(2*group+1)), right.RawRowView(2*group+1), 1e-10) {
			t.Errorf("group %d: wrong solution", group)
		}
	}
	if !math.IsNaN(solved.At(6, 0)) {
		t.Error("an indefinite block was solved")
	}
}
