package gp

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// Exact is the posterior from one dense factorisation: Rasmussen and Williams
// (2006), algorithm 2.1 and equation 5.12.
type Exact struct {
	mean   *Mean
	data   Observations
	factor Factor
}

// Solution is the dense solve of a prior on its observations.
type Solution struct {
	Factor      Factor  // of the targets' covariance K
	Jitter      float64 // that K needed
	Alpha       Matrix  // K⁻¹Y
	LogEvidence float64 // of the targets, and of the scatter of their copies
}

// Solve factorises the targets' covariance in the square matrix storage.
func Solve(job *ntkcore.Job, prior Prior, data Observations, storage Matrix) (Solution, error) {
	n := data.Len()
	if err := errors.Join(prior.check(), data.check(), checkShape("the storage", storage, n, n)); err != nil {
		return Solution{}, err
	}
	alpha := newMatrix(job, n, data.Y.Cols)
	job = job.Scope()
	defer job.Release()
	rows, err := prior.Kernel.Prepare(job, data.X)
	if err != nil {
		return Solution{}, err
	}
	if err := prior.fill(job, rows, nil, storage); err != nil {
		return Solution{}, err
	}
	addToDiagonal(storage, func(i int) float64 { return prior.Noise / data.Weights[i] })
	factor, jitter, err := FactorizeWithJitter(job, storage)
	if err != nil {
		return Solution{}, err
	}
	solved := solutionOf(factor, prior, data, alpha)
	solved.Jitter = jitter
	return solved, nil
}

// solutionOf solves for the targets in alpha.
func solutionOf(factor Factor, prior Prior, data Observations, alpha Matrix) Solution {
	logEvidence := factor.solveTargets(data.Y, alpha).logEvidence + data.scatter().logLikelihood(prior.Noise)
	return Solution{Factor: factor, Alpha: alpha, LogEvidence: logEvidence}
}

// NewExact joins a mean and a factor that come from Solve on these observations.
func NewExact(mean *Mean, data Observations, factor Factor) (*Exact, error) {
	if mean == nil {
		return nil, fault.Invalid("the mean is nil")
	}
	n := data.Len()
	err := errors.Join(
		data.check(),
		checkShape("alpha", mean.Alpha, n, data.Y.Cols),
		factor.checkOrder(n),
	)
	if err != nil {
		return nil, err
	}
	return &Exact{mean, data, factor}, nil
}

func (e *Exact) model() (Prior, Observations) { return e.mean.prior, e.data }

// cross prepares x, and writes its covariance with the training rows to dst.
func (e *Exact) cross(job *ntkcore.Job, x ntkcore.Data, dst Matrix) (ntkcore.Prepared, error) {
	rows, err := e.mean.prior.Kernel.Prepare(job, x)
	if err != nil {
		return nil, err
	}
	return rows, e.mean.prior.fill(job, rows, e.mean.prepared, dst)
}

// crossVisitor sees the rows from first on, and may overwrite their covariance with the training rows.
type crossVisitor func(job *ntkcore.Job, first int, rows ntkcore.Prepared, cross Matrix) error

func (e *Exact) eachCross(job *ntkcore.Job, x ntkcore.Data, visit crossVisitor) error {
	job = job.Scope()
	defer job.Release()
	size := blockRows(e.data.Len() + x.Width())
	storage := newMatrix(job, min(size, x.Len()), e.data.Len())
	return inBlocks(job, x.Len(), size, func(job *ntkcore.Job, first, end int) error {
		cross := rowsOf(storage, 0, end-first)
		rows, err := e.cross(job, x.Slice(first, end), cross)
		if err != nil {
			return err
		}
		return visit(job, first, rows, cross)
	})
}

// Predict implements [Predictor], in memory that does not grow with the rows of x.
func (e *Exact) Predict(job *ntkcore.Job, x ntkcore.Data, out Prediction) error {
	if len(out.Variances) == 0 {
		return e.mean.Predict(job, x, out)
	}
	if err := out.check(x, e.data.X, e.data.Y.Cols); err != nil {
		return err
	}
	clear(out.Means.Data)
	return e.eachCross(job, x, func(job *ntkcore.Job, first int, rows ntkcore.Prepared, cross Matrix) error {
		part := out.slice(first, first+cross.Rows)
		if err := e.mean.prior.variances(job, rows, part.Variances); err != nil {
			return err
		}
		addProduct(part.Means, 1, blas.NoTrans, cross, blas.NoTrans, e.mean.Alpha)
		e.factor.whiten(cross)
		for i := range part.Variances {
			part.Variances[i] -= floats.Dot(rowOf(cross, i), rowOf(cross, i))
		}
		return nil
	})
}

// Differentiate implements [Predictor].
func (e *Exact) Differentiate(job *ntkcore.Job, x ntkcore.Data, out Gradients) error {
	if err := out.check(x, e.data.X, e.data.Y.Cols); err != nil {
		return err
	}
	if err := e.mean.Differentiate(job, x, Gradients{Means: out.Means}); err != nil || len(out.Variances) == 0 {
		return err
	}
	job = job.Scope()
	defer job.Release()
	slopes := e.mean.prior.slopes(job, e.data.X)
	return e.eachCross(job, x, func(job *ntkcore.Job, first int, _ ntkcore.Prepared, cross Matrix) error {
		end := first + cross.Rows
		e.factor.solveRows(cross)
		part := out.slice(first, end, x.Features(), e.data.Y.Cols)
		return slopes.ofVariance(job, x.Slice(first, end), cross.Data, part.Variances)
	})
}

// Covariance writes the function's joint covariance at the rows of x to dst.
func (e *Exact) Covariance(job *ntkcore.Job, x ntkcore.Data, dst Matrix) error {
	if err := errors.Join(checkLike(x, e.data.X), checkShape("the result", dst, x.Len(), x.Len())); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	cross := newMatrix(job, x.Len(), e.data.Len())
	rows, err := e.cross(job, x, cross)
	if err != nil {
		return err
	}
	if err := e.mean.prior.fill(job, rows, nil, dst); err != nil {
		return err
	}
	e.factor.whiten(cross)
	addProduct(dst, -1, blas.NoTrans, cross, blas.Trans, cross)
	mirror(dst, blas.Lower)
	return nil
}

func (e *Exact) withoutOwnRow(job *ntkcore.Job, rows []int, out Prediction) error {
	job = job.Scope()
	defer job.Release()
	if len(rows) == 0 {
		return nil
	}
	// The last rows and columns of K⁻¹ depend only on those of the factor.
	first := slices.Min(rows)
	size := e.data.Len() - first
	precisions := Factor{blockOf(e.factor.U, first, first, size, size)}.inverseDiagonal(job)
	for at, i := range rows {
		precision := precisions[i-first]
		floats.AddScaledTo(rowOf(out.Means, at), rowOf(e.data.Y, i), -1/precision, rowOf(e.mean.Alpha, i))
		out.Variances[at] = 1/precision - e.mean.prior.Noise/e.data.Weights[i]
	}
	return nil
}
