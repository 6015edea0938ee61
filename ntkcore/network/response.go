package network

import (
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network/internal/hermite"
	"fastntk/ntkcore/network/internal/tape"
)

// largestVariance bounds the input of a smooth activation. Its closed form has
// gaps near 1/variance, and the tables resolve no smaller ones.
const largestVariance = 1e30

// response is what an activation makes of a Gaussian pair (u, v).
type response struct {
	moments            // of φ(u) and φ(v)
	gain    tape.Jet   // E[φ′(u) φ′(v)]
	ownGain tape.Value // E[φ′(u)²], per row
}

// respond records the activation's response. Errors mention the node, unless it is empty.
func (a Activation) respond(t *tape.Tape, in moments, node string, needsGain bool) response {
	r := a.respondUnscaled(t, in, node, needsGain)
	power := a.scale() * a.scale()
	r.variance = r.variance.Scale(power)
	r.gain = r.gain.Scale(power)
	r.ownGain = r.ownGain.Scale(power)
	return r
}

func (a Activation) respondUnscaled(t *tape.Tape, in moments, node string, needsGain bool) response {
	if slope, ok := a.kink(); ok {
		return kinkResponse(t, in, slope)
	}
	label := a.label(node)
	t.Require(in.variance.Value, largestVariance, func() error {
		return fault.Invalid("the input of %s has a variance above 1e30; rescale the features", label)
	})
	switch a.Kind {
	case Erf:
		return erfResponse(t, in)
	case GELU:
		return geluResponse(t, in)
	case Sin:
		return sinResponse(t, in)
	case Tanh:
		return seriesResponse(t, in, hermite.Function{Name: label, Apply: tanh, Concurrent: true, Odd: true, NeedsDerivative: needsGain})
	}
	return seriesResponse(t, in, hermite.Function{Name: label, Apply: a.Function, NeedsDerivative: needsGain})
}
