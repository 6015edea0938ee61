package main

// angle is the cosines and the sines of some streams.
type angle struct{ cosine, sine wide }

// byAngle is a formula in two halves, each of which is one long chain: a square root, and a polynomial.
type byAngle struct {
	first  func(d dual, covariance wide) angle
	second func(d dual, at angle) (product, gain wide)
}

// loop is a dualLoop. It begins the next streams before it ends these, so that the two chains overlap.
func (f byAngle) loop(p *program, dualOf func(streams) dual, covariances func(streams) wide, advance func(places int)) {
	count, perPlace := p.arg("count"), cell/p.lanes()
	places := max(min(len(p.freeVecs)/7, mostStreams)/perPlace, 1)
	begin := func(first, places int) angle {
		s := p.streamsAt(first, places)
		return f.first(dualOf(s), covariances(s))
	}
	end := func(places int, at angle) {
		d := dualOf(p.streamsAt(0, places))
		d.finish(f.second(d, at))
		advance(places)
	}
	top, last, tail := p.newLabel(), p.newLabel(), p.newLabel()
	p.takeOrJump(count, places, tail)
	current := begin(0, places)
	p.label(top)
	p.takeOrJump(count, places, last)
	next := begin(places, places)
	end(places, current)
	p.reclaim(current.cosine, current.sine)
	for k := range next.cosine {
		p.copy(current.cosine[k], next.cosine[k])
		p.copy(current.sine[k], next.sine[k])
	}
	p.free(append(next.cosine, next.sine...)...)
	p.jump(top)
	p.label(last)
	end(places, current)
	p.label(tail)
	for rest := places / 2; rest > 0; rest /= 2 {
		skip := p.newLabel()
		p.takeOrJump(count, rest, skip)
		end(rest, begin(0, rest))
		p.label(skip)
	}
	p.release(count)
}

var (
	kink = byAngle{dual.angleOf, dual.kinkAt}.loop
	erf  = byAngle{dual.angleOf, dual.erfAt}.loop
	sign = byAngle{dual.angleOf, dual.signAt}.loop
)

// angleOf consumes a covariance.
func (d dual) angleOf(cosine wide) angle {
	inverse := d.sides(mul, 0)
	d.op(mul, cosine, cosine, inverse)
	d.free(inverse)
	d.apply(maximum, cosine, negatedLimitAt)
	d.apply(minimum, cosine, limitAt)
	sine := d.fresh()
	d.fromOne(sine, cosine)
	for k := range sine {
		d.p.mulAdd(sine[k], cosine[k], sine[k])
	}
	d.sqrt(sine)
	return angle{cosine, sine}
}

// kinkGain returns c₀ + c₁·asin(cosine).
func (d dual) kinkGain(at angle) (gain wide) {
	terms := 11
	if d.p.isSingle() {
		terms = 5
	}
	var t wide
	d.with(magnitudeAt, func(bits wide) { t = d.result(and, at.cosine, bits) })
	difference := d.result(sub, t, at.sine)
	d.op(add, t, t, at.sine)
	d.apply(sub, t, oneAt)
	gain = d.own(polynomialAt + terms - 1)
	for power := terms - 2; power >= 0; power-- {
		d.mulAdd(gain, t, polynomialAt+power)
	}
	d.mulAdd(gain, difference, polynomialAt+terms)
	d.free(t, difference)

	sign := d.signOf(at.cosine)
	d.op(xor, gain, gain, sign)
	d.free(sign)
	d.apply(add, gain, 0)
	return gain
}

// signAt consumes an angle.
func (d dual) signAt(at angle) (product, gain wide) {
	product = d.kinkGain(at)
	d.op(xor, at.sine, at.sine, at.sine)
	d.free(at.cosine)
	return product, at.sine
}

// kinkAt consumes an angle.
func (d dual) kinkAt(at angle) (product, gain wide) {
	gain = d.kinkGain(at)
	d.apply(mul, at.sine, 1)
	d.fma(at.sine, at.cosine, gain)
	product = d.sides(mul, 1)
	d.op(mul, product, product, at.sine)
	d.free(at.cosine, at.sine)
	return product, gain
}

// erfAt consumes an angle. Its arcsine keeps its relative accuracy, as that of a kink need not.
func (d dual) erfAt(at angle) (product, gain wide) {
	gain = d.sides(mul, 0)
	d.op(div, gain, gain, at.sine)
	t := at.sine
	d.fromOne(t, at.sine)
	d.store(d.state, 0, at.cosine) // for want of registers
	d.free(at.cosine)
	product = d.polynomial(t)
	d.free(t)
	x := d.loaded(d.state, 0)
	d.op(mul, product, product, x)
	d.free(x)
	d.with(0, func(factor wide) {
		d.op(mul, gain, gain, factor)
		d.op(mul, product, product, factor)
	})
	return product, gain
}
