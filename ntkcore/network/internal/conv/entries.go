package conv

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/tile"
)

// Entries implements [ntkcore.Entries] on the goroutine of its Job, which supplies
// the workers' memory. Each entry costs so much that all the rest goes by plain loops.
type Entries struct {
	Kernel    *Kernel
	Output    Output
	Job       *ntkcore.Job
	X, Z      Images
	Symmetric bool
}

func (e Entries) Dims() (rows, columns int) { return e.X.Len(), e.Z.Len() }
func (e Entries) Outputs() int              { return 1 }

func (e Entries) fill(ctx context.Context, o ntkcore.Options, b tile.Block, dst []float64) error {
	x, z := e.X.Slice(b.I, b.I+b.Rows), e.Z.Slice(b.J, b.J+b.Columns)
	return e.Kernel.Fill(ctx, e.Job, o, e.Output, x, z, e.Symmetric && b.I == b.J, Block{dst, b.Columns})
}

func (e Entries) whole() tile.Block { return tile.Block{Rows: e.X.Len(), Columns: e.Z.Len()} }

func (e Entries) Fill(ctx context.Context, o ntkcore.Options, gram, derivatives []float64) error {
	err := errors.Join(fault.CheckSize("the result", gram, e.X.Len(), e.Z.Len()), fault.CheckSize("the gradient", derivatives, 0, 0))
	if err != nil {
		return err
	}
	return e.fill(ctx, o, e.whole(), gram)
}

func (e Entries) Scan(ctx context.Context, o ntkcore.Options, visit func(ntkcore.Tile)) error {
	const side = 256
	values := make([]float64, min(side, e.X.Len())*min(side, e.Z.Len()))
	for b := range e.whole().Split(side, side) {
		if e.Symmetric && b.J > b.I {
			continue
		}
		if err := e.fill(ctx, o, b, values); err != nil {
			return err
		}
		visit(ntkcore.Tile{I: b.I, J: b.J, Rows: b.Rows, Columns: b.Columns, Stride: b.Columns, Outputs: [][]float64{values}})
	}
	return nil
}

func (e Entries) Diagonal(ctx context.Context, o ntkcore.Options, dst []float64) error {
	if err := fault.CheckSize("the result", dst, e.X.Len(), 1); err != nil {
		return err
	}
	return e.Kernel.Diagonal(ctx, e.Job, o, e.Output, e.X, dst)
}

func (e Entries) Apply(ctx context.Context, o ntkcore.Options, t int, dst, v []float64) error {
	if e.Symmetric {
		return e.ApplyBoth(ctx, o, t, dst, v, dst, v)
	}
	return e.ApplyBoth(ctx, o, t, dst, v, nil, nil)
}

// ApplyBoth is as for [engine.Matrix]. Without u it is Apply.
func (e Entries) ApplyBoth(ctx context.Context, o ntkcore.Options, t int, dst, v, transposed, u []float64) error {
	err := errors.Join(fault.CheckSize("the product", dst, e.X.Len(), t), fault.CheckSize("the factor", v, e.Z.Len(), t))
	if u != nil {
		err = errors.Join(err,
			fault.CheckSize("the transposed product", transposed, e.Z.Len(), t),
			fault.CheckSize("the second factor", u, e.X.Len(), t))
	}
	if err != nil {
		return err
	}
	clear(dst)
	clear(transposed)
	row := func(values []float64, i int) []float64 { return values[i*t:][:t] }
	return e.Scan(ctx, o, func(b ntkcore.Tile) {
		both := u != nil && !(e.Symmetric && b.I == b.J)
		for i := range b.Rows {
			for j, entry := range b.Row(0, i) {
				floats.AddScaled(row(dst, b.I+i), entry, row(v, b.J+j))
				if both {
					floats.AddScaled(row(transposed, b.J+j), entry, row(u, b.I+i))
				}
			}
		}
	})
}

func (e Entries) FillGroups(ctx context.Context, o ntkcore.Options, size int, dst []float64) error {
	if !e.Symmetric || size < 1 || size > engine.GroupSpan || e.X.Len()%engine.GroupSpan != 0 {
		return fault.Invalid("groups need a symmetric matrix of whole spans of %d rows, and must fit in one", engine.GroupSpan)
	}
	perSpan := engine.GroupSpan / size
	groups := e.X.Len() / engine.GroupSpan * perSpan
	if err := fault.CheckSize("the result", dst, groups, size*size); err != nil {
		return err
	}
	for group := range groups {
		first := group/perSpan*engine.GroupSpan + group%perSpan*size
		if err := e.fill(ctx, o, tile.Block{I: first, J: first, Rows: size, Columns: size}, dst[group*size*size:]); err != nil {
			return err
		}
	}
	return nil
}
