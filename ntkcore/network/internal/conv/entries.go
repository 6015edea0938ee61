package conv

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/tile"
)

// Entries implements [ntkcore.Entries] on the goroutine of its Job, which supplies
// the workers' memory. Each entry costs so much that all the rest goes by plain loops.
type Entries struct {
	loading   *loading
	job       *ntkcore.Job
	x, z      Images
	symmetric bool
}

// Between returns the entries between two sets of images. A nil z stands for x.
func (k *Kernel) Between(job *ntkcore.Job, x Images, z *Images) (Entries, error) {
	e := Entries{job: job, x: x, z: *cmp.Or(z, &x), symmetric: z == nil}
	var err error
	e.loading, err = k.newLoading(job, max(e.x.reach, e.z.reach))
	return e, err
}

func (e Entries) Dims() (rows, columns int) { return e.x.Len(), e.z.Len() }
func (e Entries) Outputs() int              { return e.loading.layers() }

// fill writes a block of each of the first outputs.
func (e Entries) fill(ctx context.Context, o ntkcore.Options, b tile.Block, dst ...[]float64) error {
	x, z := e.x.Slice(b.I, b.I+b.Rows), e.z.Slice(b.J, b.J+b.Columns)
	return e.loading.fill(ctx, e.job, o, x, z, e.symmetric && b.I == b.J, dst)
}

func (e Entries) whole() tile.Block { return tile.Block{Rows: e.x.Len(), Columns: e.z.Len()} }

func (e Entries) Fill(ctx context.Context, o ntkcore.Options, gram, derivatives []float64) error {
	err := errors.Join(fault.CheckSize("the result", gram, e.x.Len(), e.z.Len()), fault.CheckSize("the gradient", derivatives, e.Outputs()-1, len(gram)))
	if err != nil {
		return err
	}
	return e.fill(ctx, o, e.whole(), slices.AppendSeq([][]float64{gram}, slices.Chunk(derivatives, max(len(gram), 1)))...)
}

func (e Entries) Scan(ctx context.Context, o ntkcore.Options, visit func(ntkcore.Tile)) error {
	const side = 256
	outputs := make([][]float64, e.Outputs())
	for k := range outputs {
		outputs[k] = make([]float64, min(side, e.x.Len())*min(side, e.z.Len()))
	}
	for b := range e.whole().Split(side, side) {
		if e.symmetric && b.J > b.I {
			continue
		}
		if err := e.fill(ctx, o, b, outputs...); err != nil {
			return err
		}
		visit(ntkcore.Tile{I: b.I, J: b.J, Rows: b.Rows, Columns: b.Columns, Stride: b.Columns, Outputs: outputs})
	}
	return nil
}

func (e Entries) Diagonal(ctx context.Context, o ntkcore.Options, dst []float64) error {
	if err := fault.CheckSize("the result", dst, e.x.Len(), 1); err != nil {
		return err
	}
	return e.loading.diagonal(ctx, e.job, o, e.x, dst)
}

func (e Entries) Apply(ctx context.Context, o ntkcore.Options, t int, dst, v []float64) error {
	if e.symmetric {
		return e.ApplyBoth(ctx, o, t, dst, v, dst, v)
	}
	return e.ApplyBoth(ctx, o, t, dst, v, nil, nil)
}

// ApplyBoth is as for [engine.Matrix]. Without u it is Apply.
func (e Entries) ApplyBoth(ctx context.Context, o ntkcore.Options, t int, dst, v, transposed, u []float64) error {
	err := errors.Join(fault.CheckSize("the product", dst, e.x.Len(), t), fault.CheckSize("the factor", v, e.z.Len(), t))
	if u != nil {
		err = errors.Join(err,
			fault.CheckSize("the transposed product", transposed, e.z.Len(), t),
			fault.CheckSize("the second factor", u, e.x.Len(), t))
	}
	if err != nil {
		return err
	}
	clear(dst)
	clear(transposed)
	row := func(values []float64, i int) []float64 { return values[i*t:][:t] }
	return e.Scan(ctx, o, func(b ntkcore.Tile) {
		both := u != nil && !(e.symmetric && b.I == b.J)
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
	if !e.symmetric || size < 1 || size > engine.GroupSpan || e.x.Len()%engine.GroupSpan != 0 {
		return fault.Invalid("groups need a symmetric matrix of whole spans of %d rows, and must fit in one", engine.GroupSpan)
	}
	perSpan := engine.GroupSpan / size
	groups := e.x.Len() / engine.GroupSpan * perSpan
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
