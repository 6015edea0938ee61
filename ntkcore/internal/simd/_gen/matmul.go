package main

// The shape of simd.Lanes.MatMul.
const (
	stripRows  = 6
	groupWords = 4
)

var matmul = routine{
	"matmul",
	[]param{
		{"c", pointer}, {"ldc", integer}, {"cstep", integer}, {"a", pointer}, {"lda", integer}, {"b", pointer}, {"step", integer},
		{"groups", integer}, {"strips", integer}, {"accumulate", integer},
	},
	func(p *program) {
		if p.lanes() == cell { // one cell would leave too few sums to hide their latency
			multiplyStrips(p, 0, 1)
			return
		}
		multiplyStrips(p, 0)
		multiplyStrips(p, 1)
	},
}

// argAt returns a pointer argument, moved on this many times by another argument.
func (p *program) argAt(name, step string, times int) gpr {
	at, by := p.arg(name), p.arg(step)
	for range times {
		p.advanceBy(at, by)
	}
	p.release(by)
	return at
}

// multiplyStrips takes all strips through some of the two panels, which stay in the first-level cache.
func multiplyStrips(p *program, panels ...int) {
	perCell := cell / p.lanes()
	width := len(panels) * perCell
	a, c := p.arg("a"), p.argAt("c", "cstep", panels[0])
	p.repeat("strips", func() {
		sums, lda := p.zeros(stripRows*width), p.arg("lda")
		var rows, right []gpr
		for range stripRows {
			rows = append(rows, p.clone(a))
			p.advanceBy(a, lda)
		}
		p.release(lda)
		for _, panel := range panels {
			right = append(right, p.argAt("b", "step", panel))
		}
		p.repeat("groups", func() { addGroup(p, sums, rows, right) })
		p.release(append(rows, right...)...)
		storeStrip(p, c, sums, width)
	})
	p.release(a, c)
}

// addGroup adds the terms in the next words of some rows to their sums.
func addGroup(p *program, sums []vec, rows, right []gpr) {
	width, perCell := len(sums)/len(rows), cell/p.lanes()
	terms := groupWords
	if p.isSingle() {
		terms *= 2
	}
	others, own := p.vecs(width), p.vec()
	for term := range terms {
		for w, other := range others {
			p.load(other, mem{right[w/perCell], term*cell + w%perCell*p.lanes()})
		}
		for r, row := range rows {
			p.splatNumber(own, row, term)
			for w, other := range others {
				p.fma(sums[r*width+w], own, other)
			}
		}
	}
	p.free(append(others, own)...)
	for _, row := range rows {
		p.advance(row, groupWords)
	}
	for _, panel := range right {
		p.advance(panel, terms*cell)
	}
}

// storeStrip consumes the sums, and moves c on to the next strip.
func storeStrip(p *program, c gpr, sums []vec, width int) {
	perCell := cell / p.lanes()
	ldc, cstep, accumulate := p.arg("ldc"), p.arg("cstep"), p.arg("accumulate")
	for r := range stripRows {
		at := p.clone(c)
		for first := r * width; first < (r+1)*width; first += perCell {
			own := sums[first:][:perCell]
			p.ifSet(accumulate, func() {
				for k, sum := range own {
					p.addLoaded(sum, mem{at, k * p.lanes()})
				}
			})
			for k, sum := range own {
				p.store(mem{at, k * p.lanes()}, sum)
			}
			p.advanceBy(at, cstep)
		}
		p.release(at)
		p.advanceBy(c, ldc)
	}
	p.release(ldc, cstep, accumulate)
	p.free(sums...)
}
