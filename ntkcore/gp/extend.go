package gp

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// Extend is [Solve] for observations whose first rows have been solved for, when they
// had the earlier weights. Their factor lies in the top left corner of grown, which
// Extend completes. Each new row and each changed weight costs O(n²).
//
// The corner changes only if a weight has. If the result is ErrSingular, call Solve.
func Extend(job *ntkcore.Job, prior Prior, data Observations, earlier []float64, grown Factor) (Solution, error) {
	if err := errors.Join(prior.check(), data.check(), grown.checkOrder(data.Len())); err != nil {
		return Solution{}, err
	}
	known := len(earlier)
	if known < 1 || known > data.Len() {
		return Solution{}, fault.Invalid("there are %d earlier weights for %d observations", known, data.Len())
	}
	corner := grown.corner(known)
	for i, weight := range earlier {
		if err := job.Context.Err(); err != nil {
			return Solution{}, err
		}
		if change := prior.Noise/data.Weights[i] - prior.Noise/weight; change != 0 {
			if err := corner.addToVariance(i, change); err != nil {
				return Solution{}, err
			}
		}
	}
	if known < data.Len() {
		if err := appendRows(job, prior, data, known, grown); err != nil {
			return Solution{}, err
		}
	}
	return solutionOf(grown, prior, data, newMatrix(job, data.Len(), data.Y.Cols)), nil
}

// corner returns the factor of the first rows.
func (f Factor) corner(rows int) Factor { return Factor{blockOf(f.U, 0, 0, rows, rows)} }

// addToVariance makes f the factor of K with change added to entry (i, i). It folds
// the vector √|change|·eᵢ into one row of U after the other, by plane or hyperbolic rotations.
func (f Factor) addToVariance(i int, change float64) error {
	sign := math.Copysign(1, change)
	rest := make([]float64, f.U.Rows)
	rest[i] = math.Sqrt(math.Abs(change))
	for k := i; k < f.U.Rows; k++ {
		row := rowOf(f.U, k)[k:]
		sine := rest[k] / row[0]
		square := 1 + sign*sine*sine
		if !(square > 1e-6) { // more would cancel too many digits
			return ErrSingular
		}
		cosine := math.Sqrt(square)
		floats.AddScaled(row, sign*sine, rest[k:])
		floats.Scale(1/cosine, row)
		floats.Scale(cosine, rest[k:])
		floats.AddScaled(rest[k:], -sine, row)
	}
	return nil
}

// appendRows fills the columns of grown beyond the known ones. With C the covariance of
// the new rows with the known, they hold (C·U⁻¹)ᵀ, and below that the factor of what it leaves.
func appendRows(job *ntkcore.Job, prior Prior, data Observations, known int, grown Factor) error {
	job = job.Scope()
	defer job.Release()
	count := data.Len() - known
	old, err := prior.Kernel.Prepare(job, data.X.Slice(0, known))
	if err != nil {
		return err
	}
	fresh, err := prior.Kernel.Prepare(job, data.X.Slice(known, data.Len()))
	if err != nil {
		return err
	}
	cross, square := newMatrix(job, count, known), newMatrix(job, count, count)
	if err := errors.Join(prior.fill(job, fresh, old, cross), prior.fill(job, fresh, nil, square)); err != nil {
		return err
	}
	addToDiagonal(square, func(i int) float64 { return prior.Noise / data.Weights[known+i] })
	variances := diagonalOf(square)
	grown.corner(known).whiten(cross)
	addProduct(square, -1, blas.NoTrans, cross, blas.Trans, cross)
	last, err := Factorize(job, square)
	if err != nil {
		return err
	}
	if !last.pivotsExceed(variances) {
		return ErrSingular
	}
	for i := range known {
		for j := range count {
			rowOf(grown.U, i)[known+j] = rowOf(cross, j)[i]
		}
	}
	for i := range count {
		copy(rowOf(grown.U, known+i)[known:], rowOf(last.U, i))
	}
	return nil
}
