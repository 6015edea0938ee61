package network

import (
	"slices"

	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/network/internal/conv"
)

// Serial is a network of layers in a row, with a dense read-out after the last.
// Its kernels take images as rows, flattened with the channels last.
type Serial struct {
	// Shape is height, width and channels; for a volume, the depth before those; for a series, steps and channels; or just features.
	Shape []int
	// Layers must come down to one place, by [Flatten] or [GlobalAvgPool] say.
	Layers []SerialLayer
	// The scales of the read-out, and of every layer without its own.
	WeightStd, BiasStd float64
	// Ragged lets a series have fewer steps than the Shape. Each row is then padded at its end, and followed by its number of steps.
	// A place counts as long as the centre of its window lies within those.
	Ragged bool
	// Width, unless 0, chooses the standard parameterisation, and is that of every layer without its own. See [Network].
	Width int
	// Float32 computes twice as many entries at a time, to four or five digits.
	Float32 bool
}

// Convolutional returns depth convolutions with Same padding, and then readOut: a
// Flatten or a GlobalAvgPool.
func Convolutional(shape []int, depth, window int, activation Activation, readOut SerialLayer, weightStd, biasStd float64) Serial {
	network := Serial{Shape: shape, WeightStd: weightStd, BiasStd: biasStd}
	if depth >= 0 && depth <= engine.MaxDepth { // otherwise it has no layers, which its kernels refuse
		layer := Conv{Window: Cube(window), Activation: activation}
		network.Layers = append(slices.Repeat([]SerialLayer{layer}, depth), readOut)
	}
	return network
}

// Myrtle returns the network of Shankar et al. (2020) of depth 5, 7 or 10: three groups of
// 3 × 3 ReLU convolutions, with 2 × 2 pools between them and a global one after.
// Any other depth gives a network without layers, which its kernels refuse.
func Myrtle(shape []int, depth int, weightStd, biasStd float64) Serial {
	network := Serial{Shape: shape, WeightStd: weightStd, BiasStd: biasStd}
	layer, pool := Conv{Window: Cube(3), Activation: Activation{Kind: ReLU}}, AvgPool{Window: Cube(2)}
	pools := []SerialLayer{pool, pool, GlobalAvgPool{}}
	for group, count := range map[int][]int{5: {2, 1, 1}, 7: {2, 2, 2}, 10: {3, 3, 3}}[depth] {
		network.Layers = append(network.Layers, slices.Repeat([]SerialLayer{layer}, count)...)
		network.Layers = append(network.Layers, pools[group])
	}
	return network
}

// WideResidual returns the network of Zagoruyko and Komodakis (2016), as neural-tangents has it: a convolution,
// three groups of ReLU blocks, and a global pool. Each group's first block has a convolution for its shortcut,
// and those of the later groups have a stride of 2. Blocks outside 1 to 1,000 give a network without layers.
func WideResidual(shape []int, blocks int, weightStd, biasStd float64) Serial {
	network := Serial{Shape: shape, WeightStd: weightStd, BiasStd: biasStd}
	if blocks < 1 || blocks > 1000 {
		return network
	}
	relu, linear := Activation{Kind: ReLU}, Conv{Window: Cube(3)}
	branch := func(stride int) []SerialLayer {
		return []SerialLayer{relu, Conv{Window: Cube(3), Stride: Cube(stride), Activation: relu}, linear}
	}
	network.Layers = []SerialLayer{linear}
	for _, stride := range []int{1, 2, 2} {
		shortcut := Conv{Window: Cube(3), Stride: Cube(stride)}
		network.Layers = append(network.Layers, Block{branch(stride), []SerialLayer{shortcut}})
		network.Layers = append(network.Layers, slices.Repeat([]SerialLayer{Block{Layers: branch(1)}}, blocks-1)...)
	}
	network.Layers = append(network.Layers, GlobalAvgPool{})
	return network
}

// clone returns a copy that shares no memory with s.
func (s Serial) clone() Serial {
	s.Shape = slices.Clone(s.Shape)
	s.Layers = cloneLayers(s.Layers)
	return s
}

// Validate reports the first mistake in the description, as the kernels do on first use.
func (s Serial) Validate() error {
	_, err := s.lower(conv.NNGP, 0)
	return err
}

// NTK returns the neural tangent kernel.
func (s Serial) NTK() *SerialKernel { return newSerialKernel(s.clone(), conv.NTK, 0) }

// NNGP returns the conjugate kernel.
func (s Serial) NNGP() *SerialKernel { return newSerialKernel(s.clone(), conv.NNGP, 0) }
