package engine

import (
	"math"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// radial is the formula w₀·s²|x||y|·a(gap) + w₁·b(gap), with a and b at most 1
// in size. A second output takes the weights w₂ and w₃.
type radial struct {
	x, y    *Rows
	table   *simd.Table
	scale   float64
	weights [4]float64
	narrow  bool // as areNarrow reports
}

// matrix checks the formula against its rows. A nil y stands for x.
func (f *radial) matrix(gradient bool) (*Matrix, error) {
	outputs := 1
	if gradient {
		outputs = 2
	}
	symmetric := f.y == nil || f.y == f.x
	if symmetric {
		f.y = f.x
	}
	if err := checkPair(f.x, f.y); err != nil {
		return nil, err
	}
	f.narrow = areNarrow(f.x, f.y)
	largest := (f.scale * f.x.largestNorm()) * (f.scale * f.y.largestNorm())
	for k := range outputs {
		// The margin covers the tables' own error.
		bound := math.Abs(f.weights[2*k])*largest + math.Abs(f.weights[2*k+1])
		if !(max(bound, largest) < 0.999*math.MaxFloat64) {
			return nil, errOverflow
		}
	}
	return &Matrix{rows: f.x.n, columns: f.y.n, symmetric: symmetric, outputs: outputs, formula: f}, nil
}

func (f *radial) alignment() int { return f.x.alignment() }

func (f *radial) tile(w *workspace, b tile.Block, dst []simd.View) {
	n := tile.Pad(b.Columns, 8)
	var norms [tile.Size]float64
	for j, norm := range f.y.norms[b.J:][:n] {
		norms[j] = f.scale * norm
	}
	for strip := range b.Split(f.x.stripRows(), tile.Size) {
		if f.narrow {
			narrowGaps(w.Backend, w.z, f.x, f.y, strip)
		} else {
			gaps(w.Backend, w.z, f.x, f.y, strip)
		}
		for i := range strip.Rows {
			row := strip.I + i
			first := dst[0].Row(row-b.I, n)
			var second []float64
			if len(dst) > 1 {
				second = dst[1].Row(row-b.I, n)
			}
			norm := f.scale * f.x.norms[row]
			w.Lookup(first, second, f.table, w.z.Row(i, n), norms[:], norm, &f.weights, w.work)
		}
	}
}

// diagonal takes the same path as tile, so that the two agree bit for bit.
func (f *radial) diagonal(w *workspace, dst []float64) {
	var zeros, squares [tile.Size]float64
	for at := 0; at < len(dst); at += tile.Size {
		for j, norm := range f.x.norms[at:min(at+tile.Size, len(dst))] {
			squares[j] = (f.scale * norm) * (f.scale * norm)
		}
		w.Lookup(w.z.Data, nil, f.table, zeros[:], squares[:], 1, &f.weights, w.work)
		copy(dst[at:], w.z.Row(0, tile.Size))
	}
}
