package optimize

import (
	"math"
	"slices"

	"fastntk/ntkcore/internal/linalg"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Quadratic is a concave model of a function near a point, in a few dimensions.
type Quadratic struct {
	Gradient    []float64
	Information *mat.SymDense
}

func vector(values []float64) *mat.VecDense { return mat.NewVecDense(len(values), values) }

// Gain returns what the model promises for a step.
func (m Quadratic) Gain(step []float64) float64 {
	return floats.Dot(m.Gradient, step) - mat.Inner(vector(step), m.Information, vector(step))/2
}

// Correct gives the information the curvature that a step met, from the fall of
// the gradient along it (a damped BFGS update).
//
// The average information is the true curvature only if the prior is right;
// without this, a poor one converges slowly and stops early.
func (m Quadratic) Correct(step, fall []float64) {
	expectedFall := make([]float64, len(step))
	vector(expectedFall).MulVec(m.Information, vector(step))
	expected, met := floats.Dot(step, expectedFall), floats.Dot(step, fall)
	if !(expected > 0) {
		return
	}
	wanted := min(max(met, 0.2*expected), 5*expected)
	if wanted != met {
		floats.AddScaledTo(fall, expectedFall, (wanted-expected)/(met-expected), linalg.Difference(fall, expectedFall))
	}
	m.Information.SymRankOne(m.Information, -1/expected, vector(expectedFall))
	m.Information.SymRankOne(m.Information, 1/wanted, vector(fall))
}

// CautiousRoom takes a fifth off the room of each coordinate that matters.
func (m Quadratic) CautiousRoom(room []float64) []float64 {
	less := slices.Clone(room)
	for k := range room {
		if room[k]*room[k]*m.Information.At(k, k) > 0.01 {
			less[k] *= 0.8
		}
	}
	return less
}

// BestStep maximises the model over steps of at least -room.
func (m Quadratic) BestStep(room []float64) []float64 {
	balanced, units := m.balanced()
	limits := make([]float64, len(room))
	for k := range room {
		limits[k] = -room[k] / units[k]
	}
	// The optimum has some set of steps at their limits, and there are few sets to try.
	best, bestGain := make([]float64, len(room)), 0.0
	for pinned := range 1 << len(room) {
		step, allowed := balanced.stepWith(pinned, limits)
		if gain := balanced.Gain(step); allowed && (pinned == 0 || gain > bestGain) {
			bestGain = gain
			floats.MulTo(best, step, units)
			for k := range room {
				if step[k] == limits[k] {
					best[k] = -room[k] // exactly, so that a coordinate can vanish
				}
			}
			if pinned == 0 {
				break
			}
		}
	}
	return best
}

// balanced returns the model in units that give each direction the curvature 1,
// with a floor under the eigenvalues.
func (m Quadratic) balanced() (model Quadratic, units []float64) {
	n := len(m.Gradient)
	units = make([]float64, n)
	for k := range units {
		units[k] = 1 / math.Sqrt(max(m.Information.At(k, k), 1e-200))
	}
	scaled := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i + 1 {
			scaled.SetSym(i, j, m.Information.At(i, j)*units[i]*units[j])
		}
	}
	model = Quadratic{floats.MulTo(make([]float64, n), m.Gradient, units), mat.NewSymDense(n, nil)}
	var eigen mat.EigenSym
	if !linalg.IsFinite(mat.Sum(scaled)) || !eigen.Factorize(scaled, true) {
		return model, units // without curvature no step is allowed
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	for k, value := range eigen.Values(nil) {
		model.Information.SymRankOne(model.Information, max(value, 1e-10), vectors.ColView(k))
	}
	return model, units
}

// stepWith returns the best step among those that are at their limits wherever
// pinned has a bit, and whether it keeps the other limits.
func (m Quadratic) stepWith(pinned int, limits []float64) (step []float64, allowed bool) {
	step = make([]float64, len(limits))
	var free []int
	for k, limit := range limits {
		if pinned>>k&1 == 1 {
			step[k] = limit
		} else {
			free = append(free, k)
		}
	}
	if len(free) == 0 {
		return step, true
	}
	var curvature mat.SymDense
	curvature.SubsetSym(m.Information, free)
	pull := mat.NewVecDense(len(free), nil)
	for at, k := range free {
		pull.SetVec(at, m.Gradient[k]-floats.Dot(mat.Row(nil, k, m.Information), step))
	}
	var factor mat.Cholesky
	var solved mat.VecDense
	if !factor.Factorize(&curvature) || factor.SolveVecTo(&solved, pull) != nil {
		return step, false
	}
	for at, k := range free {
		if step[k] = solved.AtVec(at); !(step[k] >= limits[k]) {
			return step, false
		}
	}
	return step, true
}
