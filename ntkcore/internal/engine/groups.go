package engine

import (
	"context"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/tile"
)

// GroupSpan is the number of consecutive rows within which FillGroups finds its groups.
const GroupSpan = tile.Size

// FillGroups writes the kernel matrices of many small groups of rows to dst,
// one size × size matrix after the other. Each GroupSpan rows of the symmetric
// matrix hold as many whole groups as fit; the rows left over are ignored.
// With several outputs, dst holds all the matrices of one before those of the next.
func (m *Matrix) FillGroups(ctx context.Context, o compute.Options, size int, dst []float64) error {
	if !m.symmetric || size < 1 || size > GroupSpan || m.rows%GroupSpan != 0 {
		return fault.Invalid("groups need a symmetric matrix of whole spans of %d rows, and must fit in one", GroupSpan)
	}
	spans, each := m.rows/GroupSpan, GroupSpan/size
	if err := fault.CheckSize("the result", dst, m.outputs*spans*each, size*size); err != nil {
		return err
	}
	step := m.formula.alignment()
	return run(ctx, o, spans, func(w *workspace, span int) error {
		tiles := w.scratch(m.outputs)
		var done tile.Block // the square that the tiles hold
		for group := range each {
			first := span*GroupSpan + group*size
			if first+size > done.I+done.Rows {
				start := first / step * step
				side := tile.Pad(first+size, step) - start
				done = tile.Block{I: start, J: start, Rows: side, Columns: side}
				m.formula.tile(w, done, tiles)
			}
			for output, square := range tiles {
				matrix := dst[((output*spans+span)*each+group)*size*size:]
				corner := square.At(first-done.I, first-done.I)
				for i := range size {
					copy(matrix[i*size:], corner.Row(i, size))
				}
			}
		}
		return nil
	})
}
