package gp

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/process"
)

// Extend returns the model with further observations, at the priors and the calibration that it has. The
// exact solver takes O(n²) time for each row. The model itself stays as it is.
//
// The config describes the new rows' weights and noise variances, and what the work may use. Its other
// settings count only if the model had nothing but constant targets to tune on; Extend then fits afresh.
func (m *Model) Extend(ctx context.Context, x, y mat.Matrix, config Config) (*Model, error) {
	earlier, err := m.fitted()
	if err != nil {
		return nil, err
	}
	config.Classes, config.FeatureNames, config.TargetNames = earlier.Classes, earlier.FeatureNames, earlier.TargetNames
	f, err := newFitter(ctx, config)
	if err != nil {
		return nil, err
	}
	all, err := f.readAfter(earlier, x, y)
	if err != nil {
		return nil, err
	}
	grown := f.model
	if grown.Training, err = process.MergeRows(f.job, all.x, all.weights); err != nil {
		return nil, err
	}
	processes := len(earlier.Processes)
	request := plan.Request{Size: grown.Training.Size(all.targets() / processes), Solver: earlier.Processes[0].Solver, Processes: processes}
	if f.plan, err = f.budget.Choose(f.job, request); err != nil {
		return nil, err
	}
	all.storeTargets(f.job, &grown.Training)
	parts := grown.Training.Split(f.job, processes)
	for k, p := range earlier.Processes {
		if p.Tuning.Rows == 0 && len(parts[k].Varying(f.job)) > 0 {
			return f.fit(all)
		}
	}

	grown.Classes, grown.Softmax, grown.Python = earlier.Classes, earlier.Softmax, earlier.Python
	grown.FeatureNames, grown.TargetNames = earlier.FeatureNames, earlier.TargetNames
	for k, p := range earlier.Processes {
		scale := p.Scale // another would change what known variances mean to every row of the factor
		if !parts[k].KnowsNoise() {
			scale = parts[k].Scale(f.job, f.hasClasses())
		}
		extended, err := p.Extend(f.job, parts[k], scale, f.iteration(p, parts[k]))
		if err != nil {
			return nil, err
		}
		grown.Processes = append(grown.Processes, extended)
	}
	f.warnIfOutgrown(earlier)
	return (*Model)(grown.Handle()), nil
}

// readAfter checks new observations, and returns them after all that a model was given.
func (f *fitter) readAfter(earlier *process.Model, x, y mat.Matrix) (observations, error) {
	f.FeatureNames, f.TargetNames = nil, nil // a wrong width gets its own error below
	o, err := f.read(x, y)
	f.FeatureNames, f.TargetNames = earlier.FeatureNames, earlier.TargetNames
	if err != nil {
		return o, err
	}
	t := earlier.Training
	switch {
	case o.targets() != t.Y.Cols:
		return o, fault.Invalid("y has %d targets, but the model was fitted to %d", o.targets(), t.Y.Cols)
	case t.KnowsNoise() && f.NoiseVariances == nil:
		return o, fault.Invalid("the model was fitted with noise_variance, so new rows must come with it too; or call fit on all the rows")
	case !t.KnowsNoise() && f.NoiseVariances != nil:
		return o, fault.Invalid("the model was fitted without noise_variance, so new rows must come without it too; or call fit on all the rows")
	}
	if err := earlier.CheckRows(o.x, true); err != nil {
		return o, err
	}
	o.x = t.GivenRows(f.job).Stack(f.job, o.x)
	o.weights = linalg.Join(f.job, t.Weights, o.weights)
	if f.hasClasses() {
		o.labels = slices.Concat(calibration.Labels(f.job, t.Y), o.labels)
		return o, nil
	}
	o.y = linalg.Stack(f.job, t.Y, o.y)
	o.noiseVariances = linalg.Stack(f.job, t.NoiseVariances, o.noiseVariances)
	return o, nil
}

// warnIfOutgrown warns once a tuning on few rows serves ten times as many.
func (f *fitter) warnIfOutgrown(earlier *process.Model) {
	const fewRows, outgrown = 30, 10
	tunedOn, before, after := earlier.Processes[0].Tuning.Rows, earlier.Training.Rows.Len(), f.model.Training.Rows.Len()
	if tunedOn < fewRows && before < outgrown*tunedOn && outgrown*tunedOn <= after {
		f.job.Warnf(compute.Inaccurate, "partial_fit keeps the hyperparameters that were tuned on %d rows, and there are now %d. "+
			"To tune them again, call fit on all the rows, with warm_start=True.", tunedOn, after)
	}
}
