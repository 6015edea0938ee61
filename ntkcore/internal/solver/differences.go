package solver

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
)

// Differentiable returns the kernel's own gradients, or else central differences
// whose steps suit the rows of typical.
func Differentiable(job *ntkcore.Job, kernel ntkcore.Function, typical ntkcore.Data) ntkcore.Differentiable {
	kernel = kept.Unwrap(kernel)
	if analytic, ok := kernel.(ntkcore.Differentiable); ok {
		return analytic
	}
	if mixture, ok := kernel.(*blend.Kernel); ok && mixture.IsPlainSum() {
		var terms sumOfKernels
		for _, source := range mixture.Sources {
			terms.kernels = append(terms.kernels, Differentiable(job, source.Kernel, typical))
			terms.weights = append(terms.weights, source.Parts[0].Weight)
		}
		return terms
	}
	return differences{kernel, stepsFor(job, typical)}
}

// differences differentiates any kernel, at two evaluations per feature.
type differences struct {
	kernel ntkcore.Function
	steps  []float64
}

// stepsFor returns steps that follow each feature's spread, but stand out from the rounding of its size.
func stepsFor(job *ntkcore.Job, x ntkcore.Data) []float64 {
	const share = 1e-5
	steps := job.Floats(x.Features())
	job = job.Scope()
	defer job.Release()
	values, column := x.Dense(job), job.Floats(x.Len())
	for feature := range steps {
		for i := range column {
			column[i] = values[i*x.Features()+feature]
		}
		size := floats.Norm(column, math.Inf(1))
		if floats.Min(column) == floats.Max(column) {
			steps[feature] = share * max(size, 1)
		} else {
			steps[feature] = max(share*stat.PopStdDev(column, nil), 1e-11*size)
		}
	}
	return steps
}

// rowFunction writes one number per row of x to dst.
type rowFunction func(job *ntkcore.Job, x ntkcore.Data, dst []float64) error

func (d differences) gradients(job *ntkcore.Job, f rowFunction, x ntkcore.Data, dst []float64) error {
	job = job.Scope()
	defer job.Release()
	n, features := x.Len(), x.Features()
	values := x.Dense(job)
	moved := linalg.Copy(job, linalg.Shaped(n, features, values)).Data
	rows, err := dataset.Dense(n, features, moved)
	if err != nil {
		return err
	}
	move := func(feature int, step float64) {
		for at := feature; at < len(values); at += features {
			moved[at] = values[at] + step
		}
	}
	up, down := job.Floats(n), job.Floats(n)
	for feature, step := range d.steps {
		move(feature, step)
		if err := f(job, rows, up); err != nil {
			return err
		}
		move(feature, -step)
		if err := f(job, rows, down); err != nil {
			return err
		}
		move(feature, 0)
		for i := range n {
			at := i*features + feature
			taken := (values[at] + step) - (values[at] - step)
			dst[at] = (up[i] - down[i]) / max(taken, step)
		}
	}
	return nil
}

func (d differences) RowGradients(job *ntkcore.Job, x, y ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	job = job.Scope()
	defer job.Release()
	right, err := d.kernel.Prepare(job, y)
	if err != nil {
		return nil, err
	}
	stride := y.Len()
	if len(coefficients) == y.Len() {
		stride = 0
	}
	sums := func(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
		job = job.Scope()
		defer job.Release()
		left, err := d.kernel.Prepare(job, x)
		if err != nil {
			return err
		}
		entries, err := left.Against(job, right)
		if err != nil {
			return err
		}
		clear(dst)
		return entries.Scan(job.Context, job.Options, func(t ntkcore.Tile) {
			for i := range t.Rows {
				dst[t.I+i] += floats.Dot(t.Row(0, i), coefficients[(t.I+i)*stride+t.J:][:t.Columns])
			}
		})
	}
	unmoved := job.Floats(x.Len())
	if err := sums(job, x, unmoved); err != nil {
		return nil, err
	}
	return []float64{floats.Sum(unmoved)}, d.gradients(job, sums, x, dst)
}

func (d differences) GramGradients(job *ntkcore.Job, x ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	job = job.Scope()
	defer job.Release()
	n := x.Len()
	both := job.Floats(n * n)
	for at := range both {
		both[at] = coefficients[at] + coefficients[at%n*n+at/n]
	}
	sums, err := d.RowGradients(job, x, x, both, dst)
	floats.Scale(0.5, sums)
	return sums, err
}

func (d differences) DiagonalGradients(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
	diagonal := func(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
		job = job.Scope()
		defer job.Release()
		entries, err := ntkcore.Within(job, d.kernel, x)
		if err != nil {
			return err
		}
		return entries.Diagonal(job.Context, job.Options, dst)
	}
	return d.gradients(job, diagonal, x, dst)
}
