// Package kernelspec describes the core's kernels by named fields, as a model file holds them.
package kernelspec

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/network"
)

// Spec describes one kernel. Exactly one of its fields is set.
type Spec struct {
	ReLU        *relu      `json:"relu,omitempty"`
	Scaled      *scaled    `json:"scaled,omitempty"`
	Network     *skeleton  `json:"network,omitempty"`
	Serial      *serial    `json:"serial,omitempty"`
	Graph       *graph     `json:"graph,omitempty"`
	Recurrent   *recurrent `json:"recurrent,omitempty"`
	Blend       *blended   `json:"blend,omitempty"`
	Precomputed bool       `json:"precomputed,omitempty"`
	// Foreign stands for a kernel that needs code from outside the core. No file holds one.
	Foreign bool `json:"foreign,omitempty"`
}

type relu struct {
	Depth         int             `json:"depth"`
	Bias          modelfile.Float `json:"bias"`
	Unnormalized  bool            `json:"unnormalized"`
	InputBias     float64         `json:"input_bias"`
	FeatureScales []float64       `json:"feature_scales,omitempty"`
	Origin        []float64       `json:"origin,omitempty"`
}

type scaled struct {
	Kernel        Spec      `json:"kernel"`
	FeatureScales []float64 `json:"feature_scales"`
}

// Scaled is a kernel from [ntkcore.WithFeatureScales].
type Scaled interface {
	Unscaled() (kernel ntkcore.Function, scales []float64)
}

// Of describes a kernel.
func Of(kernel ntkcore.Function) Spec {
	switch k := kernel.(type) {
	case ntkcore.ReLU:
		return Spec{ReLU: &relu{k.Depth, modelfile.Float(k.Bias), k.Unnormalized, k.InputBias, k.FeatureScales, k.Origin}}
	case *ntkcore.ReLU:
		return Of(*k)
	case Scaled:
		inner, scales := k.Unscaled()
		return Spec{Scaled: &scaled{Of(inner), scales}}
	case *network.Kernel:
		return ofSkeleton(k.Network())
	case *network.SerialKernel:
		return ofSerial(k.Network())
	case network.GraphKernel:
		return ofGraph(k.Network())
	case *network.RecurrentKernel:
		return ofRecurrent(k.Network())
	case *blend.Kernel:
		return ofBlend(k)
	case kept.Precomputed:
		return Spec{Precomputed: true}
	}
	return Spec{Foreign: true}
}

// IsForeign reports whether any part of the kernel is Foreign.
func (s Spec) IsForeign() bool {
	return s.Foreign || s.Scaled != nil && s.Scaled.Kernel.IsForeign() || s.Blend != nil && s.Blend.isForeign()
}

// Kernel returns the kernel that s describes. That checks its settings on first use.
func (s Spec) Kernel() (ntkcore.Function, error) {
	switch {
	case s.ReLU != nil:
		r := s.ReLU
		return ntkcore.ReLU{
			Depth: r.Depth, Bias: float64(r.Bias), Unnormalized: r.Unnormalized,
			InputBias: r.InputBias, FeatureScales: r.FeatureScales, Origin: r.Origin,
		}, nil
	case s.Scaled != nil:
		inner, err := s.Scaled.Kernel.Kernel()
		return ntkcore.WithFeatureScales(inner, s.Scaled.FeatureScales), err
	case s.Network != nil:
		return s.Network.kernel()
	case s.Serial != nil:
		return s.Serial.kernel()
	case s.Graph != nil:
		return s.Graph.kernel()
	case s.Recurrent != nil:
		return s.Recurrent.kernel()
	case s.Blend != nil:
		return s.Blend.kernel()
	case s.Precomputed:
		return kept.Precomputed{}, nil
	}
	return nil, fault.Invalid("its kernel is of no known kind")
}
