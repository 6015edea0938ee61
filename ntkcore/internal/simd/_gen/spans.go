package main

var spans = routine{
	"spans",
	[]param{
		{"first", pointer}, {"second", pointer}, {"x", pointer}, {"y", pointer},
		{"weights", pointer}, {"terms", integer}, {"panels", integer},
	},
	func(p *program) {
		outputs, y := []gpr{p.arg("first"), p.arg("second")}, p.arg("y")
		magnitude, one := p.bits(signBit-1), p.constant(1)
		p.repeat("panels", func() {
			sums := [][]vec{p.zeros(panel / p.lanes()), p.zeros(panel / p.lanes())}
			x, weights := p.arg("x"), p.arg("weights")
			p.repeat("terms", func() {
				own, factors := p.splatted(mem{x, 0}), []vec{p.splatted(mem{weights, 0}), p.splatted(mem{weights, 1})}
				for k := range panel / p.lanes() {
					span := p.loaded(mem{y, k * p.lanes()})
					p.op(sub, span, span, own)
					p.op(and, span, span, magnitude)
					p.op(minimum, span, span, one)
					for which, factor := range factors {
						p.fma(sums[which][k], span, factor)
					}
					p.free(span)
				}
				p.advance(x, panel)
				p.advance(y, panel)
				p.advance(weights, 2)
			})
			for which, output := range outputs {
				for k, sum := range sums[which] {
					p.store(mem{output, k * p.lanes()}, sum)
				}
				p.advance(output, panel)
			}
		})
	},
}

var signs = routine{
	"signs",
	[]param{
		{"first", pointer}, {"second", pointer}, {"a", pointer}, {"b", pointer}, {"stride", integer},
		{"x", pointer}, {"ldx", integer}, {"y", pointer}, {"mask", float}, {"rows", integer}, {"terms", integer},
	},
	func(p *program) {
		outputs, x, y := []gpr{p.arg("first"), p.arg("second")}, p.arg("x"), p.arg("y")
		stride, ldx := p.arg("stride"), p.arg("ldx")
		// Any difference that is not zero, times this, lies beyond 1.
		huge, one, minusOne, mask := p.constant(0x1p600), p.constant(1), p.constant(-1), p.floatArg("mask")
		p.repeat("terms", func() {
			for half := 0; half < panel; half += 8 {
				var places []vec
				sums := make([][]vec, len(outputs))
				for at := half; at < half+8; at += p.lanes() {
					place := p.loaded(mem{y, at})
					p.op(mul, place, place, huge)
					places = append(places, place)
					for which, output := range outputs {
						sums[which] = append(sums[which], p.loaded(mem{output, at}))
					}
				}
				matrices, row := []gpr{p.arg("a"), p.arg("b")}, p.clone(x)
				p.repeat("rows", func() {
					own := p.splatted(mem{row, 0})
					p.op(mul, own, own, huge)
					for k, place := range places {
						sign := p.vec()
						p.op(sub, sign, place, own)
						p.op(minimum, sign, sign, one)
						p.op(maximum, sign, sign, minusOne)
						p.op(and, sign, sign, mask)
						for which, matrix := range matrices {
							entry := p.loaded(mem{matrix, half + k*p.lanes()})
							p.fma(sums[which][k], sign, entry)
							p.free(entry)
						}
						p.free(sign)
					}
					p.free(own)
					p.advanceBy(row, ldx)
					for _, matrix := range matrices {
						p.advanceBy(matrix, stride)
					}
				})
				p.release(append(matrices, row)...)
				for which, output := range outputs {
					for k, sum := range sums[which] {
						p.store(mem{output, half + k*p.lanes()}, sum)
					}
					p.free(sums[which]...)
				}
				p.free(places...)
			}
			p.advance(x, 1)
			for _, r := range append(outputs, y) {
				p.advance(r, panel)
			}
		})
	},
}

var decay = routine{
	"decay",
	[]param{{"value", pointer}, {"slope", pointer}, {"src", pointer}, {"rate", float}, {"squarings", integer}, {"groups", integer}},
	func(p *program) {
		value, slope, src := p.arg("value"), p.arg("slope"), p.arg("src")
		rate, one := p.floatArg("rate"), p.constant(1)
		p.repeat("groups", func() {
			bases, powers := p.cellAt(src), p.vecs(8/p.lanes())
			for k, base := range bases {
				p.mulAdd(base, rate, one)
				p.op(div, base, one, base)
				p.copy(powers[k], base)
			}
			p.repeat("squarings", func() {
				for _, power := range powers {
					p.op(mul, power, power, power)
				}
			})
			for k, power := range powers {
				p.store(mem{value, k * p.lanes()}, power)
				p.op(mul, power, power, bases[k])
				p.store(mem{slope, k * p.lanes()}, power)
			}
			for _, r := range []gpr{value, slope, src} {
				p.advance(r, 8)
			}
		})
	},
}

func (p *program) zeros(n int) []vec {
	vectors := p.vecs(n)
	for _, v := range vectors {
		p.zero(v)
	}
	return vectors
}
