package network

import "fastntk/ntkcore/internal/engine"

// FullyConnected returns depth hidden layers and a read-out.
//
// A depth outside 0 to [engine.MaxDepth] gives a network without nodes, whose
// kernels report the mistake.
func FullyConnected(depth int, activation Activation, weightStd, biasStd float64) Network {
	n := Network{WeightStd: weightStd, BiasStd: biasStd}
	if depth < 0 || depth > engine.MaxDepth {
		return n
	}
	last := n.add(Input, Activation{})
	for range depth {
		last = n.add(Layer, activation, last)
	}
	n.add(Layer, Activation{}, last)
	return n
}

// Residual returns h = Layer(x), then depth blocks h ← h + Layer(φ(h)), and then
// the read-out Layer(φ(h)). The depth is limited as for [FullyConnected].
func Residual(depth int, activation Activation, weightStd, biasStd float64) Network {
	n := Network{WeightStd: weightStd, BiasStd: biasStd}
	if depth < 0 || depth > engine.MaxDepth {
		return n
	}
	input := n.add(Input, Activation{})
	trunk := n.add(Layer, Activation{}, input)
	for range depth {
		activated := n.add(Sum, activation, trunk)
		branch := n.add(Layer, Activation{}, activated)
		trunk = n.add(Sum, Activation{}, trunk, branch)
	}
	activated := n.add(Sum, activation, trunk)
	n.add(Layer, Activation{}, activated)
	return n
}

// add appends a node, and returns its position.
func (n *Network) add(kind NodeKind, activation Activation, parents ...int) int {
	n.Nodes = append(n.Nodes, Node{Kind: kind, Parents: parents, Activation: activation})
	return len(n.Nodes) - 1
}
