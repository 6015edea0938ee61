package simd

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// dualAt takes one pair, with a tangent kernel of 1, through a dual in every lane.
func dualAt(be *Backend, dual *Dual, p, q, c float64) (in, out []float64, sides *Sides) {
	in, out, sides = make([]float64, Pair), make([]float64, Pair), &Sides{X: make([]float64, 2), Z: make([]float64, Pair)}
	sides.X[0], sides.X[1] = dual.Place(p)
	for lane := range Cell {
		in[lane], in[Cell+lane] = c, 1
		sides.Z[lane], sides.Z[Cell+lane] = dual.Place(q)
	}
	copy(out, in)
	be.Lanes(Precision{}).Activate(out, sides, 0, 0, dual)
	return in, out, sides
}

func TestPartialsAreThoseOfDifferences(t *testing.T) {
	const step = 1e-6
	var p Precision
	for form, dual := range []*Dual{p.Kink(0.2, 1.1), p.Erf(1.1), p.GELU(1.1), p.Wave(-0.4, 1.1), p.Exp(0.5), p.Sign(1.1), p.Norm(0.1)} {
		for _, be := range Available {
			in, out, sides := dualAt(be, dual, 0.7, 1.9, -0.6)
			partials := make([]float64, PartialWords)
			be.Partials(partials, in, out, sides, 0, 0, dual)
			for at, move := range map[int][3]float64{ProductByP: {step, 0, 0}, ProductByQ: {0, step, 0}, ProductByC: {0, 0, step}} {
				_, up, _ := dualAt(be, dual, 0.7+move[0], 1.9+move[1], -0.6+move[2])
				_, down, _ := dualAt(be, dual, 0.7-move[0], 1.9-move[1], -0.6-move[2])
				for k := range Pair {
					if want := (up[k] - down[k]) / (2 * step); !(math.Abs(partials[at+k]-want) < 1e-7) {
						t.Fatalf("%s, dual %d: word %d is %v, not %v", be.Name, form, at+k, partials[at+k], want)
					}
				}
			}
		}
	}
}

func TestAdjointsMatchThePortableOnes(t *testing.T) {
	const count, channels = 5, 3
	run := func(be *Backend) []float64 {
		all := random(count*(3*Pair+2*channels*Cell), 1)
		adjoints, byP, byQ, spread := all[:count*Pair], all[count*Pair:], all[2*count*Pair:], all[3*count*Pair:]
		in, out := make([]float64, count*Pair), make([]float64, count*Pair)
		be.SetTangentsAside(in, adjoints)
		floats.Add(adjoints, random(count*Pair, 7))
		be.BringTangentsBack(out, adjoints, in)
		be.PullBack(adjoints, in, out, random(count*PartialWords, 4), byP, byQ)
		be.SpreadProducts(spread, adjoints, random(count*channels, 5), false, channels)
		be.SpreadProducts(spread[count*channels*Cell:], adjoints, random(count*channels*Cell, 6), true, channels)
		return all
	}
	for _, be := range Available {
		if !floats.EqualApprox(run(be), run(portable), 1e-13) {
			t.Errorf("%s differs", be.Name)
		}
	}
}

func TestPartialsOfSeriesMatchThePortableOnes(t *testing.T) {
	const count, width, terms = 3, 9, 5
	for _, left := range []struct{ paired, shared bool }{{}, {paired: true}, {shared: true}} {
		for _, squared := range []bool{false, true} {
			run := func(be *Backend) []float64 {
				partials, series := make([]float64, count*PartialWords), Series{width, squared, random(3*terms, 1), left.shared}
				sides := randomSides(Precision{}, width*count, left.paired)
				be.SeriesPartials(partials, random(count*Pair, 2), random(count*Pair, 3), sides, 0, 0, series)
				return partials
			}
			for _, be := range Available {
				if !floats.EqualApprox(run(be), run(portable), 1e-12) {
					t.Errorf("%s differs, with %+v and squared %v", be.Name, left, squared)
				}
			}
		}
	}
}
