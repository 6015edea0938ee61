package layerwise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Links says which places add up to each new one: place i takes the entries from Starts[i] up to Starts[i+1], at least one.
type Links struct {
	Starts, Sources []int
	Weights         []float64
}

// Add appends a new place.
func (l *Links) Add(sources []int, weights []float64) {
	if l.Starts == nil {
		l.Starts = []int{0}
	}
	l.Sources, l.Weights = append(l.Sources, sources...), append(l.Weights, weights...)
	l.Starts = append(l.Starts, len(l.Sources))
}

// Sum returns the links of one new place to all of this many, with one weight.
func Sum(places int, weight float64) Links {
	l := Links{Starts: []int{0, places}, Weights: slices.Repeat([]float64{weight}, places)}
	for place := range places {
		l.Sources = append(l.Sources, place)
	}
	return l
}

// repeated returns the links of one new place some number of times.
func (l Links) repeated(times int) (all Links) {
	for range times {
		all.Add(l.Sources, l.Weights)
	}
	return all
}

// mix returns the weighted sums of each item's places, by the links of the item at each position of the batch.
func (p *pass) mix(in state, linksOf func(k int) Links) (state, error) {
	out, links := state{starts: []int{0}, isWeighted: in.isWeighted}, make([]Links, len(p.batch))
	for k := range links {
		links[k] = linksOf(k)
		out.starts = append(out.starts, out.rows()+len(links[k].Starts)-1)
	}
	for stream, src := range in.streams {
		out.streams[stream] = p.storage.take(out.rows(), src.columns)
	}
	return out, p.inBands(out.rows(), func(first, end int) {
		var offsets []int
		var weights []float64
		for i := first; i < end; i++ {
			next, _ := slices.BinarySearch(out.starts, i+1)
			own, place := links[next-1], i-out.starts[next-1]
			for stream, src := range in.streams {
				if src.columns == 0 {
					continue
				}
				offsets, weights = offsets[:0], weights[:0]
				for at := own.Starts[place]; at < own.Starts[place+1]; at++ {
					offsets = append(offsets, (in.starts[next-1]+own.Sources[at])*src.Stride)
					weights = append(weights, single.Scalar(own.Weights[at]))
				}
				p.lanes.Gather(out.streams[stream].words(i), src.Data, simd.PairLayout{Step: simd.Pair, Apart: simd.Cell}, offsets, weights)
			}
		}
	})
}

// Pool mixes the places of each item by the same links.
type Pool Links

func (l Pool) apply(p *pass, in state) (state, error) {
	return p.mix(in, func(int) Links { return Links(l) })
}

// Aggregate mixes the places of each item by its own [Items.Neighbors]. All activations must be homogeneous, and no [Branch] may hold it.
type Aggregate struct{}

func (Aggregate) apply(p *pass, in state) (state, error) {
	return p.mix(in, func(k int) Links {
		links := p.items.Neighbors(p.batch[k])
		growth := links.growth() // which would soon leave float32's range
		links.Weights = floats.ScaleTo(p.job.Floats(len(links.Weights)), 1/growth, links.Weights)
		p.scales[k] *= growth
		return links
	})
}

// growth estimates the largest eigenvalue, which lies between the mean and the largest sum of a place's weights.
func (l Links) growth() float64 {
	places, largest := len(l.Starts)-1, 0.0
	for place := range places {
		largest = max(largest, floats.Sum(l.Weights[l.Starts[place]:l.Starts[place+1]]))
	}
	return math.Sqrt(largest) * math.Sqrt(floats.Sum(l.Weights)/float64(places))
}

// Total adds up all places of each item.
type Total struct{}

func (Total) apply(p *pass, in state) (state, error) {
	return p.mix(in, func(k int) Links { return Sum(in.starts[k+1]-in.starts[k], 1) })
}

// Weigh is a dense layer on each place that keeps Σ, and adds that to Θ.
type Weigh struct{}

func (Weigh) apply(p *pass, in state) (state, error) {
	if !in.isWeighted || !p.IsNTK {
		in.isWeighted = true
		return in, nil
	}
	joined, err := p.joined(in.streams[tangent], in.streams[covariance])
	in.streams[tangent] = joined
	return in, err
}

// Outside is the tap of a window beyond the edge, which sees zeros.
const Outside = -1

// Convolve puts the features of each window side by side. Then Σ is Weight times their sum over the window, plus Bias.
type Convolve struct {
	// Taps has Size places for each new one.
	Taps         []int
	Size         int
	Weight, Bias float64
	// HasWeights says that Θ gains that Σ, as it does unless this only flattens.
	HasWeights bool
}

func (c Convolve) apply(p *pass, in state) (state, error) {
	sources := [2][]sheet{{in.streams[covariance]}, {in.streams[tangent]}}
	if c.HasWeights && in.isWeighted && p.IsNTK {
		sources[tangent] = append(sources[tangent], in.streams[covariance])
	}
	out := state{isWeighted: in.isWeighted || c.HasWeights}
	for k := range in.starts {
		out.starts = append(out.starts, k*len(c.Taps)/c.Size)
	}
	for stream, own := range sources {
		columns := 0
		for _, src := range own {
			columns += c.Size * src.columns
		}
		if stream == covariance && c.Bias > 0 {
			columns++
		}
		if columns > MostFeatures {
			return state{}, errTooWide(columns)
		}
		out.streams[stream] = p.storage.take(out.rows(), columns)
	}
	return out, p.inBands(out.rows(), func(first, end int) {
		for stream, dst := range out.streams {
			for i := first; i < end && dst.columns > 0; i++ {
				item, place := i/out.starts[1], i%out.starts[1]
				rest := c.copyWindow(dst.cleared(i), sources[stream], in.starts[item], place)
				p.scale(dst.words(i), math.Sqrt(c.Weight))
				if len(rest) > 0 {
					rest[0] = float32(math.Sqrt(c.Bias))
				}
			}
		}
	})
}

// copyWindow copies the window of one place, from an item that starts at this row. It returns what is left of dst.
func (c Convolve) copyWindow(dst []float32, sources []sheet, firstRow, place int) []float32 {
	for _, src := range sources {
		for _, tap := range c.Taps[place*c.Size:][:c.Size] {
			if tap == Outside {
				clear(dst[:src.columns])
			} else {
				copy(dst, src.row(firstRow+tap))
			}
			dst = dst[src.columns:]
		}
	}
	return dst
}

var onlyOffset = []int{0}

func (p *pass) scale(words []float64, factor float64) {
	if factor != 1 {
		p.lanes.Gather(words, words, simd.PairLayout{Step: simd.Pair, Apart: simd.Cell}, onlyOffset, []float64{single.Scalar(factor)})
	}
}

// joined returns the columns of some sheets side by side.
func (p *pass) joined(parts ...sheet) (sheet, error) {
	rows, columns := 0, 0
	for _, part := range parts {
		rows, columns = max(rows, part.rows), columns+part.columns
	}
	if columns > MostFeatures {
		return sheet{}, errTooWide(columns)
	}
	all := p.storage.take(rows, columns)
	return all, p.job.ForEach(rows, bandRows, func(i int) {
		dst := all.cleared(i)
		for _, part := range parts {
			dst = dst[copy(dst, part.row(i)):]
		}
	})
}

// Residual adds the kernels after some steps, which end with weights, to those before them.
type Residual []Step

func (r Residual) apply(p *pass, in state) (state, error) {
	branch, err := p.through(r, in)
	if err != nil {
		return state{}, err
	}
	defer p.storage.give(branch, in)
	tangents := []sheet{in.streams[tangent], branch.streams[tangent]}
	if p.IsNTK && !in.isWeighted {
		tangents = append(tangents, branch.streams[covariance])
	}
	out := in
	if out.streams[covariance], err = p.joined(in.streams[covariance], branch.streams[covariance]); err != nil {
		return state{}, err
	}
	out.streams[tangent], err = p.joined(tangents...)
	return out, err
}

// multiply writes the products of some rows of src with a right factor to those rows of dst.
func (p *pass) multiply(dst, src sheet, right simd.Panels, first, end int) {
	p.lanes.MatMul(dst.At(first, 0), simd.Cell, src.At(first, 0), right, tile.Pad(end-first, simd.StripRows))
}
