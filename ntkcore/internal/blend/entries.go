package blend

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/banded"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/tile"
)

// rows are some rows that a Kernel has prepared.
type rows struct {
	kernel  *Kernel
	data    ntkcore.Data
	sources []Source // the active ones
	sides   []side   // one for each of those
}

// Prepare implements [ntkcore.Function].
func (k *Kernel) Prepare(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	if err := k.Check(x.Features()); err != nil {
		return nil, err
	}
	return k.prepare(job, x)
}

func (k *Kernel) prepare(job *ntkcore.Job, x ntkcore.Data) (*rows, error) {
	r := &rows{kernel: k, data: x, sources: k.active()}
	for _, source := range r.sources {
		prepared, err := source.prepare(job, x)
		if err != nil {
			return nil, err
		}
		r.sides = append(r.sides, prepared)
	}
	return r, nil
}

// slice returns some of the rows, which it prepares again unless they are all.
func (r *rows) slice(job *ntkcore.Job, first, count int) (*rows, error) {
	if count == r.data.Len() {
		return r, nil
	}
	return r.kernel.prepare(job, r.data.Slice(first, first+count))
}

// entries is the matrix between two sets of rows.
type entries struct {
	banded.Entries
	left, right *rows
}

// Against implements [ntkcore.Prepared].
func (r *rows) Against(job *ntkcore.Job, other ntkcore.Prepared) (ntkcore.Entries, error) {
	right, isOwn := cmp.Or(other, ntkcore.Prepared(r)).(*rows)
	if !isOwn || right.kernel != r.kernel {
		return nil, fault.Invalid("the two sets of rows were prepared by different kernels")
	}
	e := &entries{banded.Entries{Job: job, Rows: r.data.Len(), Columns: right.data.Len(), Symmetric: other == nil, BandSize: 1 << 21}, r, right}
	e.FillBlock, e.FillDiagonal = e.fillBlock, e.fillDiagonal
	return e, nil
}

func (e *entries) fillDiagonal(dst []float64) error {
	clear(dst)
	floats.AddConst(e.left.kernel.Constant, dst)
	for _, source := range e.left.sources {
		if err := source.addDiagonal(e.Job, e.left.data, dst); err != nil {
			return err
		}
	}
	return nil
}

// fillBlock goes by bands, so that a part's temporaries stay small beside a large matrix.
func (e *entries) fillBlock(b tile.Block, dst []float64) error {
	job := e.Job.Scope()
	defer job.Release()
	right, err := e.right.slice(job, b.J, b.Columns)
	if err != nil {
		return err
	}
	band := max(e.BandSize/max(b.Columns, 1), 64)
	if e.IsMirrored(b) && b.Rows <= band {
		return right.fill(job, nil, dst)
	}
	return job.InBlocks(b.Rows, band, func(job *ntkcore.Job, first, end int) error {
		left, err := e.left.slice(job, b.I+first, end-first)
		if err != nil {
			return err
		}
		return left.fill(job, right, dst[first*b.Columns:end*b.Columns])
	})
}

// fill writes the kernel between r and right. A nil right stands for r.
func (r *rows) fill(job *ntkcore.Job, right *rows, dst []float64) error {
	clear(dst)
	floats.AddConst(r.kernel.Constant, dst)
	for s, source := range r.sources {
		var others *side
		if right != nil {
			others = &right.sides[s]
		}
		add := func(part int, block linalg.Matrix) { floats.AddScaled(dst, source.Parts[part].Weight, block.Data) }
		if err := source.eachPart(job, &r.sides[s], others, add); err != nil {
			return err
		}
	}
	return nil
}

// Apply implements [ntkcore.Entries]. A plain sum leaves it to each kernel, which stores no block.
func (e *entries) Apply(ctx context.Context, o ntkcore.Options, t int, dst, v []float64) error {
	if e.left.kernel.Constant != 0 || slices.ContainsFunc(e.left.sources, func(s Source) bool { return !s.isPlain() }) {
		return e.Entries.Apply(ctx, o, t, dst, v)
	}
	job := e.Job.Scope()
	defer job.Release()
	clear(dst)
	product := job.Floats(len(dst))
	for s, source := range e.left.sources {
		var others ntkcore.Prepared
		if !e.Symmetric {
			others = e.right.sides[s].prepared
		}
		own, err := e.left.sides[s].prepared.Against(job, others)
		if err == nil {
			err = own.Apply(ctx, o, t, product, v)
		}
		if err != nil {
			return err
		}
		floats.AddScaled(dst, source.Parts[0].Weight, product)
	}
	return nil
}
