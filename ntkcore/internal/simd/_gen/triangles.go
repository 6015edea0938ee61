package main

var eliminate = routine{
	"eliminate",
	[]param{
		{"dst", pointer}, {"rows", pointer}, {"step", integer}, {"known", pointer}, {"factor", pointer},
		{"terms", integer}, {"count", integer},
	},
	func(p *program) {
		dst, rows, step, terms := p.arg("dst"), p.arg("rows"), p.arg("step"), p.arg("terms")
		factors := p.cellAt(p.arg("factor"))
		p.repeat("count", func() {
			sums := p.zeros(len(factors))
			p.ifSet(terms, func() {
				row, known := p.clone(rows), p.arg("known")
				p.sweep("terms", []gpr{row, known}, func(at int) {
					a, b := p.loaded(mem{row, at}), p.loaded(mem{known, at})
					p.fma(sums[at/p.lanes()], a, b)
					p.free(a, b)
				})
			})
			for k, value := range p.cellAt(dst) {
				p.op(sub, value, value, sums[k])
				p.op(mul, value, value, factors[k])
				p.store(mem{dst, k * p.lanes()}, value)
			}
			p.advanceBy(dst, step)
			p.advanceBy(rows, step)
			p.advance(step, 1) // that adds 8, the words in a cell
		})
	},
}

var subtractScaled = routine{
	"subtractScaled",
	[]param{{"dst", pointer}, {"factor", pointer}, {"src", pointer}, {"terms", integer}},
	func(p *program) {
		dst, src := p.arg("dst"), p.arg("src")
		factors, sign := p.cellAt(p.arg("factor")), p.bits(signBit)
		for _, factor := range factors {
			p.op(xor, factor, factor, sign)
		}
		p.sweep("terms", []gpr{dst, src}, func(at int) {
			sum, value := p.loaded(mem{dst, at}), p.loaded(mem{src, at})
			p.fma(sum, value, factors[at/p.lanes()])
			p.store(mem{dst, at}, sum)
			p.free(sum, value)
		})
	},
}

// cellAt loads the vectors of one cell.
func (p *program) cellAt(base gpr) (vectors []vec) {
	for at := 0; at < 8; at += p.lanes() {
		vectors = append(vectors, p.loaded(mem{base, at}))
	}
	return vectors
}
