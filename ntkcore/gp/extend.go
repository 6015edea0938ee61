package gp

import (
	"context"
	"iter"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/kernelspec"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/outliers"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/tile"
)

// Up to alwaysRetuned observations, each further one may change what tuning finds, and a fit costs next to nothing.
const alwaysRetuned = 16

// Extend returns the model with further observations. The model itself stays as it is.
//
// It keeps the priors and the calibration, and the exact solver then takes O(n²) time for each row. But once the
// observations have doubled since the last tuning, or a constant target starts to vary, it fits them all afresh.
// So give the config of the first fit, with the new rows' weights and noise variances.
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
	known := earlier.Training.Outliers
	if f.needsTuning(earlier, all) {
		f.reuseMatrix(earlier.Processes[0].Prior.Kernel)
		return f.fit(all, known)
	}
	f.model.Classes, f.model.Calibration, f.model.Python = earlier.Classes, earlier.Calibration, earlier.Python
	f.model.FeatureNames, f.model.TargetNames = earlier.FeatureNames, earlier.TargetNames
	if !f.hasFarTargets(earlier, all) {
		return f.result(f.extend(earlier, all, known))
	}

	// The earlier outliers are judged again, since the new rows may show that they were right.
	trial := f.newAttempt()
	if err := trial.extend(earlier, all, nil); err != nil {
		return nil, err
	}
	outliers, err := trial.findOutliers(f.model)
	if err != nil {
		return nil, err
	}
	if len(outliers) == 0 { // or too many, of which the trial has warned
		trial.accept()
		return f.result(nil)
	}
	trial.discard()
	f.warnOfOutliers(outliers, known)
	return f.result(f.extend(earlier, all, outliers))
}

// extend conditions the earlier model's priors on all observations but some outliers.
func (f *fitter) extend(earlier *process.Model, all observations, outliers []int) (err error) {
	grown := f.model
	if grown.Training, err = process.MergeRows(f.job, all.x, all.weights, outliers); err != nil {
		return err
	}
	processes := len(earlier.Processes)
	request := plan.Request{Size: grown.Training.Size(tile.Count(all.targets(), processes)), Solver: earlier.Processes[0].Solver, Processes: processes}
	if f.plan, err = f.budget.Choose(f.job, request); err != nil {
		return err
	}
	all.storeTargets(f.job, &grown.Training)
	grown.Processes = nil
	for _, p := range earlier.Processes {
		training, scale := grown.Training.Of(f.job, p.Targets), p.Scale
		if !training.KnowsNoise() { // another scale would change what known variances mean to every row of the factor
			scale = f.scaleOf(training)
		}
		extended, err := p.Extend(f.job, training, scale, f.isNoiseFixed(), f.iteration(p, training))
		if err != nil {
			return err
		}
		grown.Processes = append(grown.Processes, extended)
	}
	return nil
}

// newRows yields the positions of the new observations that have weight.
func newRows(earlier *process.Model, all observations) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := len(earlier.Training.Places); i < len(all.weights); i++ {
			if all.weights[i] > 0 && !yield(i) {
				return
			}
		}
	}
}

// needsTuning reports whether the observations have outgrown the model's tuning.
func (f *fitter) needsTuning(earlier *process.Model, all observations) bool {
	job := f.job.Scope()
	defer job.Release()
	t, added, tunedOn := earlier.Training, 0, 0
	varying, first := t.Varying(job), t.Used(job)[0]
	for i := range newRows(earlier, all) {
		added++
		for target, constant := range linalg.Row(t.Y, first) {
			if _, varies := slices.BinarySearch(varying, target); !varies && all.target(i, target) != constant {
				return true
			}
		}
	}
	for _, p := range earlier.Processes {
		tunedOn = max(tunedOn, p.Tuning.Rows)
	}
	count := t.Observations() + added
	return added > 0 && tunedOn > 0 && (count >= 2*tunedOn || count <= alwaysRetuned)
}

// hasFarTargets reports whether any new observation lies far enough from the earlier ones to be an outlier.
func (f *fitter) hasFarTargets(earlier *process.Model, all observations) bool {
	if f.takesTargetsAsTheyAre() {
		return false
	}
	for i := range newRows(earlier, all) {
		for _, p := range earlier.Processes {
			for k, target := range p.Targets {
				if math.Abs(all.target(i, target)-p.Scale.Means[k]) > outliers.LeastDistance*p.Scale.Deviations[k] {
					return true
				}
			}
		}
	}
	return false
}

// reuseMatrix lets the fit look up the entries that an earlier kernel has kept, if that is the same as its own.
func (f *fitter) reuseMatrix(earlier ntkcore.Function) {
	withMatrix, isKept := earlier.(*kept.Kernel)
	if !isKept || f.learnsKernel() {
		return
	}
	if own := kernelspec.Of(f.Space.Kernel); !own.IsForeign() && reflect.DeepEqual(own, kernelspec.Of(withMatrix.Inner)) {
		f.shared = withMatrix
	}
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
