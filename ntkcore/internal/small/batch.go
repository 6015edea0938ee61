package small

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/compute"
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

// each calls do for a few matrices at a time, which start with the first-th.
func (b Batch) each(ctx context.Context, o compute.Options, do func(first int, matrices []float64)) error {
	if b.Size < 2 || b.Size > len(b.Matrices)/b.Size || len(b.Matrices)%(b.Size*b.Size) != 0 {
		return fault.Invalid("%d numbers are not whole matrices of order %d, at least 2", len(b.Matrices), b.Size)
	}
	const perTask = 2 * Lanes
	area := b.Size * b.Size
	count := len(b.Matrices) / area
	return tile.Run(ctx, compute.Threads(o), tile.Count(count, perTask), func(task int) error {
		first, end := task*perTask, min((task+1)*perTask, count)
		do(first, b.Matrices[first*area:end*area])
		return nil
	})
}

// Factorize overwrites the lower triangle of each block with its Cholesky
// factor. A block that is not positive definite gets NaN as its first entry,
// and so NaN from Solve.
func (b Batch) Factorize(ctx context.Context, o compute.Options) error {
	be, err := compute.Backend(o)
	if err != nil {
		return err
	}
	order, area := b.Size-1, b.Size*b.Size
	factors := sync.Pool{New: func() any { return NewFactor(be, order) }}
	return b.each(ctx, o, func(_ int, matrices []float64) {
		factor := factors.Get().(*Factor)
		defer factors.Put(factor)
		for together := range slices.Chunk(matrices, Lanes*area) {
			factor.L.Pack(be, order, together, b.Size)
			factor.Factorize()
			factor.L.Unpack(be, order, together, b.Size)
		}
		for matrix := range slices.Chunk(matrices, area) {
			if lastPivot := matrix[(order-1)*(b.Size+1)]; math.IsNaN(lastPivot) {
				matrix[0] = math.NaN()
			}
		}
	})
}

// Solve overwrites vectors with their solutions, after Factorize. It holds the
// same number of vectors, each of length Size-1, for each matrix in turn.
func (b Batch) Solve(ctx context.Context, o compute.Options, perMatrix int, vectors []float64) error {
	n := b.Size - 1
	if n < 1 || perMatrix < 1 || perMatrix > len(vectors) {
		return fault.Invalid("cannot solve for %d vectors of length %d", perMatrix, n)
	}
	if err := fault.CheckSize("the vectors", vectors, len(b.Matrices)/b.Size/b.Size*perMatrix, n); err != nil {
		return err
	}
	area := b.Size * b.Size
	return b.each(ctx, o, func(first int, factors []float64) {
		for k := range len(factors) / area * perMatrix {
			b.substitute(factors[k/perMatrix*area:], vectors[(first*perMatrix+k)*n:][:n])
		}
	})
}

// substitute overwrites x with (LLᵀ)⁻¹x.
func (b Batch) substitute(factor, x []float64) {
	for i := range x {
		x[i] = (x[i] - floats.Dot(factor[i*b.Size:][:i], x[:i])) / factor[i*b.Size+i]
	}
	for i := len(x) - 1; i >= 0; i-- {
		x[i] /= factor[i*b.Size+i]
		floats.AddScaled(x[:i], -x[i], factor[i*b.Size:][:i])
	}
}
