package gaussian

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// Merge turns the originals at each of some distinct rows into one observation, with the
// sum of their weights and the mean of their targets.
//
// The posterior stays the same. Where the targets differ, their scatter is kept as
// evidence of the noise. Where they all agree, they count as one observation, or
// they would prove that there is no noise.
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
		merged.Copies[place]++
		share := originals.Weights[i] / merged.Weights[place]
		for target, value := range targets {
			offset := value - means[target]
			means[target] += share * offset
			merged.Scatter[place] += before * share * offset * offset
		}
	}
	for place, scatter := range merged.Scatter {
		if scatter == 0 {
			merged.Copies[place] = 0
		}
	}
	return merged
}
