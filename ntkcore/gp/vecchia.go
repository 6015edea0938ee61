package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp/internal/nearest"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/small"
	"fastntk/ntkcore/internal/tile"
)

const (
	vecchiaNeighbors = 31 // the earlier rows that each term is conditioned on
	setSize          = vecchiaNeighbors + 1
)

// termBytes returns the memory that one term takes during tuning.
func termBytes(targets int) int { return 8 * (setSize*(setSize+20) + 5*targets) }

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
//
// It works with each set's contrast u: minus its coefficients, and then 1. A term has the
// residual r = u·y and the variance v = uᵀKu. Sets go in bundles of small.Lanes.
type vecchiaEvidence struct {
	job     *ntkcore.Job
	backend *simd.Backend
	terms   sets
	y       Matrix
	parts   []Matrix // each has a row per bundle, which is a small.Triangle
	noise   Matrix   // has a row per bundle, which is the diagonal of the noise's matrix

	// The rest has a row per set, at the amplitudes that were evaluated last.
	variances      []float64 // NaN if a covariance is not positive definite
	residuals      Matrix
	varianceSlopes Matrix // of log v, in each amplitude
	residualSlopes Matrix // in each amplitude, one after the other
}

// newVecchiaEvidence is as newExactEvidence.
func newVecchiaEvidence(job *ntkcore.Job, parts ntkcore.Function, sizes []float64, data Observations, noise []float64, terms sets) (*vecchiaEvidence, error) {
	backend, err := simd.ByName(job.Options.Backend)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	n, amplitudes, bundles := terms.len(), len(sizes)+1, tile.Count(terms.len(), small.Lanes)
	e := &vecchiaEvidence{
		job:            job,
		backend:        backend,
		terms:          terms,
		y:              data.Y,
		noise:          newMatrix(job, bundles, setSize*small.Lanes),
		variances:      job.Floats(n),
		residuals:      newMatrix(job, n, data.Y.Cols),
		varianceSlopes: newMatrix(job, n, amplitudes),
		residualSlopes: newMatrix(job, n, amplitudes*data.Y.Cols),
	}
	for k := range n {
		for i, row := range terms.set(k) {
			if row != nearest.Missing {
				small.Cell(rowOf(e.noise, k/small.Lanes), i)[k%small.Lanes] = noise[row]
			}
		}
	}
	for range sizes {
		e.parts = append(e.parts, newMatrix(job, bundles, small.Size(setSize)))
	}
	return e, e.fill(parts, sizes, data.X)
}

// fill stores each output of parts, divided by its size.
func (e *vecchiaEvidence) fill(parts ntkcore.Function, sizes []float64, x ntkcore.Data) error {
	job := e.job.Scope()
	defer job.Release()
	const area = setSize * setSize
	block := tile.Pad(min(blockSets(setSize, x.Width()), e.terms.len()), small.Lanes)
	squares := make([][]float64, len(sizes))
	for p := range squares {
		squares[p] = job.Floats(block * area)
	}
	return inBlocks(job, e.terms.len(), block, func(job *ntkcore.Job, first, end int) error {
		if err := e.terms.slice(first, end).fill(job, parts, x, ntkcore.Data{}, squares...); err != nil {
			return err
		}
		return job.Parallel(end-first, small.Lanes, func(from, to int) error {
			for p, size := range sizes {
				packed := rowOf(e.parts[p], (first+from)/small.Lanes)
				small.Triangle(packed).Pack(e.backend, setSize, squares[p][from*area:to*area], setSize)
				floats.Scale(1/size, packed)
			}
			return nil
		})
	})
}

func (e *vecchiaEvidence) count() float64 { return float64(len(e.residuals.Data)) }

// evaluate also finds the slopes, which cost little while a bundle's factor is in the cache.
func (e *vecchiaEvidence) evaluate(amplitudes []float64) (value, quadratic float64, err error) {
	const bundlesPerTask = 16
	err = e.job.Parallel(e.noise.Rows, bundlesPerTask, func(first, end int) error {
		b := bundle{vecchiaEvidence: e, factor: small.NewFactor(e.backend, setSize)}
		for b.index = first; b.index < end; b.index++ {
			b.condition(amplitudes)
			for p := range amplitudes {
				b.differentiate(p)
			}
		}
		return nil
	})
	if err != nil {
		return 0, 0, err
	}
	logDet := 0.0
	for k, variance := range e.variances {
		if !(variance > 0) {
			return math.Inf(-1), math.Inf(1), nil
		}
		residuals := rowOf(e.residuals, k)
		quadratic += floats.Dot(residuals, residuals) / variance
		logDet += math.Log(2 * math.Pi * variance)
	}
	return -(quadratic + float64(e.y.Cols)*logDet) / 2, quadratic, nil
}

func (e *vecchiaEvidence) derivatives(scale float64) ([]float64, *mat.SymDense, error) {
	count, targets := len(e.parts)+1, float64(e.y.Cols)
	gradient, information := make([]float64, count), newMatrix(e.job, count, count)
	for k, variance := range e.variances {
		variance *= scale
		residuals, slopes := rowOf(e.residuals, k), rowOf(e.varianceSlopes, k)
		residualSlopes := shaped(count, e.y.Cols, rowOf(e.residualSlopes, k))
		surprise := floats.Dot(residuals, residuals)/variance - targets
		for p := range count {
			own := rowOf(residualSlopes, p)
			gradient[p] += slopes[p]*surprise/2 - floats.Dot(own, residuals)/variance
			for q := p; q < count; q++ {
				rowOf(information, p)[q] += targets*slopes[p]*slopes[q]/2 + floats.Dot(own, rowOf(residualSlopes, q))/variance
			}
		}
	}
	// At scale times the amplitudes, every slope is that many times smaller.
	floats.Scale(1/scale, gradient)
	floats.Scale(1/(scale*scale), information.Data)
	return gradient, mat.NewSymDense(count, information.Data), nil
}

// bundle is one thread's work on the sets of one bundle after the other.
type bundle struct {
	*vecchiaEvidence
	index           int
	factor          *small.Factor
	contrast, image [setSize * small.Lanes]float64
}

// sets yields each lane that holds a set, and the number of that set.
func (b *bundle) sets(yield func(lane, k int) bool) {
	first := b.index * small.Lanes
	for k := first; k < min(first+small.Lanes, b.terms.len()) && yield(k-first, k); k++ {
	}
}

// condition finds the factor, the contrasts, the variances and the residuals.
func (b *bundle) condition(amplitudes []float64) {
	matrix, noise := b.factor.L, rowOf(b.noise, b.index)
	floats.ScaleTo(matrix, amplitudes[0], rowOf(b.parts[0], b.index))
	for p := 1; p < len(b.parts); p++ {
		floats.AddScaled(matrix, amplitudes[p], rowOf(b.parts[p], b.index))
	}
	for lane, k := range b.sets {
		for i, row := range b.terms.set(k) {
			variance := &small.Cell(matrix.Row(i), i)[lane]
			*variance = withNoise(row, *variance, amplitudes[len(b.parts)]*small.Cell(noise, i)[lane])
		}
	}
	b.factor.Factorize()

	// The factor's last row holds the whitened covariances with the neighbours, and the deviation.
	last, neighbors := matrix.Row(vecchiaNeighbors), b.contrast[:vecchiaNeighbors*small.Lanes]
	floats.ScaleTo(neighbors, -1, last[:len(neighbors)])
	b.factor.Backward(neighbors)
	for lane, k := range b.sets {
		small.Cell(b.contrast[:], vecchiaNeighbors)[lane] = 1
		deviation := small.Cell(last, vecchiaNeighbors)[lane]
		b.variances[k] = deviation * deviation
		b.combineTargets(rowOf(b.residuals, k), b.contrast[:], lane, b.terms.set(k))
	}
}

// differentiate finds the slopes in amplitude p. With its matrix Kₚ, that of v is uᵀKₚu, and
// that of u is -K⁻¹Kₚu among the neighbours.
func (b *bundle) differentiate(p int) {
	if p < len(b.parts) {
		small.Triangle(rowOf(b.parts[p], b.index)).Multiply(b.backend, b.image[:], b.contrast[:])
	} else {
		floats.MulTo(b.image[:], rowOf(b.noise, b.index), b.contrast[:])
		floats.Scale(-1, b.image[:])
	}
	var negatedSlopes [small.Lanes]float64
	small.Dot(b.backend, negatedSlopes[:], b.image[:], b.contrast[:])
	neighbors := b.image[:vecchiaNeighbors*small.Lanes]
	b.factor.Forward(neighbors)
	b.factor.Backward(neighbors)
	for lane, k := range b.sets {
		rowOf(b.varianceSlopes, k)[p] = -negatedSlopes[lane] / b.variances[k]
		b.combineTargets(rowOf(b.residualSlopes, k)[p*b.y.Cols:][:b.y.Cols], neighbors, lane, b.terms.neighbors(k))
	}
}

// combineTargets sets sums to the targets of some rows, times one lane of a vector.
func (b *bundle) combineTargets(sums, vector []float64, lane int, rows []int) {
	var coefficients [setSize]float64
	for i := range rows {
		coefficients[i] = vector[i*small.Lanes+lane]
	}
	clear(sums)
	addTargets(sums, coefficients[:], b.y, rows)
}
