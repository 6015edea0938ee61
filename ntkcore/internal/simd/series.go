package simd

import "unsafe"

// Series is two polynomials in a pair's cosine, or in its square. A place brings Width numbers: 1 over its
// deviation, a mean, and coefficients. Term k is the product of the sides' coefficients k + Shifts.
type Series struct {
	Width   int
	Shifts  [2]int
	Squared bool
	// Weights holds two scalars for each term, one for each polynomial, from the last term down.
	Weights []float64
	// Shared says that the left side, which holds scalars, has one place for all pairs.
	Shared bool
}

// Series takes each pair of state to Σ' = the product of the means + Σ·first, and Θ' = Θ·second,
// where those are the polynomials. The places start at the sides' left-th and right-th numbers.
func (l Lanes) Series(state []float64, sides *Sides, left, right int, s Series) {
	count, terms := len(state)/Pair, len(s.Weights)/2
	x, z, paired := sides.span(left, right, s.Width)
	xStep, _ := 0, sides.Z[(right+count*s.Width)*Cell-1]
	if !s.Shared {
		x, z, paired = sides.span(left, right, count*s.Width)
		xStep = s.Width
	}
	if terms < 1 || min(s.Shifts[0], s.Shifts[1]) < 0 || 2+max(s.Shifts[0], s.Shifts[1])+terms > s.Width {
		panic("simd: bad series")
	}
	xWords, squared := max(paired*Cell, 1), 0
	if s.Squared {
		squared = 1
	}
	xLast, zLast := 1+s.Shifts[0]+terms, 1+s.Shifts[1]+terms
	l.routines.series(&state[0], x, z, &s.Weights[0], xLast*xWords, zLast*Cell, xStep*xWords, s.Width*Cell, terms, squared, count, paired)
}

func seriesPortable[T float](state, x, z, weights *float64, xLast, zLast, xStep, zStep, terms, squared, count, paired int) {
	lanes, xWords, factors := lanesOf[T](), max(paired*Cell, 1), unsafe.Slice(weights, 2*terms)
	for i := range count {
		pair := cells[T](wordAt(state, i*Pair), 2)
		for lane := range lanes {
			product := func(xAt, zAt int) T {
				left, right := sidesAt[T](wordAt(x, i*xStep+xAt), wordAt(z, i*zStep+zAt), 0, lane, paired)
				return left * right
			}
			variable := product(0, 0) * pair[lane]
			if squared != 0 {
				variable *= variable
			}
			var first, second T
			for k := range terms {
				term := product(xLast-k*xWords, zLast-k*Cell)
				first = first*variable + term*scalar[T](&factors[2*k])
				second = second*variable + term*scalar[T](&factors[2*k+1])
			}
			pair[lane] = product(xWords, Cell) + pair[lane]*first
			pair[lanes+lane] *= second
		}
	}
}
