// Package kept holds a costly kernel's matrix on the training rows, so that no entry is computed twice.
package kept

import (
	"cmp"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/banded"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/tile"
)

// CostlyEntry is the multiply-adds beyond which an entry takes far longer to compute than to look up.
const CostlyEntry = 1e5

// Kernel is a [ntkcore.Function] that looks up the entries between some distinct rows, which it
// knows by their content. It computes all others.
type Kernel struct {
	Inner  ntkcore.Function
	Matrix linalg.Matrix
	index  dataset.Index
}

// New returns the kernel whose matrix on these rows is known.
func New(job *ntkcore.Job, inner ntkcore.Function, rows ntkcore.Data, matrix linalg.Matrix) *Kernel {
	return &Kernel{inner, matrix, dataset.NewIndex(job, rows)}
}

// Unwrap returns the kernel itself, without any kept matrix.
func Unwrap(kernel ntkcore.Function) ntkcore.Function {
	if k, isKept := kernel.(*Kernel); isKept {
		return k.Inner
	}
	return kernel
}

// Extended returns the kernel with its matrix on other rows. It computes only the entries that are new.
func (k *Kernel) Extended(job *ntkcore.Job, rows ntkcore.Data) (*Kernel, error) {
	matrix := linalg.New(job, rows.Len(), rows.Len())
	scope := job.Scope()
	defer scope.Release()
	all := k.find(scope, rows)
	known, _ := all.split(scope)
	n, m := rows.Len(), len(known.at)
	if err := all.fill(scope, all, true, matrix, CountEntries(job, (n*(n+1)-m*(m+1))/2)); err != nil {
		return nil, err
	}
	return New(job, k.Inner, rows, matrix), nil
}

// Embed implements [ntkcore.Embedder].
func (k *Kernel) Embed(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Data, error) {
	return gaussian.Embed(job, k.Inner, x)
}

// Prepare implements [ntkcore.Function].
func (k *Kernel) Prepare(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	return k.find(job, x), nil
}

func (k *Kernel) find(job *ntkcore.Job, x ntkcore.Data) *rows {
	return &rows{k, x, k.index.Find(job, x)}
}

// rows are some rows, with their positions in the matrix or dataset.Missing.
type rows struct {
	kernel    *Kernel
	data      ntkcore.Data
	positions []int
}

func (r *rows) slice(first, count int) *rows {
	return &rows{r.kernel, r.data.Slice(first, first+count), r.positions[first:][:count]}
}

// split returns the rows that the matrix holds, and the others.
func (r *rows) split(job *ntkcore.Job) (known, fresh selection) {
	n := len(r.positions)
	known = selection{r.data, linalg.Where(job, n, func(i int) bool { return r.positions[i] != dataset.Missing })}
	fresh = selection{r.data, linalg.Where(job, n, func(i int) bool { return r.positions[i] == dataset.Missing })}
	return known, fresh
}

// Against implements [ntkcore.Prepared].
func (r *rows) Against(job *ntkcore.Job, other ntkcore.Prepared) (ntkcore.Entries, error) {
	right, isOwn := cmp.Or(other, ntkcore.Prepared(r)).(*rows)
	if !isOwn || right.kernel != r.kernel {
		return nil, fault.Invalid("the two sets of rows were prepared by different kernels")
	}
	if !slices.Contains(r.positions, dataset.Missing) && !slices.Contains(right.positions, dataset.Missing) {
		return engine.NewMatrix(r.data.Len(), right.data.Len(), 1, other == nil, lookup{r.kernel.Matrix, r.positions, right.positions}), nil
	}
	entries := &banded.Entries{Job: job, Rows: r.data.Len(), Columns: right.data.Len(), Symmetric: other == nil, BandSize: 1 << 21}
	entries.FillDiagonal = func(dst []float64) error { return r.diagonal(job, dst) }
	entries.FillBlock = func(b tile.Block, dst []float64) error {
		return r.slice(b.I, b.Rows).fill(job, right.slice(b.J, b.Columns), entries.IsMirrored(b), linalg.Shaped(b.Rows, b.Columns, dst), nil)
	}
	return entries, nil
}

// fill writes the kernel between r and right, which are the same rows if symmetric. Any onBlock hears of the entries that are computed.
func (r *rows) fill(job *ntkcore.Job, right *rows, symmetric bool, dst linalg.Matrix, onBlock func(entries int)) error {
	job = job.Scope()
	defer job.Release()
	knownRows, freshRows := r.split(job)
	knownColumns, freshColumns := right.split(job)
	for _, i := range knownRows.at {
		from, to := linalg.Row(r.kernel.Matrix, r.positions[i]), linalg.Row(dst, i)
		for _, j := range knownColumns.at {
			to[j] = from[right.positions[j]]
		}
	}
	b := blocks{kernel: r.kernel.Inner, side: largestSide(r.data), dst: dst, mirror: symmetric, onBlock: onBlock}
	if symmetric {
		if err := b.between(job, freshRows, knownRows); err != nil {
			return err
		}
		return b.within(job, freshRows)
	}
	allColumns := selection{right.data, job.Sequence(dst.Cols)}
	if err := b.between(job, freshRows, allColumns); err != nil {
		return err
	}
	return b.between(job, knownRows, freshColumns)
}

func (r *rows) diagonal(job *ntkcore.Job, dst []float64) error {
	job = job.Scope()
	defer job.Release()
	known, fresh := r.split(job)
	for _, i := range known.at {
		dst[i] = linalg.Row(r.kernel.Matrix, r.positions[i])[r.positions[i]]
	}
	return job.InBlocks(len(fresh.at), largestSide(r.data), func(job *ntkcore.Job, first, end int) error {
		values, err := gaussian.Prior{Amplitude: 1, Kernel: r.kernel.Inner}.VariancesAt(job, fresh.take(job, first, end))
		if err != nil {
			return err
		}
		for k, i := range fresh.at[first:end] {
			dst[i] = values[k]
		}
		return nil
	})
}

// lookup is the [engine.TileSource] of rows and columns that the matrix all holds.
type lookup struct {
	matrix        linalg.Matrix
	rows, columns []int
}

func (l lookup) FillTile(t ntkcore.Tile) {
	for i := range t.Rows {
		from, to := linalg.Row(l.matrix, l.rows[t.I+i]), t.Row(0, i)
		for j, column := range l.columns[t.J:][:t.Columns] {
			to[j] = from[column]
		}
	}
}

func (l lookup) Diagonal(dst []float64) {
	for i, position := range l.rows {
		dst[i] = linalg.Row(l.matrix, position)[position]
	}
}
