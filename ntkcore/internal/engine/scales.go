package engine

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// ScaleDerivatives writes the derivative of K(x, x) in the logarithm of a scale on each
// of some features to dst, one whole matrix after the other. The rows must be dense, and their constant counts as a last feature.
//
// With u and v the unit rows, and A the part of K that grows with the norms,
//
//	∂K/∂log s_k = A·(u_k² + v_k²) + ∂K/∂cosine·(2·u_k·v_k - cosine·(u_k² + v_k²))
//
// Written with the gap, the bracket does not cancel where the slope is huge.
func (k ReLU) ScaleDerivatives(ctx context.Context, o compute.Options, x *Rows, first, end int, dst []float64) error {
	f, err := k.formula(x, nil)
	if err != nil {
		return err
	}
	if _, err := f.matrix(false); err != nil {
		return err
	}
	derivatives := scaleDerivatives{f, slopes(k.Depth, simd.Smallest), first, end, dst}
	across := tile.Count(x.n, tile.Size)
	whole := tile.Block{Rows: x.n, Columns: x.n}
	return run(ctx, o, across*across, func(w *workspace, task int) error {
		derivatives.fill(w, whole.Part(task/across*tile.Size, task%across*tile.Size, tile.Size, tile.Size))
		return nil
	})
}

type scaleDerivatives struct {
	*radial
	slopes     *simd.Table
	first, end int
	dst        []float64
}

func (s scaleDerivatives) fill(w *workspace, b tile.Block) {
	n, padded := s.x.n, tile.Pad(b.Columns, 8)
	var norms, along, slope, sign [tile.Size]float64
	floats.ScaleTo(norms[:padded], s.scale, s.x.norms[b.J:][:padded])
	for strip := range b.Split(s.x.stripRows(), tile.Size) {
		gaps(w.Backend, w.z, s.x, s.x, strip)
		for row := strip.I; row < strip.I+strip.Rows; row++ {
			z, norm := w.z.Row(row-strip.I, padded), s.scale*s.x.norms[row]
			w.Lookup(along[:], nil, s.table, z, norms[:], norm, &[4]float64{0: s.weights[0]}, w.work)
			w.Lookup(slope[:], nil, s.slopes, z, norms[:], norm, &s.weights, w.work)
			for j, gap := range z {
				sign[j] = math.Copysign(1, gap)
				along[j] += 2 * gap * slope[j]
			}
			for feature := s.first; feature < s.end; feature++ {
				u := s.x.from(row)[feature*simd.Panel]
				out := s.dst[((feature-s.first)*n+row)*n+b.J:][:b.Columns]
				for j := range out {
					v := s.x.from(b.J + j)[feature*simd.Panel]
					difference := u - sign[j]*v
					out[j] = along[j]*(u*u+v*v) - sign[j]*slope[j]*difference*difference
				}
			}
		}
	}
}
