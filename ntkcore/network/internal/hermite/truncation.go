package hermite

import (
	"math"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
)

const (
	fewestTerms = 3
	goal        = 1e-10 // the share of E[φ′²] that a series may leave out
	tolerable   = 1e-6  // a larger error earns a warning

	// smallestProbe keeps the rounding of a finite difference below what is tolerable.
	smallestProbe = 1e-3
	// offset moves the nodes of the check away from those of the coefficients,
	// so that the two do not alias alike, and away from a kink at 0.
	offset = 0.0061
	// difference is half the step of the central differences for φ′.
	difference = 1e-5
)

// Accuracy is the estimated error of a series. The zero value is exact.
type Accuracy struct {
	relativeError float64
	deviation     float64 // the largest among the rows
}

// Worse returns the less accurate of the two.
func (a Accuracy) Worse(other Accuracy) Accuracy {
	if other.relativeError > a.relativeError {
		return other
	}
	return a
}

// Warn tells the job's listener if the error is more than tolerable.
func (a Accuracy) Warn(job *ntkcore.Job) {
	if a.relativeError > tolerable {
		job.Warnf(compute.Inaccurate, "The activation's Hermite series leaves a relative error of about %.0e: "+
			"it has a kink, or its inputs (deviation %.3g) are large. "+
			"Standardise the features, lower weight_std, or use an activation with a closed form.",
			a.relativeError, a.deviation)
	}
}

// Truncate returns how many terms reach the goal for rows with these variances.
//
// It judges at a few of their deviations, and by φ′, whose series is the slower.
// A function with a jump has no such series: it is judged by φ, or refused if
// its derivative is needed.
func (f Function) Truncate(job *ntkcore.Job, variances []float64) (terms int, accuracy Accuracy, err error) {
	if len(variances) == 0 {
		return fewestTerms, Accuracy{}, nil
	}
	scope := job.Scope()
	defer scope.Release()
	probes := probeDeviations(scope, variances)
	series, err := f.integrate(scope, probes, mostTerms)
	if err != nil {
		return 0, Accuracy{}, err
	}
	terms, accuracy, err = f.judge(series, probes, true)
	if err != nil || accuracy.relativeError <= tolerable {
		return terms, accuracy, err
	}
	place, found, err := f.findJump(accuracy.deviation)
	switch {
	case err != nil || !found:
		return terms, accuracy, err
	case f.NeedsDerivative:
		return 0, Accuracy{}, fault.Invalid("%s has a jump near %g, so it has no NTK: its derivative is not square-integrable; "+
			"use the NNGP kernel, or a continuous activation such as a steep erf", f.Name, place)
	}
	return f.judge(series, probes, false)
}

// probeDeviations returns a few quantiles of the deviations, the largest last.
func probeDeviations(job *ntkcore.Job, variances []float64) []float64 {
	sorted := job.Floats(len(variances))
	copy(sorted, variances)
	slices.Sort(sorted)
	last := len(sorted) - 1
	var probes []float64
	for _, quantile := range []float64{0, 0.5, 0.9, 1} {
		rank, fraction := math.Modf(quantile * float64(last))
		below := math.Sqrt(sorted[int(rank)])
		above := math.Sqrt(sorted[min(int(rank)+1, last)])
		probes = append(probes, max(below+fraction*(above-below), smallestProbe))
	}
	return slices.Compact(probes)
}

// judge uses Parseval's identities, Σ bₖ² = E[φ²] and Σ k bₖ² = σ² E[φ′²]. The
// tail of the sum decides the terms. A shortfall of the whole sum is the error,
// from truncation or from aliasing by the nodes.
func (f Function) judge(series coefficients, probes []float64, byDerivative bool) (terms int, accuracy Accuracy, err error) {
	terms = fewestTerms
	accuracy.deviation = probes[len(probes)-1]
	for column, deviation := range probes {
		tails := make([]float64, mostTerms+1)
		for k := mostTerms - 1; k >= 0; k-- {
			energy := series.square(k, column)
			if byDerivative {
				energy *= float64(k)
			}
			tails[k] = tails[k+1] + energy
		}
		// The derivative of a nearly constant function is all rounding, and does not matter.
		negligible := 1e-10 * series.square(0, column)
		perEnergy := Reciprocal(tails[0] + negligible)
		for tails[terms]*perEnergy > goal {
			terms++
		}
		whole, err := f.meanSquare(deviation, byDerivative)
		if err != nil {
			return 0, Accuracy{}, err
		}
		// A function that is flat between its jumps has a whole of 0.
		size := whole + negligible
		if size == 0 {
			size = tails[0]
		}
		shortfall := math.Abs(whole-tails[0]) * Reciprocal(size)
		accuracy.relativeError = max(accuracy.relativeError, shortfall)
	}
	return terms, accuracy, nil
}

// square returns bₖ² in one column, for any k.
func (c coefficients) square(k, column int) float64 {
	if c.step == 2 && k%2 == 0 {
		return 0
	}
	coefficient := c.order(k)[column]
	return coefficient * coefficient
}

// meanSquare returns E[φ²], or σ² E[φ′²], on nodes of its own.
func (f Function) meanSquare(deviation float64, ofDerivative bool) (float64, error) {
	const count = 2*nodes - 1
	node := func(i int) float64 { return float64(i-nodes+1)*spacing + offset }
	points := make([]float64, 2*count)
	for i := range count {
		points[2*i] = node(i)*deviation + difference
		points[2*i+1] = node(i)*deviation - difference
	}
	values := make([]float64, len(points))
	if err := f.evaluate(values, points); err != nil {
		return 0, err
	}
	var sum, weights float64
	for i := range count {
		sample := values[2*i]
		if ofDerivative {
			sample = deviation * (values[2*i] - values[2*i+1]) / (2 * difference)
		}
		weight := math.Exp(-node(i) * node(i) / 2)
		sum += weight * sample * sample
		weights += weight
	}
	return sum / weights, nil
}
