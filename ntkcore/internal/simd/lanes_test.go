package simd

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// randomCells returns words that hold numbers from low to high in every lane.
func randomCells(p Precision, count int, low, high float64, seed uint64) []float64 {
	words := make([]float64, count*Cell)
	for at, value := range random(count*p.Lanes(), seed) {
		p.Set(words[at/p.Lanes()*Cell:], at%p.Lanes(), low+(high-low)*(value+1)/2)
	}
	return words
}

func randomSides(p Precision, numbers int, paired bool) *Sides {
	sides := &Sides{randomCells(p, numbers, 0.5, 1, 1), randomCells(p, numbers, 0.5, 1, 2), paired}
	for k := 0; k < numbers && !paired; k++ {
		sides.X[k] = p.Scalar(0.5 + float64(k%7)/14)
	}
	return sides
}

// checkLanes compares an action on count pairs with the portable one, and checks that it writes no further.
func checkLanes(t *testing.T, name string, count int, action func(l Lanes, p Precision, state []float64)) {
	for _, p := range []Precision{{false}, {true}} {
		want := randomCells(p, 2*count+2, -0.9, 0.9, 3)
		action(portable.Lanes(p), p, want[:count*Pair])
		for _, be := range Available {
			got := randomCells(p, 2*count+2, -0.9, 0.9, 3)
			action(be.Lanes(p), p, got[:count*Pair])
			for at := range (2*count + 2) * p.Lanes() {
				cell, lane := at/p.Lanes()*Cell, at%p.Lanes()
				a, b := p.Get(got[cell:], lane), p.Get(want[cell:], lane)
				if !(math.Abs(a-b) <= max(30*p.epsilon(), 2e-13)) {
					t.Fatalf("%s, %d pairs, %s, %+v: number %d is %v, not %v", name, count, be.Name, p, at, a, b)
				}
			}
		}
	}
}

func dualOf(p Precision, form int) *Dual {
	return []*Dual{p.Kink(0.2, 1.1), p.Erf(1.1), p.GELU(1.1), p.Wave(1, 1.1), p.Wave(-0.4, 1.1), p.Sign(1.1), p.Norm(0.1)}[form]
}

func TestLanesMatchThePortableOnes(t *testing.T) {
	for count := 1; count < 10; count++ {
		checkLanes(t, "boxes", count, func(l Lanes, p Precision, state []float64) {
			var rows [3][]float64
			for k := range rows {
				rows[k] = randomCells(p, 2*count, -1, 1, uint64(5+k))
			}
			l.Boxes(state, rows[0], rows[1], rows[2], p.Affine(0.3, 0.2, 0.5))
		})
		checkLanes(t, "gather", count, func(l Lanes, p Precision, state []float64) {
			weights := []float64{p.Scalar(0.5), p.Scalar(-0.2), p.Scalar(0.9)}
			l.Gather(state, randomCells(p, 250, -1, 1, 4), PairLayout{Cell, 300}, []int{800, 0, 13}, weights)
		})
		checkLanes(t, "cells", 3*count, func(l Lanes, p Precision, state []float64) {
			const terms = 70
			a := Cells{randomCells(p, count*terms, -0.2, 0.2, 5), Cell, count * Cell}
			b := Cells{randomCells(p, 6*terms, -0.2, 0.2, 6), 6 * Cell, Cell}
			l.MultiplyCells(Cells{state, 6 * Cell, Cell}, a, b, count, 6, terms, count%2 == 0, new(CellWork))
		})
		checkLanes(t, "power", count, func(l Lanes, _ Precision, state []float64) { l.Power(state, 0.2, 0.7, 1.5) })
		for form := range 7 {
			checkLanes(t, fmt.Sprint("step ", form), count, func(l Lanes, p Precision, state []float64) {
				layer := Layer{Dual: dualOf(p, form), Weight: p.Scalar(0.6), Places: randomCells(p, 2*count, 0.5, 1, 1)}
				layer.Place = [2]float64{p.Scalar(0.7), p.Scalar(0.9)}
				l.Step(state, &layer)
				layer.Inputs, layer.OtherInputs = []float64{p.Scalar(0.1), p.Scalar(-0.2)}, View{randomCells(p, 30, -1, 1, 3), 100}
				l.Step(state, &layer)
			})
		}
		for _, paired := range []bool{false, true} {
			checkLanes(t, "products", count, func(l Lanes, p Precision, state []float64) {
				l.Products(state, randomSides(p, 3*count, paired), 0, 0, 3)
			})
			for form := range 7 {
				checkLanes(t, fmt.Sprint("dual ", form), count, func(l Lanes, p Precision, state []float64) {
					l.Activate(state, randomSides(p, 2*count, paired), 0, 0, dualOf(p, form))
				})
			}
			checkLanes(t, "series", count, func(l Lanes, p Precision, state []float64) {
				weights := []float64{p.Scalar(0.1), p.Scalar(0.3), p.Scalar(-0.2), p.Scalar(0.4), p.Scalar(0.5), p.Scalar(1)}
				l.Series(state, randomSides(p, 7*count, paired), 0, 0, Series{7, count%2 == 0, weights, count%3 == 0 && !paired})
			})
			checkLanes(t, "sums", count+3, func(l Lanes, p Precision, state []float64) {
				var runs Runs
				runs.Append(1, 0, []int{4, 1}, 1)
				runs.Append(count, 2, []int{0, 1, 3}, 2)
				runs.Append(2, 1, nil, 1)
				l.Sums(state, randomCells(p, 60, -1, 1, 4), &runs, p.Affine(0.3, 0.2, 0.5), paired)
			})
		}
	}
}

// BenchmarkActivate gives the speed of the arithmetic alone, with everything in the first-level cache.
func BenchmarkActivate(b *testing.B) {
	const count = 64
	for _, p := range []Precision{{false}, {true}} {
		b.Run(fmt.Sprint("float32=", p.Single), func(b *testing.B) {
			state, sides, dual := make([]float64, count*Pair), randomSides(p, 2*count, false), p.Kink(0, 1)
			for b.Loop() {
				Available[0].Lanes(p).Activate(state, sides, 0, 0, dual)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/vector")
		})
	}
}

func BenchmarkSums(b *testing.B) {
	const count = 64
	var runs Runs
	runs.Append(count, 1, []int{0, 1, 2}, 1)
	dst, src, affine := make([]float64, count*Pair), make([]float64, (count+2)*Pair), Precision{}.Affine(1, 0, 0)
	for b.Loop() {
		Available[0].Lanes(Precision{}).Sums(dst, src, &runs, affine, false)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/vector")
}

func TestTheKinksAngleIsAccurateAtEveryCosine(t *testing.T) {
	const count = 500
	for p, tolerance := range map[Precision]float64{{false}: 1e-15, {true}: 2e-7} {
		state, ones := randomCells(p, 2*count, 1, 1, 0), randomCells(p, 2*count, 1, 1, 0)
		cosines := floats.Span(make([]float64, count*p.Lanes()), -1, 1)
		for k, cosine := range cosines {
			p.Set(state[k/p.Lanes()*Pair:], k%p.Lanes(), min(cosine, 1)) // Span may round beyond its end
			cosines[k] = p.Get(state[k/p.Lanes()*Pair:], k%p.Lanes())
		}
		Available[0].Lanes(p).Activate(state, &Sides{ones, ones, true}, 0, 0, p.Kink(0, math.Sqrt2))
		for k, cosine := range cosines {
			gain := p.Get(state[k/p.Lanes()*Pair+Cell:], k%p.Lanes())
			if want := 0.5 + math.Atan2(cosine, math.Sqrt((1-cosine)*(1+cosine)))/math.Pi; !(math.Abs(gain-want) < tolerance) {
				t.Fatalf("%+v: at %g, the gain is off by %g", p, cosine, gain-want)
			}
		}
	}
}
