package main

import (
	"context"
	"errors"
	"slices"

	"fastntk/ntkcore"
)

// hostKernel is a kernel that the host computes. Its functions take rows as
// call.data reads them, or "same" for a Y that is X, and last the room for their result.
type hostKernel struct {
	fill     hostFunction // X, Y
	diagonal hostFunction // X
	apply    hostFunction // X, Y, targets, factor
	ntkcore.Embedder
}

// hostKernel reads the three functions, and then "relu", relu; or "scaled", any scales.
func (c *call) hostKernel() hostKernel {
	kernel := hostKernel{fill: c.hostFunction(), diagonal: c.hostFunction(), apply: c.hostFunction()}
	switch kind := c.text(); kind {
	case "relu":
		kernel.Embedder = c.relu()
	case "scaled":
		kernel.Embedder = ntkcore.ScaledDistance(c.floats())
	default:
		panic(invalid("unknown kind of distance %q", kind))
	}
	return kernel
}

type hostRows struct {
	hostKernel
	data ntkcore.Data
}

func (k hostKernel) Prepare(_ *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	return hostRows{k, x}, nil
}

func (r hostRows) Against(job *ntkcore.Job, other ntkcore.Prepared) (ntkcore.Entries, error) {
	entries := hostEntries{r.hostKernel, job, r.data, r.data, other == nil}
	if other != nil {
		entries.y = other.(hostRows).data
	}
	return entries, nil
}

type hostEntries struct {
	hostKernel
	job       *ntkcore.Job
	x, y      ntkcore.Data
	symmetric bool
}

func (e hostEntries) Dims() (rows, columns int) { return e.x.Len(), e.y.Len() }
func (e hostEntries) Outputs() int              { return 1 }

// run passes some tables and then further arguments to a function.
func (e hostEntries) run(ctx context.Context, f hostFunction, tables []ntkcore.Data, more ...any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	job := e.job.Scope()
	defer job.Release()
	var arguments []any
	for _, table := range tables {
		if table.IsSparse() {
			pattern, values := table.Sparse(job)
			arguments = append(arguments, "sparse", table.Features(), pattern.Starts, pattern.Columns, values)
		} else {
			arguments = append(arguments, "dense", table.Len(), table.Features(), table.Dense(job))
		}
	}
	return f.run(slices.Concat(arguments, more)...)
}

// bandRows keeps blocks small, since the host's kernels may hold many temporaries of their size.
func (e hostEntries) bandRows() int { return max((1<<17)/max(e.y.Len(), 1), 64) }

func (e hostEntries) Fill(ctx context.Context, _ ntkcore.Options, gram, derivatives []float64) error {
	rows, columns := e.Dims()
	if len(gram) != rows*columns || len(derivatives) > 0 {
		return errors.New("the result has the wrong size")
	}
	for first := 0; first < rows; first += e.bandRows() {
		end := min(first+e.bandRows(), rows)
		if err := e.run(ctx, e.fill, []ntkcore.Data{e.x.Slice(first, end), e.y}, gram[first*columns:end*columns]); err != nil {
			return err
		}
	}
	return nil
}

func (e hostEntries) Scan(ctx context.Context, _ ntkcore.Options, visit func(ntkcore.Tile)) error {
	job := e.job.Scope()
	defer job.Release()
	rows, columns := e.Dims()
	storage := job.Floats(min(e.bandRows(), rows) * columns)
	for first := 0; first < rows; first += e.bandRows() {
		end := min(first+e.bandRows(), rows)
		if e.symmetric {
			columns = end
		}
		band := storage[:(end-first)*columns]
		if err := e.run(ctx, e.fill, []ntkcore.Data{e.x.Slice(first, end), e.y.Slice(0, columns)}, band); err != nil {
			return err
		}
		visit(ntkcore.Tile{I: first, Rows: end - first, Columns: columns, Stride: columns, Outputs: [][]float64{band}})
	}
	return nil
}

func (e hostEntries) Diagonal(ctx context.Context, _ ntkcore.Options, dst []float64) error {
	return e.run(ctx, e.diagonal, []ntkcore.Data{e.x}, dst)
}

func (e hostEntries) Apply(ctx context.Context, _ ntkcore.Options, t int, dst, v []float64) error {
	if e.symmetric {
		return e.run(ctx, e.apply, []ntkcore.Data{e.x}, "same", t, v, dst)
	}
	return e.run(ctx, e.apply, []ntkcore.Data{e.x, e.y}, t, v, dst)
}

func (e hostEntries) FillGroups(ctx context.Context, _ ntkcore.Options, size int, dst []float64) error {
	perSpan := ntkcore.GroupSpan / size
	for group := range len(dst) / (size * size) {
		first := group/perSpan*ntkcore.GroupSpan + group%perSpan*size
		rows := e.x.Slice(first, first+size)
		if err := e.run(ctx, e.fill, []ntkcore.Data{rows}, "same", dst[group*size*size:][:size*size]); err != nil {
			return err
		}
	}
	return nil
}
