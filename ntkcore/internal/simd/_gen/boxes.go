package main

var boxes = routine{
	"boxes",
	[]param{{"dst", pointer}, {"above", pointer}, {"row", pointer}, {"below", pointer}, {"count", integer}, {"affine", pointer}},
	func(p *program) {
		b := boxSweep{
			program: p,
			dst:     p.arg("dst"),
			rows:    []gpr{p.arg("above"), p.arg("row"), p.arg("below")},
			affine:  p.affineArg(),
			lastTwo: p.vecs(pair / p.lanes()),
			last:    p.vecs(pair / p.lanes()),
		}
		for k := range b.last {
			b.sumColumn(b.last[k], k)
			p.copy(b.lastTwo[k], b.last[k])
		}
		count, top, end := p.arg("count"), p.newLabel(), p.newLabel()
		p.takeOrJump(count, 1, end)
		p.label(top)
		p.takeOrJump(count, 1, end)
		for _, row := range b.rows {
			p.advance(row, pair)
		}
		b.step(b.sumColumn)
		p.jump(top)
		p.label(end)
		b.step(func(column vec, _ int) { p.zero(column) })
	},
}

// boxSweep slides a window along three rows, and keeps the sums of its columns in registers.
type boxSweep struct {
	*program
	dst           gpr
	rows          []gpr
	affine        affine
	lastTwo, last []vec // a pair each
}

// sumColumn adds up the k-th vector of the rows' current pairs.
func (b boxSweep) sumColumn(sum vec, k int) {
	b.load(sum, mem{b.rows[0], k * b.lanes()})
	for _, row := range b.rows[1:] {
		b.addLoaded(sum, mem{row, k * b.lanes()})
	}
}

// step completes one window with the next column, and stores its result.
func (b boxSweep) step(nextColumn func(column vec, k int)) {
	half := len(b.last) / 2
	for first := range half {
		both, columns := [2]int{first, half + first}, b.vecs(2)
		for which, k := range both {
			nextColumn(columns[which], k)
			b.op(add, b.lastTwo[k], b.lastTwo[k], columns[which])
		}
		b.applyAffine(b.affine, b.lastTwo[first], b.lastTwo[half+first])
		for which, k := range both {
			b.store(mem{b.dst, k * b.lanes()}, b.lastTwo[k])
			b.op(add, b.lastTwo[k], b.last[k], columns[which])
			b.copy(b.last[k], columns[which])
		}
		b.free(columns...)
	}
	b.advance(b.dst, pair)
}
