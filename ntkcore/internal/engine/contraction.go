package engine

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/adjoint"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Contract differentiates Σ_ij weights[i][j]·K(x_i, y_j) in the rows of x, without storing any derivative of K.
// It writes the gradients to dst, and returns that sum for each of K's two parts. With symmetric weights, y must be x.
//
// K has a cusp between parallel rows. There, and within an angle of 6e-8 where rounding
// would dominate, the result is the mean of the slopes on either side. A zero row
// has no direction, and gets gradient 0.
func (k ReLU) Contract(job *compute.Job, x, y *Rows, weights adjoint.Weights, dst []float64) (sums []float64, err error) {
	f, err := k.formula(x, y)
	if err != nil {
		return nil, err
	}
	return f.contract(job, slopes(k.Depth, cuspGap), weights, dst)
}

// Contract is as for ReLU. The second part is 0.
func (c Chain) Contract(job *compute.Job, x, y *Rows, weights adjoint.Weights, dst []float64) (sums []float64, err error) {
	f, err := c.formula(x, y)
	if err != nil {
		return nil, err
	}
	return f.contract(job, slopesTable(slopesKey{c.key(), cuspGap}, float64(len(c.Slopes)+1), f.weights[0], c.slope), weights, dst)
}

func (f *radial) contract(job *compute.Job, slopes *simd.Table, weights adjoint.Weights, dst []float64) (sums []float64, err error) {
	if _, err := f.matrix(false); err != nil {
		return nil, err
	}
	x, y := f.x, f.y
	if x.sparse != nil || y.sparse != nil {
		return nil, fault.Invalid("gradients in the features need dense rows")
	}
	be, err := compute.Backend(job.Options)
	if err != nil {
		return nil, err
	}
	job = job.Scope()
	defer job.Release()
	c := contraction{radial: f, slopes: slopes, factors: weights, right: y.directions(job)}
	if weights.Symmetric {
		c.left = c.right
	}
	c.along = c.right.Stride
	sum := adjoint.Sum{Weights: weights, Width: c.along + 3, Height: tile.Size, Span: weights.Span()}
	totals, err := sum.Run(job, func() adjoint.Member {
		w := &workspace{Backend: be, work: new(simd.Work), z: newTile()}
		return func(task tile.Block, rows, columns simd.View) error {
			for b := range task.Split(tile.Size, tile.Size) {
				c.add(w, b, rows, adjoint.From(columns, b.J-task.J, 0))
			}
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	sums = make([]float64, 2)
	for i := range x.n {
		row := totals.Row(i, sum.Width)
		c.finish(dst[i*x.features:][:x.features], i, row)
		floats.Add(sums, row[c.along+1:])
	}
	return sums, nil
}

// directions returns the unit rows, one after the other.
func (r *Rows) directions(job *compute.Job) simd.View {
	stride := adjoint.Stride(r.width())
	all := simd.View{Data: job.Floats(r.n * stride), Stride: stride}
	for i := range r.n {
		packed := r.from(i)
		for k := range r.width() {
			all.Data[i*stride+k] = packed[k*simd.Panel]
		}
	}
	return all
}

// contraction gives each row these sums over its entries, with their weights: of ∂K/∂cosine times the other row's direction;
// of the part of K that grows with the norms, at the position along; and then of both parts, where each entry counts for one row only.
type contraction struct {
	*radial
	slopes      *simd.Table
	factors     adjoint.Weights
	left, right simd.View // directions; the left ones only if the weights are symmetric
	along       int
}

func (c contraction) add(w *workspace, b tile.Block, rows, columns simd.View) {
	n, tiles := tile.Pad(b.Columns, 8), w.scratch(2)
	pulls := tiles[0]
	c.factors.Tile(w.Backend, pulls, b)
	apart := [4]float64{0: c.weights[0], 3: c.weights[1]}
	var norms, plain, biased, slope, downwards [tile.Size]float64
	apply := func(op simd.Op, dst, src []float64) {
		w.Binary(op, simd.View{Data: dst}, simd.View{Data: dst}, false, simd.View{Data: src}, 1, n)
	}
	floats.ScaleTo(norms[:n], c.scale, c.y.norms[b.J:][:n])
	for strip := range b.Split(c.x.stripRows(), tile.Size) {
		gaps(w.Backend, w.z, c.x, c.y, strip)
		for row := strip.I; row < strip.I+strip.Rows; row++ {
			z, norm, weights := w.z.Row(row-strip.I, n), c.scale*c.x.norms[row], pulls.Row(row-b.I, n)
			w.Lookup(plain[:], biased[:], c.table, z, norms[:], norm, &apart, w.work)
			apply(simd.Multiply, plain[:], weights)
			apply(simd.Add, downwards[:], plain[:])
			ofPlain, totals := floats.Sum(plain[:n]), rows.At(row-b.I, c.along).Data
			totals[0] += ofPlain
			totals[1] += ofPlain
			totals[2] += floats.Dot(biased[:n], weights)
			w.Lookup(slope[:], nil, c.slopes, z, norms[:], norm, &c.weights, w.work)
			apply(simd.Multiply, weights, slope[:])
		}
	}
	products := adjoint.Products{Backend: w.Backend, Features: c.x.width(), Columns: c.right.At(b.J, 0), ByRows: rows, ByColumns: columns}
	if c.factors.Symmetric {
		products.Rows = c.left.At(b.I, 0)
		for j, sum := range downwards[:b.Columns] {
			columns.At(j, c.along).Data[0] += sum
		}
	}
	products.Add(pulls, tiles[1], b.Rows, b.Columns)
}

// finish turns a row's sums into its gradient. Across the row's direction only
// the cosine changes, and along it only the part of K that grows with the norm.
func (c contraction) finish(dst []float64, row int, sums []float64) {
	direction, norm := c.x.from(row), c.x.norms[row]
	if norm == 0 {
		clear(dst)
		return
	}
	along := sums[c.along]
	for k := range c.x.width() {
		along -= sums[k] * direction[k*simd.Panel]
	}
	for k := range dst {
		dst[k] = (sums[k] + along*direction[k*simd.Panel]) / norm
	}
}
