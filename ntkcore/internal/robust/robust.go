// Package robust measures typical sizes, which outliers do not sway.
package robust

import (
	"math"
	"slices"

	"fastntk/ntkcore/internal/compute"
)

// Outlier is how many times as large as the median one a row must be to count in no typical size.
const Outlier = 100

// SortedMedian sorts the values, and returns their median.
func SortedMedian(values []float64) float64 {
	slices.Sort(values)
	return values[(len(values)-1)/2]/2 + values[len(values)/2]/2
}

// SpreadOut returns the k-th of count positions below n. It lies in the k-th of count
// equal stretches, at a place that follows no period in the data.
func SpreadOut(k, count, n int) int {
	first, end := k*n/count, (k+1)*n/count
	_, place := math.Modf(float64(k) * math.Phi)
	return first + int(place*float64(end-first))
}

// PositiveMedian returns the median of the positive values in a sample, or 0 without any.
func PositiveMedian(values []float64) float64 {
	const most = 2000
	var positive []float64
	count := min(len(values), most)
	for k := range count {
		if value := values[SpreadOut(k, count, len(values))]; value > 0 {
			positive = append(positive, value)
		}
	}
	if len(positive) == 0 {
		return 0
	}
	return SortedMedian(positive)
}

// TypicalSquare returns the mean of some squared sizes, without those of outliers.
func TypicalSquare(squares []float64) float64 {
	limit := Outlier * Outlier * PositiveMedian(squares)
	sum, inliers := 0.0, 0
	for _, square := range squares {
		if !(square > limit && limit > 0) {
			sum += square / float64(len(squares)) // so that it overflows no sooner than they do
			inliers++
		}
	}
	return sum * (float64(len(squares)) / float64(max(inliers, 1)))
}

// Excess returns 1 for a squared size near the typical one, and its multiple of that for an outlier.
func Excess(square, typical float64) float64 {
	if square > Outlier*Outlier*typical && typical > 0 {
		return square / typical
	}
	return 1
}

// Quantile estimates a quantile from a sample of the values.
func Quantile(values []float64, share float64) float64 {
	sample := make([]float64, min(len(values), 2000))
	for k := range sample {
		sample[k] = values[SpreadOut(k, len(sample), len(values))]
	}
	slices.Sort(sample)
	return sample[int(share*float64(len(sample)-1))]
}

// Median returns the median of the values, and leaves them as they are.
func Median(job *compute.Job, values []float64) float64 {
	job = job.Scope()
	defer job.Release()
	return SortedMedian(append(job.Floats(len(values))[:0], values...))
}
