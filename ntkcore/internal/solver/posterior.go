package solver

import (
	"errors"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// Predictor is a fitted function, without its noise and for standardised targets.
// It is safe for concurrent use. Its rows must be sparse if and only if the
// training rows are.
type Predictor interface {
	// Predict fills out for the rows of x.
	Predict(job *ntkcore.Job, x ntkcore.Data, out Prediction) error
	// Differentiate fills out with the derivatives of Predict in each feature.
	Differentiate(job *ntkcore.Job, x ntkcore.Data, out Gradients) error
}

// Posterior is a Predictor that also has variances, and serves [LeaveOneOut].
type Posterior interface {
	Predictor
	model() (gaussian.Prior, gaussian.Observations)
	// withoutOwnRow predicts some training rows, each from the rest.
	withoutOwnRow(job *ntkcore.Job, rows []int, out Prediction) error
}

// Prediction is room for the results at some rows.
type Prediction struct {
	Means     linalg.Matrix // rows × targets
	Variances []float64     // one per row, or none to leave them out
}

// NewPrediction returns room for the means and the variances at some rows.
func NewPrediction(job *ntkcore.Job, rows, targets int) Prediction {
	return Prediction{linalg.New(job, rows, targets), job.Floats(rows)}
}

func (p Prediction) slice(first, end int) Prediction {
	part := Prediction{Means: linalg.Rows(p.Means, first, end)}
	if len(p.Variances) > 0 {
		part.Variances = p.Variances[first:end]
	}
	return part
}

// Gradients is room for the derivatives of a Prediction.
type Gradients struct {
	Means     []float64 // rows × features × targets
	Variances []float64 // rows × features, or none to leave them out
}

func (g Gradients) slice(first, end, features, targets int) Gradients {
	part := Gradients{Means: g.Means[first*features*targets : end*features*targets]}
	if len(g.Variances) > 0 {
		part.Variances = g.Variances[first*features : end*features]
	}
	return part
}

// CheckLike reports an error unless x has the form of the training rows.
func CheckLike(x, training ntkcore.Data) error {
	switch {
	case x.Features() != training.Features():
		return fault.Invalid("X has %d features, but the training rows have %d", x.Features(), training.Features())
	case x.IsSparse() != training.IsSparse():
		return fault.Invalid("X must be sparse if and only if the training rows are")
	}
	return nil
}

func (p Prediction) check(x, training ntkcore.Data, targets int) error {
	err := errors.Join(CheckLike(x, training), linalg.CheckShape("the means", p.Means, x.Len(), targets))
	if err != nil || len(p.Variances) == 0 {
		return err
	}
	return fault.CheckSize("the variances", p.Variances, x.Len(), 1)
}

func (g Gradients) check(x, training ntkcore.Data, targets int) error {
	err := errors.Join(CheckLike(x, training), fault.CheckSize("the means", g.Means, x.Len()*x.Features(), targets))
	if err != nil || len(g.Variances) == 0 {
		return err
	}
	return fault.CheckSize("the variances", g.Variances, x.Len(), x.Features())
}

// slopes differentiates predictions that are sums over some training rows.
type slopes struct {
	amplitude float64
	kernel    ntkcore.Differentiable
	training  ntkcore.Data
}

func slopesOf(job *ntkcore.Job, p gaussian.Prior, training ntkcore.Data) slopes {
	training = training.AsDense(job)
	return slopes{p.Amplitude, Differentiable(job, p.Kernel, training), training}
}

// ofMean writes the gradients of Σ_j alpha[i][j]·covariance(x_i, training_j) as
// one target of dst. One row of alpha may serve all.
func (s slopes) ofMean(job *ntkcore.Job, x ntkcore.Data, alpha, dst []float64, target, targets int) error {
	job = job.Scope()
	defer job.Release()
	gradients := job.Floats(x.Len() * x.Features())
	if _, err := s.kernel.RowGradients(job, x.AsDense(job), s.training, alpha, gradients); err != nil {
		return err
	}
	for at, value := range gradients {
		dst[at*targets+target] = s.amplitude * value
	}
	return nil
}

// ofVariance writes the variances' gradients, where the mean at x_i is
// Σ_j coefficients[i][j]·target_j.
func (s slopes) ofVariance(job *ntkcore.Job, x ntkcore.Data, coefficients, dst []float64) error {
	job = job.Scope()
	defer job.Release()
	x = x.AsDense(job)
	explained := job.Floats(len(dst))
	if _, err := s.kernel.RowGradients(job, x, s.training, coefficients, explained); err != nil {
		return err
	}
	if err := s.kernel.DiagonalGradients(job, x, dst); err != nil {
		return err
	}
	floats.AddScaled(dst, -2, explained)
	floats.Scale(s.amplitude, dst)
	return nil
}
