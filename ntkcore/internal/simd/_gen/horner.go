package main

var horner = routine{
	"horner",
	[]param{
		{"dst", pointer}, {"ldd", integer}, {"t", pointer}, {"ldt", integer},
		{"left", pointer}, {"leftStep", integer}, {"right", pointer}, {"rightStep", integer},
		{"terms", integer}, {"groups", integer},
	},
	func(p *program) {
		rows := 4 // each takes two registers
		if len(p.freeVecs) > 16 {
			rows = 8
		}
		dst, t, right := p.arg("dst"), p.arg("t"), p.arg("right")
		leftStep, rightStep := p.arg("leftStep"), p.arg("rightStep")
		// eachRow visits some rows of the block at base, from the first on.
		eachRow := func(base gpr, stride string, first int, visit func(r int, row gpr)) {
			row, step := p.clone(base), p.arg(stride)
			for r := range first + rows {
				if r >= first {
					visit(r-first, row)
				}
				p.advanceBy(row, step)
			}
			p.release(row, step)
		}
		p.sweep("groups", []gpr{dst, t, right}, func(at int) {
			for first := 0; first < 8; first += rows {
				sums, variables := p.vecs(rows), p.vecs(rows)
				eachRow(t, "ldt", first, func(r int, row gpr) {
					p.load(variables[r], mem{row, at})
					p.zero(sums[r])
				})
				lefts, rights := p.arg("left"), p.clone(right)
				p.repeat("terms", func() {
					factor := p.loaded(mem{rights, at})
					for r, sum := range sums {
						term := p.splatted(mem{lefts, first + r})
						p.op(mul, term, term, factor)
						p.mulAdd(sum, variables[r], term)
						p.free(term)
					}
					p.free(factor)
					p.advanceBy(lefts, leftStep)
					p.advanceBy(rights, rightStep)
				})
				p.release(lefts, rights)
				eachRow(dst, "ldd", first, func(r int, row gpr) { p.store(mem{row, at}, sums[r]) })
				p.free(append(sums, variables...)...)
			}
		})
	},
}
