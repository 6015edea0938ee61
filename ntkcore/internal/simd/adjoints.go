package simd

import "unsafe"

// The routines here go back through those of the lanes, in float64.
//
// An adjoint is a pair of a result's derivatives: in Θ, and then in Σ. In that order,
// an [Affine] without a bias takes adjoints back just as it takes values forward.

// SetTangentsAside copies the pairs of state to in, and leaves them tangent kernels of 1, which a dual turns into its gains.
func (be *Backend) SetTangentsAside(in, state []float64) {
	be.setTangentsAside(start(in, len(state)), start(state, Pair), len(state)/Pair)
}

// BringTangentsBack follows that dual. It copies the pairs of state to out, and multiplies their gains by the tangent kernels of in.
func (be *Backend) BringTangentsBack(out, state, in []float64) {
	be.bringTangentsBack(start(out, len(state)), start(state, Pair), start(in, len(state)), len(state)/Pair)
}

// PullBack takes adjoints back through a dual, given its input, its Σ' and gain, and its [Backend.Partials].
// It adds the derivatives in the variances to the first cell of each pair of byP and of byQ, which may be the same.
func (be *Backend) PullBack(adjoints, in, out, partials, byP, byQ []float64) {
	n := len(adjoints)
	be.pullBack(start(adjoints, Pair), start(in, n), start(out, n), start(partials, n/Pair*PartialWords), start(byP, n), start(byQ, n), n/Pair)
}

// SpreadProducts goes back through [Lanes.Products] to one side. To each pair's next channels cells of dst it adds its
// derivative in Σ times the other side's numbers, which are cells or else scalars.
func (be *Backend) SpreadProducts(dst, adjoints, other []float64, areCells bool, channels int) {
	count, paired := len(adjoints)/Pair, 0
	if areCells {
		paired = 1
	}
	be.spreadProducts(start(dst, count*channels*Cell), &adjoints[0], start(other, count*channels*max(paired*Cell, 1)), channels, count, paired)
}

func setTangentsAsidePortable(in, state *float64, count int) {
	copy(unsafe.Slice(in, count*Pair), unsafe.Slice(state, count*Pair))
	for i := range count {
		for lane := range Cell {
			*wordAt(state, i*Pair+Cell+lane) = 1
		}
	}
}

func bringTangentsBackPortable(out, state, in *float64, count int) {
	copy(unsafe.Slice(out, count*Pair), unsafe.Slice(state, count*Pair))
	for i := range count {
		for lane := range Cell {
			*wordAt(state, i*Pair+Cell+lane) *= *wordAt(in, i*Pair+Cell+lane)
		}
	}
}

func pullBackPortable(adjoint, in, out, partials, byP, byQ *float64, count int) {
	for i := range count {
		own := unsafe.Slice(wordAt(partials, i*PartialWords), PartialWords)
		for lane := range Cell {
			first, second := i*Pair+lane, i*Pair+Cell+lane
			byProduct, byGain := *wordAt(adjoint, second), *wordAt(adjoint, first)**wordAt(in, second)
			chain := func(ofProduct int) float64 { return byProduct*own[ofProduct+lane] + byGain*own[ofProduct+Cell+lane] }
			*wordAt(adjoint, first) *= *wordAt(out, second)
			*wordAt(adjoint, second) = chain(ProductByC)
			*wordAt(byP, first) += chain(ProductByP)
			*wordAt(byQ, first) += chain(ProductByQ)
		}
	}
}

func spreadProductsPortable(dst, adjoint, x *float64, channels, count, paired int) {
	for k := range count * channels {
		for lane := range Cell {
			other := wordAt(x, k)
			if paired != 0 {
				other = wordAt(x, k*Cell+lane)
			}
			*wordAt(dst, k*Cell+lane) += *wordAt(adjoint, k/channels*Pair+Cell+lane) * *other
		}
	}
}
