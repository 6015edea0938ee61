package network

import (
	"cmp"
	"fmt"
	"math"

	"fastntk/ntkcore/internal/fault"
)

// Activation is the function φ(u) = Scale·f(Rate·u). The zero value is no activation.
type Activation struct {
	Kind  ActivationKind
	Slope float64 // of LeakyReLU below zero, from -1 to 1
	Scale float64 // above 0; 0 stands for 1
	Rate  float64 // likewise

	// Function is f for Custom: it writes f(src[i]) to dst[i], and keeps neither
	// slice. It gets large batches, and only on the goroutine that called Prepare,
	// Against or Dual. Its values must be finite out to 12 deviations of its input.
	Function func(dst, src []float64) error
	// GivenDual stands for f in ByDual. It does what [Activation.Dual] does, and is called as Function is.
	GivenDual func(products, gains, p, q, c []float64) error
}

// ActivationKind names the function f of an Activation.
type ActivationKind int

const (
	Identity  ActivationKind = iota // u
	ReLU                            // max(u, 0)
	LeakyReLU                       // u above zero, and Slope·u below
	Abs                             // |u|
	Erf                             // erf(u)
	Sin                             // sin(u)
	GELU                            // u Φ(u), with Φ the normal distribution function
	Tanh                            // tanh(u), by a Hermite series
	Custom                          // Function, by a Hermite series
	ByDual                          // whatever has the GivenDual
	Sign                            // the sign of u, whose derivative counts as 0
	Cos                             // cos(u)
	RBF                             // √2·sin(√2·u + π/4), whose dual is exp(-E[(u-v)²])
	Exp                             // exp(u)
	SiLU                            // u/(1 + exp(-u)), by a Hermite series
)

var activationNames = [...]string{
	Identity: "identity", ReLU: "relu", LeakyReLU: "leaky_relu", Abs: "abs",
	Erf: "erf", Sin: "sin", GELU: "gelu", Tanh: "tanh", Custom: "custom", ByDual: "a given dual",
	Sign: "sign", Cos: "cos", RBF: "rbf", Exp: "exp", SiLU: "silu",
}

func (k ActivationKind) isKnown() bool { return k >= 0 && int(k) < len(activationNames) }

// String returns a name such as "leaky_relu".
func (k ActivationKind) String() string {
	if !k.isKnown() {
		return fmt.Sprintf("ActivationKind(%d)", int(k))
	}
	return activationNames[k]
}

func (a Activation) validate() error {
	switch {
	case !a.Kind.isKnown():
		return fault.Invalid("the activation kind %d is unknown", int(a.Kind))
	case a.Kind != LeakyReLU && a.Slope != 0:
		return fault.Invalid("a slope belongs to leaky_relu only, not to %s; leave it out", a.Kind)
	case !(math.Abs(a.Slope) <= 1):
		return fault.Invalid("the slope must be a number from -1 to 1, not %g", a.Slope)
	case !(a.Scale >= 0) || math.IsInf(a.Scale, 0):
		return fault.Invalid("the scale must be finite and above 0, not %g", a.Scale)
	case !(a.Rate >= 0) || math.IsInf(a.Rate, 0):
		return fault.Invalid("the rate must be finite and above 0, not %g", a.Rate)
	case a.Kind == ByDual && a.rate() != 1:
		return fault.Invalid("an activation that is given by its dual takes no rate; put that into the formula")
	case a.Kind == Custom && a.Function == nil:
		return fault.Invalid("a custom activation needs a function")
	case a.Kind != Custom && a.Function != nil:
		return fault.Invalid("a function belongs to a custom activation only, not to %s", a.Kind)
	case (a.Kind == ByDual) != (a.GivenDual != nil):
		return fault.Invalid("a dual must be given for the kind ByDual, and for no other")
	}
	return nil
}

func (a Activation) scale() float64 {
	if a.Scale == 0 {
		return 1
	}
	return a.Scale
}

// rate returns the factor on u before the function whose dual is computed, which for RBF includes its √2.
func (a Activation) rate() float64 {
	if a.Kind == RBF {
		return math.Sqrt2 * cmp.Or(a.Rate, 1)
	}
	return cmp.Or(a.Rate, 1)
}

func (a Activation) isNone() bool { return a.Kind == Identity && a.scale() == 1 && a.rate() == 1 }

// kink returns the slope below zero, if f is linear on each side of it.
func (a Activation) kink() (slope float64, ok bool) {
	switch a.Kind {
	case Identity:
		return 1, true
	case ReLU:
		return 0, true
	case LeakyReLU:
		return a.Slope, true
	case Abs:
		return -1, true
	}
	return 0, false
}

// label names the activation in errors. An empty node is none.
func (a Activation) label(node string) string {
	label := a.Kind.String()
	if a.Kind == Custom {
		label = "the activation"
	}
	if node == "" {
		return label
	}
	return label + " at node " + node
}
