package kept

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/tile"
)

// Precomputed stands for a kernel of which only a matrix is known. Each of its rows is one number: a position in that.
type Precomputed struct{}

// ErrPrecomputed reports work for which a matrix is not enough.
var ErrPrecomputed = fault.Invalid("with kernel='precomputed', the new rows' own kernel is unknown; fit with the kernel itself")

// Prepare implements [ntkcore.Function], and always fails.
func (Precomputed) Prepare(*ntkcore.Job, ntkcore.Data) (ntkcore.Prepared, error) {
	return nil, ErrPrecomputed
}

// OfMatrix returns the kernel between the positions in a matrix.
func OfMatrix(job *ntkcore.Job, matrix linalg.Matrix) *Kernel {
	return New(job, Precomputed{}, asRows(job, job.Sequence(matrix.Rows)), matrix)
}

// Holds reports whether all rows of x are positions in a precomputed matrix.
func (k *Kernel) Holds(job *ntkcore.Job, x ntkcore.Data) bool {
	return !x.IsSparse() && x.Features() == 1 && !slices.Contains(k.index.Find(job, x), dataset.Missing)
}

func asRows(job *ntkcore.Job, positions []int) ntkcore.Data {
	return dataset.Computed(len(positions), 1, func(dst []float64, row int) { dst[0] = float64(positions[row]) }).AsDense(job)
}

// Read checks and copies a precomputed matrix of finite numbers. It also returns the
// rows that stand for its own, among which equal ones share a position.
func Read(job *ntkcore.Job, given ntkcore.Data) (*Kernel, ntkcore.Data, error) {
	n := given.Len()
	if given.Features() != n {
		return nil, ntkcore.Data{}, fault.Invalid("with kernel='precomputed', X must be square, but has shape (%d, %d); pass kernel(X_train)", n, given.Features())
	}
	matrix := linalg.New(job, n, n)
	for i := range n {
		given.Expand(linalg.Row(matrix, i), i)
	}
	if err := checkSymmetry(matrix); err != nil {
		return nil, ntkcore.Data{}, err
	}
	linalg.Mirror(matrix, blas.Lower)
	rows := asRows(job, firstEqualRows(job, matrix))
	isCovariance, err := Repair(job, matrix)
	if err != nil {
		return nil, ntkcore.Data{}, err
	}
	if !isCovariance {
		return nil, ntkcore.Data{}, fault.Invalid("the precomputed kernel matrix is not positive semi-definite, even allowing for " +
			"rounding. Pass a kernel's matrix, and not distances or other similarities")
	}
	return OfMatrix(job, matrix), rows, nil
}

func checkSymmetry(matrix linalg.Matrix) error {
	const allowed = 1e-4 // for float32
	norms := linalg.Diagonal(matrix)
	for i, value := range norms {
		norms[i] = math.Sqrt(math.Abs(value))
	}
	for b := range (tile.Block{Rows: matrix.Rows, Columns: matrix.Cols}).Split(64, 64) {
		for i := b.I; i < b.I+b.Rows; i++ {
			for j := max(b.J, i+1); j < b.J+b.Columns; j++ {
				entry, image := linalg.Row(matrix, i)[j], linalg.Row(matrix, j)[i]
				if math.Abs(entry-image) > allowed*max(norms[i]*norms[j], math.Abs(entry)) {
					return fault.Invalid("the precomputed kernel matrix is not symmetric: entry (%d, %d) is %.6g, but its mirror image %.6g. "+
						"Pass kernel(X_train), with the same rows on both sides", i, j, entry, image)
				}
			}
		}
	}
	return nil
}

// firstEqualRows returns, for each row, the first one that equals it but for float64's rounding.
func firstEqualRows(job *ntkcore.Job, matrix linalg.Matrix) []int {
	diagonal, firsts := linalg.Diagonal(matrix), job.Sequence(matrix.Rows)
	for i := range firsts {
		row := linalg.Row(matrix, i)
		tolerance := 1e-13 * floats.Norm(row, math.Inf(1))
		isNear := func(a, b float64) bool { return math.Abs(a-b) <= tolerance }
		for j := range i {
			if firsts[j] == j && isNear(row[j], diagonal[i]) && slices.EqualFunc(row, linalg.Row(matrix, j), isNear) {
				firsts[i] = j
				break
			}
		}
	}
	return firsts
}
