package binding

import "fastntk/ntkcore/network"

// size reads depth, height, width.
func (c *call) size() network.Size {
	return network.Size{Depth: c.int(), Height: c.int(), Width: c.int()}
}

// poolPadding reads a padding, or -1 for none.
func (c *call) poolPadding() *network.Padding {
	if padding := network.Padding(c.int()); padding >= 0 {
		return &padding
	}
	return nil
}

// serialLayers reads a count, and that many layers.
func (c *call) serialLayers() (layers []network.SerialLayer) {
	for range c.int() {
		layers = append(layers, c.serialLayer())
	}
	return layers
}

// serialLayer reads a kind, and then its fields in the order below.
func (c *call) serialLayer() network.SerialLayer {
	switch kind := c.text(); kind {
	case "conv":
		return network.Conv{
			Window: c.size(), Stride: c.size(), Dilation: c.size(), Padding: network.Padding(c.int()),
			Activation: c.activation(), WeightStd: c.optionalFloat(), BiasStd: c.optionalFloat(), Width: c.int(),
		}
	case "dense":
		return network.Dense{Activation: c.activation(), WeightStd: c.optionalFloat(), BiasStd: c.optionalFloat(), Width: c.int()}
	case "attention":
		layer := network.Attention{
			Activation: c.activation(), WeightStd: c.optionalFloat(), BiasStd: c.optionalFloat(), Width: c.int(),
			ScoreStd: c.float(), PositionStd: c.float(), PositionsInValues: c.bool(),
		}
		if decay := c.floats(); len(decay) > 0 {
			layer.PositionDecay = decay
		}
		return layer
	case "pool":
		return network.AvgPool{Window: c.size(), Stride: c.size(), Padding: c.poolPadding(), NormalizeEdges: c.bool()}
	case "sum pool":
		return network.SumPool{Window: c.size(), Stride: c.size(), Padding: c.poolPadding()}
	case "global pool":
		return network.GlobalAvgPool{}
	case "global sum pool":
		return network.GlobalSumPool{}
	case "flatten":
		return network.Flatten{}
	case "layer norm":
		return network.LayerNorm{Epsilon: c.float()}
	case "dropout":
		return network.Dropout{Keep: c.float()}
	case "block":
		return network.Block{Layers: c.serialLayers(), Shortcut: c.serialLayers()}
	case "activation":
		return c.activation()
	default:
		panic(invalid("unknown kind of layer %q", kind))
	}
}

// newSerialKernel: shape, layers, whether it is ragged, the standard width or 0, the deviations of weights and of biases,
// whether in float32, whether it is the NTK, derivatives, room for its values per entry, a new handle.
func newSerialKernel(c *call) error {
	net := network.Serial{
		Shape: c.ints(), Layers: c.serialLayers(), Ragged: c.bool(), Width: c.int(),
		WeightStd: c.float(), BiasStd: c.float(), Float32: c.bool(),
	}
	kernel := net.NNGP()
	if c.bool() {
		kernel = net.NTK()
	}
	if derivatives := c.derivatives(); derivatives != 0 {
		kernel = kernel.WithDerivatives(derivatives)
	}
	c.reply(float64(must(kernel.Values())))
	c.keep(kernel)
	return nil
}
