package spread

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// Distribution is that of the errors over their scales. It has these quantiles at these rising probabilities.
type Distribution struct {
	Probabilities []float64 `json:"probabilities"`
	Quantiles     []float64 `json:"quantiles"` // in the target's units
	Deviation     float64   `json:"deviation"` // its root mean square
}

// IsWhole reports whether it has quantiles, and a probability for each.
func (d Distribution) IsWhole() bool {
	return len(d.Quantiles) > 0 && len(d.Quantiles) == len(d.Probabilities)
}

// distributionOf keeps up to 1,000 of the draws as quantiles.
func distributionOf(job *ntkcore.Job, draws, counts []float64) (d Distribution) {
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
	d.Deviation = unit * math.Sqrt(squares/total)

	upTo := floats.CumSum(job.Floats(len(masses)), masses)
	kept := min(len(values), mostQuantiles)
	for k := range kept {
		at := int(math.RoundToEven(float64(k) * float64(len(values)-1) / float64(max(kept-1, 1))))
		// The k-th of n draws lies above a new one with the probability k/(n + 1).
		d.Probabilities = append(d.Probabilities, (upTo[at]-masses[at]/2+0.5)/(total+1))
		d.Quantiles = append(d.Quantiles, values[at])
	}
	return d
}

// Quantile returns the draw that others stay below with this probability. Beyond the draws, its tails are exponential.
func (d Distribution) Quantile(probability float64) float64 {
	lowest, highest := d.Probabilities[0], d.Probabilities[len(d.Probabilities)-1]
	above := max(math.Log((1-highest)/(1-probability)), 0)
	below := max(math.Log(lowest/probability), 0)
	return interpolate(probability, d.Probabilities, d.Quantiles) + d.Deviation*(above-below)
}

// probabilityBelow undoes Quantile.
func (d Distribution) probabilityBelow(draw float64) float64 {
	last := len(d.Quantiles) - 1
	switch {
	case draw < d.Quantiles[0]:
		return d.Probabilities[0] * math.Exp((draw-d.Quantiles[0])/d.Deviation)
	case draw > d.Quantiles[last]:
		return 1 - (1-d.Probabilities[last])*math.Exp((d.Quantiles[last]-draw)/d.Deviation)
	}
	return interpolate(draw, d.Quantiles, d.Probabilities)
}

// CheckProbabilities reports an error unless all have a Quantile.
func CheckProbabilities(probabilities []float64) error {
	if slices.ContainsFunc(probabilities, func(p float64) bool { return !(0 < p && p < 1) }) {
		return fault.Invalid("the probabilities must lie strictly between 0 and 1, such as 0.9 for 90%%")
	}
	return nil
}
