package copies

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

const (
	mostNumberings = 3 // columns in which all rows differ; more are measurements
	// fewestSurprises is how many copies must agree in their targets where chance would have them differ.
	fewestSurprises = 8
	fewestGroups    = 20
	mostSparseCells = 1 << 23 // that are looked at as dense ones
)

// Numbered is rows that are copies but for some columns in which all rows differ, such as a row number.
type Numbered struct {
	Features []int // of those columns
	Firsts   []int // for each row, the first one that it copies, target and all
	// AreIdle says that the other columns settle the target of most rows, so that these say nothing.
	AreIdle bool
	// CanMerge says that those columns are no measurements, and that new rows are unlikely to be such copies by chance.
	CanMerge bool
}

// FindNumbered looks at distinct rows and their targets. Each feature comes from the column sources[feature]
// or, if that is nil, from its own. The zero Numbered says that there are no such copies.
func FindNumbered(job *ntkcore.Job, x ntkcore.Data, y linalg.Matrix, sources []int) Numbered {
	n := x.Len()
	if n <= fewestSurprises || x.IsSparse() && x.Features() > mostSparseCells/n {
		return Numbered{}
	}
	x = x.AsDense(job)
	rows := linalg.Shaped(n, x.Features(), x.Dense(job))
	if sources == nil {
		sources = job.Sequence(rows.Cols)
	}
	numberings, rest := splitFeatures(job, rows, sources)
	if len(numberings) == 0 || len(rest) == 0 {
		return Numbered{}
	}
	groups, places := dataset.Distinct(job, x.Select(job, rest))
	differ := func(a, b int) float64 {
		if slices.Equal(linalg.Row(y, a), linalg.Row(y, b)) {
			return 0
		}
		return 1
	}
	source := gaussian.Seed(0).Source()
	var chance float64
	disagrees := job.Floats(n)
	for i, place := range places {
		disagrees[i] = differ(i, groups[place])
		chance += differ(groups[place], groups[source.IntN(len(groups))]) / float64(n)
	}
	disagreeing := floats.Sum(disagrees)
	if byChance := chance * float64(n-len(groups)); byChance < fewestSurprises || disagreeing > 0.1*byChance {
		return Numbered{}
	}
	areMost, areRare := 2*len(groups) <= n, 4*len(groups) > 3*n
	return Numbered{
		Features: numberings,
		Firsts:   firstCopies(job, places, y),
		AreIdle:  areMost && disagreeing == 0,
		CanMerge: onlyCount(job, rows, numberings, sources, disagrees) && (areRare || len(groups) >= fewestGroups && hasFineFeature(job, rows, rest, groups)),
	}
}

// onlyCount reports whether the columns of some features only number the rows: each rises
// or falls throughout, or lies on a well-filled grid, and says nothing of which rows disagree.
func onlyCount(job *ntkcore.Job, rows linalg.Matrix, features, sources []int, disagrees []float64) bool {
	counts := map[int]bool{}
	for _, feature := range features {
		values := linalg.TakeColumns(job, rows, feature).Data
		if math.Abs(stat.Correlation(values, disagrees, nil)) > 3/math.Sqrt(float64(rows.Rows)) {
			return false
		}
		counts[sources[feature]] = counts[sources[feature]] || isMonotone(values) || liesOnGrid(values)
	}
	return !slices.Contains(slices.Collect(maps.Values(counts)), false)
}

func isMonotone(values []float64) bool {
	return slices.IsSorted(values) || slices.IsSortedFunc(values, func(a, b float64) int { return cmp.Compare(b, a) })
}

// liesOnGrid reports whether the values are evenly spaced but for gaps, as a sample of row numbers is. It sorts them.
func liesOnGrid(values []float64) bool {
	const sparsest, rounding = 100, 0.01
	slices.Sort(values)
	step := math.Inf(1)
	for k := 1; k < len(values); k++ {
		step = min(step, values[k]-values[k-1])
	}
	for k := 1; k < len(values); k++ {
		if steps := (values[k] - values[k-1]) / step; !(math.Abs(steps-math.Round(steps)) < rounding) {
			return false
		}
	}
	return values[len(values)-1]-values[0] < sparsest*step*float64(len(values))
}

// splitFeatures returns the features of the columns in which all rows differ, unless those are many, and the other features.
func splitFeatures(job *ntkcore.Job, rows linalg.Matrix, sources []int) (numberings, rest []int) {
	isNumbering := map[int]bool{}
	for feature, source := range sources {
		if !isNumbering[source] && areAllDistinct(job, rows, feature) {
			isNumbering[source] = true
		}
		if len(isNumbering) > mostNumberings {
			return nil, nil
		}
	}
	for feature, source := range sources {
		if isNumbering[source] {
			numberings = append(numberings, feature)
		} else {
			rest = append(rest, feature)
		}
	}
	return numberings, rest
}

// countDistinct returns how many different values there are among the first n.
func countDistinct(job *ntkcore.Job, n int, value func(i int) float64) int {
	job = job.Scope()
	defer job.Release()
	distinct, _ := dataset.Distinct(job, dataset.Computed(n, 1, func(dst []float64, i int) { dst[0] = value(i) }))
	return len(distinct)
}

// areAllDistinct looks at the first rows first, where most columns already have a repeat.
func areAllDistinct(job *ntkcore.Job, rows linalg.Matrix, feature int) bool {
	value := func(i int) float64 { return linalg.Row(rows, i)[feature] }
	few := min(rows.Rows, 200)
	return countDistinct(job, few, value) == few && countDistinct(job, rows.Rows, value) == rows.Rows
}

// hasFineFeature reports whether some feature alone tells half of the groups apart.
func hasFineFeature(job *ntkcore.Job, rows linalg.Matrix, features, groups []int) bool {
	return slices.ContainsFunc(features, func(feature int) bool {
		value := func(k int) float64 { return linalg.Row(rows, groups[k])[feature] }
		return 2*countDistinct(job, len(groups), value) >= len(groups)
	})
}

// firstCopies returns, for each row, the first of its group that has its target.
func firstCopies(job *ntkcore.Job, groups []int, y linalg.Matrix) []int {
	firsts, places := dataset.Distinct(job, dataset.Computed(y.Rows, 1+y.Cols, func(dst []float64, i int) {
		dst[0] = float64(groups[i])
		copy(dst[1:], linalg.Row(y, i))
	}))
	return linalg.TakeInts(job, firsts, places)
}
