package network

import (
	"cmp"
	"slices"
	"strconv"
)

// Network is a directed acyclic graph of infinitely wide layers.
type Network struct {
	// Nodes lists parents before their children. The last is the read-out, a
	// Layer without an activation, and every other node must lead to it. Listing
	// children soon after their parents keeps few values alive at once.
	Nodes []Node

	// Every Layer computes WeightStd·W h/√inputs + BiasStd·b, with W and b standard normal.
	WeightStd float64 // above 0
	BiasStd   float64 // at least 0

	// Width, unless 0, chooses the standard parameterisation (Sohl-Dickstein et al., 2020), in which the scales are those
	// of the initial weights and biases, and no factors on them. It is that of every Layer without its own, in the finite network that the
	// NTK stands for. A BiasStd of 0 then means that there are no biases.
	Width int
}

// Node is one step of a Network, followed by its activation.
type Node struct {
	Kind       NodeKind
	Name       string     // for errors, as it is; by default the node's position
	Parents    []int      // of a Layer or a Sum, by position
	Columns    []int      // of an Input, and they may repeat; nil means all
	Activation Activation // of a Layer or a Sum; by default none
	// A Layer may have scales of its own, in which the kernels have no derivatives.
	WeightStd, BiasStd *float64
	Width              int // of a Layer, in the standard parameterisation; 0 for the network's
}

func (n Node) hasOwnScales() bool { return n.WeightStd != nil || n.BiasStd != nil }

// scalesOf returns a Layer's own scales, or else the network's.
func (n Network) scalesOf(node Node) (weightStd, biasStd float64) {
	return *cmp.Or(node.WeightStd, &n.WeightStd), *cmp.Or(node.BiasStd, &n.BiasStd)
}

// NodeKind says what a Node does before its activation.
type NodeKind int

const (
	// Input is a group of the data's columns.
	Input NodeKind = iota
	// Layer is a dense layer on the concatenation of its parents, which count
	// equally, whatever their widths.
	Layer
	// Sum adds its parents, without weights. They must be independent Gaussians:
	// layers without an activation, or sums of such, with none counted twice.
	// One parent gives a bare activation.
	Sum
)

// name returns what errors call the node at this position.
func (n Network) name(position int) string {
	if name := n.Nodes[position].Name; name != "" {
		return name
	}
	return strconv.Itoa(position)
}

// activations returns the positions of the nodes that have one.
func (n Network) activations() (positions []int) {
	for position, node := range n.Nodes {
		if node.Activation.Kind != Identity {
			positions = append(positions, position)
		}
	}
	return positions
}

// clone returns a copy that shares no memory with n.
func (n Network) clone() Network {
	n.Nodes = slices.Clone(n.Nodes)
	for i, node := range n.Nodes {
		n.Nodes[i].Parents = slices.Clone(node.Parents)
		n.Nodes[i].Columns = slices.Clone(node.Columns)
		n.Nodes[i].WeightStd = clonePointer(node.WeightStd)
		n.Nodes[i].BiasStd = clonePointer(node.BiasStd)
	}
	return n
}

func clonePointer[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

// widths returns that of each node, given the columns of each input. Only those of the inputs count outside the standard parameterisation.
func (n Network) widths(groups [][]int) []float64 {
	widths := make([]float64, len(n.Nodes))
	for position, node := range n.Nodes {
		if widths[position] = float64(n.hiddenWidth(position)); node.Kind == Input {
			widths[position], groups = float64(len(groups[0])), groups[1:]
		}
	}
	return widths
}

// hiddenWidth returns that of a Layer or a Sum.
func (n Network) hiddenWidth(position int) int {
	for n.Nodes[position].Kind == Sum {
		position = n.Nodes[position].Parents[0]
	}
	return cmp.Or(n.Nodes[position].Width, n.Width)
}
