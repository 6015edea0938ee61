package gp

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// Objective is what a kernel can be trained to minimise, on the scale of a
// negative log likelihood.
type Objective interface {
	// Evaluate takes the covariance of the rows, noise included, and may overwrite it.
	// It returns the value, and the symmetric derivative in that matrix, or ErrSingular.
	Evaluate(job *ntkcore.Job, covariance, y Matrix) (value float64, slope Matrix, err error)
}

// inverted overwrites a covariance with its inverse, in both triangles.
func inverted(job *ntkcore.Job, covariance, y Matrix) (solution, error) {
	solved, factor, err := factorizeAndSolve(job, covariance, y)
	if err != nil {
		return solution{}, err
	}
	if err := factor.invert(job); err != nil {
		return solution{}, err
	}
	mirror(covariance, blas.Upper)
	return solved, nil
}

func factorizeAndSolve(job *ntkcore.Job, covariance, y Matrix) (solution, Factor, error) {
	if err := checkShape("the targets", y, covariance.Rows, y.Cols); err != nil {
		return solution{}, Factor{}, err
	}
	factor, err := Factorize(job, covariance)
	if err != nil {
		return solution{}, Factor{}, err
	}
	return factor.solveTargets(y, newMatrix(job, y.Rows, y.Cols)), factor, nil
}

// toEvidenceSlope overwrites K⁻¹ with the derivative of the negative log evidence.
func toEvidenceSlope(inverse, alpha Matrix) {
	floats.Scale(float64(alpha.Cols)/2, inverse.Data)
	addProduct(inverse, -0.5, blas.NoTrans, alpha, blas.Trans, alpha)
}

// Evidence is the Objective of the negative log evidence.
type Evidence struct{}

// Evaluate implements [Objective].
func (Evidence) Evaluate(job *ntkcore.Job, covariance, y Matrix) (float64, Matrix, error) {
	solved, err := inverted(job, covariance, y)
	if err != nil {
		return 0, Matrix{}, err
	}
	toEvidenceSlope(covariance, solved.alpha)
	return -solved.logEvidence, covariance, nil
}

// LeaveOneOutError is the Objective of the mean squared leave-one-out error's
// logarithm, times half the number of targets' entries.
type LeaveOneOutError struct{}

// Evaluate implements [Objective].
func (LeaveOneOutError) Evaluate(job *ntkcore.Job, covariance, y Matrix) (float64, Matrix, error) {
	solved, err := inverted(job, covariance, y)
	if err != nil {
		return 0, Matrix{}, err
	}
	n, inverse := y.Rows, covariance
	// Row i's errors are alpha[i]/precision. They change through alpha and through the precision.
	byAlpha, byPrecision := newMatrix(job, n, y.Cols), copyOf(job, inverse)
	squares := 0.0
	for i := range n {
		precision, alpha := rowOf(inverse, i)[i], rowOf(solved.alpha, i)
		own := floats.Dot(alpha, alpha) / (precision * precision)
		squares += own
		floats.ScaleTo(rowOf(byAlpha, i), 1/(precision*precision), alpha)
		floats.Scale(own/precision, rowOf(byPrecision, i))
	}
	count := float64(len(y.Data))
	meanSquare := squares / count
	pull, slope := newMatrix(job, n, y.Cols), newMatrix(job, n, n)
	addProduct(pull, 1, blas.NoTrans, inverse, blas.NoTrans, byAlpha)
	addProduct(slope, 1/meanSquare, blas.NoTrans, inverse, blas.NoTrans, byPrecision)
	addProduct(slope, -0.5/meanSquare, blas.NoTrans, pull, blas.Trans, solved.alpha)
	addProduct(slope, -0.5/meanSquare, blas.NoTrans, solved.alpha, blas.Trans, pull)
	return count * math.Log(meanSquare) / 2, slope, nil
}

// KernelFlows is the Objective of ρ, the share of yᵀK⁻¹y that is lost with only a
// half of the rows (Owhadi and Yoo, 2019), times the number of targets' entries.
type KernelFlows struct {
	Halves [][]int // the subsets that ρ is averaged over
}

// Evaluate implements [Objective].
func (o KernelFlows) Evaluate(job *ntkcore.Job, covariance, y Matrix) (float64, Matrix, error) {
	halves := float64(len(o.Halves))
	if halves == 0 || checkShape("", covariance, y.Rows, y.Rows) != nil {
		return 0, Matrix{}, fault.Invalid("ρ needs at least one half of the rows, and their whole covariance")
	}
	alphas := newMatrix(job, y.Rows, len(o.Halves)*y.Cols) // of each half, with zeros for the other rows
	kept := 0.0
	err := inBlocks(job, len(o.Halves), 1, func(job *ntkcore.Job, k, _ int) error {
		half := o.Halves[k]
		if err := checkPositions(half, y.Rows); err != nil {
			return err
		}
		square := newMatrix(job, len(half), len(half))
		for i, row := range half {
			for j, column := range half {
				rowOf(square, i)[j] = rowOf(covariance, row)[column]
			}
		}
		solved, _, err := factorizeAndSolve(job, square, takeRows(job, y, half))
		if err != nil {
			return err
		}
		for i, row := range half {
			copy(rowOf(alphas, row)[k*y.Cols:], rowOf(solved.alpha, i))
		}
		kept += solved.quadratic / halves
		return nil
	})
	if err != nil {
		return 0, Matrix{}, err
	}
	whole, _, err := factorizeAndSolve(job, covariance, y)
	if err != nil {
		return 0, Matrix{}, err
	}
	count, share := float64(len(y.Data)), kept/whole.quadratic
	slope := covariance
	clear(slope.Data)
	addProduct(slope, count/whole.quadratic/halves, blas.NoTrans, alphas, blas.Trans, alphas)
	addProduct(slope, -count/whole.quadratic*share, blas.NoTrans, whole.alpha, blas.Trans, whole.alpha)
	return count * (1 - share), slope, nil
}

// SemiSupervised is the Objective of the negative log evidence, plus the mean
// posterior variance of the unlabelled rows (Jean, Xie and Ermon, 2018). Those
// are the rows of the covariance beyond the targets'.
type SemiSupervised struct {
	Penalty float64 // on that variance, per entry of the targets
}

// Evaluate implements [Objective].
func (o SemiSupervised) Evaluate(job *ntkcore.Job, covariance, y Matrix) (float64, Matrix, error) {
	n, unlabelled := y.Rows, covariance.Rows-y.Rows
	if unlabelled < 1 {
		return 0, Matrix{}, fault.Invalid("the semi-supervised objective needs unlabelled rows")
	}
	inverse := copyOf(job, blockOf(covariance, 0, 0, n, n))
	solved, err := inverted(job, inverse, y)
	if err != nil {
		return 0, Matrix{}, err
	}
	// Each row of contrasts gives one unlabelled row's error of prediction.
	contrasts := newMatrix(job, unlabelled, covariance.Rows)
	addProduct(blockOf(contrasts, 0, 0, unlabelled, n), -1, blas.NoTrans, blockOf(covariance, n, 0, unlabelled, n), blas.NoTrans, inverse)
	addToDiagonal(blockOf(contrasts, 0, n, unlabelled, unlabelled), func(int) float64 { return 1 })
	factor := o.Penalty * float64(len(y.Data)) / float64(unlabelled)
	value := factor*inner(contrasts, rowsOf(covariance, n, covariance.Rows)) - solved.logEvidence

	slope := covariance
	clear(slope.Data)
	toEvidenceSlope(inverse, solved.alpha)
	for i := range n {
		copy(rowOf(slope, i), rowOf(inverse, i))
	}
	addProduct(slope, factor, blas.Trans, contrasts, blas.NoTrans, contrasts)
	return value, slope, nil
}
