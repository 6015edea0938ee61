package outliers

import (
	"cmp"
	"math"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/robust"
)

// mostRows returns one in so many of n rows, but up to 3 if those are no more than a tenth.
func mostRows(n, oneIn int) int { return max(n/oneIn, min(n/10, 3)) }

// leastDetached returns the least magnitude of the largest sizes that a gap sets apart from all others, or +Inf. It overwrites the sizes.
//
// In a Pareto tail of index ξ, k times the logarithm of the ratio of the k-th size to the next is exponential, with the mean ξ.
// Hill's estimator gives ξ from the sizes below the gap. Equal sizes, as of a code for a missing value, count as one above it.
func leastDetached(job *ntkcore.Job, sizes []float64) float64 {
	n, least := len(sizes), math.Inf(1)
	if n < fewestRows {
		return least
	}
	most, tail := mostRows(n, 5), min(max(n/10, 8), 100)
	sizes = largest(job, sizes, most+tail+1)
	for rows, values := 1, 0; rows <= most; rows++ {
		above, below := sizes[rows-1], sizes[rows:min(rows+tail+1, len(sizes))]
		if above == below[0] {
			continue
		}
		values++
		if gap := math.Log(math.Abs(above / below[0])); gap > math.Ln2 && gap > widestGap(above, below, values) {
			least = math.Abs(above)
		}
	}
	return least
}

// largest returns at least count of the sizes of the largest magnitude, if there are that many, in falling order of that.
func largest(job *ntkcore.Job, sizes []float64, count int) []float64 {
	if len(sizes) > 2000 && count < len(sizes)/4 {
		magnitudes := job.Floats(len(sizes))
		for k, size := range sizes {
			magnitudes[k] = math.Abs(size)
		}
		limit := robust.Quantile(magnitudes, 0.6)
		sizes = slices.DeleteFunc(sizes, func(size float64) bool { return math.Abs(size) < limit })
	}
	slices.SortFunc(sizes, func(a, b float64) int { return cmp.Compare(math.Abs(b), math.Abs(a)) })
	return sizes
}

// widestGap returns the logarithm of the largest ratio that a tail explains, below the k-th value. A tail explains only values of its own sign.
func widestGap(value float64, tail []float64, k int) float64 {
	if zero := slices.Index(tail, 0); zero >= 0 {
		tail = tail[:zero]
	}
	if len(tail) < 5 { // nearly all are equal, and the others are all that there is to learn
		return math.Inf(1)
	}
	m, index := float64(len(tail)-1), 0.0
	if slices.ContainsFunc(tail, func(size float64) bool { return (size < 0) == (value < 0) }) {
		for _, size := range tail {
			index += math.Log(math.Abs(size/tail[len(tail)-1])) / m
		}
	}
	chance := falseAlarm / float64(k*k)
	return max(index, leastTailIndex) * m * (math.Pow(chance, -1/m) - 1) / float64(k)
}
