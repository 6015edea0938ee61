package kernelspec

import (
	"cmp"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/network"
)

// The names of each enumeration of package network, in its order. An activation that is given as code has none.
var (
	activationNames  = []string{"identity", "relu", "leaky_relu", "abs", "erf", "sin", "gelu", "tanh", "", "", "sign", "cos", "rbf", "exp", "silu"}
	nodeNames        = []string{"input", "dense", "sum"}
	paddingNames     = []string{"same", "valid", "circular"}
	aggregationNames = []string{"sum", "mean", "symmetric"}
)

// nameOf returns the name of an enumeration's value, or "" if it has none.
func nameOf[T ~int](names []string, value T) string {
	if value < 0 || int(value) >= len(names) {
		return ""
	}
	return names[value]
}

// valueOf undoes nameOf. For an unknown name it returns -1, which package network refuses.
func valueOf[T ~int](names []string, name string) T {
	if name == "" {
		return -1
	}
	return T(slices.Index(names, name))
}

// kernelOf returns a network's NTK or its NNGP kernel.
func kernelOf[K ntkcore.Function](net interface {
	NTK() K
	NNGP() K
}, isNTK bool) ntkcore.Function {
	if isNTK {
		return net.NTK()
	}
	return net.NNGP()
}

type activation struct {
	Function string  `json:"function"`
	Slope    float64 `json:"slope"`
	Scale    float64 `json:"scale"`
	Rate     float64 `json:"rate,omitempty"`
}

func ofActivation(a network.Activation) activation {
	return activation{nameOf(activationNames, a.Kind), a.Slope, cmp.Or(a.Scale, 1), a.Rate}
}

func (a activation) build() network.Activation {
	return network.Activation{Kind: valueOf[network.ActivationKind](activationNames, a.Function), Slope: a.Slope, Scale: a.Scale, Rate: a.Rate}
}

type skeleton struct {
	IsNTK     bool    `json:"ntk"`
	Nodes     []node  `json:"nodes"`
	WeightStd float64 `json:"weight_std"`
	BiasStd   float64 `json:"bias_std"`
	Width     int     `json:"width,omitempty"`
}

type node struct {
	Kind       string     `json:"kind"`
	Parents    []int      `json:"parents,omitempty"`
	Columns    []int      `json:"columns,omitempty"`
	Activation activation `json:"activation"`
	WeightStd  *float64   `json:"weight_std,omitempty"`
	BiasStd    *float64   `json:"bias_std,omitempty"`
	Width      int        `json:"width,omitempty"`
}

func ofSkeleton(net network.Network, isNTK bool) Spec {
	s := &skeleton{IsNTK: isNTK, WeightStd: net.WeightStd, BiasStd: net.BiasStd, Width: net.Width}
	for _, n := range net.Nodes {
		a := ofActivation(n.Activation)
		if a.Function == "" { // it is given as code
			return Spec{Foreign: true}
		}
		s.Nodes = append(s.Nodes, node{nameOf(nodeNames, n.Kind), n.Parents, n.Columns, a, n.WeightStd, n.BiasStd, n.Width})
	}
	return Spec{Network: s}
}

func (s *skeleton) kernel() (ntkcore.Function, error) {
	net := network.Network{WeightStd: s.WeightStd, BiasStd: s.BiasStd, Width: s.Width}
	for _, n := range s.Nodes {
		net.Nodes = append(net.Nodes, network.Node{
			Kind: valueOf[network.NodeKind](nodeNames, n.Kind), Parents: n.Parents, Columns: n.Columns,
			Activation: n.Activation.build(), WeightStd: n.WeightStd, BiasStd: n.BiasStd, Width: n.Width,
		})
	}
	return kernelOf(net, s.IsNTK), net.Validate()
}

type graph struct {
	IsNTK     bool   `json:"ntk"`
	Blocks    int    `json:"blocks"`
	Layers    int    `json:"layers"`
	Aggregate string `json:"aggregate"`
	Jumping   bool   `json:"jumping"`
	Normalize bool   `json:"normalize"`
	Float32   bool   `json:"float32,omitempty"`
}

func ofGraph(net network.GraphNetwork, isNTK bool) Spec {
	return Spec{Graph: &graph{isNTK, net.Blocks, net.Layers, nameOf(aggregationNames, net.Aggregate), net.Jumping, net.Normalize, net.Float32}}
}

func (g *graph) kernel() (ntkcore.Function, error) {
	aggregate := valueOf[network.Aggregation](aggregationNames, g.Aggregate)
	net := network.GraphNetwork{Blocks: g.Blocks, Layers: g.Layers, Aggregate: aggregate, Jumping: g.Jumping, Normalize: g.Normalize, Float32: g.Float32}
	return kernelOf(net, g.IsNTK), nil
}

type recurrent struct {
	IsNTK         bool       `json:"ntk"`
	Activation    activation `json:"activation"`
	WeightStd     float64    `json:"weight_std"`
	InputStd      float64    `json:"input_std"`
	BiasStd       float64    `json:"bias_std"`
	Bidirectional bool       `json:"bidirectional"`
	MeanOverTime  bool       `json:"mean_over_time"`
}

func ofRecurrent(net network.Recurrent, isNTK bool) Spec {
	if ofActivation(net.Activation).Function == "" {
		return Spec{Foreign: true}
	}
	return Spec{Recurrent: &recurrent{isNTK, ofActivation(net.Activation), net.WeightStd, net.InputStd, net.BiasStd, net.Bidirectional, net.MeanOverTime}}
}

func (r *recurrent) kernel() (ntkcore.Function, error) {
	return kernelOf(network.Recurrent{
		Activation: r.Activation.build(), WeightStd: r.WeightStd, InputStd: r.InputStd, BiasStd: r.BiasStd,
		Bidirectional: r.Bidirectional, MeanOverTime: r.MeanOverTime,
	}, r.IsNTK), nil
}
