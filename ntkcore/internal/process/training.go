package process

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/robust"
)

// Unused is the place of an outlier or an observation without weight, which no solver sees.
const Unused = -1

// TrainingSet is the observations as they were given, with equal rows stored once.
type TrainingSet struct {
	Rows       ntkcore.Data // the distinct rows that have weight, in the order of their first copies
	UnusedRows ntkcore.Data // those without weight
	Places     []int        // of each observation among Rows, or Unused
	Weights    []float64
	Outliers   []int         // the observations that are Unused although they have weight
	Y          linalg.Matrix // in the targets' own units
	// NoiseVariances, unless it is the zero Matrix, holds the known variance of each entry of Y.
	NoiseVariances linalg.Matrix
}

// MergeRows returns a training set that still lacks its targets. It holds copies of its arguments.
func MergeRows(job *ntkcore.Job, x ntkcore.Data, weights []float64, outliers []int) (TrainingSet, error) {
	scope := job.Scope()
	defer scope.Release()
	counted := linalg.Join(scope, weights)
	for _, i := range outliers {
		counted[i] = 0
	}
	used, err := gaussian.Weighted(scope, counted)
	if err != nil {
		return TrainingSet{}, err
	}
	weighted := x
	if len(used) < x.Len() {
		weighted = x.Take(scope, used)
	}
	firsts, places := dataset.Distinct(scope, weighted)
	t := TrainingSet{Rows: weighted.Take(job, firsts), Places: job.Ints(x.Len()), Weights: linalg.Join(job, weights), Outliers: outliers}
	for i := range t.Places {
		t.Places[i] = Unused
	}
	for k, i := range used {
		t.Places[i] = places[k]
	}
	t.UnusedRows = x.Take(job, t.unused(scope))
	return t, nil
}

// MergeNumbered also merges the rows that are copies but for a row number. The set must have its targets.
func (t *TrainingSet) MergeNumbered(job *ntkcore.Job) {
	scope := job.Scope()
	defer scope.Release()
	used, firsts := t.Used(scope), scope.Ints(t.Rows.Len())
	for _, i := range slices.Backward(used) {
		firsts[t.Places[i]] = i
	}
	numbered := copies.FindNumbered(scope, t.Rows, linalg.TakeRows(scope, t.Y, firsts), nil)
	if !numbered.CanMerge {
		return
	}
	kept := linalg.SortedDistinct(scope, numbered.Firsts)
	for _, i := range used {
		t.Places[i], _ = slices.BinarySearch(kept, numbered.Firsts[t.Places[i]])
	}
	t.Rows = t.Rows.Take(job, kept)
}

// Used returns the positions of the observations that have weight.
func (t TrainingSet) Used(job *ntkcore.Job) []int {
	return linalg.Where(job, len(t.Places), func(i int) bool { return t.Places[i] != Unused })
}

// Observations returns how many have weight.
func (t TrainingSet) Observations() int { return len(t.Places) - t.UnusedRows.Len() }

func (t TrainingSet) unused(job *ntkcore.Job) []int {
	return linalg.Where(job, len(t.Places), func(i int) bool { return t.Places[i] == Unused })
}

// GivenRows returns the row of each observation.
func (t TrainingSet) GivenRows(job *ntkcore.Job) ntkcore.Data {
	positions := append(job.Ints(len(t.Places))[:0], t.Places...)
	for k, i := range t.unused(job) {
		positions[i] = t.Rows.Len() + k
	}
	return t.Rows.TakeWith(job, t.UnusedRows, positions)
}

// KnowsNoise reports whether there are NoiseVariances.
func (t TrainingSet) KnowsNoise() bool { return t.NoiseVariances.Cols > 0 }

// Of returns the training set of some of the targets.
func (t TrainingSet) Of(job *ntkcore.Job, targets []int) TrainingSet {
	if len(targets) == t.Y.Cols {
		return t
	}
	t.Y = linalg.TakeColumns(job, t.Y, targets...)
	if t.KnowsNoise() {
		t.NoiseVariances = linalg.TakeColumns(job, t.NoiseVariances, targets...)
	}
	return t
}

// Given returns the observations that have weight, in the targets' own units.
func (t TrainingSet) Given(job *ntkcore.Job) gaussian.Originals {
	return gaussian.Originals{Places: t.Places, Y: t.Y, Weights: t.Weights}.Take(job, t.Used(job))
}

// Size returns what the memory of a process on this many targets depends on.
func (t TrainingSet) Size(targets int) plan.Size {
	return plan.Size{GivenRows: len(t.Places), Rows: t.Rows.Len(), Features: t.Rows.Features(), Width: t.Rows.Footprint(), Targets: targets}
}

// Scale measures the targets that have weight; with countsOnce, as the distinct rows show them. The indicators of classes keep their relative sizes.
func (t TrainingSet) Scale(job *ntkcore.Job, areIndicators, countsOnce bool) gaussian.Scale {
	job = job.Scope()
	defer job.Release()
	given := t.Given(job)
	return gaussian.ScaleOf(given.Y, given.Influences(job, t.Rows.Len(), countsOnce), areIndicators)
}

// Varying returns the targets that are not constant.
func (t TrainingSet) Varying(job *ntkcore.Job) []int {
	first := slices.IndexFunc(t.Places, func(place int) bool { return place != Unused })
	return linalg.Where(job, t.Y.Cols, func(target int) bool {
		for i, place := range t.Places {
			if place != Unused && linalg.Row(t.Y, i)[target] != linalg.Row(t.Y, first)[target] {
				return true
			}
		}
		return false
	})
}

// knownNoises returns the NoiseVariances of some observations of one target, as shares of its variance.
func (t TrainingSet) knownNoises(job *ntkcore.Job, rows []int, scale gaussian.Scale) []float64 {
	shares := linalg.Take(job, t.NoiseVariances.Data, rows)
	for k, variance := range shares {
		shares[k] = max(variance/scale.Deviations[0]/scale.Deviations[0], gaussian.NoiseFloor)
	}
	return shares
}

// KnownNoise returns the median of those shares.
func (t TrainingSet) KnownNoise(job *ntkcore.Job, scale gaussian.Scale) float64 {
	job = job.Scope()
	defer job.Release()
	return robust.SortedMedian(t.knownNoises(job, t.Used(job), scale))
}

// Originals returns some observations that have weight, standardised. Where their
// variances are known, the weights are those at which this noise gives them.
func (t TrainingSet) Originals(job *ntkcore.Job, rows []int, scale gaussian.Scale, noise float64) gaussian.Originals {
	originals := gaussian.Originals{Places: t.Places, Y: t.Y, Weights: t.Weights}.Take(job, rows)
	scale.Standardize(originals.Y)
	if t.KnowsNoise() {
		for k, known := range t.knownNoises(job, rows, scale) {
			originals.Weights[k] *= noise / known
		}
	}
	return originals
}

// Observe returns the merged Originals, and the median of their weights.
func (t TrainingSet) Observe(job *ntkcore.Job, scale gaussian.Scale, noise float64) (data gaussian.Observations, typicalWeight float64) {
	scope := job.Scope()
	defer scope.Release()
	originals := t.Originals(scope, t.Used(scope), scale, noise)
	data = gaussian.Merge(job, t.Rows, originals)
	return data, robust.SortedMedian(originals.Weights)
}
