package warped

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/table"
	"fastntk/ntkcore/internal/tile"
)

// ntkSlopes holds the derivatives of ntkTable in the cosine. At the cusp, where
// they are infinite, equal rows stay equal whatever the kernel, so they count as 0.
var ntkSlopes = sync.OnceValue(func() *simd.Table {
	return table.Fit(func(gap float64) (float64, float64) {
		size := math.Abs(gap)
		if size < 0x1p-44 {
			return 0, 0
		}
		angle, steepness := table.Angle(gap), 1/(2*math.Pi*math.Sqrt(size*(1-size)))
		return 1 - angle/math.Pi + math.Cos(angle)*steepness/2, steepness / 2
	})
})

// side is that of the tiles in which a contraction works. Their eight matrices fit in a level-2 cache.
const side = 64

// The matrices of a tile, each the slope of the loss times something.
const (
	byCosine   = iota // the kernel's derivative in the cosine
	byNorm            // the part that grows with the norms
	byDistance        // minus the kernel's derivative in the product part's distance
	byAdditive        // 1
	matrices
)

// contraction differentiates Σ_ij slope[i][j]·k(x_i, x_j), for a symmetric slope, in a kernel's
// fields. It never holds a derivative of more than one tile.
type contraction struct {
	pairs
	strip         strip
	tile, flipped [matrices][side * side]float64

	// The points, row by row; the directions are padded to a multiple of 8.
	directions, places simd.View

	// Sums over i, for each point j.
	pulls                        simd.View // of byCosine times i's direction, with a row per coordinate
	growth                       []float64 // of byNorm
	distanceSigns, additiveSigns panels    // of those matrices times the sign of each span

	blend Blend   // the derivatives in the logarithms of the amplitudes and the curvature
	total float64 // of the slope
}

func contractionSize(k *Kernel, n int) int {
	return tile.Pad(n, simd.Panel) * (2*tile.Pad(k.width(), 8) + 3*k.columns() + 1)
}

// start lays the sums over storage, and clears them.
func (c *contraction) start(p pairs, storage []float64) {
	padded, width, columns := len(p.x.norms), tile.Pad(p.x.directions.width, 8), p.x.places.width
	take := func(size int) []float64 {
		taken := storage[:size]
		storage = storage[size:]
		clear(taken)
		return taken
	}
	c.pairs = p
	c.directions = simd.View{Data: take(padded * width), Stride: width}
	c.places = simd.View{Data: take(padded * columns), Stride: columns}
	c.pulls = simd.View{Data: take(width * padded), Stride: padded}
	c.growth = take(padded)
	c.distanceSigns = panels{columns, take(padded * columns)}
	c.additiveSigns = panels{columns, take(padded * columns)}
	c.blend = Blend{}
	c.total = 0
	for i := range p.x.n {
		p.x.directions.row(c.directions.Row(i, width), i)
		p.x.places.row(c.places.Row(i, columns), i)
	}
}

// add goes through a slope that holds both its triangles, and zeros for the points' padding.
func (c *contraction) add(slope simd.View) {
	padded := len(c.x.norms)
	for b := range (tile.Block{Rows: padded, Columns: padded}).Split(side, side) {
		if b.J > b.I {
			continue
		}
		for i := 0; i < b.Rows; i += 8 {
			c.fillStrip(slope, b, i)
		}
		c.sumRows(&c.tile, b)
		if b.J < b.I {
			for k := range matrices {
				c.be.Transpose(simd.View{Data: c.flipped[k][:], Stride: b.Rows}, simd.View{Data: c.tile[k][:], Stride: b.Columns}, b.Rows, b.Columns)
			}
			c.sumRows(&c.flipped, tile.Block{I: b.J, J: b.I, Rows: b.Columns, Columns: b.Rows})
		}
	}
}

// fillStrip writes 8 rows of the tile's matrices, and adds to the derivatives in the blend.
func (c *contraction) fillStrip(slope simd.View, b tile.Block, first int) {
	s, blend, i := &c.strip, c.x.kernel.Blend, b.I+first
	c.measure(s, i, b.J, 8, b.Columns)
	size := 8 * b.Columns
	part := func(k int) []float64 { return c.tile[k][first*b.Columns:][:size] }
	slopes := part(byAdditive)
	for r := range 8 {
		copy(slopes[r*b.Columns:], slope.At(i+r, b.J).Row(0, b.Columns))
	}
	timesSlopes := func(dst, src []float64) {
		c.be.Binary(simd.Multiply, simd.View{Data: dst}, simd.View{Data: slopes}, false, simd.View{Data: src}, 1, size)
	}
	copies := 2.0 // the tile and its mirror image
	if b.I == b.J {
		copies = 1
	}

	biased := s.all(&s.distances)
	c.lookUp(s, i, b.J, ntkTable(), &[4]float64{0: blend.Plain, 3: blend.Biased}, part(byNorm), biased)
	timesSlopes(part(byNorm), part(byNorm))
	c.lookUp(s, i, b.J, ntkSlopes(), &[4]float64{blend.Plain, blend.Biased}, part(byCosine), nil)
	addScaled(c.be, part(byCosine), blend.Smooth*blend.Curvature, s.all(&s.smoothSlopes))
	timesSlopes(part(byCosine), part(byCosine))
	timesSlopes(part(byDistance), s.productSlopes[:])
	timesSlopes(s.smoothSlopes[:], s.smoothSlopes[:])

	c.blend.Biased += copies * floats.Dot(slopes, biased)
	c.blend.Smooth += copies * blend.Smooth * floats.Dot(slopes, s.all(&s.smooth))
	c.blend.Curvature -= copies * blend.Smooth * blend.Curvature * floats.Dot(s.all(&s.smoothSlopes), s.all(&s.chords))
	c.blend.Product += copies * blend.Product * floats.Dot(slopes, s.all(&s.product))
	c.total += copies * floats.Sum(slopes)
}

// sumRows adds a tile's rows to the sums of its columns.
func (c *contraction) sumRows(values *[matrices][side * side]float64, b tile.Block) {
	view := func(k int) simd.View { return simd.View{Data: values[k][:], Stride: b.Columns} }
	for k := 0; k < c.directions.Stride; k += 8 {
		c.be.Outer(c.pulls.At(k, b.J), c.directions.At(b.I, k), view(byCosine), simd.Panel, b.Columns/simd.Panel, b.Rows, true)
	}
	growth := simd.View{Data: c.growth[b.J:]}
	c.be.Binary(simd.Add, growth, growth, false, view(byNorm), b.Rows, b.Columns)

	numbers, columns := len(c.x.kernel.Warps), c.x.places.width
	for j := 0; j < b.Columns; j += simd.Panel {
		addSigns := func(first, end int, absolute bool) {
			part := func(p panels) []float64 { return p.from(b.J + j)[first*simd.Panel : end*simd.Panel] }
			c.be.Signs(part(c.distanceSigns), part(c.additiveSigns), view(byDistance).At(0, j), view(byAdditive).At(0, j),
				c.places.At(b.I, first), part(c.x.places), b.Rows, absolute)
		}
		addSigns(0, numbers, false)
		addSigns(numbers, columns, true)
	}
}

// finish adds the derivatives to the same fields of sum, which has the kernel's shape. Those
// in the Influences and the Blend are in their logarithms. The rows x lie within the knots.
func (c *contraction) finish(x ntkcore.Data, sum *Kernel) {
	k := c.x.kernel
	width, columns := k.width(), k.columns()
	scratch, unmixed, places := x.Scratch(), make([]float64, width), make([]float64, columns)
	byMixed, byUnmixed := make([]float64, width), make([]float64, width)
	distanceSigns, additiveSigns := make([]float64, columns), make([]float64, columns)
	for j := range c.x.n {
		row, _ := x.Row(j, scratch)
		k.mapRow(row, unmixed, places)
		c.coordinateSlopes(byMixed, j)
		k.unmix(byUnmixed, byMixed, unmixed, sum)
		c.distanceSigns.row(distanceSigns, j)
		c.additiveSigns.row(additiveSigns, j)
		floats.Scale(k.Product, distanceSigns)

		for column := range k.Warps {
			w, dw := &k.Warps[column], &sum.Warps[column]
			// A span is the sign times the difference of two heights, and this point is either one.
			byRate, byWeight := -2*w.Rate*distanceSigns[column], -2*w.Weight*additiveSigns[column]
			height := places[column] * w.top()
			dw.Scale += byUnmixed[column] * unmixed[column]
			dw.Rate += byRate * height
			dw.Weight += byWeight * height
			dw.Centre -= w.Scale * byUnmixed[column]
			byHeight := w.Scale*byUnmixed[column] + byRate + byWeight
			bin, share := locate(w.Knots, row[column])
			dw.Heights[bin] += (1 - share) * byHeight
			dw.Heights[bin+1] += share * byHeight
		}
		first := len(k.Warps)
		for at := range k.Categories {
			category, dc, column := &k.Categories[at], &sum.Categories[at], len(k.Warps)+at
			if level, has := category.level(row[column]); has {
				dc.Scale += byUnmixed[first+level] * unmixed[first+level]
				dc.Lengths[level] += byUnmixed[first+level] * category.Scale
			}
			dc.Rate -= category.Rate * distanceSigns[column]
			dc.Weight -= category.Weight * additiveSigns[column]
			first += len(category.Lengths)
		}
		sum.InputBias += byUnmixed[first] * k.InputBias
	}
	c.addWhole(sum)
}

// coordinateSlopes writes the derivatives in point j's coordinates. Across its direction only the
// cosines change, and along it only the part that grows with the norm. It is either of the kernel's arguments.
func (c *contraction) coordinateSlopes(dst []float64, j int) {
	direction := c.directions.Row(j, len(dst))
	for k := range dst {
		dst[k] = c.pulls.Data[k*c.pulls.Stride+j]
	}
	floats.AddScaled(dst, c.growth[j]-floats.Dot(dst, direction), direction)
	floats.Scale(2/c.x.norms[j], dst)
}

// unmix takes derivatives in the final coordinates back to those before the mixing, and adds those in the mixing to sum.
func (k *Kernel) unmix(dst, byMixed, unmixed []float64, sum *Kernel) {
	copy(dst, byMixed)
	if len(k.Mixing) == 0 {
		return
	}
	numbers := len(k.Warps)
	clear(dst[:numbers])
	for column, slope := range byMixed[:numbers] {
		floats.AddScaled(dst[:numbers], slope, k.Mixing[column*numbers:][:numbers])
		floats.AddScaled(sum.Mixing[column*numbers:][:numbers], slope, unmixed[:numbers])
	}
}

// addWhole adds the derivatives that belong to no single point.
func (c *contraction) addWhole(sum *Kernel) {
	for column, w := range c.x.kernel.Warps {
		dw := &sum.Warps[column]
		dw.Weight += c.total * w.Weight * w.top()
		dw.Heights[len(w.Heights)-1] += c.total * w.Weight
	}
	for at, category := range c.x.kernel.Categories {
		sum.Categories[at].Weight += c.total * category.Weight
	}
	sum.Plain += floats.Sum(c.growth)
	sum.Biased += c.blend.Biased
	sum.Smooth += c.blend.Smooth
	sum.Curvature += c.blend.Curvature
	sum.Product += c.blend.Product
}
