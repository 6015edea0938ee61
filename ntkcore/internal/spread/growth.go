package spread

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// The prior on a Growth's power. That of a random walk is 0.5.
const (
	usualPower          = 0.35
	growthDeviation     = 0.25
	leastPower          = 0.05
	mostErrorsForAPower = 100 // since those of one forecast agree
)

// Growth takes a forecast's error for its row's own scale, times (1 + horizon/Unit)^Power, times a draw.
type Growth struct {
	Unit  float64 `json:"unit"`
	Power float64 `json:"power"`
	Distribution
}

// Factor returns that on the scale at a horizon.
func (g Growth) Factor(horizon float64) float64 { return math.Pow(1+min(horizon/g.Unit, 1e6), g.Power) }

// FitGrowth takes the errors of some forecasts over their rows' own scales, grouped by their origin.
// A few origins do not show to which side the next will err, so the distribution is symmetric.
func FitGrowth(job *ntkcore.Job, errors Errors, horizons []float64, unit float64) Growth {
	job = job.Scope()
	defer job.Release()
	total, draws := floats.Sum(errors.Counts), job.Floats(len(horizons))
	// loss leaves the draws, and returns that of Laplace distributions with the best common factor.
	loss := func(power float64) float64 {
		g, sizes, logs := Growth{Unit: unit, Power: power}, 0.0, 0.0
		for i, horizon := range horizons {
			factor := g.Factor(horizon)
			draws[i] = errors.Values[i] / factor
			sizes += errors.Counts[i] / total * math.Abs(draws[i])
			logs += errors.Counts[i] / total * math.Log(factor)
		}
		surprise := (power - usualPower) / growthDeviation
		return min(total, mostErrorsForAPower)*(math.Log(cmp.Or(sizes, 1))+logs) + surprise*surprise/2
	}
	powers := floats.Span(make([]float64, 20), leastPower, 1)
	power := slices.MinFunc(powers, func(a, b float64) int { return cmp.Compare(loss(a), loss(b)) })
	loss(power)

	counts := linalg.Join(job, errors.Counts, errors.Counts)
	floats.Scale(1/DesignEffect(draws, errors.Groups), counts)
	mirrored := linalg.Join(job, draws, draws)
	floats.Scale(-1, mirrored[:len(draws)])
	return Growth{unit, power, distributionOf(job, mirrored, counts)}
}
