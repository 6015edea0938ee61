package simd

import "unsafe"

// Series is some polynomials in a pair's cosine, or in its square. A place brings Width numbers: 1 over its
// deviation, a mean, and coefficients.
type Series struct {
	Width   int
	Squared bool
	// Weights holds the scalars of each term, from the last term down.
	Weights []float64
	// Shared says that the left side, which holds scalars, has one place for all pairs.
	Shared bool
}

// seriesWalk is a routine's way through both sides. Offsets and steps count in words.
type seriesWalk struct {
	x, z                       *float64
	xLast, zLast, xStep, zStep int
	terms, squared, paired     int
}

// walk is for count places, with this many weights for each term and this many coefficients beyond the last term's.
func (s Series) walk(sides *Sides, left, right, count, perTerm, beyond int) seriesWalk {
	w := seriesWalk{terms: len(s.Weights) / perTerm, zStep: s.Width * Cell}
	if w.terms < 1 || 2+w.terms+beyond > s.Width {
		panic("simd: bad series")
	}
	_ = sides.Z[(right+count*s.Width)*Cell-1]
	if s.Shared {
		count = 1
	}
	w.x, w.z, w.paired = sides.span(left, right, count*s.Width)
	xWords := max(w.paired*Cell, 1)
	w.xLast, w.zLast = (1+w.terms)*xWords, (1+w.terms)*Cell
	if !s.Shared {
		w.xStep = s.Width * xWords
	}
	if s.Squared {
		w.squared = 1
	}
	return w
}

// Series takes each pair of state to Σ' = the product of the means + Σ·first, and Θ' = Θ·second. Term k of those two polynomials
// is its weight times both sides' coefficients k. The places start at the sides' left-th and right-th numbers.
func (l Lanes) Series(state []float64, sides *Sides, left, right int, s Series) {
	count := len(state) / Pair
	w := s.walk(sides, left, right, count, 2, 0)
	l.routines.series(&state[0], w.x, w.z, &s.Weights[0], w.xLast, w.zLast, w.xStep, w.zStep, w.terms, w.squared, count, w.paired)
}

// SeriesPartials is [Backend.Partials] for a series. Each term has three weights: for the gain's derivative in c, and for
// the product's and the gain's in a variance. Those are half the dual with two more derivatives of that side's function.
func (be *Backend) SeriesPartials(dst, in, out []float64, sides *Sides, left, right int, s Series) {
	count := len(in) / Pair
	w := s.walk(sides, left, right, count, 3, 2)
	be.seriesPartials(start(dst, count*PartialWords), &in[0], start(out, len(in)), w.x, w.z, &s.Weights[0],
		w.xLast, w.zLast, w.xStep, w.zStep, w.terms, w.squared, count, w.paired)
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

func seriesPartialsPortable(dst, in, out, x, z, weights *float64, _, _, xStep, zStep, terms, squared, count, paired int) {
	const inverse, mean, coefficients, curvature = 0, 1, 2, 3
	factors, shift := unsafe.Slice(weights, 3*terms), 2-squared // two orders on
	for at := range count * Cell {
		i, lane := at/Cell, at%Cell
		numbers := func(k int) (both [2]float64) {
			both[0], both[1] = sidesAt[float64](wordAt(x, i*xStep), wordAt(z, i*zStep), k, lane, paired)
			return both
		}
		c, inverses := *wordAt(in, i*Pair+lane), numbers(inverse)
		cosine := inverses[0] * inverses[1] * c
		variable, factor := cosine, inverses[0]*inverses[1]
		if squared != 0 {
			variable, factor = cosine*cosine, factor*cosine
		}
		var byCovariance float64
		var ofProduct, ofGain [2]float64
		for done := range terms {
			k, weight := coefficients+terms-1-done, factors[3*done:]
			own, next, shifted := numbers(k), numbers(k+1), numbers(k+shift)
			byCovariance = byCovariance*variable + weight[0]*next[0]*next[1]
			for side := range 2 {
				term := shifted[side] * own[1-side]
				ofProduct[side] = ofProduct[side]*variable + weight[1]*term
				ofGain[side] = ofGain[side]*variable + weight[2]*term
			}
		}
		partials := cells[float64](wordAt(dst, i*PartialWords), PartialWords/Cell)
		partials[ProductByC+lane], partials[GainByC+lane] = *wordAt(out, i*Pair+Cell+lane), factor*byCovariance
		for side, first := range [2]int{ProductByP, ProductByQ} {
			ofMean := numbers(curvature)[side] * numbers(mean)[1-side]
			partials[first+lane] = (ofMean + c*ofProduct[side]*inverses[side]) * inverses[side] / 2
			partials[first+Cell+lane] = ofGain[side] * inverses[side] * inverses[side] / 2
		}
	}
}
