package gaussian

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/robust"
)

const (
	// mostRepeats is the largest weight that can be a count.
	mostRepeats = 1 << 31
	// mostInfluence is how many typical rows one row can count as, in a mean or a calibration.
	mostInfluence = 10
)

// AreCounts reports whether the weights are all whole numbers. Each then stands for that many copies of its observation.
func (o Originals) AreCounts() bool {
	return !slices.ContainsFunc(o.Weights, func(weight float64) bool { return weight != math.Trunc(weight) || weight > mostRepeats })
}

// Repeats returns how often each of some distinct rows was observed.
func (o Originals) Repeats(job *ntkcore.Job, rows int) []float64 {
	if o.AreCounts() {
		return o.totals(job, rows)
	}
	repeats := job.Floats(rows)
	for _, place := range o.Places {
		repeats[place]++
	}
	return repeats
}

func (o Originals) totals(job *ntkcore.Job, rows int) []float64 {
	totals := job.Floats(rows)
	for i, place := range o.Places {
		totals[place] += o.Weights[i]
	}
	return totals
}

// Influences returns as how many rows each observation counts in a mean, where the typical one of the distinct
// rows counts as 1. With countsOnce, copies and the weights that stand for them add nothing to their row.
func (o Originals) Influences(job *ntkcore.Job, rows int, countsOnce bool) []float64 {
	influences := job.Floats(len(o.Weights))
	job = job.Scope()
	defer job.Release()
	totals, typical := o.totals(job, rows), 0.0
	if countsOnce = countsOnce && o.AreCounts(); !countsOnce {
		typical = robust.Median(job, totals)
	}
	for i, place := range o.Places {
		influences[i] = o.Weights[i] / totals[place]
		if !countsOnce {
			influences[i] *= min(totals[place]/typical, mostInfluence)
		}
	}
	return influences
}

// Counts returns as how many observations each one counts in a calibration for new rows. That is its influence, and
// less where the prior takes a row with few copies for imprecise. The function has about this variance at a new row.
func (o Originals) Counts(job *ntkcore.Job, merged Observations, prior Prior, variance float64) []float64 {
	counts := o.Influences(job, merged.Len(), true)
	if !o.AreCounts() { // uneven weights say no more than their effective number of rows
		totals := Originals{Places: o.Places, Weights: counts}.totals(job, merged.Len())
		floats.Scale(floats.Sum(totals)/floats.Dot(totals, totals), counts)
		return counts
	}
	typical := variance + prior.NoiseAt(merged.UnitWeight(job))
	if typical == 0 {
		return counts
	}
	for i, place := range o.Places {
		counts[i] *= min(typical/(variance+prior.NoiseAt(merged.Weights[place])), 1)
	}
	return counts
}
