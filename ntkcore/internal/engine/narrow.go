package engine

import (
	"math"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// areNarrow reports whether all rows of x and y point so nearly one way that each of
// their gaps is below simd.Near, as those of data far from the origin do.
func areNarrow(x, y *Rows) bool {
	if x.sparse != nil || x.n == 0 {
		return false
	}
	// A gap is a quarter of the squared distance. The margin covers a cosine's rounding.
	widest := 0.99 * math.Sqrt(4*simd.Near)
	axis := x.from(0)
	left := x.reach(axis, widest)
	return left+y.reach(axis, widest-left) < widest
}

// reach returns the largest distance of a row's direction from an axis, or the first beyond a limit.
func (r *Rows) reach(axis []float64, limit float64) float64 {
	largest := 0.0
	for i := 0; i < r.n && largest <= limit*limit; i++ {
		direction, square := r.from(i), 0.0
		for k := range r.width() {
			difference := direction[k*simd.Panel] - axis[k*simd.Panel]
			square += difference * difference
		}
		largest = max(largest, square)
	}
	return math.Sqrt(largest)
}

// narrowGaps is gaps, bit for bit, for rows that areNarrow. It saves their cosines, which would all be dropped.
func narrowGaps(be *simd.Backend, z simd.View, x, y *Rows, b tile.Block) {
	panels := tile.Count(b.Columns, simd.Panel)
	for i := 0; i < b.Rows; i += 8 {
		be.SquaredDistances(z.At(i, 0), x.from(b.I+i), y.from(b.J), x.width(), panels)
	}
	be.Binary(simd.Multiply, z, quarter, true, z, b.Rows, panels*simd.Panel)
}

var quarter = simd.View{Data: []float64{0.25}}
