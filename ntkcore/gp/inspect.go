package gp

import (
	"strconv"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/inspect"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/network"
)

// inspectRows warns of rows that the kernel cannot see well. If the kernel is the fit's own
// choice, it centres rows that lie far from the origin instead.
func (f *fitter) inspectRows() error {
	canCentre := f.Space.Kernel == nil && len(f.Space.Origin) == 0
	centre, err := f.geometry().Rows(f.job, f.model.Training.Rows, f.FeatureNames, canCentre)
	if canCentre {
		f.Space.Origin = centre
	}
	return err
}

func (f *fitter) geometry() inspect.Geometry {
	if f.Space.Kernel == nil {
		return inspect.Geometry{Origin: f.Space.Origin, Scales: f.Space.FeatureScales}
	}
	if f.Geometry != nil {
		return inspect.Geometry(*f.Geometry)
	}
	switch kernel := f.Space.Kernel.(type) {
	case ntkcore.ReLU:
		return inspect.Geometry{Origin: kernel.Origin, Scales: kernel.FeatureScales}
	case *kept.Kernel, *network.SerialKernel, network.GraphKernel, *network.RecurrentKernel: // no features
		return inspect.Geometry{AnyScales: true, AnyOrigin: true}
	}
	return inspect.Geometry{}
}

// targetNames returns the names of the targets of process k, for warnings.
func (f *fitter) targetNames(k, processes int) []string {
	switch {
	case processes == 1:
		return f.TargetNames
	case len(f.TargetNames) == 0:
		return []string{strconv.Itoa(k)}
	}
	return f.TargetNames[k : k+1]
}

// inspectTargets warns if a few outliers would decide a regression.
func (f *fitter) inspectTargets(p process.Process, names []string) error {
	if f.hasClasses() {
		return nil
	}
	job := f.job.Scope()
	defer job.Release()
	weights := job.Floats(len(p.Training.Weights))
	for _, i := range p.Training.Used(job) {
		weights[i] = p.Training.Weights[i]
	}
	return inspect.Targets(job, p.Scale.Standardize(linalg.Copy(job, p.Training.Y)), weights, names)
}

// inspectNoise warns if the targets of a process clearly need different noises.
func (f *fitter) inspectNoise(p *process.Process, names []string) error {
	posterior, err := p.Posterior(f.job)
	if err != nil {
		return err
	}
	ratios, rows, err := solver.NoiseRatios(f.job, posterior)
	if err == nil {
		inspect.UnequalNoise(f.job, ratios, rows, names)
	}
	return err
}
