package engine

import (
	"math"

	"fastntk/ntkcore/internal/fault"
)

// MaxDepth is the largest depth of a ReLU. Fitting a depth's table, which
// happens once, takes about a tenth of a second there.
const MaxDepth = 10000

// ReLU is the neural tangent kernel of a fully connected ReLU network whose
// biases start at zero:
//
//	k = Θ / ((Depth+1)(1+Bias²))
//
// which is 1 for a unit row with itself.
type ReLU struct {
	Depth        int     // hidden layers, 0 to MaxDepth
	Bias         float64 // β ≥ 0; it may be infinite unless Unnormalized
	Unnormalized bool    // compute Θ instead of k
}

// Parts returns the normalised kernels at Bias 0 and at infinity, as two outputs.
func (k ReLU) Parts(x, y *Rows) (*Matrix, error) {
	f, err := ReLU{Depth: k.Depth}.formula(x, y)
	if err != nil {
		return nil, err
	}
	f.weights = [4]float64{0: 1, 3: 1}
	return f.matrix(true)
}

// Matrix returns K(x, y). A nil y stands for x, and halves the work. With
// gradient there is a second output, the derivative in log Bias.
func (k ReLU) Matrix(x, y *Rows, gradient bool) (*Matrix, error) {
	f, err := k.formula(x, y)
	if err != nil {
		return nil, err
	}
	return f.matrix(gradient)
}

func (k ReLU) formula(x, y *Rows) (*radial, error) {
	switch {
	case k.Depth < 0 || k.Depth > MaxDepth:
		return nil, fault.Invalid("depth must lie between 0 and %d, not %d", MaxDepth, k.Depth)
	case !(k.Bias >= 0):
		return nil, fault.Invalid("bias must be at least 0, not %g", k.Bias)
	case k.Unnormalized && math.IsInf(k.Bias, 1):
		return nil, fault.Invalid("an infinite bias needs the normalised kernel")
	}
	f := &radial{x: x, y: y, table: profile(k.Depth), scale: 1}
	if k.Unnormalized {
		layers := float64(k.Depth + 1)
		f.weights = [4]float64{layers, layers * k.Bias * k.Bias, 0, 2 * layers * k.Bias * k.Bias}
		return f, nil
	}
	// k = (1-share)·A + share·B, written so that no β overflows.
	f.scale = 1 / math.Hypot(1, k.Bias)
	share := 1.0
	if !math.IsInf(k.Bias, 1) {
		share = (k.Bias * f.scale) * (k.Bias * f.scale)
	}
	f.weights = [4]float64{1, share, -2 * share, 2 * share * f.scale * f.scale}
	return f, nil
}
