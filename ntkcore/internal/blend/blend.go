// Package blend is a weighted sum of kernels, whose weights a fit can choose.
//
// Each [Source] is a kernel on one view of the rows. It gives one or more [Part], which differ in a cheap last step.
package blend

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
)

// Kernel is Constant plus the weighted sum of all parts, as an [ntkcore.Function].
type Kernel struct {
	Sources  []Source
	Constant float64
	// IsOpen says that a fit is to choose the weights.
	IsOpen bool
	// Distance, unless nil, says which rows are near. By default the first source does.
	Distance ntkcore.Embedder
}

// Part is one term of the sum.
type Part struct {
	Name   string  `json:"name,omitempty"`
	Form   Form    `json:"form"`
	Weight float64 `json:"weight"`
	// Share, unless 0, is its share in the blend's variance: the likely one while that is open, and then the chosen one.
	Share float64 `json:"share,omitempty"`
}

// Sum returns the open blend of some kernels, each with the weight 1.
func Sum(kernels ...ntkcore.Function) *Kernel {
	k := &Kernel{IsOpen: true}
	for _, kernel := range kernels {
		k.Sources = append(k.Sources, Source{Kernel: kernel, Parts: []Part{{Form: Plain, Weight: 1}}})
	}
	return k
}

// Parts returns those of all sources.
func (k *Kernel) Parts() (parts []Part) {
	for _, source := range k.Sources {
		parts = append(parts, source.Parts...)
	}
	return parts
}

// IsPlainSum reports whether it is just a weighted sum of its sources' kernels, each on whole rows.
func (k *Kernel) IsPlainSum() bool {
	return k.Constant == 0 && !slices.ContainsFunc(k.Sources, func(s Source) bool { return !s.isPlain() || s.View.Features > 0 })
}

// Closed returns the blend with these weights and shares, one of each for each part.
func (k *Kernel) Closed(weights, shares []float64) *Kernel {
	closed := &Kernel{Sources: slices.Clone(k.Sources), Constant: k.Constant, Distance: k.Distance}
	at := 0
	for s := range closed.Sources {
		parts := slices.Clone(closed.Sources[s].Parts)
		for p := range parts {
			parts[p].Weight, parts[p].Share = weights[at], shares[at]
			at++
		}
		closed.Sources[s].Parts = parts
	}
	return closed
}

// active returns the sources and parts that have weight.
func (k *Kernel) active() (sources []Source) {
	for _, source := range k.Sources {
		source.Parts = slices.DeleteFunc(slices.Clone(source.Parts), func(part Part) bool { return part.Weight == 0 })
		if len(source.Parts) > 0 {
			sources = append(sources, source)
		}
	}
	return sources
}

// Check reports an error unless the blend is a covariance on rows of this width.
func (k *Kernel) Check(features int) error {
	if len(k.Sources) == 0 || !(k.Constant >= 0) {
		return fault.Invalid("a blend needs at least one kernel, and a constant of at least 0")
	}
	for _, source := range k.Sources {
		if err := source.check(features); err != nil {
			return err
		}
	}
	return nil
}

// EntryCost implements [ntkcore.Costly].
func (k *Kernel) EntryCost() float64 {
	cost := 1.0
	for _, source := range k.Sources {
		if costly, ok := source.Kernel.(ntkcore.Costly); ok {
			cost += costly.EntryCost()
		}
	}
	return cost
}

// Embed implements [ntkcore.Embedder].
func (k *Kernel) Embed(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Data, error) {
	if k.Distance != nil {
		return k.Distance.Embed(job, x)
	}
	if err := k.Check(x.Features()); err != nil {
		return ntkcore.Data{}, err
	}
	return gaussian.Embed(job, k.Sources[0].Kernel, k.Sources[0].View.of(job, x))
}

// PartMatrices returns each part's matrix on x, without its weight, and reports its progress.
func (k *Kernel) PartMatrices(job *ntkcore.Job, x ntkcore.Data) (matrices []linalg.Matrix, err error) {
	if err := k.Check(x.Features()); err != nil {
		return nil, err
	}
	n := x.Len()
	count := kept.CountEntries(job, len(k.Sources)*n*(n+1)/2)
	for _, source := range k.Sources {
		own, err := source.partMatrices(job, x, count)
		if err != nil {
			return nil, err
		}
		matrices = append(matrices, own...)
	}
	return matrices, nil
}
