package engine

import (
	"context"
	"slices"
	"sync"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Matrix is a kernel matrix, with any derivatives, whose entries are computed
// when they are needed.
type Matrix struct {
	rows, columns int
	symmetric     bool
	outputs       int
	formula       formula
}

// A formula computes the entries of a Matrix.
type formula interface {
	// tile writes one tile of each output. It may overrun each row up to the
	// next multiple of 8 columns.
	tile(w *workspace, b tile.Block, dst []simd.View)
	// diagonal writes the first output of each row of X with itself.
	diagonal(w *workspace, dst []float64)
	// alignment divides the first row and the first column of every tile.
	alignment() int
}

// workspace is one worker's back end and scratch memory.
type workspace struct {
	*simd.Backend
	ctx    context.Context // a formula whose tiles take long stops early once this ends
	work   *simd.Work
	z      simd.View
	tiles  []simd.View
	memory []float64    // the registers of a Program
	layers *layerMemory // or nil, until Layers need it
	spare  [8 * tile.Size]float64
}

func newTile() simd.View {
	return simd.View{Data: make([]float64, tile.Size*tile.Size), Stride: tile.Size}
}

var workspaces = sync.Pool{New: func() any { return &workspace{work: new(simd.Work), z: newTile()} }}

// scratch returns n tiles that formulas leave alone.
func (w *workspace) scratch(n int) []simd.View {
	for len(w.tiles) < n {
		w.tiles = append(w.tiles, newTile())
	}
	return w.tiles[:n]
}

// run is tile.Run with a workspace for each task.
func run(ctx context.Context, o compute.Options, tasks int, do func(w *workspace, task int) error) error {
	be, err := compute.Backend(o)
	if err != nil {
		return err
	}
	return tile.Run(ctx, compute.Threads(o), tasks, func(task int) error {
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		w.Backend = be
		w.ctx = ctx
		defer func() { w.ctx = nil }()
		if err := do(w, task); err != nil {
			return err
		}
		return ctx.Err()
	})
}

// Dims returns the shape of the matrix.
func (m *Matrix) Dims() (rows, columns int) { return m.rows, m.columns }

// Outputs returns the number of matrices: the kernel's, and one per derivative.
func (m *Matrix) Outputs() int { return m.outputs }

// Fill writes the kernel matrix to gram, and any derivatives, one whole matrix
// after the other, to derivatives.
func (m *Matrix) Fill(ctx context.Context, o compute.Options, gram, derivatives []float64) error {
	if err := fault.CheckSize("the result", gram, m.rows, m.columns); err != nil || len(gram) == 0 {
		return err
	}
	if err := fault.CheckSize("the gradient", derivatives, m.outputs-1, len(gram)); err != nil {
		return err
	}
	outputs := []simd.View{{Data: gram, Stride: m.columns}}
	for matrix := range slices.Chunk(derivatives, len(gram)) {
		outputs = append(outputs, simd.View{Data: matrix, Stride: m.columns})
	}
	// A task is a band of rows, so that one worker touches its fresh pages
	// first. Bands are cut across only when there are too few to go round.
	whole := tile.Block{Rows: m.rows, Columns: m.columns}
	bands := tile.Count(m.rows, tile.Size)
	wantedAcross := tile.Count(8*compute.Threads(o), bands)
	width := tile.Pad(tile.Count(m.columns, wantedAcross), tile.Size)
	across := tile.Count(m.columns, width)
	return run(ctx, o, bands*across, func(w *workspace, task int) error {
		views := make([]simd.View, m.outputs)
		part := whole.Part(task/across*tile.Size, task%across*width, tile.Size, width)
		for b := range part.Split(tile.Size, tile.Size) {
			if err := ctx.Err(); err != nil {
				return err
			}
			if m.symmetric && b.J > b.I {
				break
			}
			m.fillTile(w, b, outputs, views)
		}
		return nil
	})
}

func (m *Matrix) fillTile(w *workspace, b tile.Block, outputs, views []simd.View) {
	ragged := b.Columns%8 != 0
	for k, output := range outputs {
		views[k] = output.At(b.I, b.J)
	}
	if ragged {
		copy(views, w.scratch(m.outputs))
	}
	m.formula.tile(w, b, views)
	for k, output := range outputs {
		if ragged {
			for i := range b.Rows {
				copy(output.At(b.I, b.J).Row(i, b.Columns), views[k].Row(i, b.Columns))
			}
		}
		if m.symmetric && b.I != b.J {
			w.Transpose(output.At(b.J, b.I), views[k], b.Rows, b.Columns)
		}
	}
}

// Diagonal writes the kernel of each row of X with itself, in linear time.
func (m *Matrix) Diagonal(ctx context.Context, o compute.Options, dst []float64) error {
	if err := fault.CheckSize("the result", dst, 1, m.rows); err != nil {
		return err
	}
	return run(ctx, o, 1, func(w *workspace, _ int) error {
		m.formula.diagonal(w, dst)
		return nil
	})
}
