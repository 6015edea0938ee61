package conv

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/adjoint"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Gradients sets dst to that of Σ weights[i][j]·k(x_i, y_j) in x, and returns the sum. With symmetric weights, y must be x.
// The model must be in float64, and without tangents.
func (k *Kernel) Gradients(job *ntkcore.Job, x, y ntkcore.Data, weights adjoint.Weights, dst []float64) (float64, error) {
	be, err := compute.Backend(job.Options)
	if err != nil {
		return 0, err
	}
	job = job.Scope()
	defer job.Release()
	left, err := k.Prepare(job, x)
	right := left
	if err == nil && !weights.Symmetric {
		right, err = k.Prepare(job, y)
	}
	if err != nil {
		return 0, err
	}
	l, err := k.newLoading(job, max(left.reach, right.reach))
	if err != nil {
		return 0, err
	}
	slopes, err := l.sumSlopes(job, be, left, right, weights)
	if err != nil {
		return 0, err
	}
	if err := l.backThroughRecords(job, be, left, slopes); err != nil {
		return 0, err
	}
	clear(dst)
	total := 0.0
	for i := range left.Len() {
		pixels := k.pixels
		if k.model.Shortest > 0 {
			pixels = int(left.record(i)[k.pixels]) * k.model.Channels
		}
		floats.ScaleTo(dst[i*k.Features():][:pixels], k.pixelScale(), slopes.record(i)[:pixels])
		total += slopes.record(i)[k.pixels]
	}
	if !linalg.AllFinite(dst) {
		return 0, errOverflow
	}
	return total, nil
}

// sumSlopes returns the derivatives in the records of x. In the place of each one's length is its share of the weighted sum.
func (l *loading) sumSlopes(job *ntkcore.Job, be *simd.Backend, x, y Images, weights adjoint.Weights) (Images, error) {
	const valuesPerTask, mostPerTask = 1 << 21, 32
	count := min(tile.Count(valuesPerTask, l.Values()), mostPerTask)
	sum := adjoint.Sum{Weights: weights, Width: l.size, Height: count, Span: simd.Cell}
	rowsInLanes := !weights.Symmetric && !fillsLanesBetter(y.Len(), x.Len(), simd.Cell)
	if rowsInLanes {
		sum.Height, sum.Span = sum.Span, sum.Height
	}
	scope := job.Scope()
	defer scope.Release()
	totals, err := sum.Run(job, func() adjoint.Member {
		c := &crossing{walker: newWalker(scope, l, l.entry, be), panel: l.newPanels(scope, 1)[0], x: x, y: y, weights: weights}
		c.slopes = [2][]float64(cutSlices(scope, 2, l.size*simd.Cell))
		if c.moves = [2]bool{!rowsInLanes, rowsInLanes || weights.Symmetric}; rowsInLanes {
			return c.addWithRowsInLanes
		}
		return c.addWithColumnsInLanes
	})
	return Images{size: l.size, records: totals.Data}, err
}

// crossing is one thread's walker for images of x against those of y. Its two methods that add are each an [adjoint.Member].
type crossing struct {
	*walker
	panel   []float64
	x, y    Images
	weights adjoint.Weights
}

// cross walks one image against the panel, in which this many lanes have weights.
func (c *crossing) cross(record []float64, count int, weight func(lane int) float64) error {
	var seed [simd.Pair]float64
	factors := seed[(1-int(c.model.Output))*simd.Cell:][:count]
	for lane := range factors {
		factors[lane] = weight(lane)
	}
	if seed == [simd.Pair]float64{} {
		return nil
	}
	if err := c.walk(simd.Sides{X: c.loadOne(record), Z: c.panel}, seed[:]); err != nil {
		return err
	}
	shares := c.slopes[1][c.pixels*simd.Cell:]
	if c.moves[0] {
		shares = c.slopes[0][c.pixels*simd.Cell:]
	}
	for lane, factor := range factors {
		shares[lane] += factor * c.result[int(c.model.Output)*simd.Cell+lane]
	}
	return nil
}

// store writes some lanes of a panel of slopes to rows.
func (w *walker) store(dst simd.View, slopes []float64, count int) {
	w.Backend.Transpose(dst, simd.View{Data: slopes, Stride: simd.Cell}, w.size, count)
}

func (c *crossing) addWithRowsInLanes(b tile.Block, rows, _ simd.View) error {
	c.load(c.panel, c.x.Slice(b.I, b.I+b.Rows))
	clear(c.slopes[1])
	for j := b.J; j < b.J+b.Columns; j++ {
		if err := c.cross(c.y.record(j), b.Rows, func(lane int) float64 { return c.weights.At(b.I+lane, j) }); err != nil {
			return err
		}
	}
	c.store(rows, c.slopes[1], b.Rows)
	return nil
}

func (c *crossing) addWithColumnsInLanes(b tile.Block, rows, columns simd.View) error {
	c.load(c.panel, c.y.Slice(b.J, b.J+b.Columns))
	clear(c.slopes[1])
	for i := range b.Rows {
		clear(c.slopes[0])
		if err := c.cross(c.x.record(b.I+i), b.Columns, func(lane int) float64 { return c.weights.At(b.I+i, b.J+lane) }); err != nil {
			return err
		}
		row := rows.Row(i, c.size)
		for at := range row {
			s := (*[simd.Cell]float64)(c.slopes[0][at*simd.Cell:])
			row[at] = (s[0] + s[1] + (s[2] + s[3])) + (s[4] + s[5] + (s[6] + s[7]))
		}
	}
	if c.weights.Symmetric {
		c.store(columns, c.slopes[1], b.Columns)
	}
	return nil
}

// backThroughRecords passes the slopes in each image's numbers on to those in its pixels.
func (l *loading) backThroughRecords(job *ntkcore.Job, be *simd.Backend, x, slopes Images) error {
	job = job.Scope()
	defer job.Release()
	count := tile.Count(x.Len(), simd.Cell)
	for _, p := range slices.Backward(l.own) {
		walkers := make([]*walker, min(compute.Threads(job.Options), count))
		panels := l.newPanels(job, len(walkers))
		for member := range walkers {
			both := job.Floats(l.size * simd.Cell)
			walkers[member] = newWalker(job, l, p, be)
			walkers[member].slopes, walkers[member].moves = [2][]float64{both, both}, [2]bool{true, true}
		}
		err := deal(job.Context, len(walkers), count, func(member, number int) error {
			w, panel, own := walkers[member], panels[member], slopes.panel(number*simd.Cell, simd.Cell)
			w.load(panel, x.panel(number*simd.Cell, simd.Cell))
			w.interleave(w.slopes[0], own, l.size)
			err := w.walk(simd.Sides{X: panel, Z: panel, Paired: true}, nil)
			w.store(simd.View{Data: own.records, Stride: l.size}, w.slopes[0], own.Len())
			return err
		})
		if job.Release(); err != nil {
			return err
		}
	}
	return nil
}
