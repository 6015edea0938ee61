// Package optimize holds the minimisers that the fits share.
package optimize

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/linalg"
)

// Search is a minimisation by L-BFGS, in coordinates in which a step of 1 is large. It takes
// one evaluation at a time, so that several searches can take turns on the threads.
type Search struct {
	// Trial is the point to evaluate next, and Best the lowest so far.
	Trial, Best []float64
	// Values holds the value at each point that has been Best.
	Values []float64

	variances      []float64
	bounds         Bounds
	gradient, step []float64 // at Best, and from there to Trial
	history        []secant
	// straight is the size of the last step if the slope did not flatten along it, and else 0.
	straight float64
}

// Bounds limits each coordinate. Its zero value limits none.
type Bounds struct{ Lower, Upper []float64 }

// Unbounded returns infinite bounds for n coordinates, to be narrowed.
func Unbounded(n int) Bounds {
	return Bounds{slices.Repeat([]float64{math.Inf(-1)}, n), slices.Repeat([]float64{math.Inf(1)}, n)}
}

// Clip moves a point within the bounds.
func (b Bounds) Clip(point []float64) {
	for k := range b.Lower {
		point[k] = min(max(point[k], b.Lower[k]), b.Upper[k])
	}
}

// secant is a step, and the change of the gradient along it.
type secant struct{ move, change []float64 }

const (
	firstStep   = 1.0 // the largest change of a coordinate, before any curvature is known
	longestStep = 2.0 // and afterwards
	mostSecants = 30
)

// NewSearch starts a search. The variances estimate the inverse of each coordinate's curvature.
func NewSearch(start, variances []float64, bounds Bounds) *Search {
	trial := slices.Clone(start)
	bounds.Clip(trial)
	return &Search{Trial: trial, Best: slices.Clone(trial), variances: variances, bounds: bounds}
}

// Tell takes the value and the gradient at Trial, and sets the next. It reports whether that
// point has become Best, which one with a value that is not finite never does.
func (s *Search) Tell(value float64, gradient []float64) (isBest bool) {
	if math.IsInf(value, 0) || floats.HasNaN(gradient) {
		value = math.NaN()
	}
	if len(s.Values) == 0 && math.IsNaN(value) {
		return false
	}
	if len(s.Values) > 0 {
		slope, rise := s.slope(), value-s.Values[len(s.Values)-1]
		if !(rise <= 1e-4*slope) {
			s.shorten(slope, rise)
			return false
		}
		change := linalg.Difference(gradient, s.gradient)
		s.straight = floats.Norm(s.step, math.Inf(1))
		if floats.Dot(change, s.step) > -1e-3*slope {
			s.straight = 0
			s.history = append(s.history, secant{s.step, change})
			s.history = s.history[max(len(s.history)-mostSecants, 0):]
		}
	}
	s.Values = append(s.Values, value)
	s.gradient = slices.Clone(gradient)
	copy(s.Best, s.Trial)
	s.aim(s.history)
	if s.bounds.Lower != nil && !(s.slope() < 0) { // clipping has turned the step uphill
		s.aim(nil)
	}
	return true
}

// IsLevel reports whether the last three steps together have gained less than this.
func (s *Search) IsLevel(gain float64) bool {
	const steps = 3
	last := len(s.Values) - 1
	return last > steps && s.Values[last-steps]-s.Values[last] < gain
}

// lengthen makes the step to Trial at least twice as long as a straight one before it.
// Where the loss is not convex, old secants would otherwise keep all steps short.
func (s *Search) lengthen() {
	size, wanted := floats.Norm(s.step, math.Inf(1)), min(2*s.straight, longestStep)
	if size == 0 || size >= wanted {
		return
	}
	trial := floats.AddScaledTo(make([]float64, len(s.step)), s.Best, wanted/size, s.step)
	s.bounds.Clip(trial)
	if step := linalg.Difference(trial, s.Best); floats.Dot(s.gradient, step) < 0 {
		s.Trial, s.step = trial, step
	}
}

// slope returns the change of the value that the gradient promises for the step to Trial.
func (s *Search) slope() float64 { return floats.Dot(s.gradient, s.step) }

// shorten goes back to about the lowest point of the parabola through both ends of the step.
func (s *Search) shorten(slope, rise float64) {
	share := 0.1
	if lowest := slope / (2 * (slope - rise)); lowest > share {
		share = min(lowest, 0.5)
	}
	floats.Scale(share, s.step)
	floats.AddTo(s.Trial, s.Best, s.step)
}

// aim sets the next Trial. Coordinates that the gradient holds at a bound take no part.
func (s *Search) aim(history []secant) {
	var held []int
	for k, lower := range s.bounds.Lower {
		if s.Best[k] <= lower && s.gradient[k] >= 0 || s.Best[k] >= s.bounds.Upper[k] && s.gradient[k] <= 0 {
			held = append(held, k)
		}
	}
	var free []secant
	for _, whole := range history {
		if part := (secant{without(whole.move, held), without(whole.change, held)}); floats.Dot(part.move, part.change) > 0 {
			free = append(free, part)
		}
	}
	s.step = s.direction(without(s.gradient, held), free)
	floats.AddTo(s.Trial, s.Best, s.step)
	if s.bounds.Lower != nil {
		s.bounds.Clip(s.Trial)
		floats.SubTo(s.step, s.Trial, s.Best)
	}
}

// without returns the values with zeros at some positions.
func without(values []float64, positions []int) []float64 {
	if len(positions) == 0 {
		return values
	}
	values = slices.Clone(values)
	for _, k := range positions {
		values[k] = 0
	}
	return values
}

// direction is the two-loop recursion (Nocedal, 1980).
func (s *Search) direction(gradient []float64, history []secant) []float64 {
	step := floats.ScaleTo(make([]float64, len(gradient)), -1, gradient)
	if len(history) == 0 {
		floats.Mul(step, s.variances)
		return limited(step, firstStep)
	}
	shares := make([]float64, len(history))
	for k, h := range slices.Backward(history) {
		shares[k] = floats.Dot(h.move, step) / floats.Dot(h.move, h.change)
		floats.AddScaled(step, -shares[k], h.change)
	}
	last := history[len(history)-1]
	expected := floats.MulTo(make([]float64, len(step)), s.variances, last.change)
	floats.Mul(step, s.variances)
	floats.Scale(floats.Dot(last.move, last.change)/floats.Dot(expected, last.change), step)
	for k, h := range history {
		floats.AddScaled(step, shares[k]-floats.Dot(h.change, step)/floats.Dot(h.move, h.change), h.move)
	}
	return limited(step, longestStep)
}

func limited(step []float64, most float64) []float64 {
	if largest := max(floats.Max(step), -floats.Min(step)); largest > most {
		floats.Scale(most/largest, step)
	}
	return step
}
