package warped

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// sparseCost is the time of a term in a sum over a row's nonzeros, relative to a term of a dense product.
const sparseCost = 1.5

// nonzeros lists the nonzero coordinates of each of some rows: at most one for each column, and the input bias.
type nonzeros struct {
	perRow  int   // shorter lists end in zeros
	offsets []int // in a panel
	values  []float64
}

// listNonzeros returns nil if a dense product, which takes 8 rows at once, is quicker.
func (p *points) listNonzeros(job *ntkcore.Job) *nonzeros {
	rows, perRow := tile.Pad(p.n, 2), p.kernel.columns()+1
	if sparseCost*float64(rows*perRow) >= float64(tile.Pad(p.n, 8)*p.directions.width) {
		return nil
	}
	z := &nonzeros{perRow, job.Ints(rows * perRow), job.Floats(rows * perRow)}
	for i := range p.n {
		row, next := p.directions.from(i), i*perRow
		for offset := 0; offset < p.directions.width*simd.Panel; offset += simd.Panel {
			if row[offset] != 0 {
				z.offsets[next], z.values[next] = offset, row[offset]
				next++
			}
		}
	}
	return z
}

// cosines writes a strip's cosines, for the rows from i on and the columns from j on.
// Both ways add the same terms in the same order.
func (p pairs) cosines(s *strip, dst simd.View, i, j int) {
	width, right := p.x.directions.width, p.y.directions.from(j)
	if p.sparse == nil {
		p.be.Outer(dst, simd.View{Data: p.x.directions.from(i), Stride: simd.Panel}, simd.View{Data: right, Stride: simd.Panel},
			width*simd.Panel, s.columns/simd.Panel, width, false)
		return
	}
	lanes, layout := p.be.Lanes(simd.Precision{}), simd.PairLayout{Step: width * simd.Panel, Apart: simd.Cell}
	for r := range s.rows {
		first, end := (i+r)*p.sparse.perRow, (i+r+1)*p.sparse.perRow
		lanes.Gather(dst.Row(r, s.columns), right, layout, p.sparse.offsets[first:end], p.sparse.values[first:end])
	}
}
