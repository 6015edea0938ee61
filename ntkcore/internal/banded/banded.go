// Package banded makes the Entries of a kernel that can only fill whole blocks.
package banded

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/blas"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/tile"
)

// Entries implements [ntkcore.Entries] by bands of rows, on the goroutine of its Job.
type Entries struct {
	Job           *ntkcore.Job
	Rows, Columns int
	Symmetric     bool
	// BandSize is about how many entries to fill at a time, where all are not needed at once.
	BandSize int
	// FillBlock writes a block, without padding.
	FillBlock func(b tile.Block, dst []float64) error
	// FillDiagonal writes the kernel of each row of X with itself.
	FillDiagonal func(dst []float64) error
}

// IsMirrored reports whether a block is its own mirror image.
func (e Entries) IsMirrored(b tile.Block) bool {
	return e.Symmetric && b.I == b.J && b.Rows == b.Columns
}

// Dims implements [ntkcore.Entries].
func (e Entries) Dims() (rows, columns int) { return e.Rows, e.Columns }

// Outputs implements [ntkcore.Entries].
func (e Entries) Outputs() int { return 1 }

// BandRows returns the height of a band.
func (e Entries) BandRows() int { return max(e.BandSize/max(e.Columns, 1), 64) }

// Fill implements [ntkcore.Entries].
func (e Entries) Fill(_ context.Context, _ ntkcore.Options, gram, derivatives []float64) error {
	if err := errors.Join(fault.CheckSize("the result", gram, e.Rows, e.Columns), fault.CheckSize("the gradient", derivatives, 0, 0)); err != nil {
		return err
	}
	return e.FillBlock(tile.Block{Rows: e.Rows, Columns: e.Columns}, gram)
}

// Diagonal implements [ntkcore.Entries].
func (e Entries) Diagonal(_ context.Context, _ ntkcore.Options, dst []float64) error {
	if err := fault.CheckSize("the result", dst, e.Rows, 1); err != nil {
		return err
	}
	return e.FillDiagonal(dst)
}

// eachBand fills one band after the other; with lower, only up to the diagonal.
func (e Entries) eachBand(lower bool, visit func(first int, band linalg.Matrix)) error {
	job := e.Job.Scope()
	defer job.Release()
	storage := job.Floats(min(e.BandRows(), e.Rows) * e.Columns)
	return job.InBlocks(e.Rows, e.BandRows(), func(_ *ntkcore.Job, first, end int) error {
		b := tile.Block{I: first, Rows: end - first, Columns: e.Columns}
		if lower {
			b.Columns = end
		}
		band := linalg.Shaped(b.Rows, b.Columns, storage[:b.Rows*b.Columns])
		if err := e.FillBlock(b, band.Data); err != nil {
			return err
		}
		visit(first, band)
		return nil
	})
}

// Scan implements [ntkcore.Entries].
func (e Entries) Scan(_ context.Context, _ ntkcore.Options, visit func(ntkcore.Tile)) error {
	return e.eachBand(e.Symmetric, func(first int, band linalg.Matrix) {
		visit(ntkcore.Tile{I: first, Rows: band.Rows, Columns: band.Cols, Stride: band.Stride, Outputs: [][]float64{band.Data}})
	})
}

// Apply implements [ntkcore.Entries].
func (e Entries) Apply(_ context.Context, _ ntkcore.Options, t int, dst, v []float64) error {
	product, productErr := linalg.MatrixOf(e.Rows, t, dst)
	factor, factorErr := linalg.MatrixOf(e.Columns, t, v)
	if err := errors.Join(productErr, factorErr); err != nil {
		return err
	}
	clear(dst)
	return e.eachBand(false, func(first int, band linalg.Matrix) {
		linalg.AddProduct(linalg.Rows(product, first, first+band.Rows), 1, blas.NoTrans, band, blas.NoTrans, factor)
	})
}

// FillGroups implements [ntkcore.Entries].
func (e Entries) FillGroups(ctx context.Context, _ ntkcore.Options, size int, dst []float64) error {
	perSpan, area := engine.GroupSpan/size, size*size
	for group := range len(dst) / area {
		if err := ctx.Err(); err != nil {
			return err
		}
		first := group/perSpan*engine.GroupSpan + group%perSpan*size
		if err := e.FillBlock(tile.Block{I: first, J: first, Rows: size, Columns: size}, dst[group*area:][:area]); err != nil {
			return err
		}
	}
	return nil
}
