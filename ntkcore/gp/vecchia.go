package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp/internal/nearest"
)

// vecchiaNeighbors is how many earlier rows each term is conditioned on.
const vecchiaNeighbors = 31

// termBytes returns the memory that one term takes during tuning.
func termBytes(targets int) int {
	const size = vecchiaNeighbors + 1
	return 8 * (size*(3*size+20) + 2*targets)
}

// drawTerms samples Vecchia's approximation of the evidence. It returns the rows
// that the terms involve, and their sets among those.
//
// In a random order, each row is conditioned on its nearest earlier rows only. The
// terms are a sample of the rows, but their neighbours come from all of them, so
// the result reflects the density of the full data, as a subsample's would not.
func drawTerms(job *ntkcore.Job, data Observations, metric ntkcore.Function, count int, sampler Sampler) (Observations, sets, error) {
	scope := job.Scope()
	defer scope.Release()
	order, terms, err := shuffle(scope, data.Len(), count, sampler)
	if err != nil {
		return Observations{}, sets{}, err
	}
	points, err := embed(scope, metric, data.X.Take(scope, order))
	if err != nil {
		return Observations{}, sets{}, err
	}
	found, err := earlierSets(job, points, terms, vecchiaNeighbors)
	if err != nil {
		return Observations{}, sets{}, err
	}
	involved := sortedDistinct(scope, found.rows)
	if involved[0] == nearest.Missing {
		involved = involved[1:]
	}
	for at, row := range found.rows {
		if row != nearest.Missing {
			found.rows[at], _ = slices.BinarySearch(involved, row)
		}
	}
	for at, row := range involved {
		involved[at] = order[row]
	}
	return data.take(job, involved), found, nil
}

// vecchiaEvidence is the sum of the terms of some sets.
type vecchiaEvidence struct {
	job       *ntkcore.Job
	y         Matrix
	noise     []float64
	parts     []Matrix // each has a row per set, which holds that set's matrix
	given     conditionals
	residuals Matrix // of each set's own targets
}

// newVecchiaEvidence is as newExactEvidence.
func newVecchiaEvidence(job *ntkcore.Job, parts ntkcore.Function, sizes []float64, data Observations, noise []float64, terms sets) (*vecchiaEvidence, error) {
	e := &vecchiaEvidence{
		job:       job,
		y:         data.Y,
		noise:     noise,
		given:     newConditionals(job, terms),
		residuals: newMatrix(job, terms.len(), data.Y.Cols),
	}
	outputs := make([][]float64, len(sizes))
	for k := range sizes {
		e.parts = append(e.parts, newMatrix(job, terms.len(), terms.size*terms.size))
		outputs[k] = e.parts[k].Data
	}
	if err := terms.fill(job, parts, data.X, ntkcore.Data{}, outputs...); err != nil {
		return nil, err
	}
	for k, size := range sizes {
		floats.Scale(1/size, outputs[k])
	}
	return e, nil
}

func (e *vecchiaEvidence) count() float64 { return float64(len(e.residuals.Data)) }

func (e *vecchiaEvidence) evaluate(amplitudes []float64) (value, quadratic float64, err error) {
	given := e.given
	sum := func(k int, matrix Matrix) {
		floats.ScaleTo(matrix.Data, amplitudes[0], rowOf(e.parts[0], k))
		for p := 1; p < len(e.parts); p++ {
			floats.AddScaled(matrix.Data, amplitudes[p], rowOf(e.parts[p], k))
		}
	}
	noise := func(k, i int) float64 { return amplitudes[len(e.parts)] * e.noise[given.set(k)[i]] }
	if err := given.condition(e.job, sum, noise); err != nil {
		return 0, 0, err
	}
	logDet := 0.0
	for k, variance := range given.variances {
		if !(variance > 0) {
			return math.Inf(-1), math.Inf(1), nil
		}
		residuals := rowOf(e.residuals, k)
		copy(residuals, rowOf(e.y, given.own(k)))
		addTargets(residuals, -1, rowOf(given.coefficients, k), e.y, given.neighbors(k))
		quadratic += floats.Dot(residuals, residuals) / variance
		logDet += math.Log(2 * math.Pi * variance)
	}
	return -(quadratic + float64(e.y.Cols)*logDet) / 2, quadratic, nil
}

// derivatives works with each set's contrast u: minus its coefficients, and then 1.
// A term has the residual r = u·y and the variance v = uᵀKu.
func (e *vecchiaEvidence) derivatives(scale float64) ([]float64, *mat.SymDense, error) {
	job := e.job.Scope()
	defer job.Release()
	given, count := e.given, len(e.parts)+1
	images := newMatrix(job, given.len()*count, vecchiaNeighbors) // the neighbours' entries of each Kᵢu
	varianceSlopes := newMatrix(job, given.len(), count)          // of log v
	err := forEach(job, given.len(), setsPerTask, func(k int) {
		var contrast, image [vecchiaNeighbors + 1]float64
		floats.ScaleTo(contrast[:vecchiaNeighbors], -1, rowOf(given.coefficients, k))
		contrast[vecchiaNeighbors] = 1
		for p := range count {
			e.multiply(k, p, contrast[:], image[:])
			copy(rowOf(images, k*count+p), image[:])
			rowOf(varianceSlopes, k)[p] = floats.Dot(image[:], contrast[:]) / (scale * given.variances[k])
		}
	})
	if err != nil {
		return nil, nil, err
	}
	if err := given.factors.Solve(job.Context, job.Options, count, images.Data); err != nil {
		return nil, nil, err
	}

	targets := float64(e.y.Cols)
	gradient, information := make([]float64, count), mat.NewSymDense(count, nil)
	residualSlopes := newMatrix(job, count, e.y.Cols)
	for k := range given.len() {
		variance, residuals, slopes := scale*given.variances[k], rowOf(e.residuals, k), rowOf(varianceSlopes, k)
		surprise := floats.Dot(residuals, residuals)/variance - targets
		clear(residualSlopes.Data)
		for p := range count {
			own := rowOf(residualSlopes, p)
			addTargets(own, -1/scale, rowOf(images, k*count+p), e.y, given.neighbors(k))
			gradient[p] += slopes[p]*surprise/2 - floats.Dot(own, residuals)/variance
			for q := range p + 1 {
				term := targets*slopes[p]*slopes[q]/2 + floats.Dot(own, rowOf(residualSlopes, q))/variance
				information.SetSym(p, q, information.At(p, q)+term)
			}
		}
	}
	return gradient, information, nil
}

// multiply sets dst to matrix p of set k times v.
func (e *vecchiaEvidence) multiply(k, p int, v, dst []float64) {
	for i, row := range e.given.set(k) {
		switch {
		case p < len(e.parts):
			dst[i] = floats.Dot(rowOf(e.parts[p], k)[i*len(v):][:len(v)], v)
		case row == nearest.Missing:
			dst[i] = 0
		default:
			dst[i] = e.noise[row] * v[i]
		}
	}
}
