package ntkcore

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/tile"
)

// Batch is a sequence of symmetric Size × Size matrices, each the covariance of
// some neighbours and, last, of the row that they predict. The methods work on
// the neighbours' blocks, of order Size-1, in parallel.
type Batch struct {
	Size     int
	Matrices []float64
}

func (b Batch) each(ctx context.Context, o Options, do func(index int, matrix []float64)) error {
	if b.Size < 2 || b.Size > len(b.Matrices)/b.Size || len(b.Matrices)%(b.Size*b.Size) != 0 {
		return fault.Invalid("%d numbers are not whole matrices of order %d, at least 2", len(b.Matrices), b.Size)
	}
	const perTask = 16
	area := b.Size * b.Size
	count := len(b.Matrices) / area
	return tile.Run(ctx, o.threads(), tile.Count(count, perTask), func(task int) error {
		for i := task * perTask; i < min((task+1)*perTask, count); i++ {
			do(i, b.Matrices[i*area:][:area])
		}
		return nil
	})
}

// Factorize overwrites the lower triangle of each block with its Cholesky
// factor. A block that is not positive definite gets NaN as its first entry,
// and so NaN from Solve.
func (b Batch) Factorize(ctx context.Context, o Options) error {
	return b.each(ctx, o, func(_ int, matrix []float64) {
		if !factorizeSmall(matrix, b.Size-1, b.Size) {
			matrix[0] = math.NaN()
		}
	})
}

// factorizeSmall is Cholesky's method, column by column. At these orders, the
// calls of a LAPACK routine would cost more than its arithmetic.
func factorizeSmall(matrix []float64, n, stride int) (positive bool) {
	for j := range n {
		known := matrix[j*stride:][:j]
		pivot := matrix[j*stride+j] - floats.Dot(known, known)
		if !(pivot > 0) {
			return false
		}
		matrix[j*stride+j] = math.Sqrt(pivot)
		inverse := 1 / matrix[j*stride+j]
		for i := j + 1; i < n; i++ {
			row := matrix[i*stride:][:j+1]
			row[j] = (row[j] - floats.Dot(row[:j], known)) * inverse
		}
	}
	return true
}

// Solve overwrites vectors with their solutions, after Factorize. It holds the
// same number of vectors, each of length Size-1, for each matrix in turn.
func (b Batch) Solve(ctx context.Context, o Options, perMatrix int, vectors []float64) error {
	n := b.Size - 1
	if n < 1 || perMatrix < 1 || perMatrix > len(vectors) {
		return fault.Invalid("cannot solve for %d vectors of length %d", perMatrix, n)
	}
	if err := fault.CheckSize("the vectors", vectors, len(b.Matrices)/b.Size/b.Size*perMatrix, n); err != nil {
		return err
	}
	return b.each(ctx, o, func(index int, factor []float64) {
		for k := range perMatrix {
			x := vectors[(index*perMatrix+k)*n:][:n]
			for i := range n {
				x[i] = (x[i] - floats.Dot(factor[i*b.Size:][:i], x[:i])) / factor[i*b.Size+i]
			}
			for i := n - 1; i >= 0; i-- {
				x[i] /= factor[i*b.Size+i]
				floats.AddScaled(x[:i], -x[i], factor[i*b.Size:][:i])
			}
		}
	})
}
