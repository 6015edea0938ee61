// Package outliers finds the few targets that are gross errors, such as a -999 or a slipped decimal point.
//
// Size alone does not make one, or a long tail would lose its mean. An outlier is detached: it lies further
// beyond the next value than the tail of the others can explain, and the other rows do not predict it.
package outliers

import (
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

func (t Target) distance(i int) float64 { return math.Abs(t.values[i] - t.median) }

// detachedBy returns the observations whose size is detached, and which lie far from the median. A size of NaN is unknown.
func (t Target) detachedBy(job *ntkcore.Job, size func(i int) float64) (found []int) {
	job = job.Scope()
	defer job.Release()
	sizes := job.Floats(len(t.examined))[:0]
	for _, i := range t.examined {
		if value := t.sizes[i] * math.Abs(size(i)); !math.IsNaN(value) {
			sizes = append(sizes, value)
		}
	}
	least := leastDetached(sizes)
	for _, i := range t.examined {
		if t.sizes[i]*math.Abs(size(i)) >= least && t.distance(i) > LeastDistance*t.deviation {
			found = append(found, i)
		}
	}
	return found
}

// Suspects returns the observations that Find should get residuals for, or none if it would find nothing.
// Any coefficients, K⁻¹y for each merged row, stand in for the residuals at no cost.
func (t Target) Suspects(job *ntkcore.Job, coefficients []float64) []int {
	suspects := t.detachedBy(job, t.distance)
	if len(coefficients) > 0 {
		suspects = append(suspects, t.detachedBy(job, func(i int) float64 { return coefficients[t.places[i]] })...)
	}
	return suspects
}

// Find returns the outliers, with all their copies. It takes each observation's error when its row is left out, or NaN if that is unknown.
// Any doubts say how many times less sure than a typical one each of those predictions is, as it is far from the other rows.
func (t Target) Find(job *ntkcore.Job, residuals, doubts []float64) []int {
	surprise := func(i int) float64 {
		if doubts == nil {
			return math.Abs(residuals[i])
		}
		return math.Abs(residuals[i]) / max(doubts[i], 1)
	}
	type observation struct {
		place int
		value float64
	}
	found := map[observation]bool{}
	for _, i := range t.detachedBy(job, t.distance) {
		isPredicted := math.Abs(residuals[i]) < t.distance(i)/2 || surprise(i) < LeastDistance*t.deviation
		if !isPredicted {
			found[observation{t.places[i], t.values[i]}] = true
		}
	}
	for _, i := range t.detachedBy(job, surprise) {
		if t.deviation > 0 && surprise(i) > leastResidual*t.deviation {
			found[observation{t.places[i], t.values[i]}] = true
		}
	}
	if len(found) == 0 {
		return nil
	}
	return linalg.Where(job, len(t.places), func(i int) bool { return found[observation{t.places[i], t.values[i]}] })
}

// leastDetached returns the least of the few largest sizes that a gap sets apart from all others, or +Inf. It overwrites the sizes.
//
// In a Pareto tail of index ξ, k times the logarithm of the ratio of the k-th size to the next is exponential, with the mean ξ.
// Hill's estimator gives ξ from the sizes below the gap. Equal sizes, as of a code for a missing value, count as one above it.
func leastDetached(sizes []float64) float64 {
	n, least := len(sizes), math.Inf(1)
	if n < fewestRows {
		return least
	}
	few := min(n/10, 3)
	mostRows, mostValues, tail := max(n/20, few), max(n/50, few), min(max(n/10, 8), 100)
	sizes = largest(sizes, mostRows+tail+1)
	for rows, values := 1, 0; rows <= mostRows && values < mostValues; rows++ {
		if sizes[rows-1] == sizes[rows] {
			continue
		}
		values++
		if gap := math.Log(sizes[rows-1] / sizes[rows]); gap > math.Ln2 && gap > widestGap(sizes[rows:min(rows+tail+1, len(sizes))], values) {
			least = sizes[rows-1]
		}
	}
	return least
}

// largest returns at least count of the largest sizes, if there are that many, in falling order.
func largest(sizes []float64, count int) []float64 {
	if len(sizes) > 20*count/3 && len(sizes) > 2000 {
		limit := robust.Quantile(sizes, 0.8)
		sizes = slices.DeleteFunc(sizes, func(size float64) bool { return size < limit })
	}
	slices.Sort(sizes)
	slices.Reverse(sizes)
	return sizes
}

// widestGap returns the logarithm of the largest ratio that the tail of some falling sizes explains, after the k-th value.
func widestGap(sizes []float64, k int) float64 {
	positive := slices.IndexFunc(sizes, func(size float64) bool { return size == 0 })
	if positive >= 0 {
		sizes = sizes[:positive]
	}
	if len(sizes) < 5 { // nearly all are equal, and the others are all that there is to learn
		return math.Inf(1)
	}
	m, index := float64(len(sizes)-1), 0.0
	for _, size := range sizes {
		index += math.Log(size/sizes[len(sizes)-1]) / m
	}
	chance := falseAlarm / float64(k*k)
	return max(index, leastTailIndex) * m * (math.Pow(chance, -1/m) - 1) / float64(k)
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
