package gp

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/tuning"
)

// Blend returns the sum of some kernels. As the Kernel of a [Space], it leaves their weights to
// the fit, which chooses them on up to 1,000 rows. A weight may become 0.
func Blend(kernels ...ntkcore.Function) ntkcore.Function { return blend.Sum(kernels...) }

// openBlend returns the given kernel if the fit is to choose its weights, and else nil.
func (f *fitter) openBlend() *blend.Kernel {
	if open, isBlend := f.Space.Kernel.(*blend.Kernel); isBlend && open.IsOpen {
		return open
	}
	return nil
}

// closeBlend chooses the weights. Its result keeps the entries that this took.
func (f *fitter) closeBlend(open *blend.Kernel, data gaussian.Observations) (*kept.Kernel, error) {
	sample := data.Sample(f.job, f.plan.Budget.RowsForBlend(len(open.Parts())), gaussian.Seed(f.Seed))
	closed, matrix, err := tuning.Blend(f.job, open, sample, f.hasClasses())
	if err != nil {
		return nil, err
	}
	return kept.New(f.job, closed, sample.X, matrix), nil
}
