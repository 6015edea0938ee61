package tuning

import (
	"errors"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
)

// RowLoss is an objective as a function of the rows themselves, for methods that learn a kernel by moving them.
type RowLoss struct {
	Objective Objective
	Prior     gaussian.Prior
	// Y holds the targets of the first rows. Any further rows are unlabelled, and have no noise.
	Y linalg.Matrix
}

// RowSlopes is the value of a RowLoss, and its derivatives in the logarithms of the prior's numbers.
type RowSlopes struct{ Value, ByAmplitude, ByNoise float64 }

// Evaluate returns the loss at the dense rows x, or ErrSingular, and writes its gradient in them to byRows.
// That is analytic if the kernel is [ntkcore.Differentiable], and else by central differences.
func (l RowLoss) Evaluate(job *ntkcore.Job, x ntkcore.Data, byRows []float64) (RowSlopes, error) {
	if l.Objective == nil || x.IsSparse() || l.Y.Rows < 1 || l.Y.Rows > x.Len() {
		return RowSlopes{}, fault.Invalid("the loss needs an objective, and dense rows for all %d targets", l.Y.Rows)
	}
	if err := errors.Join(l.Prior.Check(), fault.CheckSize("the gradient", byRows, x.Len(), x.Features())); err != nil {
		return RowSlopes{}, err
	}
	job = job.Scope()
	defer job.Release()
	noises := job.Floats(l.Y.Rows)
	floats.AddConst(l.Prior.Noise, noises)
	value, slope, err := objectiveAt(job, l.Objective, l.Prior, x, l.Y, noises)
	if err != nil {
		return RowSlopes{}, err
	}
	sums, err := solver.Differentiable(job, l.Prior.Kernel, x).GramGradients(job, x, slope.Data, byRows)
	if err != nil {
		return RowSlopes{}, err
	}
	floats.Scale(l.Prior.Amplitude, byRows)
	return RowSlopes{value, l.Prior.Amplitude * floats.Sum(sums), floats.Dot(noises, linalg.Diagonal(slope)[:len(noises)])}, nil
}

// objectiveAt evaluates an objective on the covariance of some rows, the first of which have these noises.
func objectiveAt(job *ntkcore.Job, objective Objective, prior gaussian.Prior, rows ntkcore.Data, y linalg.Matrix, noises []float64) (float64, linalg.Matrix, error) {
	prepared, err := prior.Kernel.Prepare(job, rows)
	if err != nil {
		return 0, linalg.Matrix{}, err
	}
	covariance := linalg.New(job, rows.Len(), rows.Len())
	if err := prior.Fill(job, prepared, nil, covariance); err != nil {
		return 0, linalg.Matrix{}, err
	}
	linalg.AddToDiagonal(linalg.Block(covariance, 0, 0, y.Rows, y.Rows), func(i int) float64 { return noises[i] })
	return objective.Evaluate(job, covariance, y)
}
