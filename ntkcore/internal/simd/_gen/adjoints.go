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

var kinkPartials = routine{
	"kinkPartials",
	[]param{
		{"dst", pointer}, {"in", pointer}, {"out", pointer}, {"x", pointer}, {"z", pointer},
		{"square", float}, {"cusp", float}, {"count", integer}, {"paired", integer},
	},
	func(p *program) {
		dst, in, out, z := p.arg("dst"), p.arg("in"), p.arg("out"), p.arg("z")
		square, cusp := p.floatArg("square"), p.floatArg("cusp")
		magnitude, minusHalf := p.bits(signBit-1), p.constant(-0.5)
		p.withLeftSide(func(x leftSide) {
			p.repeat("count", func() {
				for at := 0; at < cell; at += p.lanes() {
					put := func(which int, v vec) { p.store(mem{dst, which*cell + at}, v) }
					covariance, gain, excess := p.loaded(mem{in, at}), p.loaded(mem{out, cell + at}), p.loaded(mem{out, at})
					put(productByC, gain)
					p.op(mul, gain, gain, covariance)
					p.op(sub, excess, excess, gain)

					slope, least, ratio := gain, p.vec(), p.vec()
					p.zero(slope)
					p.op(and, least, covariance, magnitude)
					p.op(mul, least, least, cusp)
					p.op(div, ratio, square, excess)
					p.replaceIfLess(slope, least, excess, ratio)
					put(gainByC, slope)

					p.op(mul, slope, slope, covariance)
					p.op(mul, slope, slope, minusHalf)
					p.op(mul, excess, excess, minusHalf)
					p.op(and, excess, excess, magnitude)
					for side, inverse := range []vec{x.read(0, at), p.loaded(mem{z, at})} {
						p.op(mul, inverse, inverse, inverse)
						p.op(mul, ratio, inverse, excess)
						put(productByP+2*side, ratio)
						p.op(mul, inverse, inverse, slope)
						put(gainByP+2*side, inverse)
						p.free(inverse)
					}
					p.free(covariance, slope, excess, least, ratio)
				}
				p.advance(dst, partialCells*cell)
				for _, r := range []gpr{in, out, z} {
					p.advance(r, pair)
				}
				p.advance(x.pointer, 2*x.size())
			})
		})
	},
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
