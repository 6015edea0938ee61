package kernelspec

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
)

type blended struct {
	Sources  []source `json:"sources"`
	Constant float64  `json:"constant"`
}

type source struct {
	blend.Source
	Spec Spec `json:"kernel"`
}

func ofBlend(k *blend.Kernel) Spec {
	b := &blended{Constant: k.Constant}
	for _, own := range k.Sources {
		described := source{own, Of(own.Kernel)}
		described.Kernel = nil // so that equal descriptions compare equal
		b.Sources = append(b.Sources, described)
	}
	return Spec{Blend: b}
}

func (b *blended) isForeign() bool {
	return slices.ContainsFunc(b.Sources, func(s source) bool { return s.Spec.IsForeign() })
}

func (b *blended) kernel() (_ ntkcore.Function, err error) {
	k := &blend.Kernel{Constant: b.Constant}
	for _, own := range b.Sources {
		if own.Kernel, err = own.Spec.Kernel(); err != nil {
			return nil, err
		}
		k.Sources = append(k.Sources, own.Source)
	}
	return k, nil
}
