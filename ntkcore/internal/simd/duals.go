package simd

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Dual is an activation's effect on a pair: Σ' = E[φ(u) φ(v)] and Θ' = E[φ′(u) φ′(v)] Θ.
//
// Each place with variance p brings two numbers. Below, F and S are the products of
// both sides' first and second ones, x = F·Σ, and r = √(1-x²).
type Dual struct {
	form      dualForm
	precision Precision
	constants [mirrorAt + 3]float64 // scalars: c₀, c₁, a limit, the sharedConstants, a polynomial; a wave's κ, 1-κ and 1+κ
	amplitude float64               // of a wave
	grows     bool                  // whether a wave is the exponential
	floor     float64               // of a norm
}

type dualForm int

const (
	kinkForm dualForm = iota
	erfForm
	geluForm
	waveForm
	signForm
	scaleForm
)

const (
	limitAt        = 2
	magnitudeAt    = 6
	negatedLimitAt = 7
	polynomialAt   = 13
	mostTerms      = 18
	mirrorAt       = polynomialAt + mostTerms
)

// sharedConstants are named in _gen/lanes.go. The zeros are filled in for each dual. The last three begin the series of 1/√(1+e) - 1.
var sharedConstants = []float64{1, 2, math.Copysign(0, -1), 0, 0, 1e-30, -1, -1.0 / 2, 3.0 / 8, -5.0 / 16}

// epsilon returns the distance from 1 to the next number.
func (p Precision) epsilon() float64 {
	if p.Single {
		return 0x1p-23
	}
	return 0x1p-52
}

// terms returns the length of the smooth activations' polynomials, which reach 3e-14 and 4e-8.
func (p Precision) terms() int {
	if p.Single {
		return 10
	}
	return mostTerms
}

func (p Precision) dual(form dualForm, c0, c1, limit float64, polynomial []float64) *Dual {
	d := &Dual{form: form, precision: p}
	for k, value := range slices.Concat([]float64{c0, c1, limit}, sharedConstants, polynomial) {
		d.constants[k] = p.Scalar(value)
	}
	d.constants[magnitudeAt] = math.Float64frombits(^math.Float64bits(d.constants[magnitudeAt-1])) // all bits but the sign
	d.constants[negatedLimitAt] = p.Scalar(-limit)
	return d
}

// Kink returns the dual of scale·φ, where φ has this slope below zero and 1 above.
// A place brings 1/√p and √p, so x is the cosine:
//
//	gain = c₀ + c₁·asin x        Σ' = S·(x·gain + c₁·r)
func (p Precision) Kink(slope, scale float64) *Dual {
	even, odd := scale*(1-slope), scale*(1+slope)
	return p.byArcsine(kinkForm, odd*odd/4, even*even/(2*math.Pi))
}

// Sign returns the dual of scale·sign, whose derivative counts as 0. Places are as for a kink:
//
//	gain = 0        Σ' = c₁·asin x
func (p Precision) Sign(scale float64) *Dual { return p.byArcsine(signForm, 0, 2/math.Pi*scale*scale) }

func (p Precision) byArcsine(form dualForm, c0, c1 float64) *Dual {
	polynomial := append(p.turnedArcRatio(), math.Pi/4)
	floats.Scale(c1, polynomial)
	return p.dual(form, c0, c1, 1, polynomial)
}

// Norm returns the dual of a layer normalisation. A place brings 1/√(floor+p), or any other factor that it is to have:
//
//	gain = F        Σ' = F·Σ
func (p Precision) Norm(floor float64) *Dual {
	d := p.dual(scaleForm, 0, 0, 0, nil)
	d.floor = floor
	return d
}

// turnedArcRatio returns the polynomial G for which asin|x| = π/4 + (|x| - r)·G(|x| + r - 1), to 1e-15 or 1e-7.
// Measured from the diagonal, no angle exceeds π/4, which takes half the terms.
func (p Precision) turnedArcRatio() []float64 {
	terms := 11
	if p.Single {
		terms = 5
	}
	// Newton's form of the polynomial through Chebyshev's extreme points, multiplied out.
	nodes, values := make([]float64, terms), make([]float64, terms)
	for k := range nodes {
		nodes[k] = (math.Sqrt2 - 1) * (1 - math.Cos(math.Pi*float64(k)/float64(terms-1))) / 2
		angle := max(math.Acos(min((1+nodes[k])/math.Sqrt2, 1)), 1e-10)
		values[k] = angle / math.Sin(angle) / math.Sqrt2
	}
	for order := 1; order < terms; order++ {
		for k := terms - 1; k >= order; k-- {
			values[k] = (values[k] - values[k-1]) / (nodes[k] - nodes[k-order])
		}
	}
	for order := terms - 2; order >= 0; order-- {
		for k := order; k < terms-1; k++ {
			values[k] -= nodes[order] * values[k+1]
		}
	}
	return values
}

// Erf returns the dual of scale·erf. A place brings √(2/(1+2p)):
//
//	gain = c₀·F/r        Σ' = c₀·asin x
func (p Precision) Erf(scale float64) *Dual {
	return p.dual(erfForm, 2/math.Pi*scale*scale, 0, 1-p.epsilon(), arcRatio(p.terms()))
}

// GELU returns the dual of scale·GELU. A place brings 1/√(1+p) and p/√(1+p). With t = x/r,
//
//	gain = c₀ + c₁·(asin x + t·(1 - S·F + (2+t²)·F²))
//	Σ'   = c₀·Σ + c₁·(F·x·t + S·r + Σ·asin x)
func (p Precision) GELU(scale float64) *Dual {
	return p.dual(geluForm, scale*scale/4, scale*scale/(2*math.Pi), 1-p.epsilon(), arcRatio(p.terms()))
}

// Wave returns the dual of scale·sin(u + phase), where κ = cos(2·phase). A place brings p/2 and scale/√2, and m is the sum of the first numbers:
//
//	gain = S·(exp(Σ-m) + κ·exp(-Σ-m))        Σ' = S·(exp(Σ-m) - κ·exp(-Σ-m))
func (p Precision) Wave(kappa, scale float64) *Dual {
	series := []float64{1} // of expm1(t)/t
	for k := 1; k < p.terms(); k++ {
		series = append(series, series[k-1]/float64(k+1))
	}
	const shrink, leastExponent = 0x1p-6, -40
	d := p.dual(waveForm, 0, shrink, leastExponent, series)
	d.amplitude = scale / math.Sqrt2
	for k, value := range []float64{kappa, 1 - kappa, 1 + kappa} {
		d.constants[mirrorAt+k] = p.Scalar(value)
	}
	return d
}

// Exp returns the dual of scale·exp. It is that of a Wave with κ = 0, in which a place's second number is scale·exp(p).
func (p Precision) Exp(scale float64) *Dual {
	d := p.Wave(0, scale)
	d.amplitude, d.grows = scale, true
	return d
}

// IsHomogeneous reports whether the activation commutes with positive factors, as a ReLU does.
func (d *Dual) IsHomogeneous() bool { return d.form == kinkForm }

// Place returns the two numbers of a place with this variance.
func (d *Dual) Place(variance float64) (first, second float64) {
	switch {
	case d.form == erfForm:
		return math.Sqrt(2 / (1 + 2*variance)), 0
	case d.form == geluForm:
		first = 1 / math.Sqrt(1+variance)
		return first, variance * first
	case d.grows:
		return variance / 2, d.amplitude * math.Exp(variance)
	case d.form == waveForm:
		return variance / 2, d.amplitude
	case d.form == scaleForm && d.floor+variance > d.precision.leastVariance():
		return 1 / math.Sqrt(d.floor+variance), 0
	case !(variance > d.precision.leastVariance()):
		return 0, 0
	}
	// The cusp would turn a cosine that rounding left just below 1 into a large angle.
	// So cosines come out a little too large, and equal places are clamped to exactly 1.
	root := math.Sqrt(variance)
	return (1 + 2*d.precision.epsilon()) / root, root
}

// Variance returns E[φ(u)²] for a u of this variance.
func (d *Dual) Variance(variance float64) float64 {
	constant := func(k int) float64 { return d.precision.Get(d.constants[k:], 0) }
	first, second := d.Place(variance)
	product, _ := formulas[d.form](dualInput{
		covariance: variance, first: first * first, second: second * second, firstsSum: 2 * first,
		c0: constant(0), c1: constant(1), limit: constant(limitAt), mirror: constant(mirrorAt),
	})
	return product
}

var formulas = [...]func(dualInput) (product, gain float64){
	kinkForm: kinkPortable, erfForm: erfPortable, geluForm: geluPortable, waveForm: wavePortable, signForm: signPortable, scaleForm: scalePortable,
}

// leastVariance returns the variance below which a place counts as zero, since its inverse would overflow.
func (p Precision) leastVariance() float64 {
	if p.Single {
		return 1e-36
	}
	return 1e-305
}

// arcRatio returns acos(a)/√(1-a²) as a polynomial in t = 1-a, for t from 0 to 1.
//
// Its Taylor series converges as 2⁻ᵏ. Trading the highest powers for Chebyshev
// polynomials, one by one, leaves an error near 5.8^-terms.
func arcRatio(terms int) []float64 {
	const taylorTerms = 56
	series := []float64{1}
	chebyshev := [][]float64{{1}, {-1, 2}} // of 2t-1
	for k := 1; k < taylorTerms; k++ {
		series = append(series, series[k-1]*float64(k)/float64(2*k+1))
		next := make([]float64, k+2)
		floats.AddScaled(next[1:], 4, chebyshev[k])
		floats.AddScaled(next[:k+1], -2, chebyshev[k])
		floats.Sub(next[:k], chebyshev[k-1])
		chebyshev = append(chebyshev, next)
	}
	for k := taylorTerms - 1; k >= terms; k-- {
		floats.AddScaled(series[:k+1], -series[k]/chebyshev[k][k], chebyshev[k])
	}
	return series[:terms]
}
