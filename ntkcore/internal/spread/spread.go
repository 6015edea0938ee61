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
	// The distribution has these quantiles, in the target's units, at these rising probabilities.
	Probabilities []float64 `json:"probabilities"`
	Quantiles     []float64 `json:"quantiles"`
	Deviation     float64   `json:"deviation"` // its root mean square
}

// Check reports an error unless s takes rows with this many numeric features, and this many in all.
func (s Spread) Check(numeric, features int) error {
	hasOtherLength := func(knots []float64) bool { return len(knots) != len(featureLevels) }
	if len(s.PredictionKnots) == 0 || len(s.FeatureKnots) != numeric || slices.ContainsFunc(s.FeatureKnots, hasOtherLength) ||
		len(s.Coefficients) != s.size(features) || len(s.Quantiles) == 0 || len(s.Quantiles) != len(s.Probabilities) {
		return fault.Invalid("the spread does not suit %d features", features)
	}
	return nil
}

// Fit returns the spread of the errors at some rows, whose first features are numeric. Row i counts as counts[i] observations.
func Fit(job *ntkcore.Job, rows Rows, numeric int, errors, counts []float64) (s Spread, err error) {
	job = job.Scope()
	defer job.Release()
	s.Basis = newBasis(job, rows, numeric)
	if s.Coefficients, err = s.fitScales(job, rows, errors, counts); err != nil {
		return Spread{}, err
	}
	draws := job.Floats(len(errors))
	s.Scales(draws, rows)
	floats.DivTo(draws, errors, draws)
	s.fitDistribution(job, draws, counts)
	return s, nil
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

// fitDistribution keeps up to 1,000 of the draws as quantiles.
func (s *Spread) fitDistribution(job *ntkcore.Job, draws, counts []float64) {
	const mostQuantiles = 1000
	total, unit := floats.Sum(counts), cmp.Or(floats.Norm(draws, math.Inf(1)), 1)
	order := job.Sequence(len(draws))
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(draws[a], draws[b]) })
	values, masses, squares := job.Floats(len(draws))[:0], job.Floats(len(draws)), 0.0
	for _, i := range order {
		if len(values) == 0 || draws[i] != values[len(values)-1] {
			values = append(values, draws[i])
		}
		masses[len(values)-1] += counts[i]
		squares += counts[i] * (draws[i] / unit) * (draws[i] / unit)
	}
	s.Deviation = unit * math.Sqrt(squares/total)

	upTo := floats.CumSum(job.Floats(len(masses)), masses)
	kept := min(len(values), mostQuantiles)
	for k := range kept {
		at := int(math.RoundToEven(float64(k) * float64(len(values)-1) / float64(max(kept-1, 1))))
		// The k-th of n draws lies above a new one with the probability k/(n + 1).
		s.Probabilities = append(s.Probabilities, (upTo[at]-masses[at]/2+0.5)/(total+1))
		s.Quantiles = append(s.Quantiles, values[at])
	}
}

// Scales writes each row's scale.
func (s Spread) Scales(dst []float64, rows Rows) {
	functions := make([]float64, len(s.Coefficients))
	for i := range dst {
		s.at(functions, rows, i)
		dst[i] = rows.Deviations[i] * math.Exp(floats.Dot(functions, s.Coefficients))
	}
}

// Quantile returns one of the shared distribution. Beyond the draws, its tails are exponential.
func (s Spread) Quantile(probability float64) float64 {
	lowest, highest := s.Probabilities[0], s.Probabilities[len(s.Probabilities)-1]
	above := max(math.Log((1-highest)/(1-probability)), 0)
	below := max(math.Log(lowest/probability), 0)
	return interpolate(probability, s.Probabilities, s.Quantiles) + s.Deviation*(above-below)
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

// CheckProbabilities reports an error unless all have a Quantile.
func CheckProbabilities(probabilities []float64) error {
	if slices.ContainsFunc(probabilities, func(p float64) bool { return !(0 < p && p < 1) }) {
		return fault.Invalid("the probabilities must lie strictly between 0 and 1, such as 0.9 for 90%%")
	}
	return nil
}
