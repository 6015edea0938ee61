package main

import "math"

// dual is one vector's worth of an activation. See simd.Dual for the formulas.
type dual struct {
	*program
	x         leftSide
	z         gpr
	at        int // the vector's first word within its cell
	constants gpr
	one, sign vec
}

// activation makes the routine whose formula consumes a covariance, and returns
// the new one and the gain.
func activation(name string, formula func(d dual, covariance vec) (product, gain vec)) routine {
	params := []param{{"state", pointer}, {"x", pointer}, {"z", pointer}, {"constants", pointer}, {"count", integer}, {"paired", integer}}
	return routine{name, params, func(p *program) {
		state := p.arg("state")
		d := dual{program: p, z: p.arg("z"), constants: p.arg("constants"), one: p.number(1), sign: p.number(math.Copysign(0, -1))}
		p.withLeftSide(func(x leftSide) {
			d.x = x
			p.repeat("count", func() {
				for d.at = 0; d.at < cell; d.at += p.lanes() {
					product, gain := formula(d, p.loaded(mem{state, d.at}))
					ntk := p.loaded(mem{state, cell + d.at})
					p.op(mul, ntk, ntk, gain)
					p.store(mem{state, d.at}, product)
					p.store(mem{state, cell + d.at}, ntk)
					p.free(product, gain, ntk)
				}
				p.advance(state, pair)
				p.advance(d.z, pair)
				p.advance(x.pointer, 2*x.size())
			})
		})
	}}
}

func (d dual) own(k int) vec { return d.splatted(mem{d.constants, k}) }

// sides returns the two sides' k-th numbers, combined by an operation.
func (d dual) sides(o op, k int) vec {
	left, right := d.x.read(k, d.at), d.loaded(mem{d.z, k*cell + d.at})
	d.op(o, left, left, right)
	d.free(right)
	return left
}

// apply sets v = v op the k-th constant.
func (d dual) apply(o op, v vec, k int) {
	constant := d.own(k)
	d.op(o, v, v, constant)
	d.free(constant)
}

// polynomial evaluates the even and the odd powers side by side, which halves the latency.
func (d dual) polynomial(t vec) vec {
	terms := 18
	if d.isSingle() {
		terms = 10
	}
	square := d.result(mul, t, t)
	sums := [2]vec{d.own(polynomialAt + terms - 2), d.own(polynomialAt + terms - 1)}
	for power := terms - 3; power >= 0; power-- {
		next := d.own(polynomialAt + power)
		d.fma(next, sums[power%2], square)
		d.free(sums[power%2])
		sums[power%2] = next
	}
	d.fma(sums[0], sums[1], t)
	d.free(square, sums[1])
	return sums[0]
}

// complement clamps |x| to the limit, in place. It returns x's sign bit, 1-|x| and √(1-x²).
func (d dual) complement(x vec) (sign, rest, root vec) {
	sign = d.result(and, x, d.sign)
	d.op(xor, x, x, sign)
	d.apply(minimum, x, limitAt)
	rest, root = d.result(sub, d.one, x), d.result(add, d.one, x)
	d.op(mul, root, root, rest)
	d.sqrt(root, root)
	d.op(xor, x, x, sign)
	return sign, rest, root
}

func kink(d dual, cosine vec) (product, gain vec) {
	inverse := d.sides(mul, 0)
	d.op(mul, cosine, cosine, inverse)
	d.free(inverse)
	sign, rest, sine := d.complement(cosine)
	// Here the polynomial does not wait for the square root.
	arc := d.polynomial(rest)
	d.op(mul, arc, arc, sine)
	quarter := d.own(quarterTurnAt)
	d.op(sub, arc, quarter, arc)
	d.op(xor, arc, arc, sign)
	d.free(sign, rest, quarter)

	gain, bend := d.own(0), d.own(1)
	d.fma(gain, bend, arc)
	product = d.sides(mul, 1)
	d.op(mul, sine, sine, bend)
	d.fma(sine, cosine, gain)
	d.op(mul, product, product, sine)
	d.free(arc, bend, sine, cosine)
	return product, gain
}

// arcsine clamps x, and returns asin(x), to full relative accuracy, and √(1-x²).
func (d dual) arcsine(x vec) (arc, root vec) {
	sign, rest, root := d.complement(x)
	d.free(sign)
	d.op(sub, rest, d.one, root)
	arc = d.polynomial(rest)
	d.op(mul, arc, arc, x)
	d.free(rest)
	return arc, root
}

func erf(d dual, x vec) (product, gain vec) {
	gain = d.sides(mul, 0)
	d.op(mul, x, x, gain)
	product, root := d.arcsine(x)
	d.op(div, gain, gain, root)
	d.apply(mul, gain, 0)
	d.apply(mul, product, 0)
	d.free(x, root)
	return product, gain
}

func gelu(d dual, covariance vec) (product, gain vec) {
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
	d.op(sub, bracket, d.one, bracket)
	steep := d.result(add, d.one, d.one)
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
func (d dual) expm1(t vec) {
	d.apply(maximum, t, limitAt)
	d.apply(mul, t, 1)
	series := d.polynomial(t)
	d.op(mul, t, t, series)
	two := d.result(add, d.one, d.one)
	for range 6 {
		d.op(add, series, t, two)
		d.op(mul, t, t, series)
	}
	d.free(series, two)
}

func sine(d dual, covariance vec) (product, gain vec) {
	mean := d.sides(add, 0)
	rising := d.result(sub, covariance, mean)
	falling := covariance
	d.op(add, falling, covariance, mean)
	d.op(xor, falling, falling, d.sign)
	d.expm1(rising)
	d.expm1(falling)
	product = mean
	d.op(sub, product, rising, falling)
	d.op(add, rising, rising, d.one)
	d.op(add, falling, falling, d.one)
	d.op(add, rising, rising, falling)
	d.apply(mul, product, 0)
	d.apply(mul, rising, 0)
	d.free(falling)
	return product, rising
}
