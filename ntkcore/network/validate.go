package network

import (
	"math"
	"slices"

	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
)

// Validate reports the first mistake in the description. The kernels make the
// same checks on first use, and check the columns against the data.
func (n Network) Validate() error {
	switch {
	case !(n.WeightStd > 0) || math.IsInf(n.WeightStd, 0):
		return fault.Invalid("weight_std must be finite and above 0, not %g", n.WeightStd)
	case !(n.BiasStd >= 0) || math.IsInf(n.BiasStd, 0):
		return fault.Invalid("bias_std must be finite and at least 0, not %g", n.BiasStd)
	case len(n.Nodes) == 0:
		return fault.Invalid("the network has no nodes; give it an input and a read-out, or a depth from 0 to %d", engine.MaxDepth)
	}
	if err := validateWidth(n.Width); err != nil {
		return err
	}
	for position := range n.Nodes {
		if err := n.validateNode(position); err != nil {
			return err
		}
	}
	if err := n.validateReadOut(); err != nil {
		return err
	}
	return n.validateSums()
}

func validateWidth(width int) error {
	const widest = 1 << 30
	if width < 0 || width > widest {
		return fault.Invalid("a width must be from 1 to %d, not %d", widest, width)
	}
	return nil
}

func (n Network) validateNode(position int) error {
	node := n.Nodes[position]
	name := n.name(position)
	if err := node.Activation.validate(); err != nil {
		return fault.Invalid("node %s has a bad activation: %w", name, err)
	}
	weightStd, biasStd := n.scalesOf(node)
	switch {
	case node.hasOwnScales() && node.Kind != Layer:
		return fault.Invalid("node %s has scales, which only a layer may have", name)
	case node.Width != 0 && (node.Kind != Layer || n.Width == 0):
		return fault.Invalid("node %s has a width, which only a layer in the standard parameterisation may have", name)
	case validateWidth(node.Width) != nil:
		return fault.Invalid("node %s: %w", name, validateWidth(node.Width))
	case !(weightStd > 0 && biasStd >= 0) || math.IsInf(weightStd+biasStd, 0):
		return fault.Invalid("node %s needs a finite weight_std above 0, and a finite bias_std of at least 0", name)
	case node.Kind == Input:
		return validateInput(node, name)
	case node.Kind != Layer && node.Kind != Sum:
		return fault.Invalid("node %s is of the unknown kind %d; make it an input, a layer or a sum", name, node.Kind)
	case len(node.Columns) > 0:
		return fault.Invalid("node %s has columns, which only an input may have", name)
	case len(node.Parents) == 0:
		return fault.Invalid("node %s has no parents; give it at least one", name)
	}
	for _, parent := range node.Parents {
		if parent < 0 || parent >= position {
			return fault.Invalid("node %s has the parent %d, which does not come before it; list parents first", name, parent)
		}
	}
	return nil
}

func validateInput(node Node, name string) error {
	switch {
	case len(node.Parents) > 0 || !node.Activation.isNone():
		return fault.Invalid("input %s can have neither parents nor an activation; put a layer after it", name)
	case node.Columns == nil:
		return nil
	case len(node.Columns) == 0:
		return fault.Invalid("input %s has no columns; give it at least one", name)
	case slices.Min(node.Columns) < 0:
		return fault.Invalid("input %s reads column %d, but columns start at 0", name, slices.Min(node.Columns))
	}
	return nil
}

func (n Network) validateReadOut() error {
	last := len(n.Nodes) - 1
	if readOut := n.Nodes[last]; readOut.Kind != Layer || !readOut.Activation.isNone() {
		return fault.Invalid("the last node, %s, is the read-out, so it must be a layer without an activation", n.name(last))
	}
	hasChild := make([]bool, last)
	for _, node := range n.Nodes {
		for _, parent := range node.Parents {
			hasChild[parent] = true
		}
	}
	if unused := slices.Index(hasChild, false); unused >= 0 {
		return fault.Invalid("node %s does not lead to the read-out; join it in a layer, or drop it", n.name(unused))
	}
	return nil
}

// validateSums checks independence, without which covariances do not add.
func (n Network) validateSums() error {
	// For a Gaussian node, the layers whose sum it is; for any other, nil.
	summands := make([][]int, len(n.Nodes))
	countedBy := make([]int, len(n.Nodes)) // the last sum that held each layer
	for position, node := range n.Nodes {
		var layers []int
		switch node.Kind {
		case Layer:
			layers = []int{position}
		case Sum:
			counted := func(layer int) bool { return countedBy[layer] == position }
			for _, parent := range node.Parents {
				if summands[parent] == nil || slices.ContainsFunc(summands[parent], counted) {
					return fault.Invalid("sum %s needs independent Gaussian parents, and %s is not one; "+
						"pass it through a layer without an activation", n.name(position), n.name(parent))
				}
				if n.Width > 0 && n.hiddenWidth(parent) != n.hiddenWidth(position) {
					return fault.Invalid("sum %s has parents of unequal widths; make them equal", n.name(position))
				}
				for _, layer := range summands[parent] {
					countedBy[layer] = position
				}
				layers = append(layers, summands[parent]...)
			}
		}
		if node.Activation.Kind == Identity {
			summands[position] = layers
		}
	}
	return nil
}
