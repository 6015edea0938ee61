// Package spread says how far off a prediction may be: by a scale for each row, and one distribution for all.
package spread

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/optimize"
)

// Spread takes a row's error for its scale times a draw from the distribution that all rows share.
type Spread struct {
	Basis
	Coefficients []float64 `json:"coefficients"` // of the basis, in the logarithm of the scale
	Distribution
}

// Check reports an error unless s takes rows with this many numeric features, and this many in all.
func (s Spread) Check(numeric, features int) error {
	hasOtherLength := func(knots []float64) bool { return len(knots) != len(featureLevels) }
	if len(s.PredictionKnots) == 0 || len(s.FeatureKnots) != numeric || slices.ContainsFunc(s.FeatureKnots, hasOtherLength) ||
		len(s.Coefficients) != s.size(features) || !s.IsWhole() {
		return fault.Invalid("the spread does not suit %d features", features)
	}
	return nil
}

// Errors is those of the predictions at some rows.
type Errors struct {
	Values []float64
	Counts []float64 // as how many observations each counts
	// Groups, unless nil, numbers sets of errors that belong together. The scales are then cross-fitted,
	// which rows with features need: scales that have seen the errors would make the draws too small.
	Groups []int
}

// Fit returns the spread of the errors at some rows, whose first features are numeric.
func Fit(job *ntkcore.Job, rows Rows, numeric int, errors Errors) (s Spread, err error) {
	const foldCount = 5
	job = job.Scope()
	defer job.Release()
	s.Basis = newBasis(job, rows, numeric)
	if s.Coefficients, err = s.fitScales(job, rows, errors.Values, errors.Counts); err != nil {
		return Spread{}, err
	}
	scales := job.Floats(len(errors.Values))
	s.Scales(scales, rows)
	for fold := 0; errors.Groups != nil && fold < foldCount; fold++ {
		own := linalg.Where(job, len(scales), func(i int) bool { return errors.Groups[i]%foldCount == fold })
		if err := s.rescaleWithout(job, own, rows, errors, scales); err != nil {
			return Spread{}, err
		}
	}
	s.Distribution = distributionOf(job, floats.DivTo(scales, errors.Values, scales), errors.Counts)
	return s, nil
}

// rescaleWithout replaces the scales of some rows by those that the other rows' errors give them.
func (s Spread) rescaleWithout(job *ntkcore.Job, own []int, rows Rows, errors Errors, scales []float64) (err error) {
	if len(own) == 0 || len(own) == len(scales) {
		return nil
	}
	job = job.Scope()
	defer job.Release()
	counts, others := linalg.Join(job, errors.Counts), job.Floats(len(scales))
	for _, i := range own {
		counts[i] = 0
	}
	if s.Coefficients, err = s.fitScales(job, rows, errors.Values, counts); err != nil {
		return err
	}
	s.Scales(others, rows)
	for _, i := range own {
		scales[i] = others[i]
	}
	return nil
}

// DesignEffect returns how many errors it takes to tell as much as an independent one, given that those in a group agree.
func DesignEffect(errors []float64, groups []int) float64 {
	unit, sums := floats.Norm(errors, 2), make([]float64, slices.Max(groups)+1)
	for i, value := range errors {
		sums[groups[i]] += value / cmp.Or(unit, 1)
	}
	return max(floats.Dot(sums, sums), 1)
}

// fitScales fits the scales as those of Laplace distributions, which a few large errors sway little.
func (b Basis) fitScales(job *ntkcore.Job, rows Rows, errors, counts []float64) ([]float64, error) {
	total, sizes := floats.Sum(counts), job.Floats(len(errors))
	for i, value := range errors {
		sizes[i] = math.Abs(value) / rows.Deviations[i]
	}
	typical, _ := gaussian.Moments(linalg.Column(sizes), 0, counts)
	for i := range sizes {
		sizes[i] = sizes[i]/cmp.Or(typical, 1) + 1e-3 // rows without any error would pull their scale to 0
	}
	functions, centres := b.centred(job, rows, counts)
	variances := make([]float64, functions.Cols)
	for i, count := range counts {
		for k, value := range linalg.Row(functions, i) {
			variances[k] += count * value * value
		}
	}
	for k, information := range variances {
		variances[k] = 1 / (1 + information)
	}
	loss := func(point, gradient []float64) (float64, error) {
		copy(gradient, point)
		value := floats.Dot(point, point) / 2
		for i, count := range counts {
			logScale := min(max(floats.Dot(linalg.Row(functions, i), point), -30), 30)
			surprise := sizes[i] * math.Exp(-logScale)
			value += count * (surprise + logScale)
			floats.AddScaled(gradient, count*(1-surprise), linalg.Row(functions, i))
		}
		return value, nil
	}
	problem := optimize.Problem{Loss: loss, Start: make([]float64, functions.Cols), Variances: variances, Tolerance: 1e-9 * (1 + total), MaxEvaluations: 1000}
	found, _, err := problem.Minimize(job.Context)
	if err != nil {
		return nil, err
	}
	found[0] = -floats.Dot(centres, found) / constantDeviation // the typical scale is then the process's own deviation
	return found, nil
}

// centred returns the functions at the rows, and the means that all but the constant one have lost.
func (b Basis) centred(job *ntkcore.Job, rows Rows, counts []float64) (functions linalg.Matrix, means []float64) {
	functions = linalg.New(job, rows.X.Rows, b.size(rows.X.Cols))
	means = make([]float64, functions.Cols)
	total := floats.Sum(counts)
	for i, count := range counts {
		b.at(linalg.Row(functions, i), rows, i)
		floats.AddScaled(means[1:], count/total, linalg.Row(functions, i)[1:])
	}
	for i := range functions.Rows {
		floats.Sub(linalg.Row(functions, i), means)
	}
	return functions, means
}

// Scales writes each row's scale.
func (s Spread) Scales(dst []float64, rows Rows) {
	functions := make([]float64, len(s.Coefficients))
	for i := range dst {
		s.at(functions, rows, i)
		dst[i] = rows.Deviations[i] * math.Exp(floats.Dot(functions, s.Coefficients))
	}
}

// Summarize returns the root mean square of some errors, and the share of the targets' variance that they leave explained.
func Summarize(targets, errors, counts []float64) (rootMeanSquare, explained float64) {
	deviation := gaussian.ScaleOf(linalg.Column(targets), counts, false).Deviations[0]
	unexplained := 0.0
	for i, value := range errors {
		unexplained += counts[i] * (value / deviation) * (value / deviation)
	}
	unexplained /= floats.Sum(counts)
	return deviation * math.Sqrt(unexplained), 1 - unexplained
}
