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
	Ragged    bool    `json:"ragged,omitempty"`
	Width     int     `json:"width,omitempty"`
}

// layer holds the fields of all kinds of layer.
type layer struct {
	Kind           string     `json:"kind"`
	Window         sides      `json:"window,omitempty"`
	Stride         sides      `json:"stride,omitempty"`
	Dilation       sides      `json:"dilation,omitempty"`
	Padding        string     `json:"padding,omitempty"`
	NormalizeEdges bool       `json:"normalize_edges,omitempty"`
	Activation     activation `json:"activation,omitzero"`
	WeightStd      *float64   `json:"weight_std,omitempty"`
	BiasStd        *float64   `json:"bias_std,omitempty"`
	Width          int        `json:"width,omitempty"`

	ScoreStd          float64   `json:"score_std,omitempty"`
	PositionStd       float64   `json:"position_std,omitempty"`
	PositionDecay     []float64 `json:"position_decay,omitempty"`
	PositionsInValues bool      `json:"positions_in_values,omitempty"`

	Epsilon float64 `json:"epsilon,omitempty"`
	Keep    float64 `json:"keep,omitempty"`

	Layers   []layer `json:"layers,omitempty"`
	Shortcut []layer `json:"shortcut,omitempty"`
}

// sides is height and width, after the depth in a volume. A series takes only the width.
type sides []int

func (s sides) size() network.Size {
	var all [3]int
	copy(all[max(len(all)-len(s), 0):], s)
	return network.Size{Depth: all[0], Height: all[1], Width: all[2]}
}

// describer describes the layers of one network.
type describer struct {
	isVolume  bool
	isForeign bool // whether it has met code
}

func ofSerial(net network.Serial, isNTK bool) Spec {
	d := describer{isVolume: len(net.Shape) == 4}
	layers := d.layers(net.Layers)
	if d.isForeign {
		return Spec{Foreign: true}
	}
	return Spec{Serial: &serial{isNTK, net.Shape, layers, net.WeightStd, net.BiasStd, net.Float32, net.Ragged, net.Width}}
}

func (d *describer) sides(s network.Size) sides {
	switch {
	case s == network.Size{}:
		return nil
	case d.isVolume:
		return sides{s.Depth, s.Height, s.Width}
	}
	return sides{s.Height, s.Width}
}

func (d *describer) activation(a network.Activation) activation {
	described := ofActivation(a)
	d.isForeign = d.isForeign || described.Function == ""
	return described
}

func (d *describer) pool(kind string, window, stride network.Size, padding *network.Padding) layer {
	described := layer{Kind: kind, Window: d.sides(window), Stride: d.sides(cmp.Or(stride, window))}
	if padding != nil {
		described.Padding = nameOf(paddingNames, *padding)
	}
	return described
}

func (d *describer) layers(given []network.SerialLayer) (layers []layer) {
	for _, each := range given {
		layers = append(layers, d.layer(each))
	}
	return layers
}

func (d *describer) layer(given network.SerialLayer) layer {
	switch l := given.(type) {
	case network.Conv:
		return layer{
			Kind: "conv", Window: d.sides(l.Window), Stride: d.sides(cmp.Or(l.Stride, network.Cube(1))), Dilation: d.sides(l.Dilation),
			Padding: nameOf(paddingNames, l.Padding), Activation: d.activation(l.Activation), WeightStd: l.WeightStd, BiasStd: l.BiasStd, Width: l.Width,
		}
	case network.Dense:
		return layer{Kind: "dense", Activation: d.activation(l.Activation), WeightStd: l.WeightStd, BiasStd: l.BiasStd, Width: l.Width}
	case network.Attention:
		return layer{
			Kind: "attention", Activation: d.activation(l.Activation), WeightStd: l.WeightStd, BiasStd: l.BiasStd, Width: l.Width,
			ScoreStd: cmp.Or(l.ScoreStd, 1), PositionStd: l.PositionStd, PositionDecay: l.PositionDecay, PositionsInValues: l.PositionsInValues,
		}
	case network.AvgPool:
		described := d.pool("pool", l.Window, l.Stride, l.Padding)
		described.NormalizeEdges = l.NormalizeEdges
		return described
	case network.SumPool:
		return d.pool("sum_pool", l.Window, l.Stride, l.Padding)
	case network.GlobalAvgPool:
		return layer{Kind: "global_pool"}
	case network.GlobalSumPool:
		return layer{Kind: "global_sum_pool"}
	case network.Flatten:
		return layer{Kind: "flatten"}
	case network.LayerNorm:
		return layer{Kind: "layer_norm", Epsilon: l.Epsilon}
	case network.Dropout:
		return layer{Kind: "dropout", Keep: l.Keep}
	case network.Activation:
		return layer{Kind: "activation", Activation: d.activation(l)}
	case network.Block:
		return layer{Kind: "block", Layers: d.layers(l.Layers), Shortcut: d.layers(l.Shortcut)}
	}
	d.isForeign = true
	return layer{}
}

func (s *serial) kernel() (ntkcore.Function, error) {
	layers, err := buildLayers(s.Layers)
	if err != nil {
		return nil, err
	}
	net := network.Serial{Shape: s.Shape, Layers: layers, WeightStd: s.WeightStd, BiasStd: s.BiasStd, Float32: s.Float32, Ragged: s.Ragged, Width: s.Width}
	return kernelOf(net, s.IsNTK), net.Validate()
}

func buildLayers(described []layer) (layers []network.SerialLayer, err error) {
	for _, l := range described {
		built, err := l.build()
		if err != nil {
			return nil, err
		}
		layers = append(layers, built)
	}
	return layers, nil
}

func (l layer) build() (network.SerialLayer, error) {
	padding := new(valueOf[network.Padding](paddingNames, l.Padding))
	poolPadding := padding
	if l.Padding == "" {
		poolPadding = nil
	}
	switch l.Kind {
	case "conv":
		return network.Conv{
			Window: l.Window.size(), Stride: l.Stride.size(), Dilation: l.Dilation.size(), Padding: *padding,
			Activation: l.Activation.build(), WeightStd: l.WeightStd, BiasStd: l.BiasStd, Width: l.Width,
		}, nil
	case "dense":
		return network.Dense{Activation: l.Activation.build(), WeightStd: l.WeightStd, BiasStd: l.BiasStd, Width: l.Width}, nil
	case "attention":
		return network.Attention{
			Activation: l.Activation.build(), WeightStd: l.WeightStd, BiasStd: l.BiasStd, Width: l.Width,
			ScoreStd: l.ScoreStd, PositionStd: l.PositionStd, PositionDecay: l.PositionDecay, PositionsInValues: l.PositionsInValues,
		}, nil
	case "pool":
		return network.AvgPool{Window: l.Window.size(), Stride: l.Stride.size(), Padding: poolPadding, NormalizeEdges: l.NormalizeEdges}, nil
	case "sum_pool":
		return network.SumPool{Window: l.Window.size(), Stride: l.Stride.size(), Padding: poolPadding}, nil
	case "global_pool":
		return network.GlobalAvgPool{}, nil
	case "global_sum_pool":
		return network.GlobalSumPool{}, nil
	case "flatten":
		return network.Flatten{}, nil
	case "layer_norm":
		return network.LayerNorm{Epsilon: l.Epsilon}, nil
	case "dropout":
		return network.Dropout{Keep: l.Keep}, nil
	case "activation":
		return l.Activation.build(), nil
	case "block":
		layers, layersErr := buildLayers(l.Layers)
		shortcut, shortcutErr := buildLayers(l.Shortcut)
		return network.Block{Layers: layers, Shortcut: shortcut}, cmp.Or(layersErr, shortcutErr)
	}
	return nil, fault.Invalid("the kind of layer %.40q is unknown", l.Kind)
}
