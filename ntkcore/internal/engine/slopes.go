package engine

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/table"
	"fastntk/ntkcore/internal/tile"
)

// recursionSlopes returns the derivatives of Recursion in the angle, which stay
// finite where those in the cosine do not.
func recursionSlopes(depth int, angle float64) (da, db float64) {
	a := math.Cos(angle)
	b := 1.0
	da = -math.Sin(angle)
	speed := 1.0 // the current angle's derivative
	for range depth {
		gap := reluGap(angle)
		kappa0 := 1 - angle/math.Pi
		kappa1 := 1 - 2*gap
		fall := kappa0 * math.Sin(angle) * speed // of kappa1
		da = da*kappa0 - a*speed/math.Pi - fall
		db = db*kappa0 - b*speed/math.Pi
		a = a*kappa0 + kappa1
		b = b*kappa0 + 1
		angle = table.Angle(gap)
		if angle > 0 {
			speed = fall / math.Sin(angle)
		}
	}
	return da, db
}

type slopesKey struct {
	depth int
	cusp  float64
}

// slopes tabulates the derivatives of profile in the cosine. They are infinite
// at gap 0, and count as 0 for gaps below cusp, which must be a power of two.
func slopes(depth int, cusp float64) *simd.Table {
	layers := float64(depth + 1)
	return table.Cached(slopesKey{depth, cusp}, func() table.Func {
		byAngle := table.Sketch(func(gap float64) (float64, float64) {
			return recursionSlopes(depth, table.Angle(gap))
		}, 1/layers)
		return func(gap float64) (float64, float64) {
			size := math.Abs(gap)
			if size < cusp {
				return 0, 0
			}
			da, db := byAngle(gap)
			factor := -1 / (2 * math.Sqrt(size*(1-size)) * layers)
			return factor * da, factor * db
		}
	})
}

// Contract differentiates Σ_ij weights[i][j]·K(x_i, y_j) in the rows of x, without
// storing any derivative of K. weights has a row for each row of x, or one for all.
//
// Row i of dst, which has three more columns than x has features, gets the gradient in
// x_i and in its appended constant, and then row i's sum over each of K's two parts.
//
// K has a cusp between parallel rows. There, and within an angle of 6e-8 where rounding
// would dominate, the result is the mean of the slopes on either side. A zero row
// has no direction, and gets gradient 0.
func (k ReLU) Contract(ctx context.Context, o compute.Options, x, y *Rows, weights, dst []float64) error {
	f, err := k.formula(x, y)
	if err != nil {
		return err
	}
	if _, err := f.matrix(false); err != nil {
		return err
	}
	c := contraction{f, slopes(k.Depth, 0x1p-50), simd.View{Data: weights}}
	if x.sparse != nil {
		return fault.Invalid("gradients in the features need dense rows")
	}
	if len(weights) != f.y.n {
		if err := fault.CheckSize("the weights", weights, x.n, f.y.n); err != nil {
			return err
		}
		c.factors.Stride = f.y.n
	}
	stride := x.width() + 2
	if err := fault.CheckSize("the result", dst, x.n, stride); err != nil {
		return err
	}
	clear(dst)
	return run(ctx, o, tile.Count(x.n, tile.Size), func(w *workspace, task int) error {
		band := tile.Block{Rows: x.n, Columns: f.y.n}.Part(task*tile.Size, 0, tile.Size, f.y.n)
		out := simd.View{Data: dst, Stride: stride}.At(band.I, 0)
		for b := range band.Split(tile.Size, tile.Size) {
			if err := ctx.Err(); err != nil {
				return err
			}
			c.add(w, b, out)
		}
		for i := range band.Rows {
			c.finish(band.I+i, out.Row(i, stride))
		}
		return nil
	})
}

type contraction struct {
	*radial
	slopes  *simd.Table
	factors simd.View
}

// add accumulates Σ_j weight·(∂K/∂cosine)·direction(y_j), and the two parts' sums.
func (c contraction) add(w *workspace, b tile.Block, out simd.View) {
	width := c.x.width()
	n := tile.Pad(b.Columns, 8)
	tiles := w.scratch(3)
	pulls, flipped, sums := tiles[0], tiles[1], tiles[2]
	apart := [4]float64{0: c.weights[0], 3: c.weights[1]}
	var norms, plain, biased [tile.Size]float64
	floats.ScaleTo(norms[:n], c.scale, c.y.norms[b.J:][:n])
	for strip := range b.Split(c.x.stripRows(), tile.Size) {
		gaps(w.Backend, w.z, c.x, c.y, strip)
		for row := strip.I; row < strip.I+strip.Rows; row++ {
			z := w.z.Row(row-strip.I, n)
			norm := c.scale * c.x.norms[row]
			weights := c.factors.At(row, b.J).Row(0, b.Columns)
			totals := out.At(row-b.I, width).Data
			w.Lookup(plain[:], biased[:], c.table, z, norms[:], norm, &apart, w.work)
			totals[0] += floats.Dot(plain[:b.Columns], weights)
			totals[1] += floats.Dot(biased[:b.Columns], weights)
			w.Lookup(pulls.Row(row-b.I, n), nil, c.slopes, z, norms[:], norm, &c.weights, w.work)
			floats.Mul(pulls.Row(row-b.I, b.Columns), weights)
		}
	}
	w.Transpose(flipped, pulls, b.Rows, b.Columns)
	for first := 0; first < width; first += 8 {
		count := min(8, width-first)
		for j := range b.Columns {
			direction := c.y.from(b.J + j)
			for k := range count {
				w.z.Data[8*j+k] = direction[(first+k)*simd.Panel]
			}
		}
		directions := simd.View{Data: w.z.Data, Stride: 8}
		addTransposed(w, out.At(0, first), flipped, directions, b.Columns, b.Rows, count, sums)
	}
}

// finish turns a row's sums into its gradient. Across the row's direction only
// the cosine changes, and along it only the part of K that grows with the norm.
func (c contraction) finish(row int, sums []float64) {
	width := c.x.width()
	direction := c.x.from(row)
	norm := c.x.norms[row]
	if norm == 0 {
		clear(sums[:width])
		return
	}
	along := sums[width]
	for k := range width {
		along -= sums[k] * direction[k*simd.Panel]
	}
	for k := range width {
		sums[k] = (sums[k] + along*direction[k*simd.Panel]) / norm
	}
}
