package linalg

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/robust"
)

// Factor is the Cholesky factor of a covariance K = UᵀU. Only the upper triangle of U
// counts: to Fortran that is the lower one, which OpenBLAS factorises a quarter faster.
// Its rows may be padded, which leaves room to extend it.
type Factor struct{ U Matrix }

// factorBlock is the order of the blocks in which LAPACK sees a matrix. That keeps
// long work open to cancellation, and away from OpenBLAS's threaded dsyrk, which
// overruns a buffer and crashes from about 16,000 rows (SciPy 1.17, AVX-512).
var factorBlock = 2048

// ErrSingular reports a covariance that is not positive definite.
var ErrSingular = fault.Invalid("the kernel matrix is not positive definite; " +
	"check that the kernel is a valid covariance, or raise any noise")

// Factorize overwrites the upper triangle of k with its factor, or returns ErrSingular.
func Factorize(job *ntkcore.Job, k Matrix) (Factor, error) {
	n := k.Rows
	if err := CheckShape("the covariance", k, n, n); err != nil {
		return Factor{}, err
	}
	for first, end := range compute.Ranges(n, factorBlock) {
		if err := job.Context.Err(); err != nil {
			return Factor{}, err
		}
		size := end - first
		square, above := Block(k, first, first, size, size), Block(k, 0, first, first, size)
		AddSquare(square, -1, blas.Trans, above)
		if _, positive := lapack64.Potrf(symmetricOf(square)); !positive {
			return Factor{}, ErrSingular
		}
		if right := Block(k, first, end, size, n-end); !isEmpty(right) {
			AddProduct(right, -1, blas.Trans, above, blas.NoTrans, Block(k, 0, end, first, n-end))
			blas64.Trsm(blas.Left, blas.Trans, 1, Upper(square), right)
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
	if err := CheckShape("the covariance", k, n, n); err != nil {
		return Factor{}, 0, err
	}
	diagonal := Diagonal(k)
	typical := robust.TypicalSquare(diagonal)
	if typical == 0 {
		typical = 1
	}
	for _, share := range []float64{0, 1e-11, 1e-9, 1e-7, 1e-5} {
		jitter = share * typical
		for i, value := range diagonal {
			k.Data[i*n+i] = value + jitter*robust.Excess(value, typical) // an outlying row would round it away
		}
		factor, err = Factorize(job, k)
		if err == nil && factor.PivotsExceed(diagonal) {
			return factor, jitter, nil
		}
		if err != nil && err != ErrSingular {
			return Factor{}, 0, err
		}
		Mirror(k, blas.Lower)
	}
	return Factor{}, 0, ErrSingular
}

// PivotsExceed reports whether every pivot stands out from the rounding of K's diagonal.
func (f Factor) PivotsExceed(diagonal []float64) bool {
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
		job.Warnf(compute.Singular, "The kernel matrix is singular, so jitter of %.1e was added to its diagonal. "+
			"Allow some noise, or an input_bias if rows are collinear, to avoid this.", jitter)
	}
}

// CheckOrder reports an error unless f is a whole factor of order n.
func (f Factor) CheckOrder(n int) error {
	u := f.U
	if n < 0 || u.Rows != n || u.Cols != n || u.Stride < n || n > 0 && n-1 > (len(u.Data)-n)/u.Stride || len(u.Data) < n {
		return fault.Invalid("the factor is %d × %d in %d numbers, but must be %d × %d", u.Rows, u.Cols, len(u.Data), n, n)
	}
	return nil
}

// Solve overwrites right, which has a row for each of K's, with K⁻¹·right.
func (f Factor) Solve(right Matrix) {
	if !isEmpty(right) {
		blas64.Trsm(blas.Left, blas.Trans, 1, Upper(f.U), right)
		blas64.Trsm(blas.Left, blas.NoTrans, 1, Upper(f.U), right)
	}
}

// Whiten overwrites each row c of cross with c·U⁻¹. The products of the results
// are then those of the rows under K⁻¹.
func (f Factor) Whiten(cross Matrix) {
	if !isEmpty(cross) {
		blas64.Trsm(blas.Right, blas.NoTrans, 1, Upper(f.U), cross)
	}
}

// SolveRows overwrites each row c of cross with K⁻¹c.
func (f Factor) SolveRows(cross Matrix) {
	f.Whiten(cross)
	blas64.Trsm(blas.Right, blas.Trans, 1, Upper(f.U), cross)
}

// LogDet returns log det K.
func (f Factor) LogDet() (sum float64) {
	for i := range f.U.Rows {
		sum += 2 * math.Log(f.U.Data[i*f.U.Stride+i])
	}
	return sum
}

// Solution is K⁻¹Y, and what it says of the evidence.
type Solution struct {
	Alpha       Matrix
	Quadratic   float64 // the sum of yᵀK⁻¹y over the targets
	LogEvidence float64
}

// SolveTargets writes K⁻¹y to alpha.
func (f Factor) SolveTargets(y, alpha Matrix) Solution {
	copy(alpha.Data, y.Data)
	f.Solve(alpha)
	quadratic := Inner(alpha, y)
	perTarget := f.LogDet() + float64(y.Rows)*math.Log(2*math.Pi)
	return Solution{alpha, quadratic, -(quadratic + float64(y.Cols)*perTarget) / 2}
}

// Corner returns the factor of the first rows.
func (f Factor) Corner(rows int) Factor { return Factor{Block(f.U, 0, 0, rows, rows)} }

// AddToDiagonalEntry makes f the factor of K with change added to entry (i, i). It folds
// the vector √|change|·eᵢ into one row of U after the other, by plane or hyperbolic rotations.
func (f Factor) AddToDiagonalEntry(i int, change float64) error {
	sign := math.Copysign(1, change)
	rest := make([]float64, f.U.Rows)
	rest[i] = math.Sqrt(math.Abs(change))
	for k := i; k < f.U.Rows; k++ {
		row := Row(f.U, k)[k:]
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

// FactorizeWithRidge is Factorize for a k whose lower triangle counts, after raising each diagonal entry by a
// share of itself. While k is singular, it takes ten times that share, up to a tenth. An entry of 0 becomes 1.
func FactorizeWithRidge(job *ntkcore.Job, k Matrix, share float64) (factor Factor, err error) {
	diagonal := Diagonal(k)
	for err = ErrSingular; err == ErrSingular && share < 0.5; share *= 10 {
		Mirror(k, blas.Lower)
		for i, value := range diagonal {
			k.Data[i*k.Stride+i] = cmp.Or(value*(1+share), 1)
		}
		factor, err = Factorize(job, k)
	}
	return factor, err
}
