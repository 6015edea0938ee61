package binding

import (
	"context"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/banded"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/tile"
)

// hostKernel is a kernel that the host computes. Its functions take rows as
// call.data reads them, or "same" for a Y that is X, and last the room for their result.
type hostKernel struct {
	fill     hostFunction // X, Y
	diagonal hostFunction // X
	apply    hostFunction // X, Y, targets, factor
	ntkcore.Embedder
}

// hostKernel reads the three functions, and a distance.
func (c *call) hostKernel() hostKernel {
	return hostKernel{fill: c.hostFunction(), diagonal: c.hostFunction(), apply: c.hostFunction(), Embedder: c.distance()}
}

type hostRows struct {
	hostKernel
	data ntkcore.Data
}

func (k hostKernel) Prepare(_ *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	return hostRows{k, x}, nil
}

func (r hostRows) Against(job *ntkcore.Job, other ntkcore.Prepared) (ntkcore.Entries, error) {
	e := &hostEntries{hostKernel: r.hostKernel, x: r.data, y: r.data}
	if other != nil {
		e.y = other.(hostRows).data
	}
	// The host's kernels may hold many temporaries of a block's size.
	e.Entries = banded.Entries{Job: job, Rows: e.x.Len(), Columns: e.y.Len(), Symmetric: other == nil, BandSize: 1 << 17}
	e.FillBlock = e.fillBlock
	e.FillDiagonal = func(dst []float64) error { return e.diagonal.runOn(job, []ntkcore.Data{e.x}, dst) }
	return e, nil
}

type hostEntries struct {
	banded.Entries
	hostKernel
	x, y ntkcore.Data
}

func (e *hostEntries) fillBlock(b tile.Block, dst []float64) error {
	const largestSquare = 512
	if e.IsMirrored(b) && b.Rows <= largestSquare {
		return e.fill.runOn(e.Job, []ntkcore.Data{e.x.Slice(b.I, b.I+b.Rows)}, "same", dst)
	}
	for first, end := range compute.Ranges(b.Rows, e.BandRows()) {
		tables := []ntkcore.Data{e.x.Slice(b.I+first, b.I+end), e.y.Slice(b.J, b.J+b.Columns)}
		if err := e.fill.runOn(e.Job, tables, dst[first*b.Columns:end*b.Columns]); err != nil {
			return err
		}
	}
	return nil
}

// Apply leaves the product to the host, which fuses it for those parts of a sum that the core computes.
func (e *hostEntries) Apply(_ context.Context, _ ntkcore.Options, t int, dst, v []float64) error {
	if e.Symmetric {
		return e.apply.runOn(e.Job, []ntkcore.Data{e.x}, "same", t, v, dst)
	}
	return e.apply.runOn(e.Job, []ntkcore.Data{e.x, e.y}, t, v, dst)
}
