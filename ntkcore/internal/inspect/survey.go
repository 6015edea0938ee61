package inspect

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

const (
	// Rows are far from the origin if their centre is this many spreads away. They
	// then have nearly one direction, and the kernels of networks see little else.
	farRows = 10
)

// survey is where a sample of some rows lies, and how widely each feature varies
// in it, apart from any outliers.
type survey struct {
	sparse  bool
	columns []column // all of dense rows; of sparse ones, those in use
}

// column describes one feature. All but mean count in the kernel's units.
type column struct {
	feature         int
	mean            float64
	offset          float64 // of the mean from the origin
	deviation, span float64
}

// newSurvey looks at x as a kernel does that subtracts an origin and then applies
// scales. Either may be empty.
func newSurvey(x ntkcore.Data, origin, scales []float64) (survey, error) {
	for _, settings := range [][]float64{origin, scales} {
		if len(settings) > 0 && len(settings) != x.Features() {
			return survey{}, fault.Invalid("the kernel has settings for %d features, but X has %d", len(settings), x.Features())
		}
	}
	scale := func(feature int) float64 { return entryOr(scales, feature, 1) }
	sample := sampleColumns(x)
	sample.dropOutliers(scale)
	result := survey{sparse: x.IsSparse()}
	for _, feature := range slices.Sorted(maps.Keys(sample.columns)) {
		c := sample.describe(feature)
		c.offset = (c.mean - entryOr(origin, feature, 0)) * scale(feature)
		c.deviation *= scale(feature)
		c.span *= scale(feature)
		result.columns = append(result.columns, c)
	}
	return result, nil
}

func entryOr(values []float64, at int, otherwise float64) float64 {
	if len(values) == 0 {
		return otherwise
	}
	return values[at]
}

// distance returns how many spreads lie between the origin and the rows' centre,
// or 0 if the rows are all equal.
func (s survey) distance() float64 {
	var offset, spread float64
	for _, c := range s.columns {
		offset = math.Hypot(offset, c.offset)
		spread = math.Hypot(spread, c.deviation)
	}
	if spread == 0 {
		return 0
	}
	return offset / spread
}

// origin returns the centre of dense rows that lie far from the origin. For any others it returns nil.
func (s survey) origin() (origin []float64) {
	if s.sparse || s.distance() <= farRows {
		return nil
	}
	for _, c := range s.columns {
		origin = append(origin, c.mean)
	}
	return origin
}

// warnIfFar warns of rows that lie far from the origin.
func (s survey) warnIfFar(job *ntkcore.Job) {
	if distance := s.distance(); distance > farRows {
		job.Warnf(compute.Inaccurate, "The rows lie far from the origin, at %.2g times their spread, so the kernel "+
			"can hardly tell them apart. Centre the features, say with StandardScaler.", distance)
	}
}

// standardizing returns the geometry in which each feature has the deviation 1 and, unless the rows are sparse, the mean 0.
func (s survey) standardizing(features int) Geometry {
	g := Geometry{Scales: slices.Repeat([]float64{1}, features)}
	for _, c := range s.columns {
		if c.span > 0 {
			g.Scales[c.feature] = 1 / c.deviation
		}
		if !s.sparse {
			g.Origin = append(g.Origin, c.mean)
		}
	}
	return g
}

// warnIfDrowned names the drowned features. Names, unless empty, has one entry per feature.
func (s survey) warnIfDrowned(job *ntkcore.Job, names []string) {
	if drowned, loud, largest := s.drowned(); len(drowned) > 0 {
		job.Warnf(compute.Inaccurate, "The scale of %s (deviation up to %.2g) drowns %s, which the kernel will hardly see. "+
			"Standardise the features, say with StandardScaler.", listed("column", loud, names), largest, listed("column", drowned, names))
	}
}

// drowned returns the features that can have no effect, those that vary so much more, and the largest deviation.
//
// It holds each feature's whole span against the largest deviation, so that a rare
// indicator or a faint pixel does not count as drowned.
func (s survey) drowned() (drowned, loud []int, largest float64) {
	const faint, lost = 4, 300
	varying := slices.DeleteFunc(slices.Clone(s.columns), func(c column) bool { return c.span == 0 })
	for _, c := range varying {
		largest = max(largest, c.deviation)
	}
	narrowest := math.Inf(1)
	for _, c := range varying {
		if c.span < largest/faint {
			drowned = append(drowned, c.feature)
			narrowest = min(narrowest, c.span)
		}
	}
	if len(drowned) == 0 || narrowest > largest/lost && 2*len(drowned) < len(varying) {
		return nil, nil, largest
	}
	for _, c := range varying {
		if c.deviation > faint*narrowest && c.span >= largest/faint {
			loud = append(loud, c.feature)
		}
	}
	return drowned, loud, largest
}

// listed names the first few of some columns or targets.
func listed(noun string, positions []int, names []string) string {
	const most = 5
	var words []string
	for _, position := range positions[:min(len(positions), most)] {
		if position < len(names) {
			words = append(words, fault.Quoted(names[position]))
		} else {
			words = append(words, fmt.Sprint(position))
		}
	}
	if len(positions) > 1 {
		noun += "s"
	}
	if len(positions) > most {
		return fmt.Sprintf("%s %s and %d more", noun, strings.Join(words, ", "), len(positions)-most)
	}
	return noun + " " + strings.Join(words, ", ")
}

// columnSample holds some rows by column. What a column does not store is zero.
type columnSample struct {
	columns   map[int][]sampledEntry
	isOutlier []bool // per row
	inliers   int    // how many rows are not
}

type sampledEntry struct {
	row   int
	value float64
}

func sampleColumns(x ntkcore.Data) columnSample {
	const fewest, most, entries = 30, 2000, 1 << 19
	rows := min(max(entries/max(x.Width(), 1), fewest), most, x.Len())
	sample := columnSample{map[int][]sampledEntry{}, make([]bool, rows), rows}
	scratch := x.Scratch()
	for row := range rows {
		values, columns := x.Row(robust.SpreadOut(row, rows, x.Len()), scratch)
		for feature, value := range values {
			if x.IsSparse() {
				feature = int(columns[feature])
			}
			sample.columns[feature] = append(sample.columns[feature], sampledEntry{row, value})
		}
	}
	return sample
}

// dropOutliers marks the rows that lie far from the point of the columns' medians.
func (s *columnSample) dropOutliers(scale func(feature int) float64) {
	rows := len(s.isOutlier)
	distances, values := make([]float64, rows), make([]float64, rows)
	for feature, entries := range s.columns {
		median := 0.0
		if 2*len(entries) >= rows {
			clear(values)
			for k, entry := range entries {
				values[k] = entry.value
			}
			median = robust.SortedMedian(values)
		}
		for _, entry := range entries {
			distances[entry.row] = max(distances[entry.row], math.Abs(entry.value-median)*scale(feature))
		}
	}
	limit := robust.Outlier * robust.PositiveMedian(distances)
	for row, distance := range distances {
		if distance > limit {
			s.isOutlier[row] = true
			s.inliers--
		}
	}
}

func (s *columnSample) describe(feature int) column {
	var values, weights []float64
	for _, entry := range s.columns[feature] {
		if !s.isOutlier[entry.row] {
			values = append(values, entry.value)
			weights = append(weights, 1)
		}
	}
	if zeros := s.inliers - len(values); zeros > 0 {
		values = append(values, 0)
		weights = append(weights, float64(zeros))
	}
	c := column{feature: feature, span: floats.Max(values) - floats.Min(values)}
	c.mean, c.deviation = gaussian.Moments(linalg.Shaped(len(values), 1, values), 0, weights)
	if c.span < 1e-14*math.Abs(c.mean) { // a constant, but for rounding
		c.span = 0
		c.deviation = 0
	}
	return c
}
