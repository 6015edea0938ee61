package gp

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/inspect"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/tuning"
	"fastntk/ntkcore/network"
)

// inspectRows warns of rows that the kernel cannot see well. If the kernel is the fit's own
// choice, it centres and standardises them instead, where that is needed.
func (f *fitter) inspectRows() error {
	canCentre := f.Space.Kernel == nil && len(f.Space.Origin) == 0
	canScale := canCentre && !f.LearnScales && len(f.Space.FeatureScales) == 0 && len(f.Space.InputBiases) == 0
	geometry := f.geometry()
	geometry.AnyScales = geometry.AnyScales || canScale
	centre, err := geometry.Rows(f.job, f.model.Training.Rows, f.FeatureNames, canCentre)
	if canCentre {
		f.Space.Origin = centre
	}
	if err != nil || !canScale {
		return err
	}
	return f.standardizeIfBetter()
}

// standardizeIfBetter standardises features of which some drown others, unless the evidence prefers them as they are.
func (f *fitter) standardizeIfBetter() error {
	const sampleRows = 500
	training := f.model.Training
	geometry, err := inspect.Standardizing(training.Rows)
	if err != nil || geometry.Scales == nil {
		return err
	}
	job := f.job.Scope()
	defer job.Release()
	p := process.Process{Training: training, Scale: f.scaleOf(training)}
	p.Training.NoiseVariances = linalg.Matrix{}
	p.Data, _ = p.Training.Observe(job, p.Scale, 0)
	sample := withVaryingTargets(job, p).Sample(job, sampleRows, gaussian.Seed(f.Seed))
	given, givenErr := tuning.Tune(job, sample, tuning.Space{Origin: f.Space.Origin}, tuning.Method{Rough: true})
	standardized, standardizedErr := tuning.Tune(job, sample, tuning.Space{Origin: geometry.Origin, FeatureScales: geometry.Scales}, tuning.Method{Rough: true})
	if standardized.LogEvidence >= given.LogEvidence {
		f.Space.Origin, f.Space.FeatureScales = geometry.Origin, geometry.Scales
	}
	return cmp.Or(givenErr, standardizedErr)
}

func (f *fitter) geometry() inspect.Geometry {
	if f.Space.Kernel == nil {
		return inspect.Geometry{Origin: f.Space.Origin, Scales: f.Space.FeatureScales}
	}
	if f.Geometry != nil {
		return inspect.Geometry(*f.Geometry)
	}
	return geometryOf(f.Space.Kernel)
}

func geometryOf(kernel ntkcore.Function) inspect.Geometry {
	switch kernel := kernel.(type) {
	case *blend.Kernel:
		if len(kernel.Sources) > 0 {
			return geometryOf(kernel.Sources[0].Kernel)
		}
	case ntkcore.ReLU:
		return inspect.Geometry{Origin: kernel.Origin, Scales: kernel.FeatureScales}
	case *kept.Kernel, *network.SerialKernel, network.GraphKernel, *network.RecurrentKernel: // no features
		return inspect.Geometry{AnyScales: true, AnyOrigin: true}
	}
	return inspect.Geometry{}
}

// settleKernel takes a precomputed matrix for the kernel, and float64 for a float32 that cannot carry the rows.
func (f *fitter) settleKernel(given *observations) (err error) {
	if f.Precomputed {
		f.shared, given.x, err = kept.Read(f.job, given.x)
		f.Space.Kernel, f.isSharedCurrent = f.shared, true
		return err
	}
	coarse, isSerial := f.Space.Kernel.(*network.SerialKernel)
	if !isSerial || f.Tunable != nil || coarse.InFloat64() == nil {
		return nil
	}
	isLost, err := inspect.NeedsFloat64(f.job, coarse, given.x)
	if isLost {
		f.Space.Kernel = coarse.InFloat64()
	}
	return err
}

// inspectKernel refuses a kernel that cannot tell the rows apart, and so could only guess.
func (f *fitter) inspectKernel(space tuning.Space, data gaussian.Observations) error {
	const fewestRows, sampleRows = 10, 200
	kernel := space.Kernel
	if kernel == nil && len(space.InputBiases) > 0 && floats.Max(space.InputBiases) == 0 {
		kernel = ntkcore.ReLU{Depth: 1, FeatureScales: space.FeatureScales, Origin: space.Origin}
	}
	if kernel == nil || data.Y.Cols == 0 || data.Len() < fewestRows {
		return nil
	}
	job := f.job.Scope()
	defer job.Release()
	sample := data.Sample(job, sampleRows, gaussian.Seed(f.Seed))
	r, err := inspect.ResolutionOf(job, kernel, sample.X)
	geometry := f.geometry()
	hasFeatures := !geometry.AnyScales || !geometry.AnyOrigin
	switch {
	case err != nil:
		return err
	case r.Size < 1e-280:
		return fault.Invalid("the kernel underflows float64; rescale the features or, in a deep network, raise weight_std to about 1.4")
	case !hasFeatures && r.Spread < 1e-12:
		return errAlike
	case !hasFeatures && r.Angle < 1e-12:
		return refuseUnlessSizeTells(job, kernel, sample)
	case r.Spread < 1e-12:
		return fault.Invalid("this kernel is the same for all pairs of rows, so a model could only guess. " +
			"Standardise the features, shorten any length scale, or set tune_kernel=True")
	case r.Nearness < 1e-9 && floats.Max(data.Copies) == 0:
		f.job.Warnf(compute.Inaccurate, "This kernel sees each row as unlike all others, so new rows get the mean. "+
			"Standardise the features, lengthen any length scale, or set tune_kernel=True.")
	case r.Twins <= 0.9 || space.Noise != nil && *space.Noise == 0:
	case f.Precomputed:
		rays, err := alongRays(job, kernel, sample.X)
		if err != nil {
			return err
		}
		return refuseIfBiasHelps(job, space, sample, rays)
	case hasFeatures:
		return refuseIfBiasHelps(job, space, sample, sample.X)
	}
	return nil
}

// alongRays returns what stands in for the features behind a precomputed matrix: each row's size, and its kernel with the largest row.
func alongRays(job *ntkcore.Job, kernel ntkcore.Function, x ntkcore.Data) (ntkcore.Data, error) {
	gram, err := gaussian.Prior{Amplitude: 1, Kernel: kernel}.Gram(job, x)
	if err != nil {
		return ntkcore.Data{}, err
	}
	diagonal := linalg.Diagonal(gram)
	largest := floats.MaxIdx(diagonal)
	return dataset.Computed(x.Len(), 2, func(dst []float64, i int) {
		dst[0], dst[1] = math.Sqrt(max(diagonal[i], 0)/diagonal[largest]), linalg.Row(gram, i)[largest]/diagonal[largest]
	}).AsDense(job), nil
}

var errAlike = fault.Invalid("this kernel sees no difference between the inputs, or only one of size, so a model could only guess. " +
	"Graphs whose nodes are all alike need their degrees as labels, or normalize=False and aggregate='sum'; images and series need centring")

// refuseUnlessSizeTells takes a kernel of rank one, which sees nothing of a row but its size.
func refuseUnlessSizeTells(job *ntkcore.Job, kernel ntkcore.Function, sample gaussian.Observations) error {
	sizes, err := gaussian.Prior{Amplitude: 1, Kernel: kernel}.VariancesAt(job, sample.X)
	if err != nil {
		return err
	}
	for i, variance := range sizes {
		sizes[i] = math.Sqrt(variance)
	}
	byChance := 2 / math.Sqrt(float64(len(sizes)))
	for target := range sample.Y.Cols {
		if math.Abs(stat.Correlation(sizes, linalg.TakeColumns(job, sample.Y, target).Data, nil)) > byChance {
			return nil
		}
	}
	return errAlike
}

// refuseIfBiasHelps takes a kernel that sees most rows as multiples of others, which suits only a target that is such a multiple too.
// It holds that kernel against the default one on these features of the sample.
func refuseIfBiasHelps(job *ntkcore.Job, space tuning.Space, sample gaussian.Observations, features ntkcore.Data) error {
	space.Noise = nil
	own, ownErr := tuning.Tune(job, sample, space, tuning.Method{Rough: true})
	sample.X = features
	biased, biasedErr := tuning.Tune(job, sample, tuning.Space{}, tuning.Method{Rough: true})
	if err := cmp.Or(ownErr, biasedErr); err != nil {
		return err
	}
	numbers := float64(len(sample.Y.Data))
	explainsMost := own.LogEvidence > -numbers/2*math.Log(2*math.Pi*math.E*0.2) // as if it left a fifth of the variance
	if explainsMost || biased.LogEvidence < own.LogEvidence+5+0.3*numbers {     // errors of a third more
		return nil
	}
	return fault.Invalid("this kernel has no bias, so it cannot tell apart the rows that lie on one ray from the origin, as all do in one dimension. " +
		"Give a network a bias_std such as 1, or a NeuralTangentKernel an input_bias; or leave both kernel and input_bias out")
}
