package solver

import (
	"errors"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// Mean is the Predictor Σ_j Alpha[j]·covariance(x, x_j) over the training rows x_j.
// It has no variances.
type Mean struct {
	Alpha    linalg.Matrix // K⁻¹Y
	prior    gaussian.Prior
	x        ntkcore.Data
	prepared ntkcore.Prepared
}

var errNoVariances = fault.Invalid("a mean alone has no variances")

// NewMean prepares the training rows x, in memory from job.
func NewMean(job *ntkcore.Job, prior gaussian.Prior, x ntkcore.Data, alpha linalg.Matrix) (*Mean, error) {
	if err := errors.Join(prior.Check(), linalg.CheckShape("alpha", alpha, x.Len(), alpha.Cols)); err != nil {
		return nil, err
	}
	prepared, err := prior.Kernel.Prepare(job, x)
	if err != nil {
		return nil, err
	}
	return &Mean{alpha, prior, x, prepared}, nil
}

// Predict implements [Predictor], in memory that does not grow with the rows of x.
func (m *Mean) Predict(job *ntkcore.Job, x ntkcore.Data, out Prediction) error {
	if err := out.check(x, m.x, m.Alpha.Cols); err != nil {
		return err
	}
	if len(out.Variances) > 0 {
		return errNoVariances
	}
	return job.InBlocks(x.Len(), compute.BlockRows(min(x.Width(), 500)+2), func(job *ntkcore.Job, first, end int) error {
		rows, err := m.prior.Kernel.Prepare(job, x.Slice(first, end))
		if err != nil {
			return err
		}
		return m.prior.Apply(job, rows, m.prepared, linalg.Rows(out.Means, first, end), m.Alpha)
	})
}

// Differentiate implements [Predictor].
func (m *Mean) Differentiate(job *ntkcore.Job, x ntkcore.Data, out Gradients) error {
	if err := out.check(x, m.x, m.Alpha.Cols); err != nil {
		return err
	}
	if len(out.Variances) > 0 {
		return errNoVariances
	}
	job = job.Scope()
	defer job.Release()
	slopes := slopesOf(job, m.prior, m.x)
	alpha := job.Floats(m.Alpha.Rows)
	for target := range m.Alpha.Cols {
		for j := range alpha {
			alpha[j] = linalg.Row(m.Alpha, j)[target]
		}
		if err := slopes.ofMean(job, x, alpha, out.Means, target, m.Alpha.Cols); err != nil {
			return err
		}
	}
	return nil
}
