package network

import (
	"math"

	"fastntk/ntkcore/network/internal/hermite"
	"fastntk/ntkcore/network/internal/tape"
)

func tanh(dst, src []float64) error {
	for i, u := range src {
		dst[i] = math.Tanh(u)
	}
	return nil
}

func silu(dst, src []float64) error {
	for i, u := range src {
		dst[i] = u / (1 + math.Exp(-u))
	}
	return nil
}

// seriesFunction returns that of an activation without a closed form. Errors call it by the label.
func (a Activation) seriesFunction(label string, needsGain bool) hermite.Function {
	f := hermite.Function{Name: label, Apply: a.Function, NeedsDerivative: needsGain}
	switch a.Kind {
	case Tanh:
		f.Apply, f.Concurrent, f.Odd = tanh, true, true
	case SiLU:
		f.Apply, f.Concurrent = silu, true
	}
	return f
}

// seriesResponse is for any function, by the Hermite series of φ and of φ′.
func seriesResponse(t *tape.Tape, in moments, f hermite.Function) response {
	series := t.Expand(f, in.variance.Value)
	variance, covariance := meanProducts(series, in, false)
	ownGain, gain := meanProducts(series, in, true)
	return response{
		moments: afterSmooth(t, in, variance, covariance),
		gain:    gain,
		ownGain: ownGain.Value,
	}
}

// meanProducts sums the series of φ, or of φ′, for a row with itself and for a pair.
// A pair's sum changes with the cosine and with each row's variance.
func meanProducts(series tape.Series, in moments, ofDerivative bool) (own, pair tape.Jet) {
	plain := hermite.Sequence{OfDerivative: ofDerivative, Form: hermite.Plain}
	inVariance := hermite.Sequence{OfDerivative: ofDerivative, Form: hermite.ByVariance}
	inCosine := hermite.Sequence{OfDerivative: ofDerivative, Form: hermite.ByCosine}
	own = in.variance.Chain(series.Dot(plain, plain), series.Dot(plain, inVariance).Scale(2))

	cosine := in.cosine()
	sum := func(left, right hermite.Sequence) tape.Value { return series.Sum(left, right, cosine.Value) }
	p, q := in.variance.Sides()
	throughLeft := p.Chain(tape.Value{}, sum(inVariance, plain))
	throughRight := q.Chain(tape.Value{}, sum(plain, inVariance))
	pair = cosine.Chain(sum(plain, plain), sum(inCosine, inCosine))
	// Adding the two sides first keeps the derivatives symmetric to the last bit.
	return own, pair.Add(throughLeft.Add(throughRight))
}
