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

// partialsLoop runs a formula on each vector of each pair.
func partialsLoop(formula func(p *program, at partialsAt)) func(*program) {
	return func(p *program) {
		at := partialsAt{p: p, dst: p.arg("dst"), in: p.arg("in"), out: p.arg("out"), z: p.arg("z")}
		p.withLeftSide(func(x leftSide) {
			p.repeat("count", func() {
				for at.x, at.word = x, 0; at.word < cell; at.word += p.lanes() {
					formula(p, at)
				}
				p.advance(at.dst, partialCells*cell)
				for _, r := range []gpr{at.in, at.out, at.z} {
					p.advance(r, pair)
				}
				p.advance(x.pointer, 2*x.size())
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
		for side, inverse := range at.sides(0) {
			ofProduct := p.vec()
			p.op(mul, inverse, inverse, inverse)
			p.op(mul, ofProduct, inverse, excess)
			at.put(productByP+2*side, ofProduct)
			p.op(mul, inverse, inverse, covariance)
			at.put(gainByP+2*side, inverse)
		}
		p.free(covariance, excess, least, ratio, magnitude, minusHalf)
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

var pullBack = routine{
	"pullBack",
	[]param{{"adjoint", pointer}, {"in", pointer}, {"out", pointer}, {"partials", pointer}, {"byP", pointer}, {"byQ", pointer}, {"count", integer}},
	func(p *program) {
		adjoint, in, out, partials := p.arg("adjoint"), p.arg("in"), p.arg("out"), p.arg("partials")
		byVariances := []gpr{p.arg("byP"), p.arg("byQ")}
		p.repeat("count", func() {
			for at := 0; at < cell; at += p.lanes() {
				byNTK, byProduct := p.loaded(mem{adjoint, at}), p.loaded(mem{adjoint, cell + at})
				byGain, gain := p.loaded(mem{in, cell + at}), p.loaded(mem{out, cell + at})
				p.op(mul, byGain, byGain, byNTK)
				p.op(mul, byNTK, byNTK, gain)
				p.store(mem{adjoint, at}, byNTK)
				chain := func(dst mem, sum vec, ofProduct int) {
					p.fmaLoaded(sum, byProduct, mem{partials, ofProduct*cell + at})
					p.fmaLoaded(sum, byGain, mem{partials, (ofProduct+1)*cell + at})
					p.store(dst, sum)
					p.free(sum)
				}
				chain(mem{adjoint, cell + at}, p.zeros(1)[0], productByC)
				for side, sums := range byVariances {
					chain(mem{sums, at}, p.loaded(mem{sums, at}), productByP+2*side)
				}
				p.free(byNTK, byProduct, byGain, gain)
			}
			for _, r := range append([]gpr{adjoint, in, out}, byVariances...) {
				p.advance(r, pair)
			}
			p.advance(partials, partialCells*cell)
		})
	},
}

var spreadProducts = routine{
	"spreadProducts",
	[]param{{"dst", pointer}, {"adjoint", pointer}, {"x", pointer}, {"channels", integer}, {"count", integer}, {"paired", integer}},
	func(p *program) {
		dst, adjoint := p.arg("dst"), p.arg("adjoint")
		p.withLeftSide(func(x leftSide) {
			p.repeat("count", func() {
				p.advance(adjoint, cell)
				slopes := p.cellAt(adjoint)
				p.advance(adjoint, cell)
				p.repeat("channels", func() {
					for k, slope := range slopes {
						sum, other := p.loaded(mem{dst, k * p.lanes()}), x.read(0, k*p.lanes())
						p.fma(sum, slope, other)
						p.store(mem{dst, k * p.lanes()}, sum)
						p.free(sum, other)
					}
					p.advance(dst, cell)
					p.advance(x.pointer, x.size())
				})
				p.free(slopes...)
			})
		})
	},
}
