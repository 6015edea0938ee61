package main

var series = routine{
	"series",
	[]param{
		{"state", pointer}, {"x", pointer}, {"z", pointer}, {"weights", pointer}, {"xLast", integer}, {"zLast", integer},
		{"xStep", integer}, {"zStep", integer}, {"terms", integer}, {"squared", integer}, {"count", integer}, {"paired", integer},
	},
	func(p *program) {
		state, z := p.arg("state"), p.arg("z")
		p.withLeftSide(func(x leftSide) {
			p.repeat("count", func() {
				d := dual{streams: p.streamsAt(0, 1), x: x, state: state, z: z}
				first, second := d.seriesSums()
				product, covariance := d.sides(mul, 1), d.loaded(state, 0)
				d.fma(product, covariance, first)
				d.free(covariance, first)
				d.finish(product, second)
				p.advance(state, pair)
				p.advanceByArg(x.pointer, "xStep")
				p.advanceByArg(z, "zStep")
			})
		})
	},
}

func (p *program) advanceByArg(pointer gpr, name string) {
	words := p.arg(name)
	p.advanceBy(pointer, words)
	p.release(words)
}

// seriesSums evaluates both polynomials of one place, from their last terms down.
func (d dual) seriesSums() (first, second wide) {
	p := d.p
	variable, covariance := d.sides(mul, 0), d.loaded(d.state, 0)
	d.op(mul, variable, variable, covariance)
	d.free(covariance)
	squared := p.arg("squared")
	p.ifSet(squared, func() { d.op(mul, variable, variable, variable) })
	p.release(squared)

	terms, weights := d, p.arg("weights")
	terms.x.pointer, terms.z = p.clone(d.x.pointer), p.clone(d.z)
	p.advanceByArg(terms.x.pointer, "xLast")
	p.advanceByArg(terms.z, "zLast")
	sums := []wide{p.zeros(len(d.spots)), p.zeros(len(d.spots))}
	p.repeat("terms", func() {
		term := terms.sides(mul, 0)
		for which, sum := range sums {
			weight := p.splatted(mem{weights, which})
			weighted := d.result(mul, term, d.shared(weight))
			for k := range sum {
				p.mulAdd(sum[k], variable[k], weighted[k])
			}
			d.free(weighted)
			p.free(weight)
		}
		d.free(term)
		p.advance(weights, 2)
		p.advance(terms.x.pointer, -d.x.size())
		p.advance(terms.z, -cell)
	})
	p.release(weights, terms.x.pointer, terms.z)
	d.free(variable)
	return sums[0], sums[1]
}
