package main

// blockCells is simd.BlockCells.
const blockCells = 6

var cellProduct = routine{
	"cellProduct",
	[]param{
		{"c", pointer}, {"ldc", integer}, {"a", pointer}, {"aRow", integer}, {"aTerm", integer},
		{"b", pointer}, {"terms", integer}, {"rows", integer}, {"accumulate", integer},
	},
	func(p *program) {
		c, a, aTerm, accumulate := p.arg("c"), p.arg("a"), p.arg("aTerm"), p.arg("accumulate")
		perCell := cell / p.lanes()
		p.repeat("rows", func() {
			sums := p.zeros(blockCells * perCell)
			left, b := p.clone(a), p.arg("b")
			p.repeat("terms", func() {
				factors := p.cellAt(left)
				for k, sum := range sums {
					p.fmaLoaded(sum, factors[k%perCell], mem{b, k * p.lanes()})
				}
				p.free(factors...)
				p.advanceBy(left, aTerm)
				p.advance(b, blockCells*cell)
			})
			p.release(left, b)
			p.ifSet(accumulate, func() {
				for k, sum := range sums {
					p.addLoaded(sum, mem{c, k * p.lanes()})
				}
			})
			for k, sum := range sums {
				p.store(mem{c, k * p.lanes()}, sum)
			}
			p.advanceByArg(c, "ldc")
			p.advanceByArg(a, "aRow")
		})
	},
}
