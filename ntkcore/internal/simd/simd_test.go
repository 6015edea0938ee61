package simd

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

func random(n int, seed uint64) []float64 {
	source := rand.New(rand.NewPCG(seed, 1))
	v := make([]float64, n)
	for i := range v {
		v[i] = 2*source.Float64() - 1
	}
	return v
}

// fenced returns a matrix of random entries, with NaN between and after its rows.
func fenced(rows, columns int) View {
	v := View{random(rows*(columns+3), 7), columns + 3}
	for i := range v.Data {
		if i%v.Stride >= columns {
			v.Data[i] = math.NaN()
		}
	}
	return v
}

// agree runs f on every back end and compares the result with the portable one.
func agree(t *testing.T, tolerance float64, f func(*Backend) []float64) {
	t.Helper()
	want := f(portable)
	for _, be := range Available {
		for i, got := range f(be) {
			if math.IsNaN(got) != math.IsNaN(want[i]) || math.Abs(got-want[i]) > tolerance {
				t.Fatalf("%s: entry %d is %g, want %g", be.Name, i, got, want[i])
			}
		}
	}
}

func TestBackendChoice(t *testing.T) {
	t.Log("back ends:", Names())
	if runtime.GOARCH == "arm64" && Available[0].Name != "neon" {
		t.Error("neon is not the first choice on arm64")
	}
	if _, err := ByName("abacus"); err == nil {
		t.Error("an unknown back end was accepted")
	}
}

func TestOuterMatchesPortable(t *testing.T) {
	for _, terms := range []int{1, 2, 9, 40} {
		for panels := 1; panels <= 3; panels++ {
			for _, accumulate := range []bool{false, true} {
				agree(t, 1e-14, func(be *Backend) []float64 {
					c := fenced(8, panels*Panel)
					be.Outer(c, fenced(terms, 8), fenced(terms, 20*panels), 20, panels, terms, accumulate)
					be.Outer(c, View{random(terms*Panel, 1), Panel}, View{random(panels*terms*Panel, 2), Panel}, terms*Panel, panels, terms, true)
					return c.Data
				})
			}
		}
	}
}

func TestSquaredDistancesMatchPortable(t *testing.T) {
	for _, width := range []int{1, 2, 7} {
		agree(t, 1e-14, func(be *Backend) []float64 {
			z := fenced(8, 3*Panel)
			be.SquaredDistances(z, random(width*Panel, 1)[8:], random(3*width*Panel, 2), width, 3)
			return z.Data
		})
	}
}

func TestHornerMatchesPortable(t *testing.T) {
	for _, terms := range []int{1, 2, 19} {
		for _, n := range []int{8, 40, MaxRun} {
			agree(t, 0, func(be *Backend) []float64 {
				dst := fenced(8, n)
				be.Horner(dst, fenced(8, n), fenced(terms, 8), fenced(terms, n), n, terms)
				return dst.Data
			})
		}
	}
}

func TestSpansSignsAndDecayMatchPortable(t *testing.T) {
	for _, width := range []int{1, 5} {
		y := random(2*width*Panel, 2)
		y[3] = y[0] // a tie
		agree(t, 1e-14, func(be *Backend) []float64 {
			out := fenced(8, 2*width*Panel)
			be.Spans(out.At(0, 0).Data, out.At(1, 0).Data, y[5:], y, random(2*width, 3), 2)
			be.Decay(out.At(2, 0).Data, out.At(3, 0).Data, y, 0.7, width)
			for k, absolute := range []bool{false, true} {
				be.Signs(out.At(4+2*k, 0).Data, out.At(5+2*k, 0).Data, fenced(7, Panel), View{random(200, 4), Panel + 3},
					View{y, 2}, y[:width*Panel], 7, absolute)
			}
			return out.Data
		})
	}
}

func TestWidenMatchesPortable(t *testing.T) {
	agree(t, 0, func(be *Backend) []float64 {
		out := fenced(1, 3*Pair)
		be.Widen(out.Data, randomCells(Precision{true}, 3, -1, 1, 0))
		return out.Data
	})
}

func TestGapsMatchPortable(t *testing.T) {
	for _, width := range []int{1, 2, 7} {
		x, y := random(width*Panel, 1), random(3*width*Panel, 2)
		agree(t, 1e-15, func(be *Backend) []float64 {
			z := fenced(2, 3*Panel)
			for j, cosine := range []float64{1, -1, 1 + 1e-15, -1 - 1e-15, 0.9995, -0.9995, 0} {
				z.Data[j%2*z.Stride+5*j] = cosine
			}
			be.Gaps(z, x[4:], y, width, 3)
			return z.Data
		})
	}
}

func TestLookupMatchesPortable(t *testing.T) {
	table := (*Table)(random(len(Table{}), 3))
	for n := 8; n <= MaxRun; n += 8 {
		z := random(n, uint64(n))
		for j := range z {
			z[j] = math.Ldexp(z[j], -j%150)
		}
		z[1], z[2] = 0, math.Copysign(0, -1)
		for _, both := range []bool{false, true} {
			agree(t, 1e-14, func(be *Backend) []float64 {
				out := fenced(2, n)
				var second []float64
				if both {
					second = out.Row(1, n)
				}
				be.Lookup(out.Row(0, n), second, table, z, random(n, 4), 1.5, &[4]float64{1, 2, -3, 0.5}, new(Work))
				return out.Data
			})
		}
	}
}

func TestLookupStaysInsideTheTable(t *testing.T) {
	z := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e300, -1e300, 5e-324, 2, -2}
	for _, be := range Available {
		out := make([]float64, 8)
		be.Lookup(out, nil, new(Table), z, random(8, 1), 1, &[4]float64{1, 1}, new(Work))
		if slices.ContainsFunc(out, func(v float64) bool { return v != 0 }) {
			t.Errorf("%s read %v from a table of zeros", be.Name, out)
		}
	}
}

func TestTransposeEveryShape(t *testing.T) {
	for _, be := range Available {
		for rows := 1; rows <= 25; rows++ {
			for columns := 1; columns <= 25; columns++ {
				src, dst := fenced(rows, columns), fenced(columns, rows)
				be.Transpose(dst, src, rows, columns)
				for at, got := range dst.Data {
					j, i := at/dst.Stride, at%dst.Stride
					if i < rows && got != src.Row(i, columns)[j] || i >= rows && !math.IsNaN(got) {
						t.Fatalf("%s, %d×%d: entry (%d, %d) is %g", be.Name, rows, columns, j, i, got)
					}
				}
			}
		}
	}
}

func TestShortBufferPanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("Outer wrote past its output")
		}
	}()
	Available[0].Outer(fenced(7, Panel), fenced(1, 8), fenced(1, Panel), Panel, 1, 1, false)
}

func TestMultiplyMatchesPortable(t *testing.T) {
	for columns := 8; columns <= 40; columns += 8 {
		agree(t, 1e-14, func(be *Backend) []float64 {
			down, across := fenced(1, 12), fenced(1, columns)
			be.Multiply(down.Data, across.Data, fenced(12, columns), random(columns, 1), random(12, 2), new(Work))
			return append(down.Data, across.Data...)
		})
	}
}

func TestBinaryMatchesPortable(t *testing.T) {
	for op := range Ops {
		for _, scalar := range []bool{false, true} {
			for _, stride := range []int{0, 25} {
				agree(t, 0, func(be *Backend) []float64 {
					dst := fenced(3, 24)
					be.Binary(op, dst, View{random(99, 1), stride}, scalar, View{random(99, 2), 25 - stride}, 3, 24)
					return dst.Data
				})
			}
		}
	}
}
