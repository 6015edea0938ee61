package simd

import (
	"math"
	"unsafe"
)

// Spans compares one row with panels*Panel others, feature by feature. x starts at that row in
// its panel, and y at a panel. weights holds a pair w for each feature:
//
//	first[j] = Σ_k w[k][0]·min(|x[k] - y[j][k]|, 1),  and second[j] likewise with w[k][1].
func (be *Backend) Spans(first, second, x, y, weights []float64, panels int) {
	terms, n := len(weights)/2, panels*Panel
	be.spans(start(first, n), start(second, n), start(x, (terms-1)*Panel+1), start(y, n*terms), &weights[0], terms, panels)
}

// Signs sums two matrices a and b, which have a panel's columns and the same stride, over their rows:
//
//	first[k][j] += Σ_i a[i][j]·sign(y[k][j] - x[i][k]),  and second likewise with b.
//
// first, second and y lie in panels, with len(y)/Panel features. With absolute, every sign but 0 counts as 1.
func (be *Backend) Signs(first, second []float64, a, b, x View, y []float64, rows int, absolute bool) {
	terms, mask := len(y)/Panel, uint64(math.MaxUint64)
	if absolute {
		mask >>= 1
	}
	if a.Stride != b.Stride {
		panic("simd: unequal strides")
	}
	if terms > 0 {
		be.signs(start(first, len(y)), start(second, len(y)), a.span(rows, Panel), b.span(rows, Panel), a.Stride,
			x.span(rows, terms), x.Stride, &y[0], math.Float64frombits(mask), rows, terms)
	}
}

// Decay sets value to (1 + rate·src/α)^-α, where α = 2^squarings, and slope to minus its
// derivative in rate·src. The length of src is a multiple of 8, and squarings at least 1.
func (be *Backend) Decay(value, slope, src []float64, rate float64, squarings int) {
	n := len(src)
	if n%8 != 0 || squarings < 1 {
		panic("simd: bad decay")
	}
	be.decay(start(value, n), start(slope, n), &src[0], math.Ldexp(rate, -squarings), squarings, n/8)
}

func spansPortable(first, second, x, y, weights *float64, terms, panels int) {
	for j := range panels * Panel {
		var sums [2]float64
		for k := range terms {
			span := min(math.Abs(*wordAt(y, (j/Panel*terms+k)*Panel+j%Panel)-*wordAt(x, k*Panel)), 1)
			sums[0] += span * *wordAt(weights, 2*k)
			sums[1] += span * *wordAt(weights, 2*k+1)
		}
		*wordAt(first, j) = sums[0]
		*wordAt(second, j) = sums[1]
	}
}

func signsPortable(first, second, a, b *float64, stride int, x *float64, ldx int, y *float64, mask float64, rows, terms int) {
	for at, place := range unsafe.Slice(y, terms*Panel) {
		k, j := at/Panel, at%Panel
		for i := range rows {
			if difference := place - *wordAt(x, i*ldx+k); difference != 0 {
				sign := math.Float64frombits(math.Float64bits(math.Copysign(1, difference)) & math.Float64bits(mask))
				*wordAt(first, at) += sign * *wordAt(a, i*stride+j)
				*wordAt(second, at) += sign * *wordAt(b, i*stride+j)
			}
		}
	}
}

func decayPortable(value, slope, src *float64, rate float64, squarings, groups int) {
	for j, argument := range unsafe.Slice(src, 8*groups) {
		base := 1 / (1 + rate*argument)
		power := base
		for range squarings {
			power *= power
		}
		*wordAt(value, j) = power
		*wordAt(slope, j) = power * base
	}
}
