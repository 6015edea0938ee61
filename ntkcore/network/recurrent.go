package network

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/items"
	"fastntk/ntkcore/network/internal/sequences"
)

// SequenceRows returns sequences, each with a row for each step and a column for each channel,
// as the table that a [RecurrentKernel] takes, and so does gp.Fit.
func SequenceRows(all ...mat.Matrix) (ntkcore.Data, error) {
	var spellings [][]float64
	for _, sequence := range all {
		table, err := dataset.Of(sequence)
		if err != nil {
			return ntkcore.Data{}, fault.Invalid("sequence %d: %w", len(spellings), err)
		}
		spellings = append(spellings, append([]float64{float64(table.Len()), float64(table.Features())}, table.Dense(nil)...))
	}
	return items.Rows(spellings)
}

// Recurrent is the network of Alemohammad et al. (2021). From a state of zero, each step computes
//
//	g = WeightStd·W φ(g)/√width + InputStd·U x/√channels + BiasStd·b,
//
// and a dense read-out, with WeightStd and BiasStd, follows the last. Sequences of unequal length are aligned at their ends.
type Recurrent struct {
	Activation          Activation // any but ByDual
	WeightStd, InputStd float64    // above 0
	BiasStd             float64    // at least 0
	// Bidirectional lets an independent network read the reversed sequence. The read-out sees both.
	Bidirectional bool
	// MeanOverTime gives the read-out the mean of all states, in the place of the last.
	MeanOverTime bool
}

// NTK returns the neural tangent kernel.
func (r Recurrent) NTK() *RecurrentKernel { return r.kernel(false) }

// NNGP returns the conjugate kernel.
func (r Recurrent) NNGP() *RecurrentKernel { return r.kernel(true) }

func (r Recurrent) kernel(conjugate bool) *RecurrentKernel {
	if err := r.Activation.validate(); err != nil {
		return &RecurrentKernel{err: err}
	}
	if r.Activation.Kind == ByDual {
		return &RecurrentKernel{err: fault.Invalid("the recurrent network %s", needsFunction)}
	}
	if !(r.WeightStd > 0 && r.InputStd > 0 && r.BiasStd >= 0) || math.IsInf(r.WeightStd+r.InputStd+r.BiasStd, 0) {
		return &RecurrentKernel{err: fault.Invalid("weight_std and input_std must be above 0, and bias_std at least 0, all finite")}
	}
	rate := r.Activation.rate()
	return &RecurrentKernel{network: r, model: &sequences.Model{
		Dual: tables{}.dualOf(r.Activation, simd.Precision{}, !conjugate), LargestVariance: r.Activation.largestVariance(false),
		WeightStd: rate * r.WeightStd, InputStd: rate * r.InputStd, BiasStd: rate * r.BiasStd,
		ReadOutWeight: r.WeightStd * r.WeightStd, ReadOutBias: r.BiasStd * r.BiasStd,
		Bidirectional: r.Bidirectional, MeanOverTime: r.MeanOverTime, Conjugate: conjugate,
	}}
}

// RecurrentKernel is a kernel of a Recurrent network, as an [ntkcore.Function] of [SequenceRows].
// An entry costs the shorter sequence's steps or, with MeanOverTime, the product of both's.
type RecurrentKernel struct {
	network Recurrent
	model   *sequences.Model
	err     error
}

// Network returns the description that the kernel comes from, and whether the kernel is its NTK.
func (k *RecurrentKernel) Network() (network Recurrent, isNTK bool) {
	return k.network, k.model != nil && !k.model.Conjugate
}

// EntryCost implements [ntkcore.Costly].
func (*RecurrentKernel) EntryCost() float64 { return itemCost }

func (k *RecurrentKernel) check() error {
	switch {
	case k != nil && k.err != nil:
		return k.err
	case k == nil || k.model == nil:
		return fault.Invalid("the kernel must come from a Recurrent's NTK or NNGP")
	}
	return nil
}

// Prepare implements [ntkcore.Function].
func (k *RecurrentKernel) Prepare(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	if err := k.check(); err != nil {
		return nil, err
	}
	return k.model.Prepare(job, x)
}

// Gram returns the kernel between the sequences x and y. A nil y stands for x.
func (k *RecurrentKernel) Gram(ctx context.Context, x, y []mat.Matrix) (*mat.Dense, error) {
	return gramOfItems(ctx, k, SequenceRows, x, y)
}
