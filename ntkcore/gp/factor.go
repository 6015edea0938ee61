package gp

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// Factor is the Cholesky factor of a covariance K = UᵀU. Only the upper triangle of U
// counts: to Fortran that is the lower one, which OpenBLAS factorises a quarter faster.
// Its rows may be padded, which leaves room to [Extend] it.
type Factor struct{ U Matrix }

// factorBlock is the order of the blocks in which LAPACK sees a matrix. That keeps
// long work open to cancellation, and away from OpenBLAS's threaded dsyrk, which
// overruns a buffer and crashes from about 16,000 rows (SciPy 1.17, AVX-512).
var factorBlock = 2048

// ErrSingular reports a covariance that is not positive definite.
var ErrSingular = fault.Invalid("the kernel matrix is not positive definite; " +
	"check that the kernel is a valid covariance, or raise the noise")

// Factorize overwrites the upper triangle of k with its factor, or returns ErrSingular.
func Factorize(job *ntkcore.Job, k Matrix) (Factor, error) {
	n := k.Rows
	if err := checkShape("the covariance", k, n, n); err != nil {
		return Factor{}, err
	}
	for first, end := range ranges(n, factorBlock) {
		if err := job.Context.Err(); err != nil {
			return Factor{}, err
		}
		size := end - first
		square, above := blockOf(k, first, first, size, size), blockOf(k, 0, first, first, size)
		addSquare(square, -1, blas.Trans, above)
		if _, positive := lapack64.Potrf(symmetricOf(square)); !positive {
			return Factor{}, ErrSingular
		}
		if right := blockOf(k, first, end, size, n-end); !isEmpty(right) {
			addProduct(right, -1, blas.Trans, above, blas.NoTrans, blockOf(k, 0, end, first, n-end))
			blas64.Trsm(blas.Left, blas.Trans, 1, upperOf(square), right)
		}
	}
	factor := Factor{k}
	if logDet := factor.LogDet(); math.IsNaN(logDet) || math.IsInf(logDet, 0) {
		return Factor{}, ErrSingular
	}
	return factor, nil
}

// leastPivot is the share of its diagonal entry below which a pivot is rounding error.
const leastPivot = 1e-13

// FactorizeWithJitter is Factorize for a k that holds both its triangles. If k
// is singular, it adds as little to the diagonal as will do, and returns that.
func FactorizeWithJitter(job *ntkcore.Job, k Matrix) (factor Factor, jitter float64, err error) {
	n := k.Rows
	if err := checkShape("the covariance", k, n, n); err != nil {
		return Factor{}, 0, err
	}
	diagonal := diagonalOf(k)
	typical := typicalSquare(diagonal)
	if typical == 0 {
		typical = 1
	}
	for _, share := range []float64{0, 1e-11, 1e-9, 1e-7, 1e-5} {
		jitter = share * typical
		for i, value := range diagonal {
			k.Data[i*n+i] = value + jitter*excess(value, typical) // a wild row would round it away
		}
		factor, err = Factorize(job, k)
		if err == nil && factor.pivotsExceed(diagonal) {
			return factor, jitter, nil
		}
		if err != nil && err != ErrSingular {
			return Factor{}, 0, err
		}
		mirror(k, blas.Lower)
	}
	return Factor{}, 0, ErrSingular
}

func (f Factor) pivotsExceed(diagonal []float64) bool {
	for i, value := range diagonal {
		if root := f.U.Data[i*f.U.Stride+i]; !(root*root > leastPivot*value) {
			return false
		}
	}
	return true
}

// WarnOfJitter tells the job of any jitter that FactorizeWithJitter added.
func WarnOfJitter(job *ntkcore.Job, jitter float64) {
	if jitter > 0 {
		job.Warnf(ntkcore.Singular, "The kernel matrix is singular, so jitter of %.1e was added to its diagonal. "+
			"Allow some noise, or an input_bias if rows are collinear, to avoid this.", jitter)
	}
}

// Solve overwrites right, which has a row for each of K's, with K⁻¹·right.
func (f Factor) Solve(right Matrix) error {
	if err := errors.Join(f.check(), checkShape("the right side", right, f.U.Rows, right.Cols)); err != nil {
		return err
	}
	f.solve(right)
	return nil
}

func (f Factor) check() error { return f.checkOrder(f.U.Rows) }

func (f Factor) checkOrder(n int) error {
	u := f.U
	if n < 0 || u.Rows != n || u.Cols != n || u.Stride < n || n > 0 && n-1 > (len(u.Data)-n)/u.Stride || len(u.Data) < n {
		return fault.Invalid("the factor is %d × %d in %d numbers, but must be %d × %d", u.Rows, u.Cols, len(u.Data), n, n)
	}
	return nil
}

func (f Factor) solve(right Matrix) {
	if !isEmpty(right) {
		blas64.Trsm(blas.Left, blas.Trans, 1, upperOf(f.U), right)
		blas64.Trsm(blas.Left, blas.NoTrans, 1, upperOf(f.U), right)
	}
}

// Whiten overwrites each row c of cross with c·U⁻¹. The products of the results
// are then those of the rows under K⁻¹.
func (f Factor) Whiten(cross Matrix) error {
	if err := errors.Join(f.check(), checkShape("the rows", cross, cross.Rows, f.U.Rows)); err != nil {
		return err
	}
	f.whiten(cross)
	return nil
}

func (f Factor) whiten(cross Matrix) {
	if !isEmpty(cross) {
		blas64.Trsm(blas.Right, blas.NoTrans, 1, upperOf(f.U), cross)
	}
}

// solveRows overwrites each row c of cross with K⁻¹c.
func (f Factor) solveRows(cross Matrix) {
	f.whiten(cross)
	blas64.Trsm(blas.Right, blas.Trans, 1, upperOf(f.U), cross)
}

// LogDet returns log det K.
func (f Factor) LogDet() (sum float64) {
	for i := range f.U.Rows {
		sum += 2 * math.Log(f.U.Data[i*f.U.Stride+i])
	}
	return sum
}

// inverseDiagonal returns the diagonal of K⁻¹, by way of a copy of U.
func (f Factor) inverseDiagonal(job *ntkcore.Job) []float64 {
	diagonal := job.Floats(f.U.Rows)
	job = job.Scope()
	defer job.Release()
	inverse := copyOf(job, f.U)
	lapack64.Trtri(upperOf(inverse))
	for i := range inverse.Rows {
		row := rowOf(inverse, i)[i:]
		diagonal[i] = floats.Dot(row, row)
	}
	return diagonal
}

// invert overwrites U with the upper triangle of K⁻¹, which ends the Factor.
func (f Factor) invert(job *ntkcore.Job) error {
	lapack64.Trtri(upperOf(f.U))
	return squareInPlace(job, f.U)
}

// squareInPlace overwrites an upper triangle T with that of TTᵀ, as LAPACK's
// dlauum does, which gonum's interface lacks.
func squareInPlace(job *ntkcore.Job, t Matrix) error {
	const small = 16
	n := t.Rows
	if n <= small {
		for i := range n {
			row := rowOf(t, i)
			for j := i; j < n; j++ {
				row[j] = floats.Dot(row[j:], rowOf(t, j)[j:])
			}
		}
		return nil
	}
	if err := job.Context.Err(); err != nil {
		return err
	}
	cut := min(n/2, factorBlock)
	top, right, rest := blockOf(t, 0, 0, cut, cut), blockOf(t, 0, cut, cut, n-cut), blockOf(t, cut, cut, n-cut, n-cut)
	if err := squareInPlace(job, top); err != nil {
		return err
	}
	addSquare(top, 1, blas.NoTrans, right)
	blas64.Trmm(blas.Right, blas.Trans, 1, upperOf(rest), right)
	return squareInPlace(job, rest)
}

// solution is K⁻¹Y, and what it says of the evidence.
type solution struct {
	alpha       Matrix
	quadratic   float64 // the sum of yᵀK⁻¹y over the targets
	logEvidence float64
}

// solveTargets writes K⁻¹y to alpha.
func (f Factor) solveTargets(y, alpha Matrix) solution {
	copy(alpha.Data, y.Data)
	f.solve(alpha)
	quadratic := inner(alpha, y)
	perTarget := f.LogDet() + float64(y.Rows)*math.Log(2*math.Pi)
	return solution{alpha, quadratic, -(quadratic + float64(y.Cols)*perTarget) / 2}
}

// mean adds shares, so that it overflows no sooner than the values.
func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value / float64(len(values))
	}
	return sum
}
