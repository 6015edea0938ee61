package network

import (
	"math"
	"slices"

	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/simd"
)

// asChain returns the kernel as a function of the cosine, if it is one: a single
// line of layers without biases, whose activations are linear on each side of zero.
func (k *Kernel) asChain() (*engine.Chain, bool) {
	layers := k.network.Nodes[1:]
	hidden := len(layers) - 1
	// A Chain has no output for the derivative in BiasStd.
	if k.network.BiasStd > 0 || k.derivatives&BiasStd != 0 || k.everyDepth || k.network.Width > 0 || hidden > engine.MaxDepth {
		return nil, false
	}
	slopes := make([]float64, len(layers))
	logScale := 0.0
	for previous, node := range layers {
		slope, isKink := node.Activation.kink()
		if node.Kind != Layer || !isKink || node.hasOwnScales() || !slices.Equal(node.Parents, []int{previous}) {
			return nil, false
		}
		slopes[previous] = slope
		logScale += math.Log(node.Activation.scale() * node.Activation.rate())
	}
	// Only the product of all scales matters, so the layers share it evenly.
	weightStd := k.network.WeightStd * math.Exp(logScale/float64(len(layers)))
	return &engine.Chain{Slopes: slopes[:hidden], WeightStd: weightStd, Conjugate: k.conjugate}, true
}

// asLayers returns the network as a single line of layers with closed-form activations, or nil if it is none.
func (k *Kernel) asLayers() *engine.Layers {
	nodes := k.network.Nodes[1:]
	if k.derivatives != 0 || k.everyDepth || k.network.Width > 0 || len(nodes) < 2 {
		return nil
	}
	var all []engine.Layer
	for previous, node := range nodes {
		dual := node.Activation.laneDual(simd.Precision{})
		if node.Kind != Layer || dual == nil || !slices.Equal(node.Parents, []int{previous}) {
			return nil
		}
		weightStd, biasStd := k.network.scalesOf(node)
		weightStd, biasStd = weightStd*node.Activation.rate(), biasStd*node.Activation.rate()
		all = append(all, engine.Layer{Weight: weightStd * weightStd, Bias: biasStd * biasStd, Dual: dual})
	}
	return &engine.Layers{Hidden: all[:len(all)-1], ReadOut: all[len(all)-1], Conjugate: k.conjugate}
}

// chainMatrix returns the kernel of a chain, whose input has this many columns.
func (k *Kernel) chainMatrix(chain *engine.Chain, x, y *engine.Rows, width int) (*engine.Matrix, error) {
	matrix, err := chain.Matrix(x, y, k.derivatives&WeightStd != 0)
	if err == nil {
		return matrix, nil
	}
	for _, rows := range []*engine.Rows{x, y} {
		if rows.Len() == 0 {
			continue
		}
		norm := slices.Max(rows.Norms())
		if node, found := k.firstOverflow(norm * norm / float64(width)); found {
			return nil, errOverflow(node)
		}
	}
	return nil, err
}

// firstOverflow follows a row's variance along a chain, to name the node at fault.
func (k *Kernel) firstOverflow(variance float64) (name string, found bool) {
	for position, node := range k.network.Nodes {
		if node.Kind == Layer {
			variance *= k.network.WeightStd * k.network.WeightStd
		}
		if math.IsInf(variance, 0) {
			return k.network.name(position), true
		}
		slope, _ := node.Activation.kink()
		scale := node.Activation.scale() * node.Activation.rate()
		variance *= scale * scale * (1 + slope*slope) / 2
	}
	return "", false
}
