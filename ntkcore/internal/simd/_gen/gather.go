package main

var gather = routine{
	"gather",
	[]param{
		{"dst", pointer}, {"src", pointer}, {"offsets", integers}, {"weights", pointer}, {"taps", integer},
		{"step", integer}, {"apart", integer}, {"count", integer},
	},
	func(p *program) {
		dst, src, step, apart := p.arg("dst"), p.arg("src"), p.arg("step"), p.arg("apart")
		p.repeat("count", func() {
			sums := p.zeros(pair / p.lanes())
			offsets, weights := p.arg("offsets"), p.arg("weights")
			p.repeat("taps", func() {
				weight, from, offset := p.splatted(mem{weights, 0}), p.clone(src), p.gpr()
				p.loadInt(offset, mem{offsets, 0})
				p.advanceBy(from, offset)
				for _, half := range [][]vec{sums[:len(sums)/2], sums[len(sums)/2:]} {
					for k, value := range p.cellAt(from) {
						p.fma(half[k], value, weight)
						p.free(value)
					}
					p.advanceBy(from, apart)
				}
				p.advance(offsets, 1)
				p.advance(weights, 1)
			})
			for k, sum := range sums {
				p.store(mem{dst, k * p.lanes()}, sum)
			}
			p.advance(dst, pair)
			p.advanceBy(src, step)
		})
	},
}
