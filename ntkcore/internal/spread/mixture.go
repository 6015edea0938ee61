package spread

import (
	"math"

	"fastntk/ntkcore/internal/linalg"
)

// Mixture is the distribution of a target that has each of some means, with its scale, equally often.
type Mixture struct {
	Draws         *Distribution
	Means, Scales []float64
}

// Moments returns its mean and its standard deviation.
func (m Mixture) Moments() (mean, deviation float64) {
	mean = linalg.Mean(m.Means)
	for k, own := range m.Means {
		deviation = math.Hypot(deviation, math.Hypot(own-mean, m.Scales[k]*m.Draws.Deviation))
	}
	return mean, deviation / math.Sqrt(float64(len(m.Means)))
}

// Quantile finds one by bisection, between the least and the largest of those of the parts.
func (m Mixture) Quantile(probability float64) float64 {
	shared, low, high := m.Draws.Quantile(probability), math.Inf(1), math.Inf(-1)
	for k, mean := range m.Means {
		low = min(low, mean+m.Scales[k]*shared)
		high = max(high, mean+m.Scales[k]*shared)
	}
	for step := 0; step < 50 && low < high; step++ {
		middle, below := low/2+high/2, 0.0
		for k, mean := range m.Means {
			below += m.Draws.probabilityBelow((middle-mean)/m.Scales[k]) / float64(len(m.Means))
		}
		if below < probability {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}
