package kernelspec

import (
	"cmp"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network"
)

type serial struct {
	IsNTK     bool    `json:"ntk"`
	Shape     []int   `json:"shape"`
	Layers    []layer `json:"layers"`
	WeightStd float64 `json:"weight_std"`
	BiasStd   float64 `json:"bias_std"`
	Float32   bool    `json:"float32"`
}

// layer holds the fields of all kinds of layer.
type layer struct {
	Kind       string     `json:"kind"`
	Window     [2]int     `json:"window,omitzero"`
	Stride     [2]int     `json:"stride,omitzero"`
	Padding    string     `json:"padding,omitempty"`
	Activation activation `json:"activation,omitzero"`
	WeightStd  *float64   `json:"weight_std,omitempty"`
	BiasStd    *float64   `json:"bias_std,omitempty"`
	Layers     []layer    `json:"layers,omitempty"`
}

func sides(s network.Size) [2]int    { return [2]int{s.Height, s.Width} }
func size(sides [2]int) network.Size { return network.Size{Height: sides[0], Width: sides[1]} }

func ofSerial(net network.Serial, isNTK bool) Spec {
	layers, areKnown := ofLayers(net.Layers)
	if !areKnown {
		return Spec{Foreign: true}
	}
	return Spec{Serial: &serial{isNTK, net.Shape, layers, net.WeightStd, net.BiasStd, net.Float32}}
}

func ofLayers(given []network.SerialLayer) (layers []layer, areKnown bool) {
	for _, each := range given {
		var described layer
		switch l := each.(type) {
		case network.Conv:
			described = layer{
				Kind: "conv", Window: sides(l.Window), Stride: sides(cmp.Or(l.Stride, network.Square(1))), Padding: nameOf(paddingNames, l.Padding),
				Activation: ofActivation(l.Activation), WeightStd: l.WeightStd, BiasStd: l.BiasStd,
			}
		case network.Dense:
			described = layer{Kind: "dense", Activation: ofActivation(l.Activation), WeightStd: l.WeightStd, BiasStd: l.BiasStd}
		case network.AvgPool:
			described = layer{Kind: "pool", Window: sides(l.Window), Stride: sides(cmp.Or(l.Stride, l.Window))}
		case network.GlobalAvgPool:
			described.Kind = "global_pool"
		case network.Flatten:
			described.Kind = "flatten"
		case network.Activation:
			described = layer{Kind: "activation", Activation: ofActivation(l)}
		case network.Block:
			described.Kind = "block"
			if described.Layers, areKnown = ofLayers(l.Layers); !areKnown {
				return nil, false
			}
		default:
			return nil, false
		}
		layers = append(layers, described)
	}
	return layers, true
}

func (s *serial) kernel() (ntkcore.Function, error) {
	layers, err := buildLayers(s.Layers)
	if err != nil {
		return nil, err
	}
	net := network.Serial{Shape: s.Shape, Layers: layers, WeightStd: s.WeightStd, BiasStd: s.BiasStd, Float32: s.Float32}
	return kernelOf(net, s.IsNTK), net.Validate()
}

func buildLayers(described []layer) (layers []network.SerialLayer, err error) {
	for _, l := range described {
		var built network.SerialLayer
		switch l.Kind {
		case "conv":
			built = network.Conv{
				Window: size(l.Window), Stride: size(l.Stride), Padding: valueOf[network.Padding](paddingNames, l.Padding),
				Activation: l.Activation.build(), WeightStd: l.WeightStd, BiasStd: l.BiasStd,
			}
		case "dense":
			built = network.Dense{Activation: l.Activation.build(), WeightStd: l.WeightStd, BiasStd: l.BiasStd}
		case "pool":
			built = network.AvgPool{Window: size(l.Window), Stride: size(l.Stride)}
		case "global_pool":
			built = network.GlobalAvgPool{}
		case "flatten":
			built = network.Flatten{}
		case "activation":
			built = l.Activation.build()
		case "block":
			inner, err := buildLayers(l.Layers)
			if err != nil {
				return nil, err
			}
			built = network.Block{Layers: inner}
		default:
			return nil, fault.Invalid("the kind of layer %.40q is unknown", l.Kind)
		}
		layers = append(layers, built)
	}
	return layers, nil
}
