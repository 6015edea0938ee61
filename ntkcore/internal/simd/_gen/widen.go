package main

var widen = routine{
	"widen",
	[]param{{"dst", pointer}, {"src", pointer}, {"groups", integer}},
	func(p *program) {
		dst, src, v := p.arg("dst"), p.arg("src"), p.vec()
		p.repeat("groups", func() {
			p.prefetch(mem{src, 128})
			for at := 0; at < pair; at += p.lanes() {
				p.loadWidened(v, mem{src, at / 2})
				p.store(mem{dst, at}, v)
			}
			p.advance(dst, pair)
			p.advance(src, cell)
		})
	},
}
