package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// quadraticModel is what Newton's method believes of the evidence near a point.
// It has two or three dimensions at most.
type quadraticModel struct {
	gradient    []float64
	information *mat.SymDense
}

func vector(values []float64) *mat.VecDense { return mat.NewVecDense(len(values), values) }

// gain returns what the model promises for a step.
func (m quadraticModel) gain(step []float64) float64 {
	return floats.Dot(m.gradient, step) - mat.Inner(vector(step), m.information, vector(step))/2
}

// correct gives the information the curvature that a step met, from the fall of
// the gradient along it (a damped BFGS update).
//
// The average information is the true curvature only if the prior is right;
// without this, a poor one converges slowly and stops early.
func (m quadraticModel) correct(step, fall []float64) {
	expectedFall := make([]float64, len(step))
	vector(expectedFall).MulVec(m.information, vector(step))
	expected, met := floats.Dot(step, expectedFall), floats.Dot(step, fall)
	if !(expected > 0) {
		return
	}
	wanted := min(max(met, 0.2*expected), 5*expected)
	if wanted != met {
		floats.AddScaledTo(fall, expectedFall, (wanted-expected)/(met-expected), difference(fall, expectedFall))
	}
	m.information.SymRankOne(m.information, -1/expected, vector(expectedFall))
	m.information.SymRankOne(m.information, 1/wanted, vector(fall))
}

// cautiousRoom takes a fifth off the room of each amplitude that matters.
func (m quadraticModel) cautiousRoom(room []float64) []float64 {
	less := slices.Clone(room)
	for k := range room {
		if room[k]*room[k]*m.information.At(k, k) > 0.01 {
			less[k] *= 0.8
		}
	}
	return less
}

// bestStep maximises the model over steps of at least -room.
func (m quadraticModel) bestStep(room []float64) []float64 {
	balanced, units := m.balanced()
	limits := make([]float64, len(room))
	for k := range room {
		limits[k] = -room[k] / units[k]
	}
	// The optimum has some set of steps at their limits, and there are few sets to try.
	best, bestGain := make([]float64, len(room)), 0.0
	for pinned := range 1 << len(room) {
		step, allowed := balanced.stepWith(pinned, limits)
		if gain := balanced.gain(step); allowed && (pinned == 0 || gain > bestGain) {
			bestGain = gain
			floats.MulTo(best, step, units)
			for k := range room {
				if step[k] == limits[k] {
					best[k] = -room[k] // exactly, so that an amplitude can vanish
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
func (m quadraticModel) balanced() (model quadraticModel, units []float64) {
	n := len(m.gradient)
	units = make([]float64, n)
	for k := range units {
		units[k] = 1 / math.Sqrt(max(m.information.At(k, k), 1e-200))
	}
	scaled := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i + 1 {
			scaled.SetSym(i, j, m.information.At(i, j)*units[i]*units[j])
		}
	}
	model = quadraticModel{floats.MulTo(make([]float64, n), m.gradient, units), mat.NewSymDense(n, nil)}
	var eigen mat.EigenSym
	if !isFinite(mat.Sum(scaled)) || !eigen.Factorize(scaled, true) {
		return model, units // without curvature no step is allowed
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	for k, value := range eigen.Values(nil) {
		model.information.SymRankOne(model.information, max(value, 1e-10), vectors.ColView(k))
	}
	return model, units
}

// stepWith returns the best step among those that are at their limits wherever
// pinned has a bit, and whether it keeps the other limits.
func (m quadraticModel) stepWith(pinned int, limits []float64) (step []float64, allowed bool) {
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
	curvature.SubsetSym(m.information, free)
	pull := mat.NewVecDense(len(free), nil)
	for at, k := range free {
		pull.SetVec(at, m.gradient[k]-floats.Dot(mat.Row(nil, k, m.information), step))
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
