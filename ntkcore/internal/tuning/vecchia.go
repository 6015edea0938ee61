package tuning

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/nearest"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/small"
	"fastntk/ntkcore/internal/solver"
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
func drawTerms(job *ntkcore.Job, data gaussian.Observations, metric ntkcore.Function, count int, seed gaussian.Seed) (gaussian.Observations, solver.Sets, error) {
	scope := job.Scope()
	defer scope.Release()
	order := seed.Order(scope, data.Len())
	terms := (seed + 1).Order(scope, data.Len())[:count]
	slices.Sort(terms)
	points, err := gaussian.Embed(scope, metric, data.X.Take(scope, order))
	if err != nil {
		return gaussian.Observations{}, solver.Sets{}, err
	}
	found, err := solver.EarlierSets(job, points, terms, vecchiaNeighbors)
	if err != nil {
		return gaussian.Observations{}, solver.Sets{}, err
	}
	involved := linalg.SortedDistinct(scope, found.Rows)
	if involved[0] == nearest.Missing {
		involved = involved[1:]
	}
	for at, row := range found.Rows {
		if row != nearest.Missing {
			found.Rows[at], _ = slices.BinarySearch(involved, row)
		}
	}
	for at, row := range involved {
		involved[at] = order[row]
	}
	return data.Take(job, involved), found, nil
}

// vecchiaEvidence is the sum of the terms of some sets.
//
// It works with each set's contrast u: minus its coefficients, and then 1. A term has the
// residual r = u·y and the variance v = uᵀKu. Sets go in bundles of small.Lanes.
type vecchiaEvidence struct {
	job     *ntkcore.Job
	backend *simd.Backend
	terms   solver.Sets
	y       linalg.Matrix
	parts   []linalg.Matrix // each has a row per bundle, which is a small.Triangle
	noises  []linalg.Matrix // each has a row per bundle, which is the diagonal of a noise's matrix

	// The rest has a row per set, at the amplitudes that were evaluated last.
	variances      []float64 // NaN if a covariance is not positive definite
	residuals      linalg.Matrix
	varianceSlopes linalg.Matrix // of log v, in each amplitude
	residualSlopes linalg.Matrix // in each amplitude, one after the other
}

// newVecchiaEvidence is as newExactEvidence.
func newVecchiaEvidence(job *ntkcore.Job, parts ntkcore.Function, sizes []float64, data gaussian.Observations, noises [][]float64, terms solver.Sets) (*vecchiaEvidence, error) {
	backend, err := simd.ByName(job.Options.Backend)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	n, amplitudes, bundles := terms.Len(), len(sizes)+len(noises), tile.Count(terms.Len(), small.Lanes)
	e := &vecchiaEvidence{
		job:            job,
		backend:        backend,
		terms:          terms,
		y:              data.Y,
		variances:      job.Floats(n),
		residuals:      linalg.New(job, n, data.Y.Cols),
		varianceSlopes: linalg.New(job, n, amplitudes),
		residualSlopes: linalg.New(job, n, amplitudes*data.Y.Cols),
	}
	for _, diagonal := range noises {
		e.noises = append(e.noises, bundled(job, terms, diagonal))
	}
	for range sizes {
		e.parts = append(e.parts, linalg.New(job, bundles, small.Size(setSize)))
	}
	return e, e.fill(parts, sizes, data.X)
}

// bundled returns a value for each row of each set, with a row per bundle.
func bundled(job *ntkcore.Job, terms solver.Sets, values []float64) linalg.Matrix {
	bundles := linalg.New(job, tile.Count(terms.Len(), small.Lanes), setSize*small.Lanes)
	for k := range terms.Len() {
		for i, row := range terms.Set(k) {
			if row != nearest.Missing {
				small.Cell(linalg.Row(bundles, k/small.Lanes), i)[k%small.Lanes] = values[row]
			}
		}
	}
	return bundles
}

// fill stores each output of parts, divided by its size.
func (e *vecchiaEvidence) fill(parts ntkcore.Function, sizes []float64, x ntkcore.Data) error {
	job := e.job.Scope()
	defer job.Release()
	const area = setSize * setSize
	block := tile.Pad(min(solver.BlockSets(setSize, x.Width()), e.terms.Len()), small.Lanes)
	squares := make([][]float64, len(sizes))
	for p := range squares {
		squares[p] = job.Floats(block * area)
	}
	return job.InBlocks(e.terms.Len(), block, func(job *ntkcore.Job, first, end int) error {
		if err := e.terms.Slice(first, end).Fill(job, parts, x, ntkcore.Data{}, squares...); err != nil {
			return err
		}
		return job.Parallel(end-first, small.Lanes, func(from, to int) error {
			for p, size := range sizes {
				packed := linalg.Row(e.parts[p], (first+from)/small.Lanes)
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
	err = e.job.Parallel(e.noises[0].Rows, bundlesPerTask, func(first, end int) error {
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
		residuals := linalg.Row(e.residuals, k)
		quadratic += floats.Dot(residuals, residuals) / variance
		logDet += math.Log(2 * math.Pi * variance)
	}
	return -(quadratic + float64(e.y.Cols)*logDet) / 2, quadratic, nil
}

func (e *vecchiaEvidence) derivatives(scale float64) ([]float64, *mat.SymDense, error) {
	count, targets := len(e.parts)+len(e.noises), float64(e.y.Cols)
	gradient, information := make([]float64, count), linalg.New(e.job, count, count)
	for k, variance := range e.variances {
		variance *= scale
		residuals, slopes := linalg.Row(e.residuals, k), linalg.Row(e.varianceSlopes, k)
		residualSlopes := linalg.Shaped(count, e.y.Cols, linalg.Row(e.residualSlopes, k))
		surprise := floats.Dot(residuals, residuals)/variance - targets
		for p := range count {
			own := linalg.Row(residualSlopes, p)
			gradient[p] += slopes[p]*surprise/2 - floats.Dot(own, residuals)/variance
			for q := p; q < count; q++ {
				linalg.Row(information, p)[q] += targets*slopes[p]*slopes[q]/2 + floats.Dot(own, linalg.Row(residualSlopes, q))/variance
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
	for k := first; k < min(first+small.Lanes, b.terms.Len()) && yield(k-first, k); k++ {
	}
}

// condition finds the factor, the contrasts, the variances and the residuals.
func (b *bundle) condition(amplitudes []float64) {
	matrix, noise := b.factor.L, b.image[:]
	clear(noise)
	for k, diagonal := range b.noises {
		floats.AddScaled(noise, amplitudes[len(b.parts)+k], linalg.Row(diagonal, b.index))
	}
	floats.ScaleTo(matrix, amplitudes[0], linalg.Row(b.parts[0], b.index))
	for p := 1; p < len(b.parts); p++ {
		floats.AddScaled(matrix, amplitudes[p], linalg.Row(b.parts[p], b.index))
	}
	for lane, k := range b.sets {
		for i, row := range b.terms.Set(k) {
			variance := &small.Cell(matrix.Row(i), i)[lane]
			*variance = solver.WithNoise(row, *variance, small.Cell(noise, i)[lane])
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
		b.combineTargets(linalg.Row(b.residuals, k), b.contrast[:], lane, b.terms.Set(k))
	}
}

// differentiate finds the slopes in amplitude p. With its matrix Kₚ, that of v is uᵀKₚu, and
// that of u is -K⁻¹Kₚu among the neighbours.
func (b *bundle) differentiate(p int) {
	if p < len(b.parts) {
		small.Triangle(linalg.Row(b.parts[p], b.index)).Multiply(b.backend, b.image[:], b.contrast[:])
	} else {
		floats.MulTo(b.image[:], linalg.Row(b.noises[p-len(b.parts)], b.index), b.contrast[:])
		floats.Scale(-1, b.image[:])
	}
	var negatedSlopes [small.Lanes]float64
	small.Dot(b.backend, negatedSlopes[:], b.image[:], b.contrast[:])
	neighbors := b.image[:vecchiaNeighbors*small.Lanes]
	b.factor.Forward(neighbors)
	b.factor.Backward(neighbors)
	for lane, k := range b.sets {
		linalg.Row(b.varianceSlopes, k)[p] = -negatedSlopes[lane] / b.variances[k]
		b.combineTargets(linalg.Row(b.residualSlopes, k)[p*b.y.Cols:][:b.y.Cols], neighbors, lane, b.terms.Neighbors(k))
	}
}

// combineTargets sets sums to the targets of some rows, times one lane of a vector.
func (b *bundle) combineTargets(sums, vector []float64, lane int, rows []int) {
	var coefficients [setSize]float64
	for i := range rows {
		coefficients[i] = vector[i*small.Lanes+lane]
	}
	clear(sums)
	solver.AddTargets(sums, coefficients[:], b.y, rows)
}
