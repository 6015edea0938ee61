package main

var gather = routine{
	"gather",
	[]param{
		{"dst", pointer}, {"src", pointer}, {"offsets", integers}, {"weights", pointer}, {"taps", integer},
		{"step", integer}, {"apart", integer}, {"count", integer},
	},
	func(p *program) {
		dst, src, step, apart, count := p.arg("dst"), p.arg("src"), p.arg("step"), p.arg("apart"), p.arg("count")
		for _, pairs := range []int{3, 1} { // as many as the registers hold share the cost of finding a tap
			top, end := p.newLabel(), p.newLabel()
			p.label(top)
			p.takeOrJump(count, pairs, end)
			sums := p.zeros(pairs * pair / p.lanes())
			addTaps(p, sums, src, step, apart)
			for k, sum := range sums {
				p.store(mem{dst, k * p.lanes()}, sum)
			}
			p.free(sums...)
			p.advance(dst, pairs*pair)
			for range pairs {
				p.advanceBy(src, step)
			}
			p.jump(top)
			p.label(end)
		}
	},
}

// addTaps adds those of some pairs to their sums.
func addTaps(p *program, sums []vec, src, step, apart gpr) {
	offsets, weights, perCell := p.arg("offsets"), p.arg("weights"), cell/p.lanes()
	p.repeat("taps", func() {
		weight, first, second := p.splatted(mem{weights, 0}), p.clone(src), p.gpr()
		p.loadInt(second, mem{offsets, 0})
		p.advanceBy(first, second)
		p.move(second, first)
		p.advanceBy(second, apart)
		for k := 0; k < len(sums); k += 2 * perCell {
			if k > 0 {
				p.advanceBy(first, step)
				p.advanceBy(second, step)
			}
			for at := range perCell {
				p.fmaLoaded(sums[k+at], weight, mem{first, at * p.lanes()})
				p.fmaLoaded(sums[k+perCell+at], weight, mem{second, at * p.lanes()})
			}
		}
		p.advance(offsets, 1)
		p.advance(weights, 1)
		p.free(weight)
		p.release(first, second)
	})
	p.release(offsets, weights)
}
