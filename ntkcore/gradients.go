package ntkcore

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/adjoint"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
)

// Differentiable is a Function with analytic gradients in its rows, which must be dense.
type Differentiable interface {
	// RowGradients sets row i of dst to Σ_j coefficients[i][j]·∂k(x_i, y_j)/∂x_i.
	// One row of coefficients may serve all. It returns Σ_ij coefficients[i][j]·k(x_i, y_j),
	// split into the kernel's parts if it has several.
	RowGradients(job *Job, x, y Data, coefficients, dst []float64) (sums []float64, err error)
	// GramGradients sets dst to the gradient of Σ_ij coefficients[i][j]·k(x_i, x_j), in which both arguments move.
	// It returns that sum as RowGradients does.
	GramGradients(job *Job, x Data, coefficients, dst []float64) (sums []float64, err error)
	// DiagonalGradients sets row i of dst to ∂k(x_i, x_i)/∂x_i.
	DiagonalGradients(job *Job, x Data, dst []float64) error
}

// InputGradient returns the gradient of Σ_ij weights[i][j]·k(x_i, y_j) in x. A nil y stands for x, which then moves on both sides.
//
// Where a kink gives the kernel a cusp, as between equal rows, the result is the mean of the slopes on either side.
func InputGradient(ctx context.Context, kernel Differentiable, x, y, weights mat.Matrix) (*mat.Dense, error) {
	if kernel == nil {
		return nil, errNilKernel
	}
	job := &Job{Context: ctx}
	left, leftErr := dataset.Of(x)
	factors, factorsErr := dataset.Of(weights)
	right, rightErr := left, leftErr
	if y != nil {
		right, rightErr = dataset.Of(y)
	}
	if err := cmp.Or(leftErr, rightErr, factorsErr); err != nil {
		return nil, err
	}
	if factors.Len() != left.Len() || factors.Features() != right.Len() {
		return nil, fault.Invalid("the weights are %d × %d, but the kernel matrix is %d × %d", factors.Len(), factors.Features(), left.Len(), right.Len())
	}
	gradient := mat.NewDense(left.Len(), left.Features(), nil)
	var err error
	if y == nil {
		_, err = kernel.GramGradients(job, left, factors.Dense(job), gradient.RawMatrix().Data)
	} else {
		_, err = kernel.RowGradients(job, left, right, factors.Dense(job), gradient.RawMatrix().Data)
	}
	if err != nil {
		return nil, err
	}
	return gradient, nil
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
	weights, err := adjoint.Between(coefficients, x.Len(), y.Len())
	if err != nil {
		return nil, err
	}
	return k.gradients(job, x, y, weights, dst)
}

// GramGradients implements [Differentiable].
func (k ReLU) GramGradients(job *Job, x Data, coefficients, dst []float64) ([]float64, error) {
	weights, err := adjoint.Within(coefficients, x.Len())
	if err != nil {
		return nil, err
	}
	return k.gradients(job, x, x, weights, dst)
}

func (k ReLU) gradients(job *Job, x, y Data, weights adjoint.Weights, dst []float64) ([]float64, error) {
	if err := fault.CheckSize("the result", dst, x.Len(), x.Features()); err != nil {
		return nil, err
	}
	job = job.Scope()
	defer job.Release()
	left, err := k.rows(job, x)
	right := left
	if err == nil && !weights.Symmetric {
		right, err = k.rows(job, y)
	}
	if err != nil {
		return nil, err
	}
	sums, err := k.formula().Contract(job, left, right, weights, dst)
	for at := range dst {
		dst[at] *= k.featureScale(at % x.Features())
	}
	return sums, err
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
	return k.scaleDerivatives(job, x, 0, x.Features(), dst)
}

// InputBiasDerivative writes the derivative of K(x, x) in the logarithm of the InputBias to dst.
func (k ReLU) InputBiasDerivative(job *Job, x Data, dst []float64) error {
	return k.scaleDerivatives(job, x, x.Features(), x.Features()+1, dst)
}

func (k ReLU) scaleDerivatives(job *Job, x Data, first, end int, dst []float64) error {
	n := x.Len()
	if err := fault.CheckSize("the gradient", dst, end-first, n*n); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	rows, err := k.rows(job, x.AsDense(job))
	if err != nil {
		return err
	}
	return k.formula().ScaleDerivatives(job.Context, job.Options, rows, first, end, dst)
}
