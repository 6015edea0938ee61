package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

var maxNewtonSteps = 60

// optimum is where a climb ended.
type optimum struct {
	amplitudes []float64
	value      float64
	converged  bool
}

// climb maximises an evidence over its amplitudes by Newton's method.
type climb struct {
	evidence  evidence
	lower     []float64 // the bound of each amplitude that moves; any further ones are fixed
	tolerance float64   // the climb ends when a step promises less
	// A step that promises less than this is the last, and is taken without a look at its end.
	trusted float64
	onStep  func()

	// A cautious climb shrinks no amplitude that matters more than fivefold at a
	// time, so that it does not jump past the optimum nearest to its start.
	cautious bool
}

// point is a place that a climb has evaluated.
type point struct {
	amplitudes []float64
	value      float64
	scale      float64 // of the amplitudes, against those that the evidence saw
}

// visit evaluates the amplitudes. If none is fixed, it also applies their best
// common factor, which has a closed form.
func (c climb) visit(amplitudes []float64) (point, error) {
	value, quadratic, err := c.evidence.evaluate(amplitudes)
	if err != nil || len(c.lower) < len(amplitudes) || !isFinite(value) {
		return point{amplitudes, value, 1}, err
	}
	scale := quadratic / c.evidence.count()
	for k, bound := range c.lower {
		if bound > 0 {
			scale = max(scale, bound/amplitudes[k])
		}
	}
	value += (quadratic*(1-1/scale) - c.evidence.count()*math.Log(scale)) / 2
	floats.Scale(scale, amplitudes)
	return point{amplitudes, value, scale}, nil
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// moved returns the amplitudes after length times a step, within their bounds.
func (c climb) moved(amplitudes []float64, length float64, step []float64) []float64 {
	moved := slices.Clone(amplitudes)
	for k, bound := range c.lower {
		moved[k] = max(moved[k]+length*step[k], bound)
	}
	return moved
}

func (c climb) from(start []float64) (optimum, error) {
	free := len(c.lower)
	here, err := c.visit(c.moved(start, 0, make([]float64, free)))
	if err != nil || !isFinite(here.value) {
		return optimum{here.amplitudes, math.Inf(-1), false}, err
	}
	var lastAmplitudes, lastGradient []float64
	for range maxNewtonSteps {
		c.onStep()
		gradient, information, err := c.evidence.derivatives(here.scale)
		if err != nil {
			return optimum{}, err
		}
		model := quadraticModel{gradient[:free], information.SliceSym(0, free).(*mat.SymDense)}
		if lastGradient != nil {
			model.correct(difference(here.amplitudes[:free], lastAmplitudes), difference(lastGradient, model.gradient))
		}
		room := difference(here.amplitudes[:free], c.lower)
		for k := range room {
			room[k] = max(room[k], 0)
		}
		step := model.bestStep(room)
		gain := model.gain(step)
		if end := c.moved(here.amplitudes, 1, step); gain < c.trusted && isMild(here.amplitudes, end) {
			return optimum{end, here.value + gain, true}, nil
		}
		if gain < c.tolerance {
			return optimum{here.amplitudes, here.value, true}, nil
		}
		if c.cautious {
			step = model.bestStep(model.cautiousRoom(room))
		}
		slope := floats.Dot(model.gradient, step)
		next, gained, err := c.lineSearch(here, step, slope)
		if err != nil || !gained { // rounding hides any gain that is left
			return optimum{here.amplitudes, here.value, slope < 1}, err
		}
		lastAmplitudes, lastGradient = here.amplitudes[:free], model.gradient
		if next.value-here.value >= 1 { // only a short step measures the curvature here
			lastGradient = nil
		}
		here = next
	}
	return optimum{here.amplitudes, here.value, false}, nil
}

// isMild reports whether every amplitude keeps half of itself. No variance can then
// collapse, which is what a quadratic model would not foresee.
func isMild(before, after []float64) bool {
	for k, amplitude := range before {
		if after[k] < amplitude/2 {
			return false
		}
	}
	return true
}

func (c climb) lineSearch(here point, step []float64, slope float64) (next point, gained bool, err error) {
	for _, halvings := range []int{0, 1, 2, 3, 5, 7, 10, 14, 20, 27} {
		length := math.Ldexp(1, -halvings)
		next, err = c.visit(c.moved(here.amplitudes, length, step))
		if err != nil {
			return point{}, false, err
		}
		if next.value > here.value+0.05*length*slope {
			return next, true, nil
		}
	}
	return point{}, false, nil
}

func difference(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }
