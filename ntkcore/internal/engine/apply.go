package engine

import (
	"context"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Apply sets dst, which is rows × t, to K·v, where v is columns × t. K is never
// stored, and a symmetric one has each pair of tiles computed once.
func (m *Matrix) Apply(ctx context.Context, o compute.Options, t int, dst, v []float64) error {
	p := product{Matrix: m, t: t, down: dst, v: v}
	if m.symmetric {
		p.across = dst
		p.u = v
	}
	return p.run(ctx, o)
}

// ApplyBoth is Apply, and in the same pass sets transposed to Kᵀ·u.
func (m *Matrix) ApplyBoth(ctx context.Context, o compute.Options, t int, dst, v, transposed, u []float64) error {
	if m.symmetric {
		return fault.Invalid("a symmetric matrix is its own transpose; use Apply")
	}
	if err := fault.CheckSize("the transposed product", transposed, m.columns, t); err != nil {
		return err
	}
	if err := fault.CheckSize("the second factor", u, m.rows, t); err != nil {
		return err
	}
	p := product{Matrix: m, t: t, down: dst, v: v, across: transposed, u: u}
	return p.run(ctx, o)
}

// product computes down = K·v and, unless across is empty, across = Kᵀ·u.
type product struct {
	*Matrix
	t                  int
	down, v, across, u []float64
}

func (p product) run(ctx context.Context, o compute.Options) error {
	if p.outputs != 1 {
		return fault.Invalid("a product takes a matrix without derivatives")
	}
	if err := fault.CheckSize("the product", p.down, p.rows, p.t); err != nil {
		return err
	}
	if err := fault.CheckSize("the factor", p.v, p.columns, p.t); err != nil {
		return err
	}
	clear(p.down)
	clear(p.across)
	whole := tile.Block{Rows: p.rows, Columns: p.columns}
	if len(p.down) == 0 || len(p.v) == 0 {
		return nil
	}
	if len(p.across) == 0 {
		return run(ctx, o, tile.Count(p.rows, tile.Size), func(w *workspace, band int) error {
			return p.add(ctx, w, whole.Part(band*tile.Size, 0, tile.Size, p.columns))
		})
	}
	// A block adds to both its rows and its columns. In a round, the blocks of one
	// wrapped antidiagonal share neither, so they need no locks, and every sum
	// has a fixed order.
	const mostParts = 64
	longest := max(p.rows, p.columns)
	side := tile.Pad(tile.Count(longest, mostParts), tile.Size)
	parts := tile.Count(longest, side)
	for round := range parts {
		err := run(ctx, o, parts, func(w *workspace, i int) error {
			j := (parts + round - i) % parts
			return p.add(ctx, w, whole.Part(i*side, j*side, side, side))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// fewTargets is the most columns for which passes over a tile, one per column,
// beat a matrix product.
const fewTargets = 3

func (p product) add(ctx context.Context, w *workspace, block tile.Block) error {
	tiles := w.scratch(3)
	k, flipped, sums := tiles[0], tiles[1], tiles[2]
	from := func(data []float64, row int) simd.View { return simd.View{Data: data[row*p.t:], Stride: p.t} }
	for b := range block.Split(tile.Size, tile.Size) {
		if p.symmetric && b.J > b.I {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		p.formula.tile(w, b, tiles[:1])
		ownMirror := p.symmetric && b.I == b.J
		both := len(p.across) > 0 && !ownMirror
		if p.t <= fewTargets {
			p.addByVectors(w, b, k, both)
			continue
		}
		if both {
			addTransposed(w, from(p.across, b.J), k, from(p.u, b.I), b.Rows, b.Columns, p.t, sums)
		}
		w.Transpose(flipped, k, b.Rows, b.Columns)
		addTransposed(w, from(p.down, b.I), flipped, from(p.v, b.J), b.Columns, b.Rows, p.t, sums)
	}
	return nil
}

func (p product) addByVectors(w *workspace, b tile.Block, k simd.View, both bool) {
	rows, columns := tile.Pad(b.Rows, 4), tile.Pad(b.Columns, 8)
	for i := b.Rows; i < rows; i++ {
		clear(k.Row(i, columns))
	}
	v := w.z.Row(0, columns)
	u := w.z.Row(1, rows)
	down := w.z.Row(2, rows)
	across := w.z.Row(3, columns)
	for target := range p.t {
		clear(w.z.Data[:4*w.z.Stride])
		for j := range b.Columns {
			v[j] = p.v[(b.J+j)*p.t+target]
		}
		if both {
			for i := range b.Rows {
				u[i] = p.u[(b.I+i)*p.t+target]
			}
		}
		w.Multiply(down, across, k, v, u, w.work)
		for i := range b.Rows {
			p.down[(b.I+i)*p.t+target] += down[i]
		}
		if both {
			for j := range b.Columns {
				p.across[(b.J+j)*p.t+target] += across[j]
			}
		}
	}
}

// addTransposed adds kᵀ·u to dst, for a tile k of rows × columns, and t columns of u and dst.
func addTransposed(w *workspace, dst, k, u simd.View, rows, columns, t int, sums simd.View) {
	for first := 0; first < t; first += 8 {
		count := min(8, t-first)
		factor := u.At(0, first)
		if len(factor.Data) < (rows-1)*u.Stride+8 { // the micro-kernel reads 8 columns, wanted or not
			for i := range rows {
				copy(w.z.Row(i, 8), factor.Row(i, count))
			}
			factor = w.z
		}
		w.Outer(sums, factor, k, simd.Panel, tile.Count(columns, simd.Panel), rows, false)
		for target := range count {
			for j, sum := range sums.Row(target, columns) {
				dst.Data[j*dst.Stride+first+target] += sum
			}
		}
	}
}
