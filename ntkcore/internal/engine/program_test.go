package engine

import (
	"math"
	"testing"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/table"

	"gonum.org/v1/gonum/floats"
)

func TestChainOfReLUsIsTheKernelWithoutBias(t *testing.T) {
	x := rowsOf(awkward(30, 2)) // two features cancel the weights' variance of 2
	got := filled(must(Chain{Slopes: make([]float64, 6), WeightStd: math.Sqrt2}.Matrix(x, nil, false)), compute.Options{})
	if want := filled(must(ReLU{Depth: 6, Unnormalized: true}.Matrix(x, nil, false)), compute.Options{}); !floats.EqualApprox(got, want, 1e-12) {
		t.Error("the chain differs from the kernel")
	}
}

func TestProgramMatchesScalarFormulas(t *testing.T) {
	const n = 141
	rows := rowsOf(awkward(n, 3))
	side := &Side{n, append(rows.norms[:144:144], rows.norms...), []*Rows{rows}}
	register := func(i int) Operand { return Operand{Register, i} }
	program := Program{
		Code: []Instruction{
			{Op: Input},
			{Op: Kink, First: 1, Second: 2, A: register(0), B: Operand{Constant, 0}},
			{Op: Arcsine, First: 3, Second: 4, A: register(0)},
			{Op: Decay, First: 4, Second: 5, A: register(0)},
			{Op: Series, First: 5, A: register(3), B: Operand{Left, 0}, Terms: 2},
			{Op: Subtract, First: 6, A: register(5), B: Operand{Constant, 0}},
		},
		Constants: []float64{0.2},
		Outputs:   []Operand{register(6), register(0), register(2), register(4)},
	}
	for _, backend := range simd.Names() {
		m, diagonal := must(program.Matrix(side, nil)), make([]float64, n)
		got := filled(m, compute.Options{Backend: backend})
		must(0, m.Diagonal(t.Context(), compute.Options{Backend: backend}, diagonal))
		for at := range n * n {
			gap := got[n*n+at]
			angle, norms := table.Angle(gap), rows.norms[at/n]*rows.norms[at%n]
			ratio := 1.0
			if math.Abs(gap) != 0.5 {
				ratio = (math.Pi/2 - angle) / math.Cos(angle)
			}
			want := []float64{norms*(1+ratio) - 0.2, 0.32*(1-angle/math.Pi) + 0.2, math.Exp(-128 * math.Abs(gap))}
			if !floats.EqualApprox([]float64{got[at], got[2*n*n+at], got[3*n*n+at]}, want, 1e-10) {
				t.Fatalf("%s: entry %d is wrong", backend, at)
			}
			if at/n == at%n && diagonal[at/n] != got[at] {
				t.Fatalf("%s: diagonal entry %d differs", backend, at/n)
			}
		}
	}
	program.Code[1].A.Index = 1000
	if must(program.Matrix(side, nil)).Diagonal(t.Context(), compute.Options{}, make([]float64, n)) == nil {
		t.Error("a register out of range was read")
	}
}
