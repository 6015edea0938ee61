// Package outliers finds the few targets that are gross errors, such as a -999 or a slipped decimal point.
//
// Size alone does not make one, or a long tail would lose its mean. An outlier is detached: it lies further
// beyond the next value than the tail of the others can explain, and the other rows do not predict it.
package outliers

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

const (
	fewestRows = 10
	// falseAlarm is about the chance that a Pareto tail has a gap which counts.
	falseAlarm = 2e-4
	// leastTailIndex is about that of a normal sample's top tenth. Ties would otherwise give 0.
	leastTailIndex = 0.2
	// In deviations of the bulk of the targets: how far an outlier lies at least from their median, and from its prediction.
	LeastDistance = 2.5
	leastResidual = 4.0
)

// Target is one target of the observations that have weight.
type Target struct {
	values    []float64
	places    []int
	examined  []int     // one observation of each row whose copies agree, and all others
	sizes     []float64 // the factor on each observation's distances, which is below 1 for a light one
	median    float64
	deviation float64 // of the bulk
}

// Examine takes one column of the originals, whose merged observations are given.
func Examine(job *ntkcore.Job, originals gaussian.Originals, merged gaussian.Observations, column int) Target {
	t := Target{values: linalg.TakeColumns(job, originals.Y, column).Data, places: originals.Places, sizes: job.Floats(len(originals.Places))}
	first, unit := job.Ints(merged.Len()), merged.UnitWeight(job)
	for i, place := range slices.Backward(t.places) {
		first[place] = i
		t.sizes[i] = math.Sqrt(min(merged.Weights[place]/unit, 1))
	}
	t.examined = linalg.Where(job, len(t.places), func(i int) bool { return first[t.places[i]] == i || merged.Copies[t.places[i]] > 0 })
	distances := linalg.Take(job, t.values, t.examined)
	t.median = robust.Quantile(distances, 0.5)
	for k, value := range distances {
		distances[k] = math.Abs(value - t.median)
	}
	t.deviation = robust.Quantile(distances, 0.8) / 1.28 // as for a normal distribution
	return t
}

func (t Target) offset(i int) float64 { return t.values[i] - t.median }

// detachedBy returns the observations whose signed size is detached, and which lie far from the median. A size of NaN is unknown.
func (t Target) detachedBy(job *ntkcore.Job, size func(i int) float64) (found []int) {
	job = job.Scope()
	defer job.Release()
	sizes := job.Floats(len(t.examined))[:0]
	for _, i := range t.examined {
		if value := t.sizes[i] * size(i); !math.IsNaN(value) {
			sizes = append(sizes, value)
		}
	}
	least := leastDetached(job, sizes)
	for _, i := range t.examined {
		if t.sizes[i]*math.Abs(size(i)) >= least && math.Abs(t.offset(i)) > LeastDistance*t.deviation {
			found = append(found, i)
		}
	}
	return found
}

// Suspects returns the observations that Find should get residuals for, or none if it would find nothing.
// Any coefficients, K⁻¹y for each merged row, stand in for the residuals at no cost.
func (t Target) Suspects(job *ntkcore.Job, coefficients []float64) []int {
	suspects := t.detachedBy(job, t.offset)
	if len(coefficients) > 0 {
		suspects = append(suspects, t.detachedBy(job, func(i int) float64 { return coefficients[t.places[i]] })...)
	}
	return suspects
}

// Farthest returns up to this many of the observations that lie far enough from the median to be outliers.
func (t Target) Farthest(most int) []int {
	far := slices.DeleteFunc(slices.Clone(t.examined), func(i int) bool { return !(math.Abs(t.offset(i)) > LeastDistance*t.deviation) })
	slices.SortStableFunc(far, func(i, j int) int { return cmp.Compare(math.Abs(t.offset(j)), math.Abs(t.offset(i))) })
	return far[:min(len(far), most)]
}

// Find returns the outliers, with all their copies. It takes each observation's error when its row is left out, or NaN if that is unknown.
// Any doubts say how many times less sure than a typical one each of those predictions is, as it is far from the other rows.
// If they are too many to be left out, it warns instead.
func (t Target) Find(job *ntkcore.Job, residuals, doubts []float64) []int {
	surprise := func(i int) float64 {
		if doubts == nil {
			return residuals[i]
		}
		return residuals[i] / max(doubts[i], 1)
	}
	suspects := t.detachedBy(job, t.offset)
	for _, i := range t.detachedBy(job, surprise) {
		if t.deviation > 0 && math.Abs(surprise(i)) > leastResidual*t.deviation && !slices.Contains(suspects, i) {
			suspects = append(suspects, i)
		}
	}
	isPredicted := t.predictedAmong(suspects, residuals)
	suspects = slices.DeleteFunc(suspects, func(i int) bool { return isPredicted(i) || math.Abs(surprise(i)) < LeastDistance*t.deviation })
	if n := len(t.examined); len(suspects) > mostRows(n, 20) {
		job.Warnf(compute.Inaccurate, "%d of the %d targets, such as %g, lie far beyond all others, and the other rows do not predict them. "+
			"They are too many to be left out, and so decide the fit. If they are wrong, correct or drop them.", len(suspects), n, t.values[suspects[0]])
		return nil
	}
	return t.withCopies(job, suspects)
}

// predictedAmong returns the test of whether the other rows predict a suspect. They need to predict only a little of each
// if they do so for the suspects on average, as for a rare group that a column marks. Gross errors are scattered.
func (t Target) predictedAmong(suspects []int, residuals []float64) func(i int) bool {
	const most, little = 0.5, 0.15
	predicted := func(i int) float64 { return 1 - math.Abs(residuals[i]/t.offset(i)) }
	mean := 0.0
	for _, i := range suspects {
		if share := predicted(i); share > 0 {
			mean += share / float64(len(suspects))
		}
	}
	byChance := float64(len(suspects)) / float64(len(t.examined))
	areAlike := len(suspects) > 1 && mean > little+byChance
	return func(i int) bool { return predicted(i) > most || areAlike && predicted(i) > byChance }
}

// withCopies returns some observations, and all that have the same row and value.
func (t Target) withCopies(job *ntkcore.Job, observations []int) []int {
	type observation struct {
		place int
		value float64
	}
	found := map[observation]bool{}
	for _, i := range observations {
		found[observation{t.places[i], t.values[i]}] = true
	}
	if len(found) == 0 {
		return nil
	}
	return linalg.Where(job, len(t.places), func(i int) bool { return found[observation{t.places[i], t.values[i]}] })
}

// Warn names the rows that a fit has left out.
func Warn(job *ntkcore.Job, rows []int, remedy string) {
	const mostNamed = 10
	var names []string
	for _, row := range rows[:min(len(rows), mostNamed)] {
		names = append(names, strconv.Itoa(row))
	}
	subject := "The target in row " + names[0] + " lies"
	if len(rows) > mostNamed {
		names = append(names, fmt.Sprintf("and %d more", len(rows)-mostNamed))
	}
	if len(rows) > 1 {
		subject = "The targets in rows " + strings.Join(names, ", ") + " lie"
	}
	job.Warnf(compute.Inaccurate, "%s far beyond all others, as a code for a missing value or a slipped decimal point would. "+
		"The fit leaves such rows out, and outliers_ lists them. %s", subject, remedy)
}
