package binding

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/network"
)

// activation reads kind, slope, scale, rate, and for a custom one a function of its inputs and
// results, or for one by its dual a function of p, q, c, the products and the gains.
func (c *call) activation() network.Activation {
	activation := network.Activation{Kind: network.ActivationKind(c.int()), Slope: c.float(), Scale: c.float(), Rate: c.float()}
	if activation.Kind == network.Custom {
		function := c.hostFunction()
		activation.Function = func(dst, src []float64) error { return function.run(src, dst) }
	}
	if activation.Kind == network.ByDual {
		function := c.hostFunction()
		activation.GivenDual = func(products, gains, p, q, c []float64) error { return function.run(p, q, c, products, gains) }
	}
	return activation
}

// nodes reads a count and that many activations, the nodes' names,
// and a list of integers. That holds, per node, its kind, the position of its
// activation or -1, the number of its parents or columns, and those. Last come each
// node's own deviations of weights and of biases, or -1 for none; and each node's width, or 0.
func (c *call) nodes() (nodes []network.Node) {
	var activations []network.Activation
	for range c.int() {
		activations = append(activations, c.activation())
	}
	names, words, scales, widths := c.texts(), c.ints(), c.floats(), c.ints()
	own := func(at int) *float64 {
		if scales[at] < 0 {
			return nil
		}
		return &scales[at]
	}
	for k, name := range names {
		kind, activation, count := network.NodeKind(words[0]), words[1], words[2]
		node := network.Node{Kind: kind, Name: name, WeightStd: own(2 * k), BiasStd: own(2*k + 1), Width: widths[k]}
		if activation >= 0 {
			node.Activation = activations[activation]
		}
		switch links := words[3:][:count]; {
		case kind != network.Input:
			node.Parents = links
		case count > 0:
			node.Columns = links
		}
		nodes = append(nodes, node)
		words = words[3+count:]
	}
	return nodes
}

// derivatives reads whether to add that in the biases' deviation, and that in the weights'.
func (c *call) derivatives() (derivatives network.Derivatives) {
	for _, scale := range []network.Derivatives{network.BiasStd, network.WeightStd} {
		if c.bool() {
			derivatives |= scale
		}
	}
	return derivatives
}

// newNetworkKernel: nodes, the standard width or 0, the deviations of weights and of biases,
// whether it is the NTK, derivatives, whether at every depth, a new handle.
func newNetworkKernel(c *call) error {
	net := network.Network{Nodes: c.nodes(), Width: c.int(), WeightStd: c.float(), BiasStd: c.float()}
	kernel := net.NNGP()
	if c.bool() {
		kernel = net.NTK()
	}
	kernel = kernel.WithDerivatives(c.derivatives())
	if c.bool() {
		kernel = kernel.AtEveryDepth()
	}
	if net.HasGivenDual() {
		c.keep(struct{ ntkcore.Function }{kernel}) // whose gradients then go by differences
	} else {
		c.keep(kernel)
	}
	return nil
}

// checkNetwork: nodes, the standard width or 0.
func checkNetwork(c *call) error {
	return network.Network{Nodes: c.nodes(), Width: c.int(), WeightStd: 1}.Validate()
}

// builtNetwork: "myrtle" or "wide residual", its depth, a shape, a function of the description of that network's NTK, in JSON.
func builtNetwork(c *call) error {
	build := network.Myrtle
	if c.text() == "wide residual" {
		build = network.WideResidual
	}
	depth := c.int()
	kernel := build(c.ints(), depth, 1, 0).NTK()
	return c.hostFunction().run(described(kernel))
}

// dual: activation; room for the products, and for no gains or all; p, q, c.
func dual(c *call) error {
	activation, products, gains := c.activation(), c.floats(), c.floats()
	if len(gains) == 0 {
		gains = nil
	}
	return activation.Dual(c.job, products, gains, c.floats(), c.floats(), c.floats())
}

// graphKernel reads blocks, layers, aggregation, and whether it jumps, is normalised, is in float32, is the NTK, and is wanted at every depth.
func (c *call) graphKernel() network.GraphKernel {
	net := network.GraphNetwork{Blocks: c.int(), Layers: c.int(), Aggregate: network.Aggregation(c.int()), Jumping: c.bool(), Normalize: c.bool(), Float32: c.bool()}
	kernel := net.NNGP()
	if c.bool() {
		kernel = net.NTK()
	}
	if c.bool() {
		return kernel.AtEveryDepth()
	}
	return kernel
}

// betweenNodes: a graph kernel, one graph, result.
func betweenNodes(c *call) error { return c.graphKernel().BetweenNodes(c.job, c.data(), c.floats()) }

// sequenceGradient: a recurrent kernel, the number of channels, and the rest as for inputGradient, with sequences as flattened rows.
func sequenceGradient(c *call) error {
	return c.writeGradient(c.recurrentKernel().OnRows(c.int()), c.data())
}

// recurrentKernel reads activation; the deviations of weights, inputs and biases; and whether
// it is bidirectional, takes the mean over time, and is the NTK.
func (c *call) recurrentKernel() *network.RecurrentKernel {
	net := network.Recurrent{
		Activation: c.activation(), WeightStd: c.float(), InputStd: c.float(), BiasStd: c.float(),
		Bidirectional: c.bool(), MeanOverTime: c.bool(),
	}
	if c.bool() {
		return net.NTK()
	}
	return net.NNGP()
}
