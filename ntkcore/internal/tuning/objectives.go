package tuning

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
)

// Objective is what a kernel can be trained to minimise, on the scale of a
// negative log likelihood.
type Objective interface {
	// Evaluate takes the covariance of the rows, noise included, and may overwrite it.
	// It returns the value, and the symmetric derivative in that matrix, or ErrSingular.
	Evaluate(job *ntkcore.Job, covariance, y linalg.Matrix) (value float64, slope linalg.Matrix, err error)
}

// inverted overwrites a covariance with its inverse, in both triangles.
func inverted(job *ntkcore.Job, covariance, y linalg.Matrix) (linalg.Solution, error) {
	solved, factor, err := factorizeAndSolve(job, covariance, y)
	if err != nil {
		return linalg.Solution{}, err
	}
	if err := factor.Invert(job); err != nil {
		return linalg.Solution{}, err
	}
	linalg.Mirror(covariance, blas.Upper)
	return solved, nil
}

func factorizeAndSolve(job *ntkcore.Job, covariance, y linalg.Matrix) (linalg.Solution, linalg.Factor, error) {
	if err := linalg.CheckShape("the targets", y, covariance.Rows, y.Cols); err != nil {
		return linalg.Solution{}, linalg.Factor{}, err
	}
	factor, err := linalg.Factorize(job, covariance)
	if err != nil {
		return linalg.Solution{}, linalg.Factor{}, err
	}
	return factor.SolveTargets(y, linalg.New(job, y.Rows, y.Cols)), factor, nil
}

// toEvidenceSlope overwrites K⁻¹ with the derivative of the negative log evidence.
func toEvidenceSlope(inverse, alpha linalg.Matrix) {
	floats.Scale(float64(alpha.Cols)/2, inverse.Data)
	linalg.AddProduct(inverse, -0.5, blas.NoTrans, alpha, blas.Trans, alpha)
}

// Evidence is the Objective of the negative log evidence.
type Evidence struct{}

// Evaluate implements [Objective].
func (Evidence) Evaluate(job *ntkcore.Job, covariance, y linalg.Matrix) (float64, linalg.Matrix, error) {
	solved, err := inverted(job, covariance, y)
	if err != nil {
		return 0, linalg.Matrix{}, err
	}
	toEvidenceSlope(covariance, solved.Alpha)
	return -solved.LogEvidence, covariance, nil
}

// LeaveOneOutError is the Objective of the mean squared leave-one-out error's
// logarithm, times half the number of targets' entries.
type LeaveOneOutError struct{}

// Evaluate implements [Objective].
func (LeaveOneOutError) Evaluate(job *ntkcore.Job, covariance, y linalg.Matrix) (float64, linalg.Matrix, error) {
	solved, err := inverted(job, covariance, y)
	if err != nil {
		return 0, linalg.Matrix{}, err
	}
	n, inverse := y.Rows, covariance
	// Row i's errors are alpha[i]/precision. They change through alpha and through the precision.
	byAlpha, byPrecision := linalg.New(job, n, y.Cols), linalg.Copy(job, inverse)
	squares := 0.0
	for i := range n {
		precision, alpha := linalg.Row(inverse, i)[i], linalg.Row(solved.Alpha, i)
		own := floats.Dot(alpha, alpha) / (precision * precision)
		squares += own
		floats.ScaleTo(linalg.Row(byAlpha, i), 1/(precision*precision), alpha)
		floats.Scale(own/precision, linalg.Row(byPrecision, i))
	}
	count := float64(len(y.Data))
	meanSquare := squares / count
	pull, slope := linalg.New(job, n, y.Cols), linalg.New(job, n, n)
	linalg.AddProduct(pull, 1, blas.NoTrans, inverse, blas.NoTrans, byAlpha)
	linalg.AddProduct(slope, 1/meanSquare, blas.NoTrans, inverse, blas.NoTrans, byPrecision)
	linalg.AddProduct(slope, -0.5/meanSquare, blas.NoTrans, pull, blas.Trans, solved.Alpha)
	linalg.AddProduct(slope, -0.5/meanSquare, blas.NoTrans, solved.Alpha, blas.Trans, pull)
	return count * math.Log(meanSquare) / 2, slope, nil
}

// KernelFlows is the Objective of ρ, the share of yᵀK⁻¹y that is lost with only a
// half of the rows (Owhadi and Yoo, 2019), times the number of targets' entries.
type KernelFlows struct {
	Halves [][]int // the subsets that ρ is averaged over
}

// Evaluate implements [Objective].
func (o KernelFlows) Evaluate(job *ntkcore.Job, covariance, y linalg.Matrix) (float64, linalg.Matrix, error) {
	halves := float64(len(o.Halves))
	if halves == 0 || linalg.CheckShape("", covariance, y.Rows, y.Rows) != nil {
		return 0, linalg.Matrix{}, fault.Invalid("ρ needs at least one half of the rows, and their whole covariance")
	}
	alphas := linalg.New(job, y.Rows, len(o.Halves)*y.Cols) // of each half, with zeros for the other rows
	kept := 0.0
	err := job.InBlocks(len(o.Halves), 1, func(job *ntkcore.Job, k, _ int) error {
		half := o.Halves[k]
		if err := linalg.CheckPositions(half, y.Rows); err != nil {
			return err
		}
		square := linalg.New(job, len(half), len(half))
		for i, row := range half {
			for j, column := range half {
				linalg.Row(square, i)[j] = linalg.Row(covariance, row)[column]
			}
		}
		solved, _, err := factorizeAndSolve(job, square, linalg.TakeRows(job, y, half))
		if err != nil {
			return err
		}
		for i, row := range half {
			copy(linalg.Row(alphas, row)[k*y.Cols:], linalg.Row(solved.Alpha, i))
		}
		kept += solved.Quadratic / halves
		return nil
	})
	if err != nil {
		return 0, linalg.Matrix{}, err
	}
	whole, _, err := factorizeAndSolve(job, covariance, y)
	if err != nil {
		return 0, linalg.Matrix{}, err
	}
	count, share := float64(len(y.Data)), kept/whole.Quadratic
	slope := covariance
	clear(slope.Data)
	linalg.AddProduct(slope, count/whole.Quadratic/halves, blas.NoTrans, alphas, blas.Trans, alphas)
	linalg.AddProduct(slope, -count/whole.Quadratic*share, blas.NoTrans, whole.Alpha, blas.Trans, whole.Alpha)
	return count * (1 - share), slope, nil
}

// SemiSupervised is the Objective of the negative log evidence, plus the mean
// posterior variance of the unlabelled rows (Jean, Xie and Ermon, 2018). Those
// are the rows of the covariance beyond the targets'.
type SemiSupervised struct {
	Penalty float64 // on that variance, per entry of the targets
}

// Evaluate implements [Objective].
func (o SemiSupervised) Evaluate(job *ntkcore.Job, covariance, y linalg.Matrix) (float64, linalg.Matrix, error) {
	n, unlabelled := y.Rows, covariance.Rows-y.Rows
	if unlabelled < 1 {
		return 0, linalg.Matrix{}, fault.Invalid("the semi-supervised objective needs unlabelled rows")
	}
	inverse := linalg.Copy(job, linalg.Block(covariance, 0, 0, n, n))
	solved, err := inverted(job, inverse, y)
	if err != nil {
		return 0, linalg.Matrix{}, err
	}
	// Each row of contrasts gives one unlabelled row's error of prediction.
	contrasts := linalg.New(job, unlabelled, covariance.Rows)
	linalg.AddProduct(linalg.Block(contrasts, 0, 0, unlabelled, n), -1, blas.NoTrans, linalg.Block(covariance, n, 0, unlabelled, n), blas.NoTrans, inverse)
	linalg.AddToDiagonal(linalg.Block(contrasts, 0, n, unlabelled, unlabelled), func(int) float64 { return 1 })
	factor := o.Penalty * float64(len(y.Data)) / float64(unlabelled)
	value := factor*linalg.Inner(contrasts, linalg.Rows(covariance, n, covariance.Rows)) - solved.LogEvidence

	slope := covariance
	clear(slope.Data)
	toEvidenceSlope(inverse, solved.Alpha)
	for i := range n {
		copy(linalg.Row(slope, i), linalg.Row(inverse, i))
	}
	linalg.AddProduct(slope, factor, blas.Trans, contrasts, blas.NoTrans, contrasts)
	return value, slope, nil
}
