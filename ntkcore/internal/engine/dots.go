package engine

import (
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// DotProducts returns those of two sets of rows. For dense ones it spares the exact gaps and the table that a ReLU of depth 0 would take.
func DotProducts(x, y *Rows) (*Matrix, error) {
	if err := checkPair(x, y); err != nil {
		return nil, err
	}
	if x.sparse != nil {
		return ReLU{}.Matrix(x, y, false)
	}
	return &Matrix{rows: x.n, columns: y.n, outputs: 1, formula: dots{x, y}}, nil
}

type dots struct{ x, y *Rows }

func (dots) alignment() int { return simd.Panel }

func (f dots) diagonal(_ *workspace, dst []float64) {
	for i, norm := range f.x.Norms() {
		dst[i] = norm * norm
	}
}

func (f dots) tile(w *workspace, b tile.Block, dst []simd.View) {
	n := tile.Pad(b.Columns, simd.Cell)
	for strip := range b.Split(f.x.stripRows(), tile.Size) {
		dotProducts(w.Backend, w.z, f.x, f.y, strip)
		w.Binary(simd.Multiply, w.z, simd.View{Data: f.y.norms[b.J:]}, false, w.z, strip.Rows, n)
		w.Binary(simd.Multiply, dst[0].At(strip.I-b.I, 0), simd.View{Data: f.x.norms[strip.I:], Stride: 1}, true, w.z, strip.Rows, n)
	}
}
