package warped

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
)

// Kernel is a covariance of a table's rows, as an [ntkcore.Function]. See the package's comment for its formula.
type Kernel struct {
	Warps      []Warp     `json:"warps"` // of the numeric columns, which come first
	Categories []Category `json:"categories"`
	// Mixing, unless empty, is a square matrix. A row's numeric coordinates are multiplied by it.
	Mixing []float64 `json:"mixing"`
	Blend
}

// Influence says how much a column counts in each part of a Kernel.
type Influence struct {
	Scale  float64 `json:"scale"`  // of its coordinates
	Rate   float64 `json:"rate"`   // of its span, in the product part
	Weight float64 `json:"weight"` // of its additive part
}

// Warp is a numeric column.
type Warp struct {
	// Knots and Heights rise, and the heights start at 0. Between the knots the warp is linear.
	Knots   []float64 `json:"knots"`
	Heights []float64 `json:"heights"`
	Centre  float64   `json:"centre"` // the height at which the coordinate is 0
	Influence
}

// Category is a column of whole numbers, each of which stands for a level.
type Category struct {
	// The levels from 0 on each have a coordinate, of this length. Any others have none.
	Lengths []float64 `json:"lengths"`
	// NewLength is that of a negative level, along a last coordinate that only such levels have.
	NewLength float64 `json:"new_length,omitempty"`
	Influence
}

// Blend holds the amplitudes and the shapes of a Kernel's parts.
type Blend struct {
	InputBias float64 `json:"input_bias"` // a further coordinate of every row
	Plain     float64 `json:"plain"`      // the amplitude of the NTK's part that grows with the norms
	Biased    float64 `json:"biased"`     // that of its other part
	Smooth    float64 `json:"smooth"`
	Curvature float64 `json:"curvature"` // of the smooth part
	Product   float64 `json:"product"`
}

func (k *Kernel) columns() int { return len(k.Warps) + len(k.Categories) }

// width returns the number of coordinates, with the input bias and any for new levels.
func (k *Kernel) width() int {
	width, forNewLevels := len(k.Warps)+1, 0
	for _, category := range k.Categories {
		width += len(category.Lengths)
		if category.NewLength > 0 {
			forNewLevels = 1
		}
	}
	return width + forNewLevels
}

// Check reports an error unless the kernel is whole, and can take rows like x.
func (k *Kernel) Check(x ntkcore.Data) error {
	if k == nil || k.columns() == 0 {
		return fault.Invalid("a kernel needs at least one column")
	}
	if x.IsSparse() || x.Features() != k.columns() {
		return fault.Invalid("X must be dense, with %d columns", k.columns())
	}
	for column, w := range k.Warps {
		if len(w.Knots) < 2 || len(w.Heights) != len(w.Knots) || !rises(w.Knots) || !rises(w.Heights) {
			return fault.Invalid("column %d needs at least two knots and as many heights, which must rise", column)
		}
	}
	if len(k.Mixing) > 0 {
		return fault.CheckSize("the mixing", k.Mixing, len(k.Warps), len(k.Warps))
	}
	return nil
}

func rises(values []float64) bool {
	for i := 1; i < len(values); i++ {
		if !(values[i] > values[i-1]) {
			return false
		}
	}
	return true
}

func (w *Warp) top() float64 { return w.Heights[len(w.Heights)-1] }

// locate returns the bin of a value within the knots, and how far through that it lies.
func locate(knots []float64, value float64) (bin int, share float64) {
	above, _ := slices.BinarySearch(knots, value)
	bin = min(max(above-1, 0), len(knots)-2)
	return bin, (value - knots[bin]) / (knots[bin+1] - knots[bin])
}

// At returns the height at a value. Beyond the knots, the warp goes on with the mean slope
// of the outer quarter of its bins, and flattens as asinh does.
func (w *Warp) At(value float64) float64 {
	last := len(w.Knots) - 1
	outer := (last + 3) / 4
	beyond := func(end, inner int) float64 {
		return w.Heights[end] + (w.Heights[end]-w.Heights[inner])*math.Asinh(min((value-w.Knots[end])/(w.Knots[end]-w.Knots[inner]), 1e6))
	}
	switch {
	case value < w.Knots[0]:
		return beyond(0, outer)
	case value > w.Knots[last]:
		return beyond(last, last-outer)
	}
	bin, share := locate(w.Knots, value)
	return (1-share)*w.Heights[bin] + share*w.Heights[bin+1]
}

// level returns the coordinate that a category's value has among its own, if any.
func (c *Category) level(value float64) (level int, hasCoordinate bool) {
	return int(value), value >= 0 && value < float64(len(c.Lengths))
}

// mapRow writes a row's coordinates before any mixing, and its places, whose differences are its spans.
func (k *Kernel) mapRow(row, coordinates, places []float64) {
	clear(coordinates)
	for column := range k.Warps {
		w := &k.Warps[column]
		height := w.At(row[column])
		coordinates[column] = w.Scale * (height - w.Centre)
		places[column] = height / w.top()
	}
	first := len(k.Warps)
	for at := range k.Categories {
		category, column := &k.Categories[at], len(k.Warps)+at
		if level, has := category.level(row[column]); has {
			coordinates[first+level] = category.Scale * category.Lengths[level]
		} else if level < 0 && category.NewLength > 0 {
			last := &coordinates[len(coordinates)-1]
			*last = math.Hypot(*last, category.Scale*category.NewLength)
		}
		places[column] = row[column]
		first += len(category.Lengths)
	}
	coordinates[first] = k.InputBias
}

// mix writes the final coordinates to dst.
func (k *Kernel) mix(dst, coordinates []float64) {
	copy(dst, coordinates)
	if len(k.Mixing) == 0 {
		return
	}
	numbers := len(k.Warps)
	for column := range numbers {
		dst[column] = floats.Dot(k.Mixing[column*numbers:][:numbers], coordinates[:numbers])
	}
}

// spanWeights returns the factors on each column's span of places, in the product part and in
// the additive one, and the additive part's variance.
func (k *Kernel) spanWeights() (pairs []float64, additive float64) {
	for _, w := range k.Warps {
		pairs = append(pairs, w.Rate*w.top(), w.Weight*w.top())
		additive += w.Weight * w.top()
	}
	for _, category := range k.Categories {
		pairs = append(pairs, category.Rate, category.Weight)
		additive += category.Weight
	}
	return pairs, additive
}

// Prepare implements [ntkcore.Function].
func (k *Kernel) Prepare(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	if err := k.Check(x); err != nil {
		return nil, err
	}
	p := newPoints(k, x.Len(), job.Floats(pointsSize(k, x.Len())))
	return p, job.Parallel(x.Len(), 32*simd.Panel, func(first, end int) error { return p.set(x, first, end) })
}

// Embed implements [ntkcore.Embedder]. A column's scale is the sum of its
// influences on the kernel's parts, each times that part's amplitude.
func (k *Kernel) Embed(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Data, error) {
	if err := k.Check(x); err != nil {
		return ntkcore.Data{}, err
	}
	ntk := (k.Plain + k.Biased + k.Smooth*k.Curvature) / 2
	scale := func(column Influence) float64 { return ntk*column.Scale + k.Product*column.Rate + column.Weight }
	metric := Kernel{Warps: slices.Clone(k.Warps), Categories: slices.Clone(k.Categories)}
	for column := range metric.Warps {
		metric.Warps[column].Scale = scale(k.Warps[column].Influence)
	}
	for column := range metric.Categories {
		metric.Categories[column].Scale = scale(k.Categories[column].Influence)
	}
	width := max(k.width()-1, 1) // a table of rare levels alone has no coordinate but the bias
	values := job.Floats(x.Len() * width)
	err := job.Parallel(x.Len(), 512, func(first, end int) error {
		scratch, coordinates, places := x.Scratch(), make([]float64, width+1), make([]float64, k.columns())
		for i := first; i < end; i++ {
			row, _ := x.Row(i, scratch)
			metric.mapRow(row, coordinates, places)
			copy(values[i*width:][:width], coordinates)
		}
		return nil
	})
	if err != nil {
		return ntkcore.Data{}, err
	}
	return dataset.Dense(x.Len(), width, values)
}
