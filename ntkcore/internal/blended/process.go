package blended

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/weightspace"
)

// Process is an exact process or one on features, and what the two have in common.
type Process struct {
	Classes  []string
	Outliers []int
	Blend    *blend.Kernel // or nil, if a file has another kernel

	predictor   predictor
	calibration process.Calibration
	unit        float64 // the targets' deviation
}

// predictor takes the rows of a few items, and their keys.
type predictor interface {
	Logits(job *ntkcore.Job, rows, keys ntkcore.Data, visit func(row int, logits []float64)) error
	// Moments writes each row's mean and, unless deviations is empty, that of a new observation.
	Moments(job *ntkcore.Job, rows, keys ntkcore.Data, means, deviations []float64) error
}

// Exact returns the Process of a model that has only one.
func Exact(m *process.Model) Process {
	p := m.Processes[0]
	kernel, _ := kept.Unwrap(p.Prior.Kernel).(*blend.Kernel)
	return Process{m.Classes, m.Training.Outliers, kernel, exact{m}, m.Calibration, p.Scale.Deviations[0]}
}

// OnFeatures returns the Process of a model.
func OnFeatures(m *weightspace.Model) Process {
	return Process{m.Classes, m.Outliers, m.Features.Blend, m, m.Calibration, m.Scale.Deviations[0]}
}

// exact knows its training rows, and so needs no keys.
type exact struct{ model *process.Model }

func (e exact) Logits(job *ntkcore.Job, rows, _ ntkcore.Data, visit func(row int, logits []float64)) error {
	return e.model.Logits(job, rows, visit)
}

func (e exact) Moments(job *ntkcore.Job, rows, _ ntkcore.Data, means, deviations []float64) error {
	out := process.Prediction{Means: linalg.Column(means), WithNoise: true}
	if len(deviations) > 0 {
		out.Deviations = linalg.Column(deviations)
	}
	return e.model.Predict(job, rows, out)
}
