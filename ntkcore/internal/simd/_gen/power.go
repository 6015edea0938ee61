package main

// squarings is that of simd.Lanes.Power.
const squarings = 4

var power = routine{
	"power",
	[]param{{"values", pointer}, {"scalars", pointer}, {"count", integer}},
	func(p *program) {
		values, scalars := p.arg("values"), p.arg("scalars")
		slope, offset, factor := p.splatted(mem{scalars, 0}), p.splatted(mem{scalars, 1}), p.splatted(mem{scalars, 2})
		p.repeat("count", func() {
			own := p.vecs(pair / p.lanes())
			for k, v := range own {
				p.load(v, mem{values, k * p.lanes()})
				p.mulAdd(v, slope, offset)
			}
			for range squarings {
				for _, v := range own {
					p.op(mul, v, v, v)
				}
			}
			for k, v := range own {
				p.op(mul, v, v, factor)
				p.store(mem{values, k * p.lanes()}, v)
			}
			p.advance(values, pair)
		})
	},
}
