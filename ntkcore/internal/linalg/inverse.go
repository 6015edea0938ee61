package linalg

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"fastntk/ntkcore"
)

// InverseDiagonal returns the diagonal of K⁻¹, by way of a copy of U.
func (f Factor) InverseDiagonal(job *ntkcore.Job) []float64 {
	diagonal := job.Floats(f.U.Rows)
	job = job.Scope()
	defer job.Release()
	inverse := Copy(job, f.U)
	lapack64.Trtri(Upper(inverse))
	for i := range inverse.Rows {
		row := Row(inverse, i)[i:]
		diagonal[i] = floats.Dot(row, row)
	}
	return diagonal
}

// Invert overwrites U with the upper triangle of K⁻¹, which ends the Factor.
func (f Factor) Invert(job *ntkcore.Job) error {
	lapack64.Trtri(Upper(f.U))
	return squareInPlace(job, f.U)
}

// squareInPlace overwrites an upper triangle T with that of TTᵀ, as LAPACK's
// dlauum does, which gonum's interface lacks.
func squareInPlace(job *ntkcore.Job, t Matrix) error {
	const small = 16
	n := t.Rows
	if n <= small {
		for i := range n {
			row := Row(t, i)
			for j := i; j < n; j++ {
				row[j] = floats.Dot(row[j:], Row(t, j)[j:])
			}
		}
		return nil
	}
	if err := job.Context.Err(); err != nil {
		return err
	}
	cut := min(n/2, factorBlock)
	top, right, rest := Block(t, 0, 0, cut, cut), Block(t, 0, cut, cut, n-cut), Block(t, cut, cut, n-cut, n-cut)
	if err := squareInPlace(job, top); err != nil {
		return err
	}
	AddSquare(top, 1, blas.NoTrans, right)
	blas64.Trmm(blas.Right, blas.Trans, 1, Upper(rest), right)
	return squareInPlace(job, rest)
}
