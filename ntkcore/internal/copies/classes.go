package copies

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/linalg"
)

// Counted is the classes of distinct rows, each observed some number of times.
type Counted struct {
	Repeats []float64
	Shares  linalg.Matrix // of each class among a row's copies
}

// Gains writes those of a [Seen] if each row's own probabilities come from a Dirichlet distribution
// about those of a model. The model's are given at some of the rows, and were found without them.
//
// Where copies are rare, a row that is asked for is more likely the training row itself than a further copy, and gains less.
// The share of observations that stand alone measures that, as in Good and Turing's estimate of novelty.
func (c Counted) Gains(dst []float64, rows []int, probabilities linalg.Matrix) {
	concentration := c.concentration(rows, probabilities)
	novelty := float64(floats.Count(func(count float64) bool { return count == 1 }, c.Repeats)) / floats.Sum(c.Repeats)
	for row, count := range c.Repeats {
		dst[row] = (1 - novelty*novelty/count) * count / (count + concentration)
	}
}

// concentration returns as how many copies the model's probabilities count. It is the most probable one under a log-normal prior.
func (c Counted) concentration(rows []int, probabilities linalg.Matrix) float64 {
	const logDeviation, leastProbability = 1.5, 1e-6
	logRising := func(start, steps float64) float64 {
		end, _ := math.Lgamma(start + steps)
		begin, _ := math.Lgamma(start)
		return end - begin
	}
	logPosterior := func(concentration float64) float64 {
		sum := -math.Pow(math.Log(concentration)/logDeviation, 2) / 2
		for k, row := range rows {
			count := c.Repeats[row]
			if count == 1 { // whose probability is the model's
				continue
			}
			sum -= logRising(concentration, count)
			for class, share := range linalg.Row(c.Shares, row) {
				if share > 1e-9 {
					sum += logRising(concentration*max(linalg.Row(probabilities, k)[class], leastProbability), count*share)
				}
			}
		}
		return sum
	}
	candidates := floats.LogSpan(make([]float64, 21), 0.1, 1000)
	return slices.MaxFunc(candidates, func(a, b float64) int { return cmp.Compare(logPosterior(a), logPosterior(b)) })
}
