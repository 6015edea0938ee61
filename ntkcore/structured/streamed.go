package structured

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blended"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/outliers"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/weightspace"
)

// fitOnFeatures fits all items, and again for as long as the result shows outliers.
func (f *fitter) fitOnFeatures(size plan.FeatureSize) error {
	const mostAttempts = 5
	var found []int
	for attempt := 1; ; attempt++ {
		scope := f.job.Scope()
		releaseWarnings := scope.HoldWarnings()
		more, err := f.attempt(scope, size, found, !f.hasClasses() && attempt < mostAttempts)
		if err != nil || len(more) == 0 {
			f.job.Adopt(scope)
			if releaseWarnings(); len(found) > 0 {
				outliers.Warn(f.job, found, "If they are right, transform the target, say by a logarithm.")
			}
			return err
		}
		scope.Release()
		found = slices.Sorted(slices.Values(slices.Concat(found, more)))
	}
}

// attempt completes the model, unless it looks for further outliers and returns some.
func (f *fitter) attempt(job *ntkcore.Job, size plan.FeatureSize, known []int, findsOutliers bool) ([]int, error) {
	pilot := min(plan.PilotRows, size.Landmarks)
	all, err := f.newDraw(job, known, pilot)
	if err != nil {
		return nil, err
	}
	problem := weightspace.Problem{
		Stream: stream{f, all}, Order: all.order, Size: size, Seed: gaussian.Seed(f.Seed), Classes: slices.Clone(f.Classes), FindsOutliers: findsOutliers,
	}
	if f.hasClasses() {
		problem.Oversampling = f.oversampling(all, size.Tested)
		weights := calibration.ClassWeights{Factors: f.ClassWeights, Balanced: f.BalanceClasses}
		if problem.LogWeights, err = all.training.LogClassWeights(job, weights, len(f.Classes)); err != nil {
			return nil, err
		}
	}
	if problem.Process, err = f.tunedOnPilot(job, all, min(pilot, len(all.order))); err != nil {
		return nil, err
	}
	result, err := problem.Fit(job)
	if err != nil || len(result.Outliers) > 0 {
		return result.Outliers, err
	}
	f.model.Process = blended.OnFeatures(result.Model)
	return nil, f.model.Assess(job, result.Tested, result.Model.Noise)
}

// tunedOnPilot returns the process of all items, not conditioned, with the prior of an exact fit to the first of them.
func (f *fitter) tunedOnPilot(job *ntkcore.Job, all draw, items int) (*process.Process, error) {
	p := &process.Process{Training: all.training, Scale: all.training.Scale(job, f.hasClasses(), true)}
	p.Data, _ = all.training.Observe(job, p.Scale, 0)
	p.TypicalWeight = p.Data.UnitWeight(job)

	scope := job.Scope()
	defer scope.Release()
	rows, err := stream{f, all}.Rows(scope, all.order[:items])
	if err != nil {
		return nil, err
	}
	tuned, err := f.trial(scope, all, all.order[:items], rows, f.kernel)
	if err != nil {
		return nil, err
	}
	ratio := tuned.Scale.Deviations[0] / p.Scale.Deviations[0]
	units := min(max(ratio*ratio, 1e-12), 1e12)
	p.Prior = gaussian.Prior{
		Kernel: kept.Unwrap(tuned.Prior.Kernel), Amplitude: units * tuned.Prior.Amplitude, Noise: units * tuned.Prior.Noise, Shared: units * tuned.Prior.Shared,
	}
	return p, nil
}

// stream implements [weightspace.Stream].
type stream struct {
	*fitter
	draw
}

func (s stream) Rows(job *ntkcore.Job, places []int) (ntkcore.Data, error) {
	return s.rowsAt(job, linalg.TakeInts(job, s.firsts, places))
}

func (s stream) AddTo(job *ntkcore.Job, sums weightspace.Sums, features *weightspace.Features, places []int, observed weightspace.Observed) error {
	return s.source.AddTo(job, sums, blended.Featurizer{Encoder: s.model.Encoder, Features: features}, linalg.TakeInts(job, s.firsts, places), observed)
}
