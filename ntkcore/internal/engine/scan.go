package engine

import (
	"context"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/tile"
)

// Tile is a block of a matrix, which starts at row I and column J. Entry (i, j)
// of the block's output k is Outputs[k][i*Stride+j].
type Tile struct {
	I, J, Rows, Columns int
	Stride              int
	Outputs             [][]float64
}

// Row returns row i of one of the tile's outputs.
func (t Tile) Row(output, i int) []float64 { return t.Outputs[output][i*t.Stride:][:t.Columns] }

// Scan shows visit every entry once, without storing the matrix. Of a symmetric
// matrix it may leave out entries above the diagonal.
//
// Tiles that share rows come from one goroutine, from left to right; others may
// come at the same time. A tile is valid only during its visit, which may change it.
func (m *Matrix) Scan(ctx context.Context, o compute.Options, visit func(Tile)) error {
	whole := tile.Block{Rows: m.rows, Columns: m.columns}
	bands := tile.Count(m.rows, tile.Size)
	return run(ctx, o, bands, func(w *workspace, task int) error {
		views := w.scratch(m.outputs)
		outputs := make([][]float64, m.outputs)
		for k, view := range views {
			outputs[k] = view.Data
		}
		band := bands - 1 - task // the longest first, if the matrix is symmetric
		for b := range whole.Part(band*tile.Size, 0, tile.Size, m.columns).Split(tile.Size, tile.Size) {
			if err := ctx.Err(); err != nil || m.symmetric && b.J > b.I {
				return err
			}
			m.formula.tile(w, b, views)
			visit(Tile{b.I, b.J, b.Rows, b.Columns, tile.Size, outputs})
		}
		return nil
	})
}
