package main

var setTangentsAside = routine{
	"setTangentsAside",
	[]param{{"in", pointer}, {"state", pointer}, {"count", integer}},
	func(p *program) {
		in, state, one := p.arg("in"), p.arg("state"), p.constant(1)
		p.repeat("count", func() {
			for at := 0; at < cell; at += p.lanes() {
				covariance, tangent := p.loaded(mem{state, at}), p.loaded(mem{state, cell + at})
				p.store(mem{in, at}, covariance)
				p.store(mem{in, cell + at}, tangent)
				p.store(mem{state, cell + at}, one)
				p.free(covariance, tangent)
			}
			p.advance(in, pair)
			p.advance(state, pair)
		})
	},
}

var bringTangentsBack = routine{
	"bringTangentsBack",
	[]param{{"out", pointer}, {"state", pointer}, {"in", pointer}, {"count", integer}},
	func(p *program) {
		out, state, in := p.arg("out"), p.arg("state"), p.arg("in")
		p.repeat("count", func() {
			for at := 0; at < cell; at += p.lanes() {
				product, gain, tangent := p.loaded(mem{state, at}), p.loaded(mem{state, cell + at}), p.loaded(mem{in, cell + at})
				p.store(mem{out, at}, product)
				p.store(mem{out, cell + at}, gain)
				p.op(mul, tangent, tangent, gain)
				p.store(mem{state, cell + at}, tangent)
				p.free(product, gain, tangent)
			}
			for _, r := range []gpr{out, state, in} {
				p.advance(r, pair)
			}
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
