package gp

import (
	"context"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/tuning"
)

// Fit tunes a prior on the rows of x and the targets y, which has one column per target, and
// conditions it on them. Rows far from the origin are centred, and features are rescaled only if some
// drown others, so it is best to standardise them first. For graphs and sequences, x comes from package network.
func Fit(ctx context.Context, x, y mat.Matrix, config Config) (*Model, error) {
	f, err := newFitter(ctx, config)
	if err != nil {
		return nil, err
	}
	given, err := f.read(x, y)
	if err != nil {
		return nil, err
	}
	return f.fit(given, nil)
}

// fitter is one fit in progress.
type fitter struct {
	Config
	job    *ntkcore.Job
	budget plan.Budget
	model  *process.Model

	plan plan.Plan
	// shared, unless nil, is the kernel of all processes, with a kept matrix. Unless isSharedCurrent, that is of other rows.
	shared          *kept.Kernel
	isSharedCurrent bool
}

func newFitter(ctx context.Context, config Config) (*fitter, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	f := &fitter{Config: config, model: &process.Model{Options: config.Options}}
	f.job = compute.JobFor(ctx, config.Options, config.OnProgress, &f.model.Reported)
	f.budget, err = plan.Of(config.MaxMemory)
	return f, err
}

// mostAttempts limits how often a fit starts again without the outliers that it has found, or with its targets apart.
const mostAttempts = 5

// fit fits all observations, and again for as long as the result shows outliers or targets of unlike noise.
// It warns of any outliers but the known ones.
func (f *fitter) fit(given observations, knownOutliers []int) (*Model, error) {
	m := f.model
	m.Classes, m.FeatureNames, m.TargetNames = slices.Clone(f.Classes), slices.Clone(f.FeatureNames), slices.Clone(f.TargetNames)
	if err := f.settleKernel(&given); err != nil {
		return nil, err
	}
	var outliers []int
	groups := f.firstGroups(given.targets())
	for attempt := 1; ; attempt++ {
		a := f.newAttempt()
		if err := a.fitRows(given, outliers, groups); err != nil {
			return nil, err
		}
		more, err := a.findOutliers(m)
		earlier := len(groups)
		if err == nil && len(more) == 0 && earlier == 1 {
			groups, err = a.groupTargets(m.Processes[0])
		}
		if err != nil {
			return nil, err
		}
		if len(more) == 0 && len(groups) == earlier || attempt == mostAttempts {
			a.accept()
			f.warnOfOutliers(outliers, knownOutliers)
			return f.result(nil)
		}
		outliers = slices.Sorted(slices.Values(slices.Concat(outliers, more)))
		a.discard()
	}
}

// result returns the model, unless there is an error.
func (f *fitter) result(err error) (*Model, error) {
	if err != nil {
		return nil, err
	}
	return (*Model)(f.model.Handle()), nil
}

// fitRows merges equal rows, plans the memory, fits a process to each group of targets, and calibrates any classes.
func (f *fitter) fitRows(given observations, outliers []int, groups [][]int) (err error) {
	m := f.model
	if m.Training, err = process.MergeRows(f.job, given.x, given.weights, outliers); err != nil {
		return err
	}
	if err := f.planMemory(len(groups), given.targets()); err != nil {
		return err
	}
	given.storeTargets(f.job, &m.Training)
	if !f.isNoiseFixed() && !f.Precomputed {
		m.Training.MergeNumbered(f.job)
	}
	logWeights, err := f.logClassWeights()
	if err != nil {
		return err
	}
	if err := f.inspectRows(); err != nil {
		return err
	}
	m.Processes = nil
	for k, targets := range groups {
		p, err := f.fitProcess(targets, f.start(k, len(groups)))
		if err != nil {
			return err
		}
		m.Processes = append(m.Processes, p)
	}
	if f.hasClasses() {
		m.Calibration, err = f.calibrate(m.Processes[0], logWeights)
	}
	return err
}

// fitProcess standardises one process's targets, learns and tunes their prior, and conditions it on them.
func (f *fitter) fitProcess(targets []int, start *tuning.Start) (*process.Process, error) {
	training := f.model.Training.Of(f.job, targets)
	p := process.Process{Targets: targets, Training: training, Scale: f.scaleOf(training), Solver: f.plan.Solver, Neighbors: f.Neighbors}
	space, knownNoise := tuning.Space(f.Space), 0.0
	if training.KnowsNoise() {
		knownNoise = training.KnownNoise(f.job, p.Scale)
		space.Noise = &knownNoise
	}
	p.Data, p.TypicalWeight = training.Observe(f.job, p.Scale, knownNoise)
	varying := withVaryingTargets(f.job, p)
	if varying.Y.Cols > 0 {
		p.Tuning.Rows = training.Observations()
	}

	space, theta, err := f.learnKernel(space, varying, start)
	if err != nil {
		return nil, err
	}
	p.Tuning.Hyperparameters = theta
	if space.Kernel, err = f.withMatrix(space.Kernel, theta); err != nil {
		return nil, err
	}
	if err := f.inspectKernel(space, varying); err != nil {
		return nil, err
	}
	tuned, err := tuning.Tune(f.job, varying, space, tuning.Method{
		Vecchia: p.Solver != plan.Cholesky, Bytes: float64(f.plan.Budget), AreIndicators: f.hasClasses(), Start: start, Seed: gaussian.Seed(f.Seed),
	})
	if err != nil {
		return nil, err
	}
	p.Prior, p.Tuning.Amplitudes, p.LogEvidence = tuned.Prior, tuned.Amplitudes, tuned.LogEvidence
	if !f.isNoiseFixed() {
		p.AdoptTunedNoise(f.job)
	}
	return p.Condition(f.job, f.iteration(&p, p.Training))
}

func (f *fitter) isNoiseFixed() bool { return f.Space.Noise != nil || f.NoiseVariances != nil }

// scaleOf measures the targets. A fixed noise makes each copy an observation of its own, and a tuned one does not.
func (f *fitter) scaleOf(training process.TrainingSet) gaussian.Scale {
	return training.Scale(f.job, f.hasClasses(), !f.isNoiseFixed())
}

// withVaryingTargets returns a process's observations without any constant target, which would only pull every variance towards zero.
func withVaryingTargets(job *ntkcore.Job, p process.Process) gaussian.Observations {
	data := p.Data
	if varying := p.Training.Varying(job); len(varying) < data.Y.Cols {
		data.Y = linalg.TakeColumns(job, data.Y, varying...)
	}
	return data
}

// start returns where the tuning of process k begins, if anywhere.
func (f *fitter) start(k, processes int) *tuning.Start {
	if len(f.Start) != processes || reflect.ValueOf(f.Start[k]).IsZero() {
		return nil
	}
	return (*tuning.Start)(&f.Start[k])
}
