package warped

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// MostCoordinates is how many levels of a category, the most frequent ones, enter the NTK.
const MostCoordinates = 64

const (
	mostBins       = 32 // of a numeric column, apart from a few more in its tails
	mostSparseness = 6  // so that no gap or outlier takes a whole warp
)

// Layout is what the columns of a table look like, whatever its targets.
type Layout struct {
	numbers    []bins
	categories []levels
}

// bins cuts a numeric column at some of its quantiles.
type bins struct {
	knots []float64
	// Per bin: the warp's starting step; the mean of the ramp that rises from 0 to 1 in
	// it; and the logarithm of its width per row, less the mean of that.
	steps, passed, sparseness []float64
	deviation                 float64 // of the starting warp, which rises to 1
}

// levels describes a categorical column.
type levels struct {
	coordinates int
	unequal     float64 // the share of pairs of rows whose levels differ
	rows        []int   // of each level
	isGroup     bool
}

// NewLayout looks at rows whose first columns are numeric; numbers says how many. Each of
// the rest holds levels, numbered from 0 on, the frequent ones first. No column may be constant.
func NewLayout(job *ntkcore.Job, x ntkcore.Data, numbers int) (*Layout, error) {
	n, columns := x.Len(), x.Features()
	if x.IsSparse() || n < 2 || columns < 1 || numbers < 0 || numbers > columns {
		return nil, fault.Invalid("a table needs dense rows, at least two, and cannot have %d numeric columns of %d", numbers, columns)
	}
	job = job.Scope()
	defer job.Release()
	layout, values, sorted := new(Layout), x.Dense(job), job.Floats(n)
	for column := range columns {
		if err := job.Context.Err(); err != nil {
			return nil, err
		}
		for i := range sorted {
			sorted[i] = values[i*columns+column]
		}
		slices.Sort(sorted)
		if span := sorted[n-1] - sorted[0]; !(span > 0) || math.IsInf(span, 0) {
			return nil, fault.Invalid("column %d is constant, not finite, or wider than float64's range", column)
		}
		if column < numbers {
			layout.numbers = append(layout.numbers, cut(sorted))
		} else {
			layout.categories = append(layout.categories, countLevels(sorted))
		}
	}
	layout.limitCoordinates()
	return layout, nil
}

// limitCoordinates takes them from the categories that have most, until all together have few enough.
func (l *Layout) limitCoordinates() {
	const mostInAll, fewest = 6 * MostCoordinates, 4
	for most := MostCoordinates; most >= fewest; most-- {
		total := 0
		for k := range l.categories {
			l.categories[k].coordinates = min(l.categories[k].coordinates, most)
			total += l.categories[k].coordinates
		}
		if total <= mostInAll {
			return
		}
	}
}

// SetGroup says that a categorical column's levels will be new in a prediction. They then get no
// coordinates, so that to all other groups a fitted one is just like a new one.
func (l *Layout) SetGroup(column int) {
	category := &l.categories[column-len(l.numbers)]
	category.coordinates, category.isGroup = 0, true
}

// newLength returns that of a new level, given those of the levels with coordinates. These may tell the target,
// and a length of 0 would then be extreme. The more rows have rare levels, which have none, the better they show what 0 means.
func (l levels) newLength(lengths []float64) float64 {
	const priorRows = 20
	if len(lengths) == 0 {
		return 0
	}
	rare := 0
	for _, count := range l.rows[l.coordinates:] {
		rare += count
	}
	return stat.GeometricMean(lengths, nil) * priorRows / float64(priorRows+rare)
}

// runs yields where each distinct value of a sorted column starts, and its count.
func runs(sorted []float64) iter.Seq2[int, int] {
	return func(yield func(first, count int) bool) {
		first := 0
		for end := 1; end <= len(sorted); end++ {
			if end == len(sorted) || sorted[end] != sorted[first] {
				if !yield(first, end-first) {
					return
				}
				first = end
			}
		}
	}
}

func countLevels(sorted []float64) levels {
	l := levels{unequal: 1}
	for first, count := range runs(sorted) {
		share := float64(count) / float64(len(sorted))
		l.unequal -= share * share
		l.rows = append(l.rows, count)
		if count > 1 && sorted[first] == float64(l.coordinates) && l.coordinates < MostCoordinates {
			l.coordinates++
		}
	}
	return l
}

// knotsOf returns the knots, and the rank of each. A value counts as the square root of its repeats,
// so that a column of mostly zeros keeps bins for the rest. The tails get finer bins.
func knotsOf(sorted []float64) (knots, ranks []float64) {
	total, distinct := 0.0, 0
	for _, count := range runs(sorted) {
		total += math.Sqrt(float64(count))
		distinct++
	}
	most := min(mostBins, max(float64(len(sorted))/8, 4))
	passed, next := 0.0, 0.0
	for first, count := range runs(sorted) {
		passed += math.Sqrt(float64(count)) / total
		if passed >= next || first+count == len(sorted) || float64(distinct) <= most {
			knots = append(knots, sorted[first])
			ranks = append(ranks, (float64(first)+float64(count)/2)/float64(len(sorted)))
			next = passed + min(1/most, max(min(passed, (1-passed)/2), 0.25/most))
		}
	}
	return knots, ranks
}

// cut starts each step halfway, in the logarithm, between the bin's width and its share of the rows.
func cut(sorted []float64) (b bins) {
	var ranks, masses []float64
	b.knots, ranks = knotsOf(sorted)
	for bin := range len(ranks) - 1 {
		masses = append(masses, ranks[bin+1]-ranks[bin])
		b.sparseness = append(b.sparseness, math.Log(b.knots[bin+1]-b.knots[bin])-math.Log(masses[bin]))
	}
	floats.AddConst(-stat.Mean(b.sparseness, masses), b.sparseness)
	for bin, mass := range masses {
		b.sparseness[bin] = min(max(b.sparseness[bin], -mostSparseness), mostSparseness)
		b.steps = append(b.steps, mass*math.Exp(b.sparseness[bin]/2))
	}
	floats.Scale(1/floats.Sum(b.steps), b.steps)

	warp := Warp{Knots: b.knots, Heights: floats.CumSum(make([]float64, len(ranks)), append([]float64{0}, b.steps...))}
	b.passed = make([]float64, len(b.steps))
	beyond, squares, share := make([]float64, len(b.steps)), 0.0, 1/float64(len(sorted))
	for _, value := range sorted {
		bin, through := locate(b.knots, value)
		b.passed[bin] += through * share
		beyond[bin] += share
		squares += math.Pow(warp.At(value), 2) * share
	}
	for bin := range b.passed {
		b.passed[bin] += floats.Sum(beyond[bin+1:])
	}
	b.deviation = math.Sqrt(max(squares-math.Pow(floats.Dot(b.steps, b.passed), 2), 0))
	return b
}
