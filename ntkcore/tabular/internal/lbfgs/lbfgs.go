// Package lbfgs minimises by L-BFGS, one evaluation at a time, so that several searches can take turns on the threads.
package lbfgs

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Search is a minimisation in progress, in coordinates in which a step of 1 is large.
type Search struct {
	// Trial is the point to evaluate next, and Best the lowest so far.
	Trial, Best []float64
	// Values holds the value at each point that has been Best.
	Values []float64

	variances      []float64
	gradient, step []float64 // at Best, and from there to Trial
	moves, changes [][]float64
}

const (
	firstStep   = 1.0 // the largest change of a coordinate, before any curvature is known
	longestStep = 2.0 // and afterwards
)

// New starts a search at 0. The variances estimate the inverse of each coordinate's curvature.
func New(variances []float64) *Search {
	return &Search{Trial: make([]float64, len(variances)), Best: make([]float64, len(variances)), variances: variances}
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
		slope, rise := floats.Dot(s.gradient, s.step), value-s.Values[len(s.Values)-1]
		if !(rise <= 1e-4*slope) {
			s.shorten(slope, rise)
			return false
		}
		change := floats.SubTo(make([]float64, len(gradient)), gradient, s.gradient)
		if floats.Dot(change, s.step) > -1e-3*slope {
			s.moves = append(s.moves, s.step)
			s.changes = append(s.changes, change)
		}
	}
	s.Values = append(s.Values, value)
	s.gradient = slices.Clone(gradient)
	copy(s.Best, s.Trial)
	s.step = s.direction()
	floats.AddTo(s.Trial, s.Best, s.step)
	return true
}

// shorten goes back to about the lowest point of the parabola through both ends of the step.
func (s *Search) shorten(slope, rise float64) {
	share := 0.1
	if lowest := slope / (2 * (slope - rise)); lowest > share {
		share = min(lowest, 0.5)
	}
	floats.Scale(share, s.step)
	floats.AddTo(s.Trial, s.Best, s.step)
}

// direction is the two-loop recursion (Nocedal, 1980).
func (s *Search) direction() []float64 {
	step := floats.ScaleTo(make([]float64, len(s.gradient)), -1, s.gradient)
	if len(s.moves) == 0 {
		floats.Mul(step, s.variances)
		return limited(step, firstStep)
	}
	shares := make([]float64, len(s.moves))
	for k, move := range slices.Backward(s.moves) {
		shares[k] = floats.Dot(move, step) / floats.Dot(move, s.changes[k])
		floats.AddScaled(step, -shares[k], s.changes[k])
	}
	lastMove, lastChange := s.moves[len(s.moves)-1], s.changes[len(s.moves)-1]
	expected := floats.MulTo(make([]float64, len(step)), s.variances, lastChange)
	floats.Mul(step, s.variances)
	floats.Scale(floats.Dot(lastMove, lastChange)/floats.Dot(expected, lastChange), step)
	for k, move := range s.moves {
		floats.AddScaled(step, shares[k]-floats.Dot(s.changes[k], step)/floats.Dot(move, s.changes[k]), move)
	}
	return limited(step, longestStep)
}

func limited(step []float64, most float64) []float64 {
	if largest := max(floats.Max(step), -floats.Min(step)); largest > most {
		floats.Scale(most/largest, step)
	}
	return step
}
