package main

// dual is some vectors' worth of an activation. See simd.Dual for the formulas.
type dual struct {
	streams
	x         leftSide
	state, z  gpr
	constants gpr
}

// A dualFormula consumes a covariance, and returns the new one and the gain.
type dualFormula func(d dual, covariance wide) (product, gain wide)

// A dualLoop takes count pairs through an activation. It gets the dual of some
// streams, their covariances, and a function that moves on by some places.
type dualLoop func(p *program, dualOf func(streams) dual, covariances func(streams) wide, advance func(places int))

// byFormula returns the loop of a formula that has at most live registers in use for each stream.
func byFormula(live int, formula dualFormula) dualLoop {
	return func(p *program, dualOf func(streams) dual, covariances func(streams) wide, advance func(int)) {
		p.inStreams(live, func(s streams) {
			d := dualOf(s)
			d.finish(formula(d, covariances(s)))
		}, advance)
	}
}

func activation(name string, loop dualLoop) routine {
	params := []param{{"state", pointer}, {"x", pointer}, {"z", pointer}, {"constants", pointer}, {"count", integer}, {"paired", integer}}
	return routine{name, params, func(p *program) {
		state, z, constants := p.arg("state"), p.arg("z"), p.arg("constants")
		p.withLeftSide(func(x leftSide) {
			dualOf := func(s streams) dual { return dual{s, x, state, z, constants} }
			loop(p, dualOf, func(s streams) wide { return s.loaded(state, 0) }, func(places int) {
				p.advance(state, places*pair)
				p.advance(z, places*pair)
				p.advance(x.pointer, places*2*x.size())
			})
		})
	}}
}

// finish stores the new pairs.
func (d dual) finish(product, gain wide) {
	ntk := d.loaded(d.state, 1)
	d.op(mul, ntk, ntk, gain)
	d.store(d.state, 0, product)
	d.store(d.state, 1, ntk)
	d.free(product, gain, ntk)
}

// with lends the k-th constant to body.
func (d dual) with(k int, body func(constant wide)) {
	v := d.p.splatted(mem{d.constants, k})
	body(d.shared(v))
	d.p.free(v)
}

// apply sets v = v op the k-th constant.
func (d dual) apply(o op, v wide, k int) { d.with(k, func(constant wide) { d.op(o, v, v, constant) }) }

// fromOne sets dst = 1 - v.
func (d dual) fromOne(dst, v wide) { d.with(oneAt, func(one wide) { d.op(sub, dst, one, v) }) }

// mulAdd sets v = v·factor + the k-th constant.
func (d dual) mulAdd(v, factor wide, k int) {
	d.with(k, func(constant wide) {
		for s := range d.spots {
			d.p.mulAdd(v[s], factor[s], constant[s])
		}
	})
}

// own returns the k-th constant in each stream's own register.
func (d dual) own(k int) wide {
	value := d.fresh()
	for _, v := range value {
		d.p.splat(v, mem{d.constants, k})
	}
	return value
}

// sides returns the two sides' k-th numbers, combined by an operation.
func (d dual) sides(o op, k int) wide {
	value := d.loaded(d.z, k)
	for s, spot := range d.spots {
		number := 2*spot.place + k
		if d.x.shared {
			number = k
		}
		left := d.x.read(number, spot.at)
		d.p.op(o, value[s], left, value[s])
		d.p.free(left)
	}
	return value
}

// polynomial evaluates the even and the odd powers side by side, which halves the latency.
func (d dual) polynomial(t wide) wide {
	terms := 18
	if d.p.isSingle() {
		terms = 10
	}
	square := d.result(mul, t, t)
	sums := [2]wide{d.own(polynomialAt + terms - 2), d.own(polynomialAt + terms - 1)}
	for power := terms - 3; power >= 0; power-- {
		d.mulAdd(sums[power%2], square, polynomialAt+power)
	}
	d.fma(sums[0], sums[1], t)
	d.free(square, sums[1])
	return sums[0]
}

func (d dual) signOf(x wide) (sign wide) {
	d.with(signAt, func(bit wide) { sign = d.result(and, x, bit) })
	return sign
}

// sqrt takes the root of v, from 0 to 1, in place. At eight lanes the square root
// instruction takes as long as all the rest, so an estimate is refined instead.
func (d dual) sqrt(v wide) {
	estimate := d.p.rootEstimate()
	if estimate == nil {
		for _, stream := range v {
			d.p.sqrt(stream, stream)
		}
		return
	}
	var excess wide
	d.with(tinyAt, func(tiny wide) { excess = d.result(maximum, v, tiny) })
	for _, stream := range excess {
		estimate(stream)
	}
	// With y the estimate, g = v·y and e = g·y - 1, the root is g/√(1+e).
	d.op(mul, v, v, excess)
	d.mulAdd(excess, v, minusOneAt)
	terms := 3
	if d.p.isSingle() {
		terms = 1
	}
	correction := d.own(rootSeriesAt + terms - 1)
	for k := terms - 2; k >= 0; k-- {
		d.mulAdd(correction, excess, rootSeriesAt+k)
	}
	d.op(mul, correction, correction, excess)
	d.fma(v, v, correction)
	d.free(excess, correction)
}

// complement clamps |x| to the limit, in place. It returns 1-|x| and √(1-x²).
func (d dual) complement(x wide) (rest, root wide) {
	sign := d.signOf(x)
	d.op(xor, x, x, sign)
	d.apply(minimum, x, limitAt)
	d.with(oneAt, func(one wide) { rest, root = d.result(sub, one, x), d.result(add, one, x) })
	d.op(mul, root, root, rest)
	d.sqrt(root)
	d.op(xor, x, x, sign)
	d.free(sign)
	return rest, root
}

// arcsine clamps x, and returns asin(x), to full relative accuracy, and √(1-x²).
func (d dual) arcsine(x wide) (arc, root wide) {
	rest, root := d.complement(x)
	d.fromOne(rest, root)
	arc = d.polynomial(rest)
	d.op(mul, arc, arc, x)
	d.free(rest)
	return arc, root
}

func gelu(d dual, covariance wide) (product, gain wide) {
	shrink := d.sides(mul, 0)
	x := d.result(mul, covariance, shrink)
	arc, root := d.arcsine(x)
	tangent, size := d.result(div, x, root), d.sides(mul, 1)

	curved := root
	d.op(mul, curved, curved, size)
	d.op(mul, x, x, shrink)
	d.fma(curved, x, tangent)
	d.fma(curved, covariance, arc)
	d.apply(mul, curved, 1)
	d.apply(mul, covariance, 0)
	d.op(add, covariance, covariance, curved)
	d.free(x, curved)

	bracket := size
	d.op(mul, bracket, bracket, shrink)
	d.fromOne(bracket, bracket)
	steep := d.own(twoAt)
	d.fma(steep, tangent, tangent)
	d.op(mul, shrink, shrink, shrink)
	d.fma(bracket, steep, shrink)
	d.fma(arc, tangent, bracket)
	d.apply(mul, arc, 1)
	d.apply(add, arc, 0)
	d.free(bracket, steep, shrink, tangent)
	return covariance, arc
}

// expm1 overwrites t ≤ 0 with exp(t)-1, from a series at t/2⁶ and six doublings.
func (d dual) expm1(t wide) {
	d.apply(maximum, t, limitAt)
	d.apply(mul, t, 1)
	factor := d.polynomial(t)
	d.op(mul, t, t, factor)
	d.with(twoAt, func(two wide) {
		for range 6 {
			d.op(add, factor, t, two)
			d.op(mul, t, t, factor)
		}
	})
	d.free(factor)
}

func wave(d dual, covariance wide) (product, gain wide) {
	mean := d.sides(add, 0)
	rising := d.result(sub, covariance, mean)
	falling := covariance
	d.op(add, falling, covariance, mean)
	d.apply(xor, falling, signAt)
	d.expm1(rising)
	d.expm1(falling)
	d.apply(mul, falling, mirrorAt)
	product = mean
	d.op(sub, product, rising, falling)
	d.op(add, rising, rising, falling)
	d.apply(add, product, mirrorAt+1)
	d.apply(add, rising, mirrorAt+2)
	size := d.sides(mul, 1)
	d.op(mul, product, product, size)
	d.op(mul, rising, rising, size)
	d.free(falling, size)
	return product, rising
}

func scale(d dual, covariance wide) (product, gain wide) {
	gain = d.sides(mul, 0)
	d.op(mul, covariance, covariance, gain)
	return covariance, gain
}
