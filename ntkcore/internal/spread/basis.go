package spread

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// The quantiles at which the knots lie.
var (
	predictionLevels = []float64{0, 0.1, 0.3, 0.5, 0.7, 0.9, 1}
	featureLevels    = floats.Span(make([]float64, 9), 0, 1)
)

// frequentLevels is how many levels of each category get a scale of their own.
const frequentLevels = 8

// The deviations of the priors on the logarithm of the scale.
const (
	constantDeviation = 10.0 // which leaves the overall scale free
	slopeDeviation    = 0.5  // of its slope, about 1, in the logarithm of the process's own deviation
	powerDeviation    = 0.5  // of its slope in the logarithm of the prediction
	stepDeviation     = 0.3  // of its change between two knots of the prediction
	featuresDeviation = 0.6  // of the joint effect of all features
)

// Rows is what is known of some rows.
type Rows struct {
	X           linalg.Matrix // the numeric features first, and then the levels
	Predictions []float64
	Deviations  []float64 // by a process on each row's neighbours
}

// Basis is the functions of a row in which the logarithm of its scale is linear.
type Basis struct {
	PredictionKnots []float64   `json:"prediction_knots"`
	FeatureKnots    [][]float64 `json:"feature_knots"` // of each numeric feature
}

// newBasis puts the knots at quantiles of the rows, whose first features are numeric.
func newBasis(job *ntkcore.Job, rows Rows, numeric int) Basis {
	job = job.Scope()
	defer job.Release()
	values := linalg.Join(job, rows.Predictions)
	b := Basis{PredictionKnots: slices.Compact(quantilesOfDistinct(values, predictionLevels)), FeatureKnots: [][]float64{}}
	for feature := range numeric {
		linalg.Assign(linalg.Column(values), linalg.Block(rows.X, 0, feature, rows.X.Rows, 1))
		b.FeatureKnots = append(b.FeatureKnots, quantilesOfDistinct(values, featureLevels))
	}
	return b
}

// quantilesOfDistinct overwrites the values.
func quantilesOfDistinct(values, levels []float64) []float64 {
	slices.Sort(values)
	values = slices.Compact(values)
	quantiles := make([]float64, len(levels))
	for k, level := range levels {
		position, share := math.Modf(level * float64(len(values)-1))
		below, above := values[int(position)], values[min(int(position)+1, len(values)-1)]
		quantiles[k] = below + share*(above-below)
	}
	return quantiles
}

// size returns the number of functions for rows of this many features.
func (b Basis) size(features int) int {
	numeric := len(b.FeatureKnots)
	return 3 + len(b.PredictionKnots) - 1 + 2*numeric + frequentLevels*(features-numeric)
}

// at writes the functions at row i, each times the deviation of its prior. The first is constant.
func (b Basis) at(dst []float64, rows Rows, i int) {
	knots, prediction := b.PredictionKnots, rows.Predictions[i]
	middle := (knots[(len(knots)-1)/2] + knots[len(knots)/2]) / 2
	// The errors of a skewed target grow as a power of its distance from the bottom.
	rise := max(prediction-knots[0], 0) / cmp.Or(middle-knots[0], 1)
	dst = append(dst[:0], constantDeviation, slopeDeviation*math.Log(rows.Deviations[i]), powerDeviation*math.Log(rise+0.3))
	for k := range len(knots) - 1 {
		ramp := (prediction - knots[k]) / (knots[k+1] - knots[k])
		dst = append(dst, stepDeviation*min(max(ramp, 0), 1))
	}
	row := linalg.Row(rows.X, i)
	deviation := featuresDeviation / math.Sqrt(float64(len(row)))
	for feature, own := range b.FeatureKnots {
		rank := interpolate(row[feature], own, featureLevels)
		dst = append(dst, deviation*2*rank, deviation*math.Abs(2*rank-1))
	}
	for _, level := range row[len(b.FeatureKnots):] {
		var indicators [frequentLevels]float64
		if level >= 0 && level < frequentLevels {
			indicators[int(level)] = deviation
		}
		dst = append(dst, indicators[:]...)
	}
}

// interpolate follows the line through some points, whose xs do not fall, and is level beyond them.
func interpolate(x float64, xs, ys []float64) float64 {
	above := sort.Search(len(xs), func(k int) bool { return xs[k] > x })
	switch above {
	case 0:
		return ys[0]
	case len(xs):
		return ys[above-1]
	}
	share := (x - xs[above-1]) / (xs[above] - xs[above-1])
	return ys[above-1] + share*(ys[above]-ys[above-1])
}
