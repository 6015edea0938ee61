package ntkcore

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/fault"
)

// Differentiable is a Function with analytic gradients in its rows, which must be dense.
type Differentiable interface {
	// RowGradients sets row i of dst to Σ_j coefficients[i][j]·∂k(x_i, y_j)/∂x_i.
	// One row of coefficients may serve all. It returns Σ_ij coefficients[i][j]·k(x_i, y_j),
	// split into the kernel's parts if it has several.
	RowGradients(job *Job, x, y Data, coefficients, dst []float64) (sums []float64, err error)
	// DiagonalGradients sets row i of dst to ∂k(x_i, x_i)/∂x_i.
	DiagonalGradients(job *Job, x Data, dst []float64) error
}

func (k ReLU) featureScale(feature int) float64 {
	if len(k.FeatureScales) == 0 {
		return 1
	}
	return k.FeatureScales[feature]
}

// RowGradients implements [Differentiable]. Its sums are
// those of the part that grows with the rows' norms, and of the part due to Bias.
func (k ReLU) RowGradients(job *Job, x, y Data, coefficients, dst []float64) ([]float64, error) {
	if err := fault.CheckSize("the result", dst, x.Len(), x.Features()); err != nil {
		return nil, err
	}
	job = job.Scope()
	defer job.Release()
	left, err := k.rows(job, x)
	if err != nil {
		return nil, err
	}
	right, err := k.rows(job, y)
	if err != nil {
		return nil, err
	}
	stride := x.Features() + 3
	contracted := job.Floats(x.Len() * stride)
	if err := k.formula().Contract(job.Context, job.Options, left, right, coefficients, contracted); err != nil {
		return nil, err
	}
	sums := make([]float64, 2)
	for i := range x.Len() {
		row := contracted[i*stride:][:stride]
		for feature := range x.Features() {
			dst[i*x.Features()+feature] = row[feature] * k.featureScale(feature)
		}
		floats.Add(sums, row[stride-2:])
	}
	return sums, nil
}

// DiagonalGradients implements [Differentiable].
func (k ReLU) DiagonalGradients(job *Job, x Data, dst []float64) error {
	if err := fault.CheckSize("the result", dst, x.Len(), x.Features()); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	mapped, err := k.mapped(job, x)
	if err != nil {
		return err
	}
	// k(x, x) = (factor·|x|)² + a constant
	factor := math.Sqrt(float64(k.Depth+1)) * k.OutputScale()
	for at, value := range mapped.Dense(job) {
		dst[at] = 2 * (value * factor) * (factor * k.featureScale(at%x.Features()))
	}
	return nil
}

// ScaleDerivatives writes the derivative of K(x, x) in the logarithm of each of
// the FeatureScales to dst, one whole matrix after the other.
func (k ReLU) ScaleDerivatives(job *Job, x Data, dst []float64) error {
	n := x.Len()
	if err := fault.CheckSize("the gradient", dst, x.Features(), n*n); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	rows, err := k.rows(job, x.AsDense(job))
	if err != nil {
		return err
	}
	return k.formula().ScaleDerivatives(job.Context, job.Options, rows, dst)
}
