package main

// panel is simd.Panel: the rows in a packed panel.
const panel = 16

var (
	outer         = pairwise("outer", withAnyStrides, (*program).fma)
	outerOfPanels = pairwise("outerOfPanels", inPanels, (*program).fma)
	distances     = pairwise("distances", inPanels, func(p *program, sum, x, y vec) {
		difference := p.vec()
		p.op(sub, difference, x, y)
		p.fma(sum, difference, difference)
		p.free(difference)
	})
)

// addTerm adds a function of two coordinates to a sum.
type addTerm func(p *program, sum, x, y vec)

// A termLoop runs body for each term, which lies some words past both pointers.
type termLoop func(p *program, left, lda, right, ldb gpr, body func(offset int))

func withAnyStrides(p *program, left, lda, right, ldb gpr, body func(offset int)) {
	p.repeat("terms", func() {
		body(0)
		p.advanceBy(left, lda)
		p.advanceBy(right, ldb)
	})
}

// inPanels knows the strides, and so takes several terms in each round.
func inPanels(p *program, left, _, right, _ gpr, body func(offset int)) {
	terms := p.arg("terms")
	for _, together := range []int{4, 1} {
		top, end := p.newLabel(), p.newLabel()
		p.label(top)
		p.takeOrJump(terms, together, end)
		for k := range together {
			body(k * panel)
		}
		p.advance(left, together*panel)
		p.advance(right, together*panel)
		p.jump(top)
		p.label(end)
	}
	p.release(terms)
}

// pairwise makes a routine that sums a term over the coordinates, for each pair of rows.
func pairwise(name string, loop termLoop, term addTerm) routine {
	params := []param{
		{"c", pointer}, {"ldc", integer}, {"a", pointer}, {"lda", integer}, {"b", pointer}, {"ldb", integer},
		{"step", integer}, {"panels", integer}, {"terms", integer}, {"accumulate", integer},
	}
	return routine{name, params, func(p *program) {
		// As many accumulators as the registers allow: 8×16, 4×8 or 4×8 entries.
		rows, columns := 4, 8
		if p.lanes() == 8 {
			rows, columns = 8, 16
		}
		c, b := p.arg("c"), p.arg("b")
		ldc, lda, ldb := p.arg("ldc"), p.arg("lda"), p.arg("ldb")
		step, accumulate := p.arg("step"), p.arg("accumulate")
		p.repeat("panels", func() {
			for j := 0; j < panel; j += columns {
				for i := 0; i < 8; i += rows {
					width := columns / p.lanes()
					acc := p.vecs(rows * width)
					each := func(f func(v vec, at mem)) {
						row := p.clone(c)
						for r := range i + rows {
							for w := 0; r >= i && w < width; w++ {
								f(acc[(r-i)*width+w], mem{row, j + w*p.lanes()})
							}
							p.advanceBy(row, ldc)
						}
						p.release(row)
					}
					for _, v := range acc {
						p.zero(v)
					}
					left, right := p.arg("a"), p.clone(b)
					loop(p, left, lda, right, ldb, func(offset int) { rankOne(p, term, acc, mem{left, offset + i}, mem{right, offset + j}, width) })
					p.release(left, right)
					p.ifSet(accumulate, func() {
						each(func(v vec, at mem) {
							old := p.loaded(at)
							p.op(add, v, v, old)
							p.free(old)
						})
					})
					each(func(v vec, at mem) { p.store(at, v) })
					p.free(acc...)
				}
			}
			p.advance(c, panel)
			p.advanceBy(b, step)
		})
	}}
}

// rankOne adds the terms of all pairs from the vectors at left and right to acc,
// whose rows are width registers long.
func rankOne(p *program, term addTerm, acc []vec, left, right mem, width int) {
	y, x := p.vecs(width), p.vec()
	for w := range y {
		p.load(y[w], mem{right.base, right.offset + w*p.lanes()})
	}
	for r := range len(acc) / width {
		p.splat(x, mem{left.base, left.offset + r})
		for w := range y {
			term(p, acc[r*width+w], x, y[w])
		}
	}
	p.free(append(y, x)...)
}

var transpose = routine{
	"transpose",
	[]param{{"dst", pointer}, {"ldd", integer}, {"src", pointer}, {"lds", integer}, {"groups", integer}},
	func(p *program) {
		dst, ldd, src, lds := p.arg("dst"), p.arg("ldd"), p.arg("src"), p.arg("lds")
		p.sweep("groups", []gpr{dst}, func(at int) {
			to, from := p.clone(dst), p.gpr()
			for j := 0; j < 8; j += p.lanes() {
				p.move(from, src)
				rows := p.vecs(p.lanes())
				for _, v := range rows {
					p.load(v, mem{from, j})
					p.advanceBy(from, lds)
				}
				for _, v := range p.transposed(p, rows) {
					p.store(mem{to, at}, v)
					p.advanceBy(to, ldd)
					p.free(v)
				}
			}
			for i := 0; at == 0 && i < 8; i++ {
				p.prefetch(mem{to, 0}) // the rows of the next call
				p.advanceBy(to, ldd)
			}
			p.move(src, from)
			p.release(to, from)
		})
	},
}

var multiply = routine{
	"multiply",
	[]param{
		{"sums", pointer}, {"across", pointer}, {"k", pointer}, {"ldk", integer},
		{"v", pointer}, {"u", pointer}, {"groups", integer},
	},
	func(p *program) {
		across, v, u, ldk := p.arg("across"), p.arg("v"), p.arg("u"), p.arg("ldk")
		rows, sums, factors := []gpr{p.arg("k")}, p.vecs(4), p.vecs(4)
		for i := range 4 {
			p.zero(sums[i])
			p.splat(factors[i], mem{u, i})
			if i > 0 {
				rows = append(rows, p.clone(rows[i-1]))
				p.advanceBy(rows[i], ldk)
			}
		}
		p.sweep("groups", append(rows, across, v), func(at int) {
			right, total := p.loaded(mem{v, at}), p.loaded(mem{across, at})
			for i, row := range rows {
				entry := p.loaded(mem{row, at})
				p.fma(sums[i], entry, right)
				p.fma(total, entry, factors[i])
				p.free(entry)
			}
			p.store(mem{across, at}, total)
			p.free(right, total)
		})
		out := p.arg("sums")
		for i, sum := range sums {
			p.store(mem{out, 8 * i}, sum)
		}
	},
}
