package adjoint

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// fewFeatures is their number up to which one at a time is quicker than a whole panel.
const fewFeatures = 2

// Stride returns that of a matrix with this many features. Beyond a few it is whole panels, whose rows do not compete for one place in the cache.
func Stride(features int) int {
	if features <= fewFeatures {
		return features
	}
	return tile.Pad(features, simd.Panel) | simd.Panel
}

// Span returns the columns of a task for a kernel that goes tile by tile: enough to outweigh its start, and few enough to leave others work.
func (w Weights) Span() int {
	if w.Symmetric {
		return 4 * tile.Size
	}
	return 4 * tile.Size * max(tile.Size/max(w.Rows, 1), 1)
}

// Products goes back through the dot products of a tile's rows and columns.
type Products struct {
	Backend  *simd.Backend
	Features int
	// The two sides' vectors, and their derivatives, from the tile's first row and column on.
	Rows, Columns     simd.View
	ByRows, ByColumns simd.View // the latter has no data if the columns stay still
}

// Add takes the derivatives in a block's products, which are finite up to whole multiples of 8, and a tile to work in.
// It may add to whole panels of features, and to whole multiples of 8 rows.
func (p Products) Add(slopes, spare simd.View, rows, columns int) {
	if p.Features <= fewFeatures {
		for feature := range p.Features {
			p.addFeature(feature, slopes, spare, rows, columns)
		}
		return
	}
	p.Backend.Transpose(spare, slopes, tile.Pad(rows, 8), columns)
	p.addTransposed(p.ByRows, spare, p.Columns, rows, columns)
	if p.ByColumns.Data != nil {
		p.addTransposed(p.ByColumns, slopes, p.Rows, columns, rows)
	}
}

func (p Products) addFeature(feature int, slopes, spare simd.View, rows, columns int) {
	values, sums := spare.Row(0, columns), spare.Row(1, columns)
	for j := range values {
		values[j] = p.Columns.Data[j*p.Columns.Stride+feature]
	}
	for i := range rows {
		p.ByRows.Data[i*p.ByRows.Stride+feature] += floats.Dot(slopes.Row(i, columns), values)
	}
	if p.ByColumns.Data == nil {
		return
	}
	clear(sums)
	for i := range rows {
		floats.AddScaled(sums, p.Rows.Data[i*p.Rows.Stride+feature], slopes.Row(i, columns))
	}
	for j, sum := range sums {
		p.ByColumns.Data[j*p.ByColumns.Stride+feature] += sum
	}
}

// addTransposed adds aᵀ·b to dst.
func (p Products) addTransposed(dst, a, b simd.View, rows, terms int) {
	for feature := 0; feature < p.Features; feature += simd.Panel {
		for i := 0; i < rows; i += 8 {
			p.Backend.Outer(dst.At(i, feature), a.At(0, i), b.At(0, feature), simd.Panel, 1, terms, true)
		}
	}
}

// From is [simd.View.At] for derivatives, which have no data if their side stays still.
func From(derivatives simd.View, i, j int) simd.View {
	if derivatives.Data == nil {
		return derivatives
	}
	return derivatives.At(i, j)
}
