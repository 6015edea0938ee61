package engine

import (
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// TileSource computes a kernel matrix piece by piece. It must be safe for concurrent use.
type TileSource interface {
	// FillTile writes the tile's outputs. A tile has at most GroupSpan rows and columns,
	// and starts at multiples of 16. Each row has room up to the next multiple of 8 columns.
	FillTile(t Tile)
	// Diagonal writes the first output of each row of X with itself.
	Diagonal(dst []float64)
}

// NewMatrix returns the matrix of a TileSource, with threads, products and cancellation.
func NewMatrix(rows, columns, outputs int, symmetric bool, source TileSource) *Matrix {
	return &Matrix{rows: rows, columns: columns, symmetric: symmetric, outputs: outputs, formula: fromSource{source}}
}

type fromSource struct{ source TileSource }

func (f fromSource) alignment() int                       { return simd.Panel }
func (f fromSource) diagonal(_ *workspace, dst []float64) { f.source.Diagonal(dst) }

func (f fromSource) tile(_ *workspace, b tile.Block, dst []simd.View) {
	outputs := make([][]float64, len(dst))
	for k, view := range dst {
		outputs[k] = view.Data
	}
	f.source.FillTile(Tile{b.I, b.J, b.Rows, b.Columns, dst[0].Stride, outputs})
}
