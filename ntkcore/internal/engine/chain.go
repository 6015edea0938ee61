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
	key := chainKey(fmt.Sprint(c.Slopes, c.Conjugate))
	normalized := func(gap float64) (float64, float64) { return c.recursion(gap) / size, 0 }
	f.table = table.Cached(key, func() table.Func { return table.Sketch(normalized, 1/layers) })
	return f.matrix(gradient)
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
