package kept

import (
	"cmp"
	"errors"

	"gonum.org/v1/gonum/blas"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// Repair raises a symmetric matrix's diagonal, in place, if rounding has made it indefinite. In float32
// that rounding far exceeds the least noise. Repair reports false, and changes nothing, if the matrix
// is more indefinite than rounding can explain.
func Repair(job *ntkcore.Job, matrix linalg.Matrix) (isCovariance bool, err error) {
	const (
		harmless = 1e-10 // as a share of the diagonal; far below gaussian.NoiseFloor
		margin   = 2     // leaves the least eigenvalue as far above zero as rounding took it below
	)
	diagonal := linalg.Diagonal(matrix)
	least := cmp.Or(1e-6*linalg.Mean(diagonal), 1) // a row of zeros needs a positive pivot too
	raise := func(share float64) {
		for i, value := range diagonal {
			linalg.Row(matrix, i)[i] = value + share*max(value, least)
		}
	}
	for _, share := range []float64{harmless, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3} {
		raise(share)
		_, err := linalg.Factorize(job, matrix)
		linalg.Mirror(matrix, blas.Lower)
		raise(0)
		if errors.Is(err, linalg.ErrSingular) {
			continue
		}
		if err == nil && share > harmless {
			raise(margin * share)
		}
		return err == nil, err
	}
	return false, nil
}
