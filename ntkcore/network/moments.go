package network

import (
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/network/internal/tape"
)

// resolution bounds the error in the cosines that smooth activations give.
const resolution = 1e-11

var (
	half = tape.Number(0.5)
	one  = tape.Number(1)
	two  = tape.Number(2)
)

// moments describes a node's values at two rows, in the limit of infinite width.
type moments struct {
	variance tape.Jet // per row
	// near and far are (1 ∓ cosine)/2. Each keeps its relative accuracy when it
	// is small, where the kinked activations have their cusps.
	near, far tape.Jet
}

func (m moments) cosine() tape.Jet { return m.far.Sub(m.near) }

// deviations returns the product of the two rows' deviations.
func (m moments) deviations() tape.Jet { return m.variance.Root().Outer() }

func (m moments) covariance() tape.Jet { return m.deviations().Mul(m.cosine()) }

// fromGap returns the moments of an input. The brackets are exactly 0 or 1, so
// a small gap passes unrounded.
func fromGap(t *tape.Tape, variance, gap tape.Value) moments {
	signedHalf := t.Apply(engine.TimesSign, half.Value, gap)
	return moments{
		variance: tape.Fixed(variance),
		near:     tape.Fixed(half.Value.Sub(signedHalf).Add(gap)),
		far:      tape.Fixed(half.Value.Add(signedHalf).Sub(gap)),
	}
}

// gapOf returns the gap, with the derivatives of near. They are taken from
// whichever of near and far is the smaller, and so the more accurate.
func gapOf(t *tape.Tape, near, far tape.Jet) tape.Jet {
	gap := t.Apply(engine.Smaller, near.Value, far.Value)
	signedHalf := tape.Fixed(t.Apply(engine.TimesSign, half.Value, gap))
	fromNear := near.Mul(half.Add(signedHalf))
	fromFar := far.Mul(half.Sub(signedHalf))
	return fromNear.Sub(fromFar).WithValue(gap)
}

// mix returns the moments of a sum of independent parts.
//
// With sᵢ the root of part i's share of a row's variance, and s′ᵢ for the other row,
//
//	near = Σ sᵢ s′ᵢ nearᵢ + Σ (sᵢ - s′ᵢ)²/4
//
// and likewise for far. No term is negative, so nothing cancels.
func mix(parts []moments) moments {
	if len(parts) == 1 {
		return parts[0]
	}
	var variance, near, far, spread tape.Jet
	for _, part := range parts {
		variance = variance.Add(part.variance)
	}
	for _, part := range parts {
		share := part.variance.Over(variance).Root()
		overlap := share.Outer()
		near = near.Add(overlap.Mul(part.near))
		far = far.Add(overlap.Mul(part.far))
		left, right := share.Scale(0.5).Sides()
		spread = spread.Add(left.Sub(right).Square())
	}
	return moments{variance: variance, near: near.Add(spread), far: far.Add(spread)}
}

// afterSmooth returns the moments after a smooth activation, given E[φ(u)²] and E[φ(u) φ(v)].
//
// Rows that were equal or opposite must stay exactly so, or later layers would
// magnify the rounding. For them, a near or a far below the resolution becomes 0.
// The limit falls to 0 as the earlier gap reaches 1e-23, so other rows only lose
// a negative result.
func afterSmooth(t *tape.Tape, before moments, variance, covariance tape.Jet) moments {
	halfCosine := covariance.Mul(one.Over(variance.Scale(2).Root()).Outer())
	earlierGap := t.Apply(engine.Minimum, before.near.Value, before.far.Value)
	relief := t.Apply(engine.Minimum, tape.Constant(resolution), earlierGap.Scale(1e12))
	limit := tape.Constant(resolution).Sub(relief)
	snapped := func(j tape.Jet) tape.Jet { return j.WithValue(t.Apply(engine.Snap, limit, j.Value)) }
	return moments{
		variance: variance,
		near:     snapped(half.Sub(halfCosine)),
		far:      snapped(half.Add(halfCosine)),
	}
}
