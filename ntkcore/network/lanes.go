package network

import (
	"cmp"
	"math"
	"unsafe"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/duals"
	"fastntk/ntkcore/network/internal/hermite"
)

// The duals here leave out an activation's rate, by whose square their callers multiply both kernels beforehand.

const needsFunction = "has an activation that is known only by its dual, as only dense networks and skeletons may; give its function"

// laneDual returns the activation's dual for the micro-kernels, or nil if it has no closed form.
func (a Activation) laneDual(precision simd.Precision) *simd.Dual {
	if slope, isKinked := a.kink(); isKinked {
		return precision.Kink(slope, a.scale())
	}
	switch a.Kind {
	case Erf:
		return precision.Erf(a.scale())
	case GELU:
		return precision.GELU(a.scale())
	case Sign:
		return precision.Sign(a.scale())
	case Sin:
		return precision.Wave(1, a.scale())
	case Cos:
		return precision.Wave(-1, a.scale())
	case RBF:
		return precision.Wave(0, math.Sqrt2*a.scale())
	case Exp:
		return precision.Exp(a.scale())
	}
	return nil
}

// largestVariance bounds the input of a dual in the lanes. A smooth activation loses as many digits as its variance has.
func (a Activation) largestVariance(single bool) float64 {
	inFloat64, inFloat32 := 1e8, 1e3
	if _, isKinked := a.kink(); isKinked || a.Kind == Sign {
		inFloat64, inFloat32 = 1e300, 1e36
	} else if a.Kind == Exp {
		inFloat64, inFloat32 = largestExponent, 40
	}
	if single {
		return inFloat32
	}
	return inFloat64
}

// tables lets the layers of a network that have the same function share its coefficients.
type tables map[tableKey]*hermite.Table

type tableKey struct {
	kind      ActivationKind
	function  unsafe.Pointer // the closure of a Custom one
	needsGain bool
}

func (t tables) keyOf(a Activation, needsGain bool) tableKey {
	return tableKey{a.Kind, *(*unsafe.Pointer)(unsafe.Pointer(&a.Function)), needsGain}
}

// namedTables serve all networks.
var namedTables = func() tables {
	all := tables{}
	for _, a := range []Activation{{Kind: Tanh}, {Kind: SiLU}} {
		for _, needsGain := range []bool{false, true} {
			all[all.keyOf(a, needsGain)] = &hermite.Table{Function: a.seriesFunction(a.label(""), needsGain)}
		}
	}
	return all
}()

// dualOf returns that of any activation but one by its dual.
func (t tables) dualOf(a Activation, precision simd.Precision, needsGain bool) *duals.Dual {
	if closed := a.laneDual(precision); closed != nil {
		return &duals.Dual{Closed: closed}
	}
	key := t.keyOf(a, needsGain)
	if t[key] == nil {
		t[key] = cmp.Or(namedTables[key], &hermite.Table{Function: a.seriesFunction(a.label(""), needsGain)})
	}
	return &duals.Dual{Table: t[key], Scale: a.scale(), Precision: precision}
}
