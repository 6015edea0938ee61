package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/table"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func normal(n, d int, seed uint64) *mat.Dense {
	source := rand.New(rand.NewPCG(seed, 0))
	x := mat.NewDense(n, d, nil)
	x.Apply(func(_, _ int, _ float64) float64 { return source.NormFloat64() }, x)
	return x
}

// awkward has equal, opposite, nearly parallel and zero rows among random ones.
func awkward(n, d int) *mat.Dense {
	x := normal(n, d, 1)
	for i, factor := range []float64{1, -2, 0, 0, 3} {
		if i+1 < n {
			floats.ScaleTo(x.RawRowView(i+1), factor, x.RawRowView(0))
		}
	}
	if n > 6 {
		x.Set(5, 0, x.At(5, 0)+1e-9)
	}
	return x
}

func prepared(x mat.Matrix, constant float64) (*Rows, error) {
	return PrepareRows(&compute.Job{Context: context.Background()}, must(dataset.Of(x)), constant)
}

func rowsOf(x mat.Matrix) *Rows { return must(prepared(x, 0)) }

func filled(m *Matrix, o compute.Options) []float64 {
	dst := make([]float64, m.outputs*m.rows*m.columns)
	return must(dst, m.Fill(context.Background(), o, dst[:m.rows*m.columns], dst[m.rows*m.columns:]))
}

// entry is the kernel by its definition, without tables, tiles or gaps.
func entry(k ReLU, x, z []float64) (value, gradient float64) {
	p, q, angle := floats.Norm(x, 2), floats.Norm(z, 2), math.Pi/2
	if p == 0 && q == 0 {
		angle = 0
	} else if p > 0 && q > 0 {
		var difference, sum float64
		for i := range x {
			difference, sum = math.Hypot(difference, x[i]/p-z[i]/q), math.Hypot(sum, x[i]/p+z[i]/q)
		}
		angle = 2 * math.Atan2(difference, sum)
	}
	a, b := Recursion(k.Depth, angle)
	square, layers := k.Bias*k.Bias, float64(k.Depth+1)
	return (p*q*a + square*b) / (layers * (1 + square)), 2 * square * (b - p*q*a) / (layers * (1 + square) * (1 + square))
}

func TestRecursionMatchesTheCosineForm(t *testing.T) {
	for angle := 0.3; angle < 3; angle += 0.1 {
		u := math.Cos(angle)
		wantA, wantB := u, 1.0
		for range 5 {
			kappa0 := 1 - math.Acos(u)/math.Pi
			u = u*kappa0 + math.Sqrt(1-u*u)/math.Pi
			wantA, wantB = wantA*kappa0+u, wantB*kappa0+1
		}
		if a, b := Recursion(5, angle); !(math.Abs(a-wantA) < 1e-13 && math.Abs(b-wantB) < 1e-13) {
			t.Fatalf("angle %g: got (%g, %g), want (%g, %g)", angle, a, b, wantA, wantB)
		}
	}
}

func TestProfileMatchesRecursion(t *testing.T) {
	for _, depth := range []int{0, 1, 2, 7, 100, 5000} {
		fitted, layers := profile(depth), float64(depth+1)
		for gap := 0.5; math.Abs(gap) > 1e-40; gap *= -0.83 {
			a, b := fitted.At(gap)
			wantA, wantB := Recursion(depth, table.Angle(gap))
			if miss := max(math.Abs(a-wantA/layers), math.Abs(b-wantB/layers)); !(miss < 1e-13+2e-16*layers) { // each layer rounds
				t.Fatalf("depth %d, gap %g: off by %g", depth, gap, miss)
			}
		}
	}
}

func TestFillMatchesDefinition(t *testing.T) {
	k := ReLU{Depth: 3, Bias: 0.7}
	for _, shape := range [][3]int{{1, 1, 1}, {7, 17, 1}, {16, 8, 2}, {129, 127, 5}, {140, 264, 8}, {20, 33, 450}} {
		x, y := awkward(shape[0], shape[2]), awkward(shape[1], shape[2])
		for _, backend := range simd.Names() {
			got := filled(must(k.Matrix(rowsOf(x), rowsOf(y), true)), compute.Options{Backend: backend})
			for at := range len(got) / 2 {
				p, q := x.RawRowView(at/shape[1]), y.RawRowView(at%shape[1])
				value, gradient := entry(k, p, q)
				miss := max(math.Abs(got[at]-value), math.Abs(got[len(got)/2+at]-gradient))
				if !(miss < 1e-13*(1+floats.Norm(p, 2)*floats.Norm(q, 2))) {
					t.Fatalf("%s, shape %v: entry %d is off by %g", backend, shape, at, miss)
				}
			}
		}
	}
}

func TestGramIsTheSameBitForBit(t *testing.T) {
	const n = 301
	k, x := ReLU{Depth: 4, Bias: 0.3, Unnormalized: true}, awkward(n, 3)
	for _, backend := range simd.Names() {
		m := must(k.Matrix(rowsOf(x), nil, false))
		want := filled(m, compute.Options{Threads: 1, Backend: backend})
		if gram := mat.NewDense(n, n, want); !mat.Equal(gram, gram.T()) {
			t.Errorf("%s: not symmetric", backend)
		}
		if !slices.Equal(want, filled(m, compute.Options{Threads: 5, Backend: backend})) {
			t.Errorf("%s: depends on the thread count", backend)
		}
		if !slices.Equal(want, filled(must(k.Matrix(rowsOf(x), rowsOf(x), false)), compute.Options{Threads: 2, Backend: backend})) {
			t.Errorf("%s: K(X) differs from K(X, X)", backend)
		}
		diagonal := make([]float64, n)
		must(0, m.Diagonal(t.Context(), compute.Options{Backend: backend}, diagonal))
		for i, value := range diagonal {
			if value != want[i*n+i] {
				t.Fatalf("%s: diagonal entry %d differs", backend, i)
			}
		}
	}
}

func sparseOf(x *mat.Dense, constant float64) *Rows {
	n, d := x.Dims()
	pattern, values := dataset.CSR{Features: d, Starts: []int64{0}}, []float64{}
	for i := range n {
		for j, value := range x.RawRowView(i) {
			if value != 0 {
				pattern.Columns, values = append(pattern.Columns, int64(j)), append(values, value)
			}
		}
		pattern.Starts = append(pattern.Starts, int64(len(values)))
	}
	rows := must(NewSparseRows(pattern, make([]float64, SparseRowsSize(n, len(values)))))
	return must(rows, rows.SetSparse(context.Background(), compute.Options{}, values, constant))
}

func TestSparseMatchesDense(t *testing.T) {
	x := awkward(270, 6)
	x.Apply(func(_, _ int, v float64) float64 { return math.Trunc(v) }, x)
	k := ReLU{Depth: 2, Bias: 1}
	for _, constant := range []float64{0, 50} {
		want := filled(must(k.Matrix(must(prepared(x, constant)), nil, true)), compute.Options{})
		if got := filled(must(k.Matrix(sparseOf(x, constant), nil, true)), compute.Options{}); !floats.EqualApprox(got, want, 1e-13) {
			t.Errorf("constant %g: sparse and dense differ", constant)
		}
	}
}

func TestFillRefusesAWrongSizeOrBackEnd(t *testing.T) {
	m := must(ReLU{}.Matrix(rowsOf(normal(3, 2, 1)), nil, false))
	for name, err := range map[string]error{
		"result":   m.Fill(t.Context(), compute.Options{}, make([]float64, 8), nil),
		"back end": m.Fill(t.Context(), compute.Options{Backend: "abacus"}, make([]float64, 9), nil),
	} {
		if !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func BenchmarkFill(b *testing.B) {
	for _, backend := range simd.Names() {
		for _, shape := range [][2]int{{512, 1}, {512, 8}, {1024, 784}} {
			n, d := shape[0], shape[1]
			b.Run(fmt.Sprintf("%s/d=%d", backend, d), func(b *testing.B) {
				m := must(ReLU{Depth: 3, Bias: 0.1}.Matrix(rowsOf(normal(n, d, 1)), rowsOf(normal(n, d, 2)), false))
				dst := make([]float64, n*n)
				for b.Loop() {
					must(0, m.Fill(b.Context(), compute.Options{Threads: 1, Backend: backend}, dst, nil))
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n*n), "ns/entry")
			})
		}
	}
}
