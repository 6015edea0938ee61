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

// seriesPartials follows seriesPartialsPortable.
var seriesPartials = routine{
	"seriesPartials",
	[]param{
		{"dst", pointer}, {"in", pointer}, {"out", pointer}, {"x", pointer}, {"z", pointer}, {"weights", pointer},
		{"xLast", integer}, {"zLast", integer}, {"xStep", integer}, {"zStep", integer},
		{"terms", integer}, {"squared", integer}, {"count", integer}, {"paired", integer},
	},
	partialsLoopWith(
		func(p *program, at partialsAt) {
			squared := p.arg("squared")
			p.release(squared) // only the branch reads it
			p.either(squared, func() { at.putSeries(true) }, func() { at.putSeries(false) })
		},
		func(p *program, at partialsAt) {
			p.advanceByArg(at.x.pointer, "xStep")
			p.advanceByArg(at.z, "zStep")
		}),
}

func (a partialsAt) putSeries(squared bool) {
	p := a.p
	cosine, covariance, variable := a.bothSides(0), a.loaded(a.in, 0), p.vec()
	p.op(mul, cosine, cosine, covariance)
	p.copy(variable, cosine)
	shift := 2
	if squared {
		p.op(mul, variable, cosine, cosine)
		shift = 1
	}
	sums := a.slopeSums(variable, shift)
	if squared {
		p.op(mul, sums[gainByC], sums[gainByC], cosine)
	}
	inverses := a.bothSides(0)
	p.op(mul, sums[gainByC], sums[gainByC], inverses)
	p.free(cosine, variable, inverses)

	half := p.constant(0.5)
	for side, inverse := range a.sides(0) {
		ofProduct, ofGain := sums[productByP+2*side], sums[gainByP+2*side]
		ofMean := a.across(side, 3, 1)
		p.op(mul, ofProduct, ofProduct, inverse)
		p.mulAdd(ofProduct, covariance, ofMean)
		p.op(mul, ofGain, ofGain, inverse)
		p.op(mul, inverse, inverse, half)
		p.op(mul, ofProduct, ofProduct, inverse)
		p.op(mul, ofGain, ofGain, inverse)
		p.free(inverse, ofMean)
	}
	p.free(half, covariance)
	p.load(sums[productByC], mem{a.out, cell + a.word})
	for which, sum := range sums {
		a.put(which, sum)
	}
}

// across returns the product of one side's own-th number and the other side's other-th.
func (a partialsAt) across(side, own, other int) vec {
	if side == 1 {
		own, other = other, own
	}
	left, right := a.x.read(own, a.word), a.loaded(a.z, other)
	a.p.op(mul, left, left, right)
	a.p.free(right)
	return left
}

// slopeSums evaluates the polynomial of each partial but the first, from the last terms down.
func (a partialsAt) slopeSums(variable vec, shift int) []vec {
	p := a.p
	terms, weights := a, p.arg("weights")
	terms.x.pointer, terms.z = p.clone(a.x.pointer), p.clone(a.z)
	p.advanceByArg(terms.x.pointer, "xLast")
	p.advanceByArg(terms.z, "zLast")
	sums := p.zeros(partialCells)
	addTerm := func(which int, term vec, weight int) {
		weighted := p.splatted(mem{weights, weight})
		p.op(mul, weighted, weighted, term)
		p.mulAdd(sums[which], variable, weighted)
		p.free(weighted)
	}
	p.repeat("terms", func() {
		term := terms.bothSides(1)
		addTerm(gainByC, term, 0)
		p.free(term)
		for side := range 2 {
			term := terms.across(side, shift, 0)
			addTerm(productByP+2*side, term, 1)
			addTerm(gainByP+2*side, term, 2)
			p.free(term)
		}
		p.advance(weights, 3)
		p.advance(terms.x.pointer, -a.x.size())
		p.advance(terms.z, -cell)
	})
	p.release(weights, terms.x.pointer, terms.z)
	return sums
}
