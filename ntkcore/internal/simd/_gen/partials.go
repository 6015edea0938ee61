package main

// The cells of a pair's partials, as in simd.
const (
	productByC = iota
	gainByC
	productByP
	gainByP
	productByQ
	gainByQ
	partialCells
)

// partialsAt addresses one vector of the current pair.
type partialsAt struct {
	p               *program
	dst, in, out, z gpr
	x               leftSide
	word            int // within a cell
}

func (a partialsAt) loaded(base gpr, which int) vec {
	return a.p.loaded(mem{base, which*cell + a.word})
}

// put stores one of the partials, and frees it.
func (a partialsAt) put(which int, v vec) {
	a.p.store(mem{a.dst, which*cell + a.word}, v)
	a.p.free(v)
}

// sides returns the k-th numbers of both.
func (a partialsAt) sides(k int) []vec { return []vec{a.x.read(k, a.word), a.loaded(a.z, k)} }

// bothSides returns their product.
func (a partialsAt) bothSides(k int) vec {
	numbers := a.sides(k)
	a.p.op(mul, numbers[0], numbers[0], numbers[1])
	a.p.free(numbers[1])
	return numbers[0]
}

// putByVariances is simd.setByVariances, and frees both terms.
func (a partialsAt) putByVariances(ofProduct, ofGain vec) {
	for side, inverse := range a.sides(0) {
		partial := a.p.vec()
		a.p.op(mul, inverse, inverse, inverse)
		a.p.op(mul, partial, inverse, ofProduct)
		a.put(productByP+2*side, partial)
		a.p.op(mul, inverse, inverse, ofGain)
		a.put(gainByP+2*side, inverse)
	}
	a.p.free(ofProduct, ofGain)
}

// partialsLoop runs a closed form's formula on each vector of each pair.
func partialsLoop(formula func(p *program, at partialsAt)) func(*program) {
	return partialsLoopWith(formula, func(p *program, at partialsAt) {
		p.advance(at.z, pair)
		p.advance(at.x.pointer, 2*at.x.size())
	})
}

// partialsLoopWith calls nextPlaces after each pair, to move both sides on.
func partialsLoopWith(formula, nextPlaces func(p *program, at partialsAt)) func(*program) {
	return func(p *program) {
		at := partialsAt{p: p, dst: p.arg("dst"), in: p.arg("in"), out: p.arg("out"), z: p.arg("z")}
		p.withLeftSide(func(x leftSide) {
			p.repeat("count", func() {
				for at.x, at.word = x, 0; at.word < cell; at.word += p.lanes() {
					formula(p, at)
				}
				p.advance(at.dst, partialCells*cell)
				p.advance(at.in, pair)
				p.advance(at.out, pair)
				nextPlaces(p, at)
			})
		})
	}
}

var kinkPartials = routine{
	"kinkPartials",
	[]param{
		{"dst", pointer}, {"in", pointer}, {"out", pointer}, {"x", pointer}, {"z", pointer},
		{"square", float}, {"cusp", float}, {"count", integer}, {"paired", integer},
	},
	partialsLoop(func(p *program, at partialsAt) {
		covariance, gain, excess := at.loaded(at.in, 0), at.loaded(at.out, 1), at.loaded(at.out, 0)
		explained := p.vec()
		p.op(mul, explained, gain, covariance)
		p.op(sub, excess, excess, explained)
		at.put(productByC, gain)

		slope, least, ratio, magnitude := explained, p.floatArg("cusp"), p.floatArg("square"), p.bits(signBit-1)
		p.zero(slope)
		p.op(mul, least, least, covariance)
		p.op(and, least, least, magnitude)
		p.op(div, ratio, ratio, excess)
		p.replaceIfLess(slope, least, excess, ratio)

		minusHalf := p.constant(-0.5)
		p.op(mul, covariance, covariance, slope)
		at.put(gainByC, slope)
		p.op(mul, covariance, covariance, minusHalf)
		p.op(mul, excess, excess, minusHalf)
		p.op(and, excess, excess, magnitude)
		at.putByVariances(excess, covariance)
		p.free(least, ratio, magnitude, minusHalf)
	}),
}

// erfPartials follows erfPartialsPortable.
var erfPartials = routine{
	"erfPartials",
	[]param{
		{"dst", pointer}, {"in", pointer}, {"out", pointer}, {"x", pointer}, {"z", pointer},
		{"perSquare", float}, {"count", integer}, {"paired", integer},
	},
	partialsLoop(func(p *program, at partialsAt) {
		covariance, gain := at.loaded(at.in, 0), at.loaded(at.out, 1)
		ofProduct, ofGain, slope := p.vec(), p.vec(), p.floatArg("perSquare")
		p.op(mul, ofProduct, gain, covariance)
		for _, factor := range []vec{gain, gain, ofProduct} {
			p.op(mul, slope, slope, factor)
		}
		p.copy(ofGain, gain)
		p.fma(ofGain, covariance, slope)
		at.put(productByC, gain)
		at.put(gainByC, slope)

		minusHalf := p.constant(-0.5)
		p.op(mul, ofProduct, ofProduct, minusHalf)
		p.op(mul, ofGain, ofGain, minusHalf)
		at.putByVariances(ofProduct, ofGain)
		p.free(covariance, minusHalf)
	}),
}

// geluPartials follows geluPartialsPortable.
var geluPartials = routine{
	"geluPartials",
	[]param{
		{"dst", pointer}, {"in", pointer}, {"out", pointer}, {"x", pointer}, {"z", pointer},
		{"factor", float}, {"least", float}, {"count", integer}, {"paired", integer},
	},
	partialsLoop(func(p *program, at partialsAt) {
		result := func(o op, a, b vec) vec {
			v := p.vec()
			p.op(o, v, a, b)
			return v
		}
		with := func(o op, v, other vec) { // which it frees
			p.op(o, v, v, other)
			p.free(other)
		}
		shrink, size := at.bothSides(0), at.bothSides(1)
		p.op(mul, size, size, shrink)
		sine := at.loaded(at.in, 0)
		p.op(mul, sine, sine, shrink)
		square, above := p.constant(1), p.constant(1)
		p.op(sub, square, square, sine)
		p.op(add, above, above, sine)
		with(mul, square, above)
		with(maximum, square, p.floatArg("least"))
		secant, root := p.constant(1), p.vec()
		p.sqrt(root, square)
		p.op(div, secant, secant, root)
		tangent := result(mul, sine, secant)
		steep, perArea := result(mul, tangent, tangent), result(mul, shrink, shrink)

		gainByTangent := p.constant(3)
		p.op(mul, gainByTangent, gainByTangent, steep)
		with(add, gainByTangent, p.constant(2))
		p.mulAdd(gainByTangent, perArea, square)
		with(add, gainByTangent, p.constant(1))
		p.op(sub, gainByTangent, gainByTangent, size)

		// From here on, each value takes the register of one that it has used up.
		productByArea, productBySum, gainByArea, gainBySum := size, root, perArea, tangent
		p.op(mul, sine, sine, sine)
		with(sub, productByArea, sine)
		perShrink := p.constant(1)
		p.op(div, perShrink, perShrink, shrink)
		p.op(mul, productByArea, productByArea, perShrink)
		with(mul, productBySum, perShrink)
		with(add, steep, p.constant(2))
		p.op(mul, steep, steep, shrink)
		with(sub, productByArea, steep)
		p.op(mul, productByArea, productByArea, secant)
		with(mul, productByArea, p.constant(0.5))

		p.op(mul, square, secant, secant)
		half := p.constant(0.5)
		p.fma(gainByArea, gainByTangent, half)
		p.free(half)
		p.op(mul, gainByArea, gainByArea, square)
		p.op(mul, gainByArea, gainByArea, tangent)
		for _, other := range []vec{shrink, square, secant} {
			with(mul, gainByTangent, other)
		}
		factor := p.floatArg("factor")
		for _, v := range []vec{gainByTangent, productByArea, productBySum, gainByArea, gainBySum} {
			p.op(mul, v, v, factor)
		}
		p.free(factor)
		at.put(gainByC, gainByTangent)
		at.put(productByC, at.loaded(at.out, 1))

		// productBySum and gainByArea lack their minus signs.
		for side, inverse := range at.sides(0) {
			p.op(mul, inverse, inverse, inverse)
			ofProduct, ofGain := result(mul, inverse, productBySum), result(mul, inverse, gainBySum)
			p.op(add, ofProduct, ofProduct, productByArea)
			p.op(mul, ofProduct, ofProduct, inverse)
			at.put(productByP+2*side, ofProduct)
			p.op(add, ofGain, ofGain, gainByArea)
			with(mul, ofGain, inverse)
			with(xor, ofGain, p.bits(signBit))
			at.put(gainByP+2*side, ofGain)
		}
		p.free(productByArea, productBySum, gainByArea, gainBySum)
	}),
}
