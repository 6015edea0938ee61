package simd

import (
	"fmt"
	"math"
	"testing"
)

func TestMatMulIsTheSumOfProducts(t *testing.T) {
	const panels = 4
	for _, p := range []Precision{{false}, {true}} {
		number := func(words []float64, k int) float64 { return p.Get(words[k/p.Lanes()*Cell:], k%p.Lanes()) }
		for _, shape := range [][2]int{{StripRows, 16}, {33 * StripRows, 32}, {2 * StripRows, 528}} {
			rows, terms := shape[0], shape[1]
			a := View{randomCells(p, rows*terms/p.Lanes(), -1, 1, 1), terms * Cell / p.Lanes()}
			b := Panels{randomCells(p, panels*terms, -1, 1, 2), panels, terms}
			for _, be := range Available {
				c := View{randomCells(p, 2*rows*panels, 5, 5, 3), panels * Pair}
				be.Lanes(p).MatMul(c, Pair, a, b, rows)
				for i := range rows {
					for j := range panels * p.Lanes() {
						panel, lane, want := j/p.Lanes(), j%p.Lanes(), 0.0
						for k := range terms {
							want += number(a.At(i, 0).Data, k) * p.Get(b.Data[(panel*terms+k)*Cell:], lane)
						}
						got, between := p.Get(c.At(i, panel*Pair).Data, lane), p.Get(c.At(i, panel*Pair+Cell).Data, lane)
						if !(math.Abs(got-want) < float64(terms)*p.epsilon()) || between != 5 {
							t.Fatalf("%s, %+v, %v: entry (%d, %d) is %g, not %g; the cell after it has %g", be.Name, p, shape, i, j, got, want, between)
						}
					}
				}
			}
		}
	}
}

func BenchmarkMatMul(b *testing.B) {
	const rows, terms, panels = 96, 768, 32
	for _, p := range []Precision{{false}, {true}} {
		b.Run(fmt.Sprint("float32=", p.Single), func(b *testing.B) {
			left, result := View{randomCells(p, rows*terms/Cell, -1, 1, 1), terms}, View{make([]float64, rows*panels*Cell), panels * Cell}
			right := Panels{randomCells(p, panels*terms, -1, 1, 2), panels, terms}
			for b.Loop() {
				Available[0].Lanes(p).MatMul(result, Cell, left, right, rows)
			}
			b.ReportMetric(float64(2*rows*terms*panels*p.Lanes()*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOPS")
		})
	}
}

func TestLanesTransposeMovesEachNumber(t *testing.T) {
	for _, p := range []Precision{{false}, {true}} {
		rows, columns := 3*p.Lanes(), 2*p.Lanes()
		src := View{randomCells(p, 3*rows, -1, 1, 1), 3 * Cell}
		for _, be := range Available {
			dst := View{make([]float64, 4*Cell*columns), 4 * Cell}
			be.Lanes(p).Transpose(dst, src, rows, columns)
			for at := range rows * columns {
				if i, j := at/columns, at%columns; p.Get(dst.At(j, 0).Data, i) != p.Get(src.At(i, 0).Data, j) {
					t.Fatalf("%s, %+v: entry (%d, %d) is misplaced", be.Name, p, i, j)
				}
			}
		}
	}
}
