package network

import (
	"fmt"
	"strings"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network/internal/tape"
)

// largestVariance bounds the input of a smooth activation. Its closed form has
// gaps near 1/variance, and the tables resolve no smaller ones.
const largestVariance = 1e30

// largestExponent bounds the variance p that enters Exp, whose result has the variance exp(2p).
const largestExponent = 300

// response is what an activation makes of a Gaussian pair (u, v).
type response struct {
	moments            // of φ(u) and φ(v)
	gain    tape.Jet   // E[φ′(u) φ′(v)]
	ownGain tape.Value // E[φ′(u)²], per row
}

// respond records the activation's response. Errors mention the node, unless it is empty.
func (a Activation) respond(t *tape.Tape, in moments, node string, needsGain bool) response {
	power, speed := a.scale()*a.scale(), a.rate()*a.rate()
	in.variance = in.variance.Scale(speed)
	r := a.respondUnscaled(t, in, node, needsGain)
	r.variance = r.variance.Scale(power)
	r.gain = r.gain.Scale(power * speed)
	r.ownGain = r.ownGain.Scale(power * speed)
	return r
}

func (a Activation) respondUnscaled(t *tape.Tape, in moments, node string, needsGain bool) response {
	if slope, ok := a.kink(); ok {
		return kinkResponse(t, in, slope)
	}
	if a.Kind == Sign {
		return signResponse(t, in)
	}
	label, largest := a.label(node), largestVariance
	if a.Kind == Exp {
		largest = largestExponent
	}
	t.Require(in.variance.Value, largest, func() error {
		return fault.Invalid("the input of %s has a variance above %s; rescale the features", label, strings.Replace(fmt.Sprint(largest), "+", "", 1))
	})
	switch a.Kind {
	case Erf:
		return erfResponse(t, in)
	case GELU:
		return geluResponse(t, in)
	case Sin, Cos, RBF, Exp:
		return waveResponse(t, in, a.Kind)
	}
	return seriesResponse(t, in, a.seriesFunction(label, needsGain))
}
