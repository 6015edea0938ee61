package gp

import (
	"context"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"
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
// conditions it on them. Rows far from the origin are centred, but no feature is rescaled,
// so standardise them first. For graphs and sequences, x comes from package network.
func Fit(ctx context.Context, x, y mat.Matrix, config Config) (*Model, error) {
	f, err := newFitter(ctx, config)
	if err != nil {
		return nil, err
	}
	given, err := f.read(x, y)
	if err != nil {
		return nil, err
	}
	return f.fit(given)
}

// fitter is one fit in progress.
type fitter struct {
	Config
	job    *ntkcore.Job
	budget plan.Budget
	model  *process.Model

	plan plan.Plan
	// shared, unless nil, is the kernel of all processes, with its kept matrix.
	shared *kept.Kernel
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

// fit merges equal rows, plans the memory, fits each process, and calibrates any classes.
func (f *fitter) fit(given observations) (*Model, error) {
	m := f.model
	m.Classes, m.FeatureNames, m.TargetNames = slices.Clone(f.Classes), slices.Clone(f.FeatureNames), slices.Clone(f.TargetNames)
	var err error
	if f.Precomputed {
		if f.shared, given.x, err = kept.Read(f.job, given.x); err != nil {
			return nil, err
		}
		f.Space.Kernel = f.shared
	}
	if m.Training, err = process.MergeRows(f.job, given.x, given.weights); err != nil {
		return nil, err
	}
	processes := 1
	if f.PerTarget {
		processes = given.targets()
	}
	if err := f.planMemory(processes, given.targets()/processes); err != nil {
		return nil, err
	}
	given.storeTargets(f.job, &m.Training)
	logFactors, err := f.logClassWeights(given)
	if err != nil {
		return nil, err
	}
	if err := f.inspectRows(); err != nil {
		return nil, err
	}
	for k, training := range m.Training.Split(f.job, processes) {
		p, err := f.fitProcess(training, f.targetNames(k, processes), f.start(k, processes))
		if err != nil {
			return nil, err
		}
		m.Processes = append(m.Processes, p)
	}
	if f.hasClasses() {
		if m.Softmax, err = f.calibrate(m.Processes[0], given.labels); err != nil {
			return nil, err
		}
		floats.Add(m.Softmax.Offsets, logFactors)
	}
	return (*Model)(m.Handle()), nil
}

// fitProcess standardises one process's targets, learns and tunes their prior, and conditions it on them.
func (f *fitter) fitProcess(training process.TrainingSet, names []string, start *tuning.Start) (*process.Process, error) {
	p := process.Process{Training: training, Scale: training.Scale(f.job, f.hasClasses()), Solver: f.plan.Solver, Neighbors: f.Neighbors}
	if err := f.inspectTargets(p, names); err != nil {
		return nil, err
	}
	space, knownNoise := tuning.Space(f.Space), 0.0
	if training.KnowsNoise() {
		knownNoise = training.KnownNoise(f.job, p.Scale)
		space.Noise = &knownNoise
	}
	p.Data, p.TypicalWeight = training.Observe(f.job, p.Scale, knownNoise)
	varying := withVaryingTargets(f.job, p)
	if varying.Y.Cols > 0 {
		p.Tuning.Rows = varying.Len()
	}

	space, theta, err := f.learnKernel(space, varying, start)
	if err != nil {
		return nil, err
	}
	p.Tuning.Hyperparameters = theta
	if space.Kernel, err = f.withMatrix(space.Kernel, theta); err != nil {
		return nil, err
	}
	method := tuning.Method{Vecchia: p.Solver != plan.Cholesky, Bytes: float64(f.plan.Budget), Start: start, Seed: gaussian.Seed(f.Seed)}
	if f.hasClasses() {
		return f.fitIndicators(p, varying, space, method)
	}
	fitted, err := f.tuneAndCondition(p, varying, space, method)
	if err == nil && varying.Y.Cols > 1 && space.Noise == nil {
		err = f.inspectNoise(fitted, names)
	}
	return fitted, err
}

// withVaryingTargets returns a process's observations without any constant target, which would only pull every variance towards zero.
func withVaryingTargets(job *ntkcore.Job, p process.Process) gaussian.Observations {
	data := p.Data
	if varying := p.Training.Varying(job); len(varying) < data.Y.Cols {
		data.Y = linalg.TakeColumns(job, data.Y, varying...)
	}
	return data
}

func (f *fitter) tuneAndCondition(p process.Process, varying gaussian.Observations, space tuning.Space, method tuning.Method) (*process.Process, error) {
	tuned, err := tuning.Tune(f.job, varying, space, method)
	if err != nil {
		return nil, err
	}
	p.Prior, p.Tuning.Amplitudes, p.LogEvidence = tuned.Prior, tuned.Amplitudes, tuned.LogEvidence
	return p.Condition(f.job, f.iteration(&p, p.Training))
}

// start returns where the tuning of process k begins, if anywhere.
func (f *fitter) start(k, processes int) *tuning.Start {
	if len(f.Start) != processes || reflect.ValueOf(f.Start[k]).IsZero() {
		return nil
	}
	return (*tuning.Start)(&f.Start[k])
}
