package warped

import (
	"sync"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/table"
	"fastntk/ntkcore/internal/tile"
)

// The smooth and the product part decay as (1 + d/α)^-α, with α = 2 to these powers.
const (
	smoothSquarings  = 2
	productSquarings = 3
)

// ntkTable holds the two parts of the NTK of depth 1, scaled to 1 between equal rows.
var ntkTable = sync.OnceValue(func() *simd.Table {
	return table.Fit(func(gap float64) (float64, float64) {
		a, b := engine.Recursion(1, table.Angle(gap))
		return a / 2, b / 2
	})
})

// pairs computes the kernel between two sets of points.
type pairs struct {
	be     *simd.Backend
	x, y   *points
	sparse *nonzeros // of x, or nil
}

// strip holds what the kernel is made of, for up to 8 rows and some whole panels of columns.
type strip struct {
	rows, columns             int                // the rows come in twos
	gaps, chords              [stripSize]float64 // a chord is 1 - cosine
	smooth, smoothSlopes      [stripSize]float64
	product, productSlopes    [stripSize]float64
	distances, additiveLosses [stripSize]float64
	work                      simd.Work
}

const stripSize = 8 * tile.Size

var strips = sync.Pool{New: func() any { return new(strip) }}

func (s *strip) all(values *[stripSize]float64) []float64 { return values[:s.rows*s.columns] }
func (s *strip) view(values *[stripSize]float64) simd.View {
	return simd.View{Data: values[:], Stride: s.columns}
}

func scalar(value float64) simd.View { return simd.View{Data: []float64{value}} }

// addScaled adds factor times src, whose length is a multiple of 8, to dst.
func addScaled(be *simd.Backend, dst []float64, factor float64, src []float64) {
	var cell [simd.Cell]float64
	for lane := range cell {
		cell[lane] = -factor
	}
	be.SubtractScaled(dst, cell[:], src)
}

// measure fills a strip, for the rows from i on and the columns from j on.
func (p pairs) measure(s *strip, i, j, rows, columns int) {
	count, width := tile.Count(columns, simd.Panel), p.x.directions.width
	s.rows, s.columns = tile.Pad(rows, 2), count*simd.Panel
	gaps, right := s.view(&s.gaps), p.y.directions.from(j)
	p.cosines(s, gaps, i, j)
	p.be.Binary(simd.Subtract, s.view(&s.chords), one, true, gaps, s.rows, s.columns)
	for r := 0; r < s.rows; r += 2 {
		p.be.Gaps(gaps.At(r, 0), p.x.directions.from(i+r), right, width, count)
	}
	for r := range s.rows {
		p.be.Spans(s.distances[r*s.columns:], s.additiveLosses[r*s.columns:], p.x.places.from(i+r), p.y.places.from(j), p.x.spanWeights, count)
	}
	p.be.Decay(s.smooth[:], s.smoothSlopes[:], s.all(&s.chords), p.x.kernel.Curvature, smoothSquarings)
	p.be.Decay(s.product[:], s.productSlopes[:], s.all(&s.distances), 1, productSquarings)
}

var one = scalar(1)

// lookUp evaluates a table at a strip's gaps, as simd.Lookup does, with the norms of its rows and columns.
func (p pairs) lookUp(s *strip, i, j int, t *simd.Table, weights *[4]float64, first, second []float64) {
	for r := range s.rows {
		var other []float64
		if second != nil {
			other = second[r*s.columns:]
		}
		p.be.Lookup(first[r*s.columns:], other, t, s.view(&s.gaps).Row(r, s.columns), p.y.norms[j:], p.x.norms[i+r], weights, &s.work)
	}
}

// FillTile implements [engine.TileSource].
func (p pairs) FillTile(t ntkcore.Tile) {
	s := strips.Get().(*strip)
	defer strips.Put(s)
	blend, additive := p.x.kernel.Blend, scalar(p.x.additive)
	weights := [4]float64{blend.Plain, blend.Biased}
	for i := 0; i < t.Rows; i += 8 {
		rows := min(8, t.Rows-i)
		p.measure(s, t.I+i, t.J, rows, t.Columns)
		sums := s.all(&s.gaps)
		p.lookUp(s, t.I+i, t.J, ntkTable(), &weights, sums, nil)
		addScaled(p.be, sums, blend.Smooth, s.all(&s.smooth))
		addScaled(p.be, sums, blend.Product, s.all(&s.product))
		addScaled(p.be, sums, -1, s.all(&s.additiveLosses))
		dst := simd.View{Data: t.Outputs[0][i*t.Stride:], Stride: t.Stride}
		p.be.Binary(simd.Add, dst, additive, true, s.view(&s.gaps), rows, tile.Pad(t.Columns, 8))
	}
}

// Diagonal implements [engine.TileSource].
func (p pairs) Diagonal(dst []float64) {
	blend := p.x.kernel.Blend
	for i, norm := range p.x.norms[:len(dst)] {
		dst[i] = blend.Plain*norm*norm + blend.Biased + blend.Smooth + blend.Product + p.x.additive
	}
}
