package engine

import (
	"slices"
	"testing"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/simd"

	"gonum.org/v1/gonum/floats"
)

func TestNarrowRowsGetTheSameBitsByTheShortCut(t *testing.T) {
	x, y := normal(150, 5, 1), normal(41, 5, 2)
	if areNarrow(rowsOf(x), rowsOf(y)) {
		t.Error("centred rows count as narrow")
	}
	floats.AddConst(1000, x.RawMatrix().Data)
	if areNarrow(rowsOf(x), rowsOf(y)) {
		t.Error("rows count as narrow, though only one side is")
	}
	floats.AddConst(1000, y.RawMatrix().Data)
	matrix := must(ReLU{Depth: 3, Bias: 0.5}.Matrix(rowsOf(x), rowsOf(y), true))
	formula := matrix.formula.(*radial)
	if !formula.narrow {
		t.Fatal("shifted rows do not count as narrow")
	}
	for _, backend := range simd.Names() {
		formula.narrow = true
		short := filled(matrix, compute.Options{Backend: backend})
		formula.narrow = false
		if !slices.Equal(short, filled(matrix, compute.Options{Backend: backend})) {
			t.Errorf("%s: the two ways differ", backend)
		}
	}
}
