package spread

import (
	"gonum.org/v1/gonum/floats"
)

// Bounds is the limits that a target plainly has, if any.
type Bounds struct {
	Lower *float64 `json:"lower,omitempty"`
	Upper *float64 `json:"upper,omitempty"`
}

// Clamp returns the nearest value within the bounds.
func (b Bounds) Clamp(value float64) float64 {
	if b.Lower != nil {
		value = max(value, *b.Lower)
	}
	if b.Upper != nil {
		value = min(value, *b.Upper)
	}
	return value
}

const (
	fewestForASign = 10 // targets
	// A pile at a bound has so many targets, and this share of all.
	fewestInAPile, leastPile = 3, 0.01
	// leastCrowd is the share of the targets that lie in the tenth below a bound which none has reached.
	leastCrowd = 0.05
)

// BoundsOf finds the bounds of some targets, of which each counts as counts[i]. They may keep their sign, pile up at
// 1 or 100, or crowd below one of those. A crowd must be among the early targets too, or it may be a trend that will go on.
func BoundsOf(y, counts []float64, isEarly func(i int) bool) (b Bounds) {
	total, least, most := floats.Sum(counts), floats.Min(y), floats.Max(y)
	countWhere := func(holds func(i int) bool) (sum float64) {
		for i, count := range counts {
			if holds(i) {
				sum += count
			}
		}
		return sum
	}
	isPile := func(value float64) bool {
		return countWhere(func(i int) bool { return y[i] == value }) >= max(fewestInAPile, leastPile*total)
	}
	isCrowded := func(value float64) bool {
		early := countWhere(func(i int) bool { return isEarly(i) && y[i] > 0.9*value })
		return least >= 0 && most < value && early >= max(fewestInAPile, leastCrowd*countWhere(isEarly))
	}
	switch {
	case least == most:
	case least >= 0 && (total >= fewestForASign || isPile(0)):
		b.Lower = new(0.0)
	case most <= 0 && (total >= fewestForASign || isPile(0)):
		b.Upper = new(0.0)
	}
	for _, value := range []float64{1, 100} {
		if least == value && isPile(value) {
			b.Lower = &value
		}
		if most == value && isPile(value) || isCrowded(value) {
			b.Upper = &value
		}
	}
	return b
}
