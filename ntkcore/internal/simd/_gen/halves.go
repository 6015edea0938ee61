package main

// transposeHalves is simd.Backend.transpose for float32, on groups of 16 rows. It pairs up the numbers
// of two rows in words, which then move as float64s do.
var transposeHalves = routine{
	"transposeHalves",
	transpose.params,
	func(p *program) {
		dst, ldd, src, lds := p.arg("dst"), p.arg("ldd"), p.arg("src"), p.arg("lds")
		p.sweep("groups", []gpr{dst}, func(at int) {
			to, from := p.clone(dst), p.gpr()
			for j := 0; j < cell; j += p.lanes() {
				p.move(from, src)
				var even, odd []vec
				for range p.lanes() {
					upper := p.loaded(mem{from, j})
					p.advanceBy(from, lds)
					lower := p.loaded(mem{from, j})
					p.advanceBy(from, lds)
					swapHalves(p, upper, lower)
					even, odd = append(even, upper), append(odd, lower)
				}
				even, odd = p.transposed(p, even), p.transposed(p, odd)
				for k := range even {
					for _, v := range []vec{even[k], odd[k]} {
						p.store(mem{to, at}, v)
						p.advanceBy(to, ldd)
						p.free(v)
					}
				}
			}
			p.move(src, from)
			p.release(to, from)
		})
	},
}

// swapHalves exchanges the high half of each word of a with the low half of that of b.
func swapHalves(p *program, a, b vec) {
	change := p.vec()
	p.shiftRight(change, a, 32)
	p.op(xor, change, change, b)
	p.shiftLeft(change, change, 32)
	p.op(xor, a, a, change)
	p.shiftRight(change, change, 32)
	p.op(xor, b, b, change)
	p.free(change)
}
