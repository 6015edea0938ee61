package network

import (
	"math"

	"fastntk/ntkcore/network/internal/conv"
)

// partials returns the closed form of a dual with its derivatives, one pair at a time. As
// in closedforms.go, p and q are the variances of a Gaussian pair, and c its covariance.
func (a Activation) partials() func(p, q, c float64) conv.Partials {
	unscaled := map[ActivationKind]func(p, q, c float64) conv.Partials{Erf: erfPartials, GELU: geluPartials, Sin: sinPartials}[a.Kind]
	if slope, isKinked := a.kink(); isKinked {
		unscaled = func(p, q, c float64) conv.Partials { return kinkPartials(slope, p, q, c) }
	}
	power := a.scale() * a.scale()
	return func(p, q, c float64) conv.Partials { return unscaled(p, q, c).Times(power) }
}

// kinkPartials gives the mean of the slopes on either side of a cusp, or of a variance of 0.
func kinkPartials(slope, p, q, c float64) conv.Partials {
	const cusp = 1e-7 // the sine below which rounding decides the side
	level, bend := (1+slope)*(1+slope)/4, (1-slope)*(1-slope)/(2*math.Pi)
	deviations := math.Sqrt(p) * math.Sqrt(q)
	if !(deviations > 0) {
		return conv.Partials{Gain: level}
	}
	cosine := min(max(c/deviations, -1), 1)
	sine := math.Sqrt((1 - cosine) * (1 + cosine))
	if sine < cusp {
		gain := level + bend*math.Copysign(math.Pi/2, c)
		return conv.Partials{Product: c * gain, Gain: gain}
	}
	gain := level + bend*math.Atan2(cosine, sine)
	return conv.Partials{
		Product:    c*gain + bend*deviations*sine,
		ProductByP: bend * deviations * sine / (2 * p),
		Gain:       gain,
		GainByP:    -bend * cosine / (2 * p * sine),
		GainByC:    bend / (sine * deviations),
	}
}

func erfPartials(p, q, c float64) conv.Partials {
	determinant := 1 + 2*(p+q) + 4*max(p*q-c*c, 0)
	root := math.Sqrt(determinant)
	gain := 4 / math.Pi / root
	return conv.Partials{
		Product:    2 / math.Pi * math.Atan2(2*c, root),
		ProductByP: -gain * c / (1 + 2*p),
		Gain:       gain,
		GainByP:    -gain * (1 + 2*q) / determinant,
		GainByC:    4 * gain * c / determinant,
	}
}

func sinPartials(p, q, c float64) conv.Partials {
	rising, falling := math.Expm1(c-(p+q)/2), math.Expm1(-c-(p+q)/2)
	product, gain := (rising-falling)/2, 1+(rising+falling)/2
	return conv.Partials{Product: product, ProductByP: -product / 2, Gain: gain, GainByP: -gain / 2, GainByC: product}
}

// geluPartials writes the formulas of geluResponse with the tangent c/Δ, and its angle.
func geluPartials(p, q, c float64) conv.Partials {
	const perTurn = 0.5 / math.Pi
	area := (1 + p) * (1 + q)
	delta := math.Sqrt(1 + p + q + max(p*q-c*c, 0))
	deltaByP := (1 + q) / (2 * delta)
	tangent := c / delta
	square, angle := tangent*tangent, math.Atan(tangent)
	tangentByP, tangentByC := -tangent*deltaByP/delta, (1+square)/delta

	fraction := (square + p*q) * delta / area
	fractionByP := ((p*q-square)*deltaByP+q*delta)/area - fraction/(1+p)
	excess := (2 + square - p*q) / area
	gainByTangent := 1/(1+square) + 1 + excess + 2*square/area
	return conv.Partials{
		Product:    c/4 + perTurn*(fraction+c*angle),
		ProductByP: perTurn * (fractionByP + c*tangentByP/(1+square)),
		Gain:       0.25 + perTurn*(angle+tangent*(1+excess)),
		GainByP:    perTurn * (gainByTangent*tangentByP - tangent*(q/area+excess/(1+p))),
		GainByC:    perTurn * gainByTangent * tangentByC,
	}
}
