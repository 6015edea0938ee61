package solver

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
)

// sumOfKernels differentiates a weighted sum, term by term.
type sumOfKernels struct {
	kernels []ntkcore.Differentiable
	weights []float64
}

// termGradients writes those of one term, and returns its sums.
type termGradients func(kernel ntkcore.Differentiable, dst []float64) (sums []float64, err error)

func (s sumOfKernels) add(job *ntkcore.Job, dst []float64, gradients termGradients) ([]float64, error) {
	job = job.Scope()
	defer job.Release()
	own, total := job.Floats(len(dst)), 0.0
	clear(dst)
	for k, kernel := range s.kernels {
		sums, err := gradients(kernel, own)
		if err != nil {
			return nil, err
		}
		floats.AddScaled(dst, s.weights[k], own)
		total += s.weights[k] * floats.Sum(sums)
	}
	return []float64{total}, nil
}

func (s sumOfKernels) RowGradients(job *ntkcore.Job, x, y ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	return s.add(job, dst, func(kernel ntkcore.Differentiable, dst []float64) ([]float64, error) {
		return kernel.RowGradients(job, x, y, coefficients, dst)
	})
}

func (s sumOfKernels) GramGradients(job *ntkcore.Job, x ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	return s.add(job, dst, func(kernel ntkcore.Differentiable, dst []float64) ([]float64, error) {
		return kernel.GramGradients(job, x, coefficients, dst)
	})
}

func (s sumOfKernels) DiagonalGradients(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
	_, err := s.add(job, dst, func(kernel ntkcore.Differentiable, dst []float64) ([]float64, error) {
		return nil, kernel.DiagonalGradients(job, x, dst)
	})
	return err
}
