package solver

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// Exact is the posterior from one dense factorisation: Rasmussen and Williams
// (2006), algorithm 2.1 and equation 5.12.
type Exact struct {
	mean   *Mean
	data   gaussian.Observations
	factor linalg.Factor
}

// Solution is the dense solve of a prior on its observations.
type Solution struct {
	Room        Room          // holds the factor of the targets' covariance K
	Jitter      float64       // that K needed
	Alpha       linalg.Matrix // K⁻¹Y
	LogEvidence float64       // of the targets, and of the scatter of their copies
}

// Solve factorises the targets' covariance in memory from job.
func Solve(job *ntkcore.Job, prior gaussian.Prior, data gaussian.Observations) (Solution, error) {
	n := data.Len()
	if err := errors.Join(prior.Check(), data.Check()); err != nil {
		return Solution{}, err
	}
	alpha, room := linalg.New(job, n, data.Y.Cols), newRoom(job, n, n)
	storage := room.Factor(n).U
	job = job.Scope()
	defer job.Release()
	rows, err := prior.Kernel.Prepare(job, data.X)
	if err != nil {
		return Solution{}, err
	}
	if err := prior.Fill(job, rows, nil, storage); err != nil {
		return Solution{}, err
	}
	linalg.AddToDiagonal(storage, func(i int) float64 { return prior.NoiseAt(data.Weights[i]) })
	_, jitter, err := linalg.FactorizeWithJitter(job, storage)
	if err != nil {
		return Solution{}, err
	}
	solved := solutionOf(room, prior, data, alpha)
	solved.Jitter = jitter
	return solved, nil
}

// solutionOf solves for the targets in alpha.
func solutionOf(room Room, prior gaussian.Prior, data gaussian.Observations, alpha linalg.Matrix) Solution {
	logEvidence := room.Factor(data.Len()).SolveTargets(data.Y, alpha).LogEvidence + data.TotalScatter().LogLikelihood(prior.Noise)
	return Solution{Room: room, Alpha: alpha, LogEvidence: logEvidence}
}

// NewExact joins a mean and a factor that come from Solve on these observations.
func NewExact(mean *Mean, data gaussian.Observations, factor linalg.Factor) (*Exact, error) {
	if mean == nil {
		return nil, fault.Invalid("the mean is nil")
	}
	n := data.Len()
	err := errors.Join(
		data.Check(),
		linalg.CheckShape("alpha", mean.Alpha, n, data.Y.Cols),
		factor.CheckOrder(n),
	)
	if err != nil {
		return nil, err
	}
	return &Exact{mean, data, factor}, nil
}

func (e *Exact) model() (gaussian.Prior, gaussian.Observations) { return e.mean.prior, e.data }

// cross prepares x, and writes its covariance with the training rows to dst.
func (e *Exact) cross(job *ntkcore.Job, x ntkcore.Data, dst linalg.Matrix) (ntkcore.Prepared, error) {
	rows, err := e.mean.prior.Kernel.Prepare(job, x)
	if err != nil {
		return nil, err
	}
	return rows, e.mean.prior.Fill(job, rows, e.mean.prepared, dst)
}

// crossVisitor sees the rows from first on, and may overwrite their covariance with the training rows.
type crossVisitor func(job *ntkcore.Job, first int, rows ntkcore.Prepared, cross linalg.Matrix) error

func (e *Exact) eachCross(job *ntkcore.Job, x ntkcore.Data, visit crossVisitor) error {
	job = job.Scope()
	defer job.Release()
	size := compute.BlockRows(e.data.Len() + x.Width())
	storage := linalg.New(job, min(size, x.Len()), e.data.Len())
	return job.InBlocks(x.Len(), size, func(job *ntkcore.Job, first, end int) error {
		cross := linalg.Rows(storage, 0, end-first)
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
	return e.eachCross(job, x, func(job *ntkcore.Job, first int, rows ntkcore.Prepared, cross linalg.Matrix) error {
		part := out.slice(first, first+cross.Rows)
		if err := e.mean.prior.Variances(job, rows, part.Variances); err != nil {
			return err
		}
		linalg.AddProduct(part.Means, 1, blas.NoTrans, cross, blas.NoTrans, e.mean.Alpha)
		e.factor.Whiten(cross)
		for i := range part.Variances {
			part.Variances[i] -= floats.Dot(linalg.Row(cross, i), linalg.Row(cross, i))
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
	slopes := slopesOf(job, e.mean.prior, e.data.X)
	return e.eachCross(job, x, func(job *ntkcore.Job, first int, _ ntkcore.Prepared, cross linalg.Matrix) error {
		end := first + cross.Rows
		e.factor.SolveRows(cross)
		part := out.slice(first, end, x.Features(), e.data.Y.Cols)
		return slopes.ofVariance(job, x.Slice(first, end), cross.Data, part.Variances)
	})
}

// Joint writes the function's means at the rows of x, and their joint covariance to dst.
func (e *Exact) Joint(job *ntkcore.Job, x ntkcore.Data, means, dst linalg.Matrix) error {
	if err := errors.Join(Prediction{Means: means}.check(x, e.data.X, e.data.Y.Cols), linalg.CheckShape("the result", dst, x.Len(), x.Len())); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	cross := linalg.New(job, x.Len(), e.data.Len())
	rows, err := e.cross(job, x, cross)
	if err != nil {
		return err
	}
	if err := e.mean.prior.Fill(job, rows, nil, dst); err != nil {
		return err
	}
	clear(means.Data)
	linalg.AddProduct(means, 1, blas.NoTrans, cross, blas.NoTrans, e.mean.Alpha)
	e.factor.Whiten(cross)
	linalg.AddProduct(dst, -1, blas.NoTrans, cross, blas.Trans, cross)
	linalg.Mirror(dst, blas.Lower)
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
	precisions := linalg.Factor{U: linalg.Block(e.factor.U, first, first, size, size)}.InverseDiagonal(job)
	for at, i := range rows {
		precision := precisions[i-first]
		floats.AddScaledTo(linalg.Row(out.Means, at), linalg.Row(e.data.Y, i), -1/precision, linalg.Row(e.mean.Alpha, i))
		out.Variances[at] = 1/precision - e.mean.prior.NoiseAt(e.data.Weights[i])
	}
	return nil
}

// Posterior returns the exact posterior of the prior and the observations that were solved for.
func (s Solution) Posterior(job *ntkcore.Job, prior gaussian.Prior, data gaussian.Observations) (*Exact, error) {
	mean, err := NewMean(job, prior, data.X, s.Alpha)
	if err != nil {
		return nil, err
	}
	return NewExact(mean, data, s.Room.Factor(data.Len()))
}
