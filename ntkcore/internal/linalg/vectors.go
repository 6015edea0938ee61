package linalg

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// IsFinite reports whether a value is neither NaN nor infinite.
func IsFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// Difference returns a - b.
func Difference(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }

// Mean returns the mean, which overflows no sooner than the values.
func Mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value / float64(len(values))
	}
	return sum
}

// Exponentials returns the exponential of each value.
func Exponentials(logs []float64) []float64 {
	values := make([]float64, len(logs))
	for k, log := range logs {
		values[k] = math.Exp(log)
	}
	return values
}

// SortedDistinct returns the positions in order, each once.
func SortedDistinct(job *ntkcore.Job, positions []int) []int {
	distinct := job.Ints(len(positions))
	copy(distinct, positions)
	slices.Sort(distinct)
	return slices.Compact(distinct)
}

// CheckPositions reports an error unless all positions lie from 0 up to n.
func CheckPositions(positions []int, n int) error {
	for _, position := range positions {
		if position < 0 || position >= n {
			return fault.Invalid("there is no row %d among %d", position, n)
		}
	}
	return nil
}

// AllFinite reports whether no value is NaN or infinite.
func AllFinite(values []float64) bool {
	return !slices.ContainsFunc(values, func(value float64) bool { return !IsFinite(value) })
}

// Logarithms returns the logarithm of each value.
func Logarithms(values []float64) []float64 {
	logs := make([]float64, len(values))
	for k, value := range values {
		logs[k] = math.Log(value)
	}
	return logs
}

// Join returns a copy of the values of all parts.
func Join(job *ntkcore.Job, parts ...[]float64) []float64 {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	joined := job.Floats(size)[:0]
	for _, part := range parts {
		joined = append(joined, part...)
	}
	return joined
}

// Ones returns n ones.
func Ones(job *ntkcore.Job, n int) []float64 {
	ones := job.Floats(n)
	floats.AddConst(1, ones)
	return ones
}

// TakeInts is Take for integers.
func TakeInts(job *ntkcore.Job, values, at []int) []int {
	taken := job.Ints(len(at))
	for k, i := range at {
		taken[k] = values[i]
	}
	return taken
}

// Where returns the positions below n that match.
func Where(job *ntkcore.Job, n int, matches func(i int) bool) []int {
	count := 0
	for i := range n {
		if matches(i) {
			count++
		}
	}
	positions := job.Ints(count)[:0]
	for i := range n {
		if matches(i) {
			positions = append(positions, i)
		}
	}
	return positions
}
