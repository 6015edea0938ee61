// Package adjoint sums the derivatives of Σ weights[i][j]·k(x_i, y_j), block by block, in an order that no number of threads changes.
package adjoint

import (
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Weights are those of the entries of a kernel matrix.
type Weights struct {
	Rows, Columns int
	// Symmetric says that the columns are the rows, and so move too. The weights
	// above the diagonal then count for their mirror images.
	Symmetric bool

	values simd.View // or no data, for the identity
}

// Between returns the weights of a matrix whose columns stay still. One row of values may serve all.
func Between(values []float64, rows, columns int) (Weights, error) {
	if len(values) == columns {
		return Weights{rows, columns, false, simd.View{Data: values}}, nil
	}
	return Weights{rows, columns, false, simd.View{Data: values, Stride: columns}}, fault.CheckSize("the weights", values, rows, columns)
}

// Within returns those of a symmetric matrix.
func Within(values []float64, rows int) (Weights, error) {
	return Weights{rows, rows, true, simd.View{Data: values, Stride: rows}}, fault.CheckSize("the weights", values, rows, rows)
}

// Identity returns the weights that take the diagonal of a symmetric matrix.
func Identity(rows int) Weights { return Weights{Rows: rows, Columns: rows, Symmetric: true} }

func (w Weights) isIdentity() bool { return w.Symmetric && w.values.Data == nil }

// At returns one weight.
func (w Weights) At(i, j int) float64 {
	switch {
	case w.isIdentity() && i == j:
		return 1
	case w.isIdentity():
		return 0
	case !w.Symmetric || j == i:
		return w.values.At(i, j).Data[0]
	case j < i:
		return w.values.At(i, j).Data[0] + w.values.At(j, i).Data[0]
	}
	return 0
}

// Tile writes the weights of a block to dst, and zeros up to the end of each row's last panel.
func (w Weights) Tile(be *simd.Backend, dst simd.View, b tile.Block) {
	if w.isIdentity() {
		for i := range b.Rows {
			row := dst.Row(i, tile.Pad(b.Columns, simd.Panel))
			for j := range row {
				row[j] = w.At(b.I+i, b.J+j)
			}
		}
		return
	}
	if w.Symmetric {
		be.Transpose(dst, w.values.At(b.J, b.I), b.Columns, b.Rows)
	}
	for i := range b.Rows {
		row, own := dst.Row(i, tile.Pad(b.Columns, simd.Panel)), w.values.At(b.I+i, b.J).Row(0, b.Columns)
		if !w.Symmetric {
			clear(row[copy(row, own):])
			continue
		}
		diagonal := b.I + i - b.J
		below := min(max(diagonal, 0), b.Columns)
		floats.Add(row[:below], own[:below])
		clear(row[min(max(diagonal+1, 0), b.Columns):])
	}
}

// Member is one thread's way to add a block's derivatives to those of its rows and, if the weights are symmetric, of its columns.
type Member func(b tile.Block, rows, columns simd.View) error

// Sum cuts the matrix into tasks. Each row has Width derivatives, in any layout.
type Sum struct {
	Weights
	Width        int
	Height, Span int // the most rows and columns of a task; its views have room for whole multiples of 8
}

func (s Sum) tasks(yield func(tile.Block) bool) {
	for b := range (tile.Block{Rows: s.Rows, Columns: s.Columns}).Split(s.Height, s.Span) {
		if s.Symmetric {
			b.Columns = min(b.Columns, b.I+b.Rows-b.J)
		}
		if s.isIdentity() {
			b = b.Part(0, max(b.I-b.J, 0)/tile.Size*tile.Size, b.Rows, b.Columns)
		}
		if b.Columns > 0 && (!s.isIdentity() || b.J+b.Columns > b.I) && !yield(b) {
			return
		}
	}
}

// balancedTasks puts like tasks side by side, since the threads wait for each other after each. Only a diagonal cuts many short.
func (s Sum) balancedTasks() iter.Seq[tile.Block] {
	if !s.Symmetric {
		return s.tasks
	}
	entries := func(b tile.Block) int {
		above := max(b.J+b.Columns-b.I, 0)
		return b.Rows*b.Columns - min(above, b.Columns)*above/2
	}
	return slices.Values(slices.SortedStableFunc(s.tasks, func(a, b tile.Block) int { return entries(b) - entries(a) }))
}

// Run returns the sums, in memory from job. It calls newMember for each thread, on the job's goroutine.
func (s Sum) Run(job *compute.Job, newMember func() Member) (simd.View, error) {
	view := func(job *compute.Job, rows int) simd.View {
		return simd.View{Data: job.Floats(rows * s.Width), Stride: s.Width}
	}
	totals := view(job, s.Rows)
	job = job.Scope()
	defer job.Release()
	type seat struct {
		Member
		block         tile.Block
		rows, columns simd.View
	}
	var seats []*seat
	add := func(own simd.View, first, count int) {
		floats.Add(totals.At(first, 0).Row(0, count*s.Width), own.Data[:count*s.Width])
	}
	round := func(seats []*seat) error {
		err := tile.Run(job.Context, len(seats), len(seats), func(k int) error {
			clear(seats[k].rows.Data)
			clear(seats[k].columns.Data)
			return seats[k].Member(seats[k].block, seats[k].rows, seats[k].columns)
		})
		for _, own := range seats {
			add(own.rows, own.block.I, own.block.Rows)
			if s.Symmetric {
				add(own.columns, own.block.J, own.block.Columns)
			}
		}
		return err
	}
	taken := 0
	for b := range s.balancedTasks() {
		if taken == len(seats) {
			seats = append(seats, &seat{Member: newMember(), rows: view(job, tile.Pad(min(s.Height, s.Rows), 8))})
			if s.Symmetric {
				seats[taken].columns = view(job, tile.Pad(min(s.Span, s.Columns), 8))
			}
		}
		seats[taken].block = b
		if taken++; taken == compute.Threads(job.Options) {
			if err := round(seats); err != nil {
				return simd.View{}, err
			}
			taken = 0
		}
	}
	return totals, round(seats[:taken])
}
