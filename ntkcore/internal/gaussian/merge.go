package gaussian

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/linalg"
)

// Merge turns the originals at each of some distinct rows into one observation, with the
// sum of their weights and the mean of their targets.
//
// Where the targets differ, their scatter is kept as evidence of each observation's own noise.
// Where they all agree, they are no more than a weight.
func Merge(job *ntkcore.Job, rows ntkcore.Data, originals Originals) Observations {
	n := rows.Len()
	merged := Observations{rows, linalg.New(job, n, originals.Y.Cols), job.Floats(n), job.Floats(n), job.Floats(n)}
	// A running mean stays exact, and the scatter zero, while the targets agree.
	for i, place := range originals.Places {
		before := merged.Weights[place]
		merged.Weights[place] += originals.Weights[i]
		means, targets := linalg.Row(merged.Y, place), linalg.Row(originals.Y, i)
		if before == 0 {
			copy(means, targets)
			continue
		}
		share := originals.Weights[i] / merged.Weights[place]
		for target, value := range targets {
			offset := value - means[target]
			means[target] += share * offset
			merged.Scatter[place] += before * share * offset * offset
		}
	}
	if floats.Norm(merged.Scatter, math.Inf(1)) > 0 {
		originals.countDisagreeing(job, merged)
	}
	return merged
}

// countDisagreeing sets the Copies of the rows that have scatter. If every observation
// has been repeated some number of times, those repeats count as one.
func (o Originals) countDisagreeing(job *ntkcore.Job, merged Observations) {
	job = job.Scope()
	defer job.Release()
	observations := dataset.Computed(len(o.Places), 1+o.Y.Cols, func(dst []float64, i int) {
		dst[0] = float64(o.Places[i])
		copy(dst[1:], linalg.Row(o.Y, i))
	})
	firsts, places := dataset.Distinct(job, observations)
	counts, common := Originals{Places: places, Weights: o.Weights}.Repeats(job, len(firsts)), 0.0
	for _, count := range counts {
		for count > 0 { // Euclid's algorithm
			common, count = count, math.Mod(common, count)
		}
	}
	for place, repeats := range o.Repeats(job, merged.Len()) {
		if merged.Scatter[place] > 0 {
			merged.Copies[place] = repeats/common - 1
		}
	}
}
