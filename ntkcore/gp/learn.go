package gp

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/optimize"
	"fastntk/ntkcore/internal/tuning"
)

// Learning computes a matrix at each of its many steps, so a costly kernel gets a small sample.
const mostCostlyRows = 100

// learnsKernel reports whether a given kernel depends on the targets in the end.
func (f *fitter) learnsKernel() bool {
	return f.Space.Kernel != nil && (f.LearnScales || f.Tunable != nil || f.openBlend() != nil)
}

// learnKernel returns the space with any feature scales, weights and hyperparameters learned, and those
// hyperparameters. All go by a sample, whatever the solver.
func (f *fitter) learnKernel(space tuning.Space, data gaussian.Observations, start *tuning.Start) (_ tuning.Space, theta []float64, err error) {
	job := f.job.Scope()
	defer job.Release()
	l := learner{fitter: f, job: job, data: data, noise: space.Noise, start: start}
	if start != nil && f.LearnScales && len(start.FeatureScales) == data.X.Features() {
		l.earlierScales = start.FeatureScales
	}
	switch {
	case space.Kernel == nil && f.LearnScales:
		space.FeatureScales, err = l.scalesForReLU(space)
	case f.openBlend() != nil && !f.LearnScales && f.Tunable == nil:
		space.Kernel, err = f.closeBlend(f.openBlend(), data)
	case f.learnsKernel():
		space.Kernel, theta, err = l.givenKernel(space.Kernel)
	}
	return space, theta, err
}

// learner learns the kernel of one process.
type learner struct {
	*fitter
	job           *ntkcore.Job
	data          gaussian.Observations
	noise         *float64
	start         *tuning.Start
	earlierScales []float64
}

func (l learner) equalScales() []float64 { return slices.Repeat([]float64{1}, l.data.X.Features()) }

func (l learner) scalesForReLU(space tuning.Space) ([]float64, error) {
	if l.data.Y.Cols == 0 || l.data.X.Features() == 1 {
		return l.equalScales(), nil
	}
	sample, err := tuning.DenseSample(l.job, l.data, space.Origin, l.plan.Budget, gaussian.Seed(l.Seed))
	if err != nil {
		return nil, err
	}
	space.Origin, space.FeatureScales = nil, l.earlierScales
	rough, err := tuning.Tune(l.job, sample, space, tuning.Method{Rough: true, Start: l.start, Seed: gaussian.Seed(l.Seed)})
	if err != nil {
		return nil, err
	}
	unscaled := rough.Prior.Kernel.(ntkcore.ReLU)
	unscaled.FeatureScales = nil
	loss := tuning.ScaleLoss{
		Objective: tuning.Evidence{}, Family: tuning.Family{Kernel: unscaled, AnyBias: rough.Family.AnyBias}, Data: sample.WithOneNoise(l.job, rough.Prior),
		// The scales' common size stands in for the input bias, which is chosen again afterwards.
		FreeSize:   len(space.InputBiases) == 0 && space.Bias == nil,
		FixedNoise: l.noise != nil,
	}
	scales, err := loss.Learn(l.job, rough.WithOneNoise(), l.earlierScales)
	return tuning.Balanced(scales), err
}

// givenKernel tunes the hyperparameters, learns the scales, and then tunes the hyperparameters again.
func (l learner) givenKernel(kernel ntkcore.Function) (_ ntkcore.Function, theta []float64, err error) {
	if l.data.Y.Cols == 0 {
		if l.LearnScales {
			kernel = ntkcore.WithFeatureScales(kernel, l.equalScales())
		}
		return kernel, nil, nil
	}
	if l.EntryCost > kept.CostlyEntry {
		l.data = l.data.Sample(l.job, mostCostlyRows, gaussian.Seed(l.Seed))
	}
	if l.Tunable != nil {
		theta = l.firstHyperparameters()
		if l.earlierScales == nil {
			kernel, theta, err = l.tuned(theta, nil)
		} else {
			kernel, err = l.Tunable.Kernel(theta)
		}
	}
	if err != nil || !l.LearnScales {
		return kernel, theta, err
	}
	scales, err := l.scalesFor(kernel)
	if err == nil && l.Tunable != nil {
		kernel, theta, err = l.tuned(theta, scales)
	}
	return ntkcore.WithFeatureScales(kernel, scales), theta, err
}

// firstHyperparameters returns those of the earlier optimum, if it has as many, and else the given ones.
func (l learner) firstHyperparameters() []float64 {
	if l.start == nil || len(l.start.Hyperparameters) != len(l.Tunable.Start) {
		return l.Tunable.Start
	}
	theta := slices.Clone(l.start.Hyperparameters)
	optimize.Bounds{Lower: l.Tunable.Lower, Upper: l.Tunable.Upper}.Clip(theta)
	return theta
}

// tuned returns the best kernel for the rows times any scales, and its hyperparameters.
func (l learner) tuned(start, scales []float64) (ntkcore.Function, []float64, error) {
	tunable, data := tuning.Tunable(*l.Tunable), l.data
	tunable.Start = start
	var err error
	if data.X, err = ntkcore.ScaledDistance(scales).Embed(l.job, data.X); err != nil {
		return nil, nil, err
	}
	theta, err := tunable.Tune(l.job, data, l.noise, l.plan.Budget, gaussian.Seed(l.Seed))
	if err != nil {
		return nil, nil, err
	}
	kernel, err := tunable.Kernel(theta)
	return kernel, theta, err
}

func (l learner) scalesFor(kernel ntkcore.Function) ([]float64, error) {
	sample, err := tuning.DenseSample(l.job, l.data, nil, l.plan.Budget, gaussian.Seed(l.Seed))
	if err != nil {
		return nil, err
	}
	rough, err := tuning.Tune(l.job, sample, tuning.Space{Kernel: kernel, Noise: l.noise}, tuning.Method{Rough: true, Seed: gaussian.Seed(l.Seed)})
	if err != nil {
		return nil, err
	}
	loss := tuning.ScaleLoss{Objective: tuning.Evidence{}, Family: rough.Family, Data: sample.WithOneNoise(l.job, rough.Prior), FreeSize: true, FixedNoise: l.noise != nil}
	return loss.Learn(l.job, rough.WithOneNoise(), l.earlierScales)
}
