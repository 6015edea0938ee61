package network

import "slices"

// SerialLayer is a [Conv], [Dense], [Attention], [AvgPool], [SumPool], [GlobalAvgPool], [GlobalSumPool],
// [Flatten], [LayerNorm], [Dropout], [Block] or bare [Activation]. No activation may be ByDual.
type SerialLayer interface {
	lower(l *lowering) error
}

// Size is a window, a stride or a dilation. A series takes only the Width, and only a volume takes the Depth.
type Size struct{ Height, Width, Depth int }

// Square returns the Size of an image with this side.
func Square(side int) Size { return Size{Height: side, Width: side} }

// Cube returns the Size of a volume with this side.
func Cube(side int) Size { return Size{side, side, side} }

// Padding says what a window sees beyond the edge.
type Padding int

const (
	Same     Padding = iota // zeros, so that there are ⌈places/stride⌉ results
	Valid                   // nothing: every window lies inside
	Circular                // as Same, with the places of the other edge
)

// Conv is a convolution with infinitely many channels, and then its activation.
type Conv struct {
	Window, Stride     Size // a zero Stride means 1
	Dilation           Size // the distance between a window's places; zero means 1
	Padding            Padding
	Activation         Activation
	WeightStd, BiasStd *float64 // nil for the network's
	Width              int      // in the standard parameterisation; 0 for the network's
}

// Dense is a dense layer on the channels of each place, and then its activation.
type Dense struct {
	Activation         Activation
	WeightStd, BiasStd *float64 // nil for the network's
	Width              int      // as for Conv
}

// Attention is self-attention between all places, with linear scaling (Hron et al., 2020), and then its activation.
//
// Queries and keys share their weights. So place p attends to q by the softmax of ScoreStd·Σ(p, q),
// where Σ is the covariance of one item's places, with that of any embeddings added.
type Attention struct {
	Activation Activation
	// WeightStd is the product of the deviations of the values' weights and the output's. Either may be nil, for the network's.
	WeightStd, BiasStd *float64
	ScoreStd           float64 // the product of those of the queries and the keys; 0 stands for 1
	// PositionStd is that of a random embedding of each place, which the queries and the keys see added to it.
	PositionStd float64
	// PositionDecay, unless nil, holds the covariance of two places' embeddings, over PositionStd², for each distance along
	// the axes. It is laid out as the places of the network's input. By default the embeddings are independent.
	PositionDecay     []float64
	PositionsInValues bool // whether the values see the embeddings too
	Width             int  // as for Conv; the layer itself is the same in both parameterisations
}

// AvgPool takes means over windows. A zero Stride means the Window.
type AvgPool struct {
	Window, Stride Size
	Padding        *Padding // nil requires the windows to cover the places exactly
	NormalizeEdges bool     // whether a mean leaves out the zeros beyond the edge
}

// SumPool is an [AvgPool] that takes sums.
type SumPool struct {
	Window, Stride Size
	Padding        *Padding
}

// GlobalAvgPool takes the mean over all places.
type GlobalAvgPool struct{}

// GlobalSumPool takes the sum over all places.
type GlobalSumPool struct{}

// Flatten turns all places into the channels of one.
type Flatten struct{}

// LayerNorm divides each place by √(Epsilon + the variance of its channels). It must follow weights without an activation.
type LayerNorm struct{ Epsilon float64 }

// Dropout keeps each unit with the probability Keep, and divides it by that.
// Equal items drop the same units, and all others do so independently.
type Dropout struct{ Keep float64 }

// Block is a residual block: Shortcut(h) + Layers(h). An empty Shortcut gives h itself. Both must
// give the same places, and one must have weights of its own that no activation follows.
type Block struct{ Layers, Shortcut []SerialLayer }

func cloneLayers(layers []SerialLayer) []SerialLayer {
	layers = slices.Clone(layers)
	for k, layer := range layers {
		switch layer := layer.(type) {
		case Conv:
			layer.WeightStd, layer.BiasStd = clonePointer(layer.WeightStd), clonePointer(layer.BiasStd)
			layers[k] = layer
		case Dense:
			layer.WeightStd, layer.BiasStd = clonePointer(layer.WeightStd), clonePointer(layer.BiasStd)
			layers[k] = layer
		case Attention:
			layer.WeightStd, layer.BiasStd = clonePointer(layer.WeightStd), clonePointer(layer.BiasStd)
			layer.PositionDecay = slices.Clone(layer.PositionDecay)
			layers[k] = layer
		case AvgPool:
			layer.Padding = clonePointer(layer.Padding)
			layers[k] = layer
		case SumPool:
			layer.Padding = clonePointer(layer.Padding)
			layers[k] = layer
		case Block:
			layers[k] = Block{cloneLayers(layer.Layers), cloneLayers(layer.Shortcut)}
		}
	}
	return layers
}
