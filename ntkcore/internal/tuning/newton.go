package tuning

import (
	"math"
	"slices"

	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/optimize"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

var maxNewtonSteps = 60

// optimum is where a search ended.
type optimum struct {
	amplitudes []float64
	value      float64
	converged  bool
}

// newton maximises an evidence over its amplitudes by Newton's method.
type newton struct {
	evidence  evidence
	lower     []float64 // the bound of each amplitude that moves; any further ones are fixed
	tolerance float64   // the search ends when a step promises less
	// A step that promises less than this is the last, and is taken without a look at its end.
	trusted float64
	onStep  func()

	// A cautious search shrinks no amplitude that matters more than fivefold at a
	// time, so that it does not jump past the optimum nearest to its start.
	cautious bool
}

// point is a place that a search has evaluated.
type point struct {
	amplitudes []float64
	value      float64
	scale      float64 // of the amplitudes, against those that the evidence saw
}

// visit evaluates the amplitudes. If none is fixed, it also applies their best
// common factor, which has a closed form.
func (n newton) visit(amplitudes []float64) (point, error) {
	value, quadratic, err := n.evidence.evaluate(amplitudes)
	if err != nil || len(n.lower) < len(amplitudes) || !linalg.IsFinite(value) {
		return point{amplitudes, value, 1}, err
	}
	scale := quadratic / n.evidence.count()
	for k, bound := range n.lower {
		if bound > 0 {
			scale = max(scale, bound/amplitudes[k])
		}
	}
	value += (quadratic*(1-1/scale) - n.evidence.count()*math.Log(scale)) / 2
	floats.Scale(scale, amplitudes)
	return point{amplitudes, value, scale}, nil
}

// moved returns the amplitudes after length times a step, within their bounds.
func (n newton) moved(amplitudes []float64, length float64, step []float64) []float64 {
	moved := slices.Clone(amplitudes)
	for k, bound := range n.lower {
		moved[k] = max(moved[k]+length*step[k], bound)
	}
	return moved
}

func (n newton) from(start []float64) (optimum, error) {
	free := len(n.lower)
	here, err := n.visit(n.moved(start, 0, make([]float64, free)))
	if err != nil || !linalg.IsFinite(here.value) {
		return optimum{here.amplitudes, math.Inf(-1), false}, err
	}
	var lastAmplitudes, lastGradient []float64
	for range maxNewtonSteps {
		n.onStep()
		gradient, information, err := n.evidence.derivatives(here.scale)
		if err != nil {
			return optimum{}, err
		}
		model := optimize.Quadratic{Gradient: gradient[:free], Information: information.SliceSym(0, free).(*mat.SymDense)}
		if lastGradient != nil {
			model.Correct(linalg.Difference(here.amplitudes[:free], lastAmplitudes), linalg.Difference(lastGradient, model.Gradient))
		}
		room := linalg.Difference(here.amplitudes[:free], n.lower)
		for k := range room {
			room[k] = max(room[k], 0)
		}
		step := model.BestStep(room)
		gain := model.Gain(step)
		if end := n.moved(here.amplitudes, 1, step); gain < n.trusted && isMild(here.amplitudes, end) {
			return optimum{end, here.value + gain, true}, nil
		}
		if gain < n.tolerance {
			return optimum{here.amplitudes, here.value, true}, nil
		}
		if n.cautious {
			step = model.BestStep(model.CautiousRoom(room))
		}
		slope := floats.Dot(model.Gradient, step)
		next, gained, err := n.lineSearch(here, step, slope)
		if err != nil || !gained { // rounding hides any gain that is left
			return optimum{here.amplitudes, here.value, slope < 1}, err
		}
		lastAmplitudes, lastGradient = here.amplitudes[:free], model.Gradient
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

func (n newton) lineSearch(here point, step []float64, slope float64) (next point, gained bool, err error) {
	for _, halvings := range []int{0, 1, 2, 3, 5, 7, 10, 14, 20, 27} {
		length := math.Ldexp(1, -halvings)
		next, err = n.visit(n.moved(here.amplitudes, length, step))
		if err != nil {
			return point{}, false, err
		}
		if next.value > here.value+0.05*length*slope {
			return next, true, nil
		}
	}
	return point{}, false, nil
}
