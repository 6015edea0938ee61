package simd

import "math"

// Where the cells of a pair's partials start: the derivatives of a dual's Σ', its product, and of its
// gain, in the covariance c and in the variances p and q of the left and the right side.
const (
	ProductByC = iota * Cell
	GainByC
	ProductByP
	GainByP
	ProductByQ
	GainByQ
	PartialWords
)

// cuspSine is the sine below which rounding decides on which side of a cusp a pair lies.
const cuspSine = 1e-7

type (
	lanes       = [Cell]float64
	partialSet  = [PartialWords]float64
	pairOfCells = [Pair]float64
)

// Partials writes those of a dual in float64, for each pair of in. Each pair of out holds the product and the gain, and
// the sides are as for [Lanes.Activate]. At a cusp, or a variance of 0, they are the means of the slopes on either side.
func (be *Backend) Partials(dst, in, out []float64, sides *Sides, left, right int, dual *Dual) {
	count, c1 := len(in)/Pair, dual.constants[1]
	switch x, z, paired := sides.span(left, right, 2*count); dual.form {
	case kinkForm:
		be.kinkPartials(start(dst, count*PartialWords), &in[0], start(out, len(in)), x, z, c1*c1, c1*cuspSine, count, paired)
		return
	case erfForm:
		c0 := dual.constants[0]
		be.erfPartials(start(dst, count*PartialWords), &in[0], start(out, len(in)), x, z, 1/(c0*c0), count, paired)
		return
	case geluForm:
		be.geluPartials(start(dst, count*PartialWords), &in[0], start(out, len(in)), x, z, c1, 2*dual.precision.epsilon(), count, paired)
		return
	}
	var scalars pairOfCells
	for i := range count {
		x, z := &scalars, (*pairOfCells)(sides.Z[(right+2*i)*Cell:])
		if sides.Paired {
			x = (*pairOfCells)(sides.X[(left+2*i)*Cell:])
		} else {
			a, b := sides.X[left+2*i], sides.X[left+2*i+1]
			scalars = pairOfCells{a, a, a, a, a, a, a, a, b, b, b, b, b, b, b, b}
		}
		own, c, result := (*partialSet)(dst[i*PartialWords:]), (*lanes)(in[i*Pair:]), (*pairOfCells)(out[i*Pair:])
		switch dual.form {
		case waveForm:
			dual.wavePartials(own, result)
		case signForm:
			dual.signPartials(own, c, x, z)
		case scaleForm:
			normPartials(own, result, x, z)
		}
	}
}

// With the excess D = Σ' - c·gain, a kink has ∂Σ'/∂p = D/2p, ∂gain/∂c = c₁²/D, and ∂gain/∂p = -c/2p times that.
func kinkPartialsPortable(dst, in, out, x, z *float64, square, cusp float64, count, paired int) {
	for i := range count {
		own := cells[float64](wordAt(dst, i*PartialWords), PartialWords/Cell)
		for lane := range Cell {
			c, gain := *wordAt(in, i*Pair+lane), *wordAt(out, i*Pair+Cell+lane)
			excess, slope := *wordAt(out, i*Pair+lane)-c*gain, 0.0
			if cusp*math.Abs(c) < excess {
				slope = square / excess
			}
			left, right := sidesAt[float64](x, z, 2*i, lane, paired)
			own[ProductByC+lane], own[GainByC+lane] = gain, slope
			own[ProductByP+lane], own[GainByP+lane] = math.Abs(excess)/2*left*left, -c*slope/2*left*left
			own[ProductByQ+lane], own[GainByQ+lane] = math.Abs(excess)/2*right*right, -c*slope/2*right*right
		}
	}
}

// setByVariances writes the derivatives in p and q: two common terms, times the square of a side's first number.
func setByVariances(dst *partialSet, lane int, ofProduct, ofGain float64, x, z *pairOfCells) {
	left, right := x[lane]*x[lane], z[lane]*z[lane]
	dst[ProductByP+lane], dst[GainByP+lane] = ofProduct*left, ofGain*left
	dst[ProductByQ+lane], dst[GainByQ+lane] = ofProduct*right, ofGain*right
}

func erfPartialsPortable(dst, in, out, x, z *float64, perSquare float64, count, paired int) {
	for k := range count * Cell {
		i, lane := k/Cell, k%Cell
		own := cells[float64](wordAt(dst, i*PartialWords), PartialWords/Cell)
		c, gain := *wordAt(in, i*Pair+lane), *wordAt(out, i*Pair+Cell+lane)
		slope := perSquare * gain * gain * (gain * c)
		ofProduct, ofGain := -0.5*gain*c, -0.5*(gain+c*slope)
		left, right := sidesAt[float64](x, z, 2*i, lane, paired)
		own[ProductByC+lane], own[GainByC+lane] = gain, slope
		own[ProductByP+lane], own[GainByP+lane] = ofProduct*left*left, ofGain*left*left
		own[ProductByQ+lane], own[GainByQ+lane] = ofProduct*right*right, ofGain*right*right
	}
}

func (d *Dual) wavePartials(dst *partialSet, result *pairOfCells) {
	rate := -0.5
	if d.grows {
		rate = 0.5
	}
	for lane := range Cell {
		product, gain := result[lane], result[Cell+lane]
		dst[ProductByC+lane], dst[GainByC+lane] = gain, product
		dst[ProductByP+lane], dst[GainByP+lane] = rate*product, rate*gain
		dst[ProductByQ+lane], dst[GainByQ+lane] = rate*product, rate*gain
	}
}

func (d *Dual) signPartials(dst *partialSet, c *lanes, x, z *pairOfCells) {
	for lane := range Cell {
		inverse, slope := x[lane]*z[lane], 0.0
		cosine := inverse * c[lane]
		if square := (1 - cosine) * (1 + cosine); square > cuspSine*cuspSine {
			slope = d.constants[1] * inverse / math.Sqrt(square)
		}
		dst[ProductByC+lane], dst[GainByC+lane] = slope, 0
		setByVariances(dst, lane, -0.5*c[lane]*slope, 0, x, z)
	}
}

func normPartials(dst *partialSet, result, x, z *pairOfCells) {
	for lane := range Cell {
		dst[ProductByC+lane], dst[GainByC+lane] = result[Cell+lane], 0
		setByVariances(dst, lane, -0.5*result[lane], -0.5*result[Cell+lane], x, z)
	}
}

// geluPartialsPortable takes the formulas of [Precision.GELU] as functions of c, of the area (1+p)(1+q), and of the sum 1/(1+p) + 1/(1+q).
func geluPartialsPortable(partials, in, out, x, z *float64, c1, least float64, count, paired int) {
	for k := range count * Cell {
		i, lane := k/Cell, k%Cell
		dst := cells[float64](wordAt(partials, i*PartialWords), PartialWords/Cell)
		left, right := sidesAt[float64](x, z, 2*i, lane, paired)
		leftSize, rightSize := sidesAt[float64](x, z, 2*i+1, lane, paired)
		shrink := left * right
		size, perArea := shrink*leftSize*rightSize, shrink*shrink
		sine := *wordAt(in, i*Pair+lane) * shrink
		square := max((1-sine)*(1+sine), least)
		secant := 1 / math.Sqrt(square)
		tangent := sine * secant
		gainByTangent := square + 1 - size + perArea*(2+3*tangent*tangent)
		cosineOverShrink := square * secant / shrink

		productByArea := c1 * secant * ((size-sine*sine)/(2*shrink) - shrink*(1+tangent*tangent/2))
		gainByArea := -c1 * tangent * secant * secant * (gainByTangent/2 + perArea)
		productBySum, gainBySum := -c1*cosineOverShrink, c1*tangent

		left, right = left*left, right*right
		dst[ProductByC+lane], dst[GainByC+lane] = *wordAt(out, i*Pair+Cell+lane), c1*gainByTangent*shrink*secant*secant*secant
		dst[ProductByP+lane], dst[GainByP+lane] = left*(productByArea-left*productBySum), left*(gainByArea-left*gainBySum)
		dst[ProductByQ+lane], dst[GainByQ+lane] = right*(productByArea-right*productBySum), right*(gainByArea-right*gainBySum)
	}
}
