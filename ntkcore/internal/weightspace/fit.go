package weightspace

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/outliers"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/robust"
	"fastntk/ntkcore/internal/solver"
)

// Problem is a training set whose prior has been tuned on a sample.
type Problem struct {
	// Process is not conditioned, and its kernel is a closed blend. Its rows are keys, which stand for those of the Stream.
	Process *process.Process
	Stream  Stream
	// Order has all places in a random order. The first are tested, and the last are the landmarks.
	Order []int
	// Oversampling, unless nil, says for each class how many times too frequent it is among the tested rows.
	Oversampling  []float64
	Size          plan.FeatureSize
	Seed          gaussian.Seed
	FindsOutliers bool

	// Classes is empty for a regression.
	Classes    []string
	LogWeights []float64
}

// Result is a model, and what its leave-one-out predictions show.
type Result struct {
	Model  *Model
	Tested process.Tested
	// Outliers are any further observations with gross errors. There is then no model.
	Outliers []int
}

// fitter is a Fit in progress.
type fitter struct {
	Problem
	features  *Features
	observed  Observed // of all places, with each noise as a multiple of the amplitude
	posterior *posterior

	tested          []int // places
	testedFeatures  linalg.Matrix
	testedResiduals []float64
}

// Fit streams all rows through once, and then tunes the noise again. It changes the prior of the Process to that.
func (problem Problem) Fit(job *ntkcore.Job) (Result, error) {
	f := &fitter{Problem: problem, tested: problem.Order[:min(len(problem.Order), problem.Size.Tested)]}
	scope := job.Scope()
	defer scope.Release()
	if err := f.chooseFeatures(job); err != nil {
		return Result{}, err
	}
	if err := f.condition(scope); err != nil {
		return Result{}, err
	}
	p, observations := f.Process, f.testedObservations(job)
	if f.FindsOutliers {
		suspectsOf := func(target outliers.Target, _ int) []int {
			return append(target.Suspects(scope, nil), target.Farthest(f.Size.Tested)...)
		}
		if found, err := p.FindOutliers(scope, suspectsOf, observations, f.leaveOut); err != nil || len(found) > 0 {
			return Result{Outliers: found}, err
		}
	}
	tested, err := p.Test(job, observations, f.leaveOut)
	if err != nil {
		return Result{}, err
	}
	model, err := f.model(job, tested)
	return Result{Model: model, Tested: tested}, err
}

func (f *fitter) chooseFeatures(job *ntkcore.Job) error {
	closed := f.Process.Prior.Kernel.(*blend.Kernel)
	if f.features = newFeatures(closed, linearSources(closed, f.Size.Linear)); f.features.rest == nil {
		return nil
	}
	scope := job.Scope()
	defer scope.Release()
	rows, err := f.Stream.Rows(scope, f.Order[max(len(f.Order)-f.Size.Landmarks, 0):])
	if err != nil {
		return err
	}
	f.features.rest.Landmarks = f.features.forLandmarks(scope, rows).Take(job, scope.Sequence(rows.Len()))
	return f.features.rest.Prepare(job)
}

// featuresAt returns the features of the rows at some places, and their residuals.
func (f *fitter) featuresAt(job *ntkcore.Job, places []int) (linalg.Matrix, []float64, error) {
	features, residuals := linalg.New(job, len(places), f.features.Width()), job.Floats(len(places))
	return features, residuals, job.InBlocks(len(places), BlockRows, func(job *ntkcore.Job, first, end int) error {
		rows, err := f.Stream.Rows(job, places[first:end])
		if err != nil {
			return err
		}
		block, err := f.features.Of(job, rows, residuals[first:end])
		linalg.Assign(linalg.Rows(features, first, end), block)
		return err
	})
}

func (f *fitter) condition(job *ntkcore.Job) (err error) {
	if f.testedFeatures, f.testedResiduals, err = f.featuresAt(job, f.tested); err != nil {
		return err
	}
	f.observe(job)
	width := f.features.Width()
	sums := Sums{linalg.New(job, width, width), linalg.New(job, width, f.observed.Y.Cols)}
	others := linalg.SortedDistinct(job, f.Order[len(f.tested):])
	if err := f.Stream.AddTo(job, sums, f.features, others, f.observed.Take(job, others)); err != nil {
		return err
	}
	err = job.InBlocks(len(f.tested), BlockRows, func(job *ntkcore.Job, first, end int) error {
		sums.Add(job, linalg.Copy(job, linalg.Rows(f.testedFeatures, first, end)), f.observed.Take(job, f.tested[first:end]))
		return nil
	})
	if err != nil {
		return err
	}
	f.posterior = newPosterior(job, sums)
	return f.tuneNoise(job)
}

// observe counts what the features lack of the kernel as further noise. A floor keeps the leverages apart from 1.
func (f *fitter) observe(job *ntkcore.Job) {
	const leastNoise = 1e-6 // of the blend, whose variance is 1
	p, lacking := f.Process, linalg.Mean(f.testedResiduals)
	f.observed = Observed{p.Data.Y, p.Prior.Noises(job, p.Data.Weights)}
	for i, noise := range f.observed.Precisions {
		f.observed.Precisions[i] = 1 / (noise/p.Prior.Amplitude + lacking + leastNoise)
	}
}

func (f *fitter) tuneNoise(job *ntkcore.Job) error {
	const mostRows = 1000
	rows := min(len(f.tested), mostRows)
	observed := f.observed.Take(job, f.tested[:rows])
	counts, typical := job.Floats(rows), robust.Median(job, observed.Precisions)
	for i, precision := range observed.Precisions {
		counts[i] = min(precision/typical, 1)
	}
	if err := f.posterior.tune(job, linalg.Rows(f.testedFeatures, 0, rows), observed, counts, len(f.Classes) > 0); err != nil {
		return err
	}
	f.Process.Prior.Noise *= f.posterior.ridge
	f.Process.Prior.Shared *= f.posterior.ridge
	return nil
}

// testedObservations returns those of the tested rows, by their positions among all that have weight.
func (f *fitter) testedObservations(job *ntkcore.Job) []int {
	training, tested := f.Process.Training, linalg.SortedDistinct(job, f.tested)
	used := training.Used(job)
	return linalg.Where(job, len(used), func(i int) bool {
		_, isTested := slices.BinarySearch(tested, training.Places[used[i]])
		return isTested
	})
}

// leaveOut is a [process.LeaveOut]. It computes the rows that are not among the tested ones again.
func (f *fitter) leaveOut(job *ntkcore.Job, places []int) (solver.Prediction, error) {
	out := solver.NewPrediction(job, len(places), f.observed.Y.Cols)
	job = job.Scope()
	defer job.Release()
	all := solver.NewPrediction(job, f.observed.Y.Rows, out.Means.Cols)
	store := func(job *ntkcore.Job, places []int, features linalg.Matrix, residuals []float64) error {
		own, err := f.posterior.leaveOut(job, features, f.observed.Take(job, places))
		for k, place := range places {
			copy(linalg.Row(all.Means, place), linalg.Row(own.Means, k))
			all.Variances[place] = f.Process.Prior.Amplitude * (own.Variances[k] + residuals[k])
		}
		return err
	}
	tested := linalg.SortedDistinct(job, f.tested)
	others := slices.DeleteFunc(linalg.SortedDistinct(job, places), func(place int) bool {
		_, isTested := slices.BinarySearch(tested, place)
		return isTested
	})
	err := job.InBlocks(len(others), BlockRows, func(job *ntkcore.Job, first, end int) error {
		features, residuals, err := f.featuresAt(job, others[first:end])
		if err != nil {
			return err
		}
		return store(job, others[first:end], features, residuals)
	})
	err = cmp.Or(err, store(job, f.tested, f.testedFeatures, f.testedResiduals))
	copy(out.Means.Data, linalg.TakeRows(job, all.Means, places).Data)
	copy(out.Variances, linalg.Take(job, all.Variances, places))
	return out, err
}

// model calibrates any classes. For those it first corrects the counts of tested for the oversampling.
func (f *fitter) model(job *ntkcore.Job, tested process.Tested) (m *Model, err error) {
	p := f.Process
	m = &Model{
		Features: f.features, Weights: linalg.Copy(job, f.posterior.weights), Scale: p.Scale,
		Amplitude: p.Prior.Amplitude, Noise: p.NewNoise(), Classes: f.Classes, Outliers: p.Training.Outliers,
	}
	if len(f.Classes) == 0 {
		m.Draws = f.posterior.draws(job, f.Seed)
	} else {
		total := floats.Sum(tested.Counts)
		for i, class := range calibration.Labels(job, tested.Y) {
			tested.Counts[i] /= f.Oversampling[class]
		}
		floats.Scale(total/floats.Sum(tested.Counts), tested.Counts)
		m.Calibration, err = p.Calibrate(job, tested, f.LogWeights)
	}
	if m.Seen = p.Seen(job, m.Calibration); len(m.Seen.Gains) > 0 {
		m.Keys = p.Training.Rows
	}
	return m, err
}
