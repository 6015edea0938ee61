package engine

import (
	"fmt"
	"math"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/table"
)

// kink applies the activation with the given slope below zero, and 1 above, to
// a Gaussian pair. It returns (1-cosine)/2 of the results, to full relative
// accuracy, and the mean product of the activation's derivatives.
func kink(slope, gap float64) (near, derivative float64) {
	size := math.Abs(gap)
	bend := (1 - slope) * (1 - slope)
	excess := bend * sineExcess(table.Angle(size)) / (2 * math.Pi)
	derivative = bend*(1-table.Angle(gap)/math.Pi)/2 + slope
	if math.Signbit(gap) {
		return ((1+slope)*(1+slope)/2 - 2*slope*size - excess) / (1 + slope*slope), derivative
	}
	return size - excess/(1+slope*slope), derivative
}

// Chain is a network of dense layers without biases, whose activations are
// linear on each side of zero. Apart from the rows' norms, its kernels depend on
// the cosine alone, so an entry costs as little as one of ReLU.
type Chain struct {
	Slopes    []float64 // below zero, for each hidden layer
	WeightStd float64   // each weight has variance WeightStd²/inputs
	Conjugate bool      // compute the NNGP kernel instead of the NTK
}

type chainKey string

// Matrix is as for ReLU; the derivative is in log WeightStd.
func (c Chain) Matrix(x, y *Rows, gradient bool) (*Matrix, error) {
	f, err := c.formula(x, y)
	if err != nil {
		return nil, err
	}
	return f.matrix(gradient)
}

func (c Chain) key() chainKey { return chainKey(fmt.Sprint(c.Slopes, c.Conjugate)) }

func (c Chain) formula(x, y *Rows) (*radial, error) {
	if x == nil || x.features == 0 || len(c.Slopes) > MaxDepth || !(c.WeightStd > 0) {
		return nil, fault.Invalid("a chain needs rows with features, at most %d layers and a positive WeightStd", MaxDepth)
	}
	layers := float64(len(c.Slopes) + 1)
	scale := c.WeightStd / math.Sqrt(float64(x.features))
	for _, slope := range c.Slopes {
		scale *= c.WeightStd * math.Sqrt((1+slope*slope)/2)
	}
	size := layers
	if c.Conjugate {
		size = 1
	}
	f := &radial{x: x, y: y, scale: scale, weights: [4]float64{size, 0, 2 * layers * size, 0}}
	normalized := func(gap float64) (float64, float64) { return c.recursion(gap) / size, 0 }
	f.table = table.Cached(c.key(), func() table.Func { return table.Sketch(normalized, 1/layers) })
	return f, nil
}

// recursion returns the kernel, scaled so that every layer has variance 1.
func (c Chain) recursion(gap float64) float64 {
	cosine := math.Copysign(1, gap) - 2*gap
	ntk := cosine
	for _, slope := range c.Slopes {
		near, derivative := kink(slope, gap)
		cosine = 1 - 2*near
		ntk = ntk*derivative*2/(1+slope*slope) + cosine
		gap = near
		if near > 0.5 {
			gap = -math.Abs(1 - near)
		}
	}
	if c.Conjugate {
		return cosine
	}
	return ntk
}

// slope returns the derivative of recursion in the angle, and 0.
func (c Chain) slope(gap float64) (float64, float64) {
	sine := func(gap float64) float64 { return 2 * math.Sqrt(math.Abs(gap)*(1-math.Abs(gap))) }
	ntk, ofNTK, ofCosine := math.Copysign(1, gap)-2*gap, -sine(gap), -sine(gap)
	speed := 1.0 // the current angle's derivative
	for _, slope := range c.Slopes {
		near, derivative := kink(slope, gap)
		norm, bend := 2/(1+slope*slope), (1-slope)*(1-slope)/(2*math.Pi)
		ofCosine *= norm * derivative
		ofNTK = norm*(ofNTK*derivative-ntk*bend*speed) + ofCosine
		ntk = norm*ntk*derivative + 1 - 2*near
		if gap = near; near > 0.5 {
			gap = -math.Abs(1 - near)
		}
		if sine(gap) > 0 {
			speed = -ofCosine / sine(gap)
		}
	}
	if c.Conjugate {
		return ofCosine, 0
	}
	return ofNTK, 0
}
