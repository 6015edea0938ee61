package solver

import (
	"errors"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

// Iteration says how [Iterate] solves.
type Iteration struct {
	Tolerance float64 // of each target's residual, relative to the target's norm
	// ErrorShare, unless 0, also lets a target stop once its residuals are this share of
	// its errors in predicting unseen rows, as the iteration itself estimates those.
	ErrorShare float64
	MaxPasses  int
	Rank       int // of the preconditioner, which takes Rank numbers per observation
	Seed       gaussian.Seed
	// Rounds keeps the kernel's matrix in float32, and works with that for as long as its rounding does not matter.
	Rounds bool

	// Product, if it is not nil, sets dst to the kernel of the training rows times v,
	// in place of this package: on a cluster, say.
	Product func(dst, v linalg.Matrix) error
}

// Iterated is the result of [Iterate].
type Iterated struct {
	Alpha  linalg.Matrix // K⁻¹Y, for [NewMean]
	Passes int
	// Probed is zᵀK⁻¹z for the probe z, or somewhat less.
	Probed float64
}

// Iterate solves by preconditioned conjugate gradients. Any probe, which has an entry for each row, shares the targets' passes.
func Iterate(job *ntkcore.Job, prior gaussian.Prior, data gaussian.Observations, how Iteration, probe []float64) (Iterated, error) {
	if err := errors.Join(prior.Check(), data.Check()); err != nil {
		return Iterated{}, err
	}
	targets := data.Y.Cols
	if targets == 0 || !(how.Tolerance > 0) || how.MaxPasses < 1 || how.Rank < 1 {
		return Iterated{}, fault.Invalid("an iteration needs targets, and a positive tolerance, number of passes and rank")
	}
	result := Iterated{Alpha: linalg.New(job, data.Len(), targets)}
	job = job.Scope()
	defer job.Release()
	data.Y = besideProbe(job, data.Y, probe)
	variances, err := prior.VariancesAt(job, data.X)
	if err != nil {
		return Iterated{}, err
	}
	s := newConjugateGradients(job, data.Y, targets, variances, how)
	if err := s.solve(job, prior, data, variances); err != nil {
		return Iterated{}, err
	}
	if residual := floats.Max(s.least[:targets]); s.isLive() && residual > how.Tolerance {
		job.Warnf(compute.Unconverged, "Conjugate gradients stopped after %d passes at a relative residual of %.2g, "+
			"above tol=%g. Raise max_iter, max_memory or the noise.", s.passes, residual, how.Tolerance)
	}
	linalg.Assign(result.Alpha, linalg.Block(s.best, 0, 0, data.Len(), targets))
	result.Passes = s.passes
	for i, value := range probe { // with x for the solution and r for its residual, xᵀ(z + r) falls short by only rᵀK⁻¹r
		result.Probed += linalg.Row(s.best, i)[targets] * (value + linalg.Row(s.leftOver, i)[targets])
	}
	return result, nil
}

func besideProbe(job *ntkcore.Job, y linalg.Matrix, probe []float64) linalg.Matrix {
	if len(probe) == 0 {
		return y
	}
	both := linalg.New(job, y.Rows, y.Cols+1)
	linalg.Assign(linalg.Block(both, 0, 0, y.Rows, y.Cols), y)
	linalg.Assign(linalg.Block(both, 0, y.Cols, y.Rows, 1), linalg.Column(probe))
	return both
}

// operator sets dst to a matrix times v.
type operator func(dst, v linalg.Matrix) error

// solve works with any rounded matrix for as long as that serves, and then with the kernel itself.
func (s *conjugateGradients) solve(job *ntkcore.Job, prior gaussian.Prior, data gaussian.Observations, variances []float64) (err error) {
	const widestRange = 1e20 // of the variances, so that no entry that counts underflows
	var matrix *rounded
	order := s.how.Seed.Order(job, data.Len())
	if s.how.Rounds && floats.Max(variances) < widestRange*robust.TypicalSquare(variances) {
		if matrix, err = newRounded(job, prior, data.X, order, variances); err != nil {
			return err
		}
	}
	preconditioner, err := newPreconditioner(job, prior, data, variances, min(s.how.Rank, data.Len()), order, matrix)
	if err != nil {
		return err
	}
	s.precisions = preconditioner.precisions(job)
	precondition := func(dst, v linalg.Matrix) error { return preconditioner.apply(job, dst, v) }
	kernel, err := s.how.product(job, prior.Kernel, data.X)
	if err != nil {
		return err
	}
	exact := covarianceOf(job, kernel, prior, data, variances)
	if matrix != nil {
		coarse := covarianceOf(job, func(dst, v linalg.Matrix) error { return matrix.times(job, dst, v) }, prior, data, variances)
		serves := func() bool { return s.tolerates(roundingErrors(s.best, variances, s.excesses)) }
		if err := s.run(job, coarse, precondition, serves); err != nil || !s.isLive() && serves() {
			return err
		}
		if err := s.restart(data.Y, exact); err != nil {
			return err
		}
	}
	return s.run(job, exact, precondition, func() bool { return true })
}

// product returns that with a kernel's matrix on x.
func (how Iteration) product(job *ntkcore.Job, kernel ntkcore.Function, x ntkcore.Data) (operator, error) {
	if how.Product != nil {
		return how.Product, nil
	}
	rows, err := kernel.Prepare(job, x)
	return func(dst, v linalg.Matrix) error { return gaussian.Prior{Amplitude: 1}.Apply(job, rows, nil, dst, v) }, err
}

// covarianceOf returns the product with the targets' covariance, given that with the kernel's matrix.
func covarianceOf(job *ntkcore.Job, kernel operator, prior gaussian.Prior, data gaussian.Observations, variances []float64) operator {
	noise := prior.Noises(job, data.Weights)
	if prior.Noise == 0 { // a singular matrix would make the iteration diverge
		typical := robust.TypicalSquare(variances)
		for i, variance := range variances {
			noise[i] = 1e-7 * typical * robust.Excess(variance, typical)
		}
	}
	return func(dst, v linalg.Matrix) error {
		if err := kernel(dst, v); err != nil {
			return err
		}
		for at, value := range v.Data {
			dst.Data[at] = prior.Amplitude*dst.Data[at] + noise[at/v.Cols]*value
		}
		return nil
	}
}
