package network

import (
	"math"

	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/network/internal/tape"
)

// In this file p and q are the variances of a Gaussian pair, and c its covariance.

// kinkResponse is for the function with this slope s below zero, and 1 above:
//
//	E = (1-s)² √(pq) κ1(cosine)/2 + s c        gain = (1-s)² κ0(cosine)/2 + s
func kinkResponse(t *tape.Tape, in moments, slope float64) response {
	if slope == 1 {
		return response{moments: in, gain: one, ownGain: one.Value}
	}
	power := (1 + slope*slope) / 2
	bend := (1 - slope) * (1 - slope)
	gap := gapOf(t, in.near, in.far)
	nearValue, gain := t.LookUp(engine.Kink, gap.Value, slope)
	// The table's cosecant is 0 at the cusp, where the gap does not move.
	_, cosecant := t.LookUp(engine.Arcsine, gap.Value, 0)
	near := gap.Chain(nearValue, gain.Scale(1/power))
	return response{
		moments: moments{variance: in.variance.Scale(power), near: near, far: one.Sub(near)},
		gain:    gap.Chain(gain, cosecant.Scale(-bend/math.Pi)),
		ownGain: tape.Constant(power),
	}
}

// arc holds functions of sine = size·cosine, where size = √(pq / ((1+p)(1+q))).
type arc struct {
	sine   tape.Jet
	angle  tape.Jet // asin(sine)
	cosine tape.Jet // of that angle
	secant tape.Jet
	slack  tape.Jet // 1 - size
	shrink tape.Jet // 1/√((1+p)(1+q))
}

// arcs returns the arc of a row with itself, and of a pair, taking p and q from variance.
// For large variances size is close to 1, so slack is found without subtracting from it.
func arcs(t *tape.Tape, in moments, variance tape.Jet) (own, pair arc) {
	own.shrink = one.Over(variance.Plus(1))
	own.slack = own.shrink
	own.sine = variance.Mul(own.shrink)
	own.cosine = own.slack.Mul(two.Sub(own.slack)).Root()
	own.secant = one.Over(own.cosine)
	own.angle = own.sine.Chain(tape.Atan2(own.sine.Value, own.cosine.Value), own.secant.Value)

	rootSize := own.sine.Root()
	size := rootSize.Outer()
	leftSlack, rightSlack := own.slack.Over(rootSize.Plus(1)).Sides() // 1 - rootSize
	pair.slack = leftSlack.Add(rightSlack).Sub(leftSlack.Mul(rightSlack))
	pair.shrink = own.shrink.Root().Outer()
	pair.sine = size.Mul(in.cosine())

	near := size.Mul(in.near).Add(pair.slack.Scale(0.5)) // (1 - sine)/2
	far := size.Mul(in.far).Add(pair.slack.Scale(0.5))
	gap := gapOf(t, near, far)
	angleOverSine, secant := t.LookUp(engine.Arcsine, gap.Value, 0)
	tangent := pair.sine.Value.Mul(secant)
	secantByGap := tangent.Mul(secant.Mul(secant)).Scale(-2)
	pair.secant = gap.Chain(secant, secantByGap)
	pair.angle = pair.sine.Chain(pair.sine.Value.Mul(angleOverSine), secant)
	pair.cosine = near.Mul(far).Scale(4).Mul(pair.secant)
	return own, pair
}

// erfResponse follows Williams (1997):
//
//	E = (2/π) asin(2c / √((1+2p)(1+2q)))        gain = (4/π) / √((1+2p)(1+2q) - 4c²)
func erfResponse(t *tape.Tape, in moments) response {
	own, pair := arcs(t, in, in.variance.Scale(2))
	out := afterSmooth(t, in, own.angle, pair.angle)
	out.variance = out.variance.Scale(2 / math.Pi)
	factor := own.shrink.Scale(4 / math.Pi)
	return response{
		moments: out,
		gain:    factor.Root().Outer().Mul(pair.secant),
		ownGain: factor.Value.Mul(own.secant.Value),
	}
}

// geluResponse follows Tsuchida et al. (2021). With Δ² = (1+p)(1+q) - c²,
//
//	E = c/4 + ((c² + pqΔ²)/((1+p)(1+q)Δ) + c atan(c/Δ)) / 2π        gain = ∂E/∂c
func geluResponse(t *tape.Tape, in moments) response {
	own, pair := arcs(t, in, in.variance)
	variance := geluProduct(own, in.variance, in.variance)
	covariance := geluProduct(pair, in.covariance(), in.deviations())
	return response{
		moments: afterSmooth(t, in, variance, covariance),
		gain:    geluGain(pair),
		ownGain: geluGain(own).Value,
	}
}

// geluProduct returns E, given c and √(pq).
func geluProduct(a arc, covariance, deviations tape.Jet) tape.Jet {
	fromCovariance := a.sine.Square().Mul(a.secant)
	fromVariances := deviations.Square().Mul(a.cosine)
	fraction := a.shrink.Mul(fromCovariance.Add(fromVariances))
	curved := fraction.Add(covariance.Mul(a.angle))
	return covariance.Scale(0.25).Add(curved.Scale(0.5 / math.Pi))
}

// geluGain returns 1/4 + (angle + tangent·(1 - size² + (2 + tangent²) shrink²)) / 2π.
func geluGain(a arc) tape.Jet {
	tangent := a.sine.Mul(a.secant)
	fromSize := a.slack.Mul(two.Sub(a.slack))
	fromShrink := tangent.Square().Plus(2).Mul(a.shrink.Square())
	curved := a.angle.Add(tangent.Mul(fromSize.Add(fromShrink)))
	return curved.Scale(0.5 / math.Pi).Plus(0.25)
}

// signResponse is E = (2/π) asin(cosine), and a gain of 0.
func signResponse(t *tape.Tape, in moments) response {
	angleOverSine, secant := t.LookUp(engine.Arcsine, gapOf(t, in.near, in.far).Value, 0)
	cosine := in.cosine()
	angle := cosine.Chain(cosine.Value.Mul(angleOverSine), secant)
	isPresent := tape.Fixed(in.variance.Over(in.variance).Value) // 1, or 0 for a zero row
	return response{moments: afterSmooth(t, in, isPresent, angle.Scale(2/math.Pi))}
}

// waveResponse is for Sin, Cos, Exp, and RBF without the √2 in its argument.
func waveResponse(t *tape.Tape, in moments, kind ActivationKind) response {
	sine, cosine := waves(t, in)
	exponent := in.variance.Value.Scale(-2)
	ownSine := in.variance.Chain(exponent.Expm1().Scale(-0.5), exponent.Exp())
	ownCosine := one.Sub(ownSine)
	switch kind {
	case Sin:
		return response{afterSmooth(t, in, ownSine, sine), cosine, ownCosine.Value}
	case Cos:
		return response{afterSmooth(t, in, ownCosine, cosine), sine, ownSine.Value}
	}
	// Both others have the cosine exp(c - (p+q)/2), and their gain is their covariance.
	out, size := afterSmooth(t, in, one, sine.Add(cosine)), one
	if kind == Exp {
		growth := in.variance.Value.Exp()
		size = in.variance.Chain(growth, growth)
	}
	out.variance = size.Square()
	return response{out, size.Outer().Mul(sine.Add(cosine)), out.variance.Value}
}

// waves computes the mean products of the sines and of the cosines,
//
//	exp(-(p+q)/2) sinh c        exp(-(p+q)/2) cosh c
//
// as exp(-distance/2) (1 ∓ exp(-2|c|))/2, where distance = p + q - 2|c| is a sum
// of terms that are never negative. So no exponent overflows, and none cancels.
func waves(t *tape.Tape, in moments) (sines, cosines tape.Jet) {
	magnitude := func(v tape.Value) tape.Value { return t.Apply(engine.TimesSign, v, v) }
	c := in.covariance()
	gap := gapOf(t, in.near, in.far).Value
	left, right := in.variance.Root().Value.Sides()
	difference := left.Sub(right)
	fromAngle := left.Mul(right).Scale(4).Mul(magnitude(gap))
	distance := difference.Mul(difference).Add(fromAngle)

	envelope, _ := decay(t, distance.Scale(0.5))
	envelope = envelope.Scale(0.5)
	_, rise := decay(t, magnitude(c.Value).Scale(2))
	odd := tape.Fixed(t.Apply(engine.TimesSign, envelope.Mul(rise), c.Value))
	even := tape.Fixed(envelope.Mul(two.Value.Sub(rise)))

	// Only the derivatives of these products count: d sines = cosines dc - sines d(p+q)/2, and the reverse.
	p, q := in.variance.Sides()
	mean := p.Add(q).Scale(0.5)
	return c.Mul(even).Sub(mean.Mul(odd)).WithValue(odd.Value), c.Mul(odd).Sub(mean.Mul(even)).WithValue(even.Value)
}

// decay returns exp(-x) and 1 - exp(-x), each to full relative accuracy.
// The table ends at 64, beyond which exp(-x) is negligible.
func decay(t *tape.Tape, x tape.Value) (rest, rise tape.Value) {
	x = t.Apply(engine.Minimum, tape.Constant(64), x)
	rest, riseOverX := t.LookUp(engine.Decay, x.Scale(1.0/128), 0)
	return rest, riseOverX.Mul(x)
}
