package tuning

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// evidence is the log density of the targets under K = Σ aᵢKᵢ, as a function of
// the amplitudes a. The last one or two matrices are diagonal, and the noise's.
type evidence interface {
	// count returns how many numbers the density is of.
	count() float64
	// evaluate returns the log density, or -Inf if K is singular, and the sum of yᵀK⁻¹y.
	evaluate(amplitudes []float64) (value, quadratic float64, err error)
	// derivatives returns the gradient and the information, at scale times the
	// amplitudes that were evaluated last. It may be called once for them.
	derivatives(scale float64) (gradient []float64, information *mat.SymDense, err error)
}

// withScatter is the evidence of merged rows, times that of the scatter within them.
type withScatter struct {
	merged  evidence
	scatter gaussian.Scatter
	noise   float64
}

func (e *withScatter) count() float64 { return e.merged.count() + e.scatter.Count }

func (e *withScatter) evaluate(amplitudes []float64) (value, quadratic float64, err error) {
	e.noise = amplitudes[len(amplitudes)-1]
	value, quadratic, err = e.merged.evaluate(amplitudes)
	return value + e.scatter.LogLikelihood(e.noise), quadratic + e.scatter.Squares/e.noise, err
}

func (e *withScatter) derivatives(scale float64) ([]float64, *mat.SymDense, error) {
	gradient, information, err := e.merged.derivatives(scale)
	if err != nil {
		return nil, nil, err
	}
	last, noise := len(gradient)-1, scale*e.noise
	gradient[last] += e.scatter.Slope(noise)
	information.SetSym(last, last, information.At(last, last)+e.scatter.Count/(2*noise*noise))
	return gradient, information, nil
}

// exactEvidence works on cached kernel matrices.
type exactEvidence struct {
	job    *ntkcore.Job
	y      linalg.Matrix
	noises [][]float64 // the diagonal of each noise's matrix
	parts  []triangle

	work   linalg.Matrix // K, then its factor, then its inverse
	factor linalg.Factor
	alpha  linalg.Matrix
}

// triangle holds T, where a kernel matrix is T + Tᵀ, in half the memory: as bands
// of rows that start with their square on the diagonal.
type triangle []linalg.Matrix

const bandRows = 128

func newTriangle(job *ntkcore.Job, n int) (t triangle) {
	size := 0
	for first, end := range compute.Ranges(n, bandRows) {
		size += (end - first) * (n - first)
	}
	storage := job.Floats(size)
	for first, end := range compute.Ranges(n, bandRows) {
		band := linalg.Shaped(end-first, n-first, storage[:(end-first)*(n-first)])
		t = append(t, band)
		storage = storage[len(band.Data):]
	}
	return t
}

// row returns row i from the diagonal on.
func (t triangle) row(i int) []float64 { return linalg.Row(t[i/bandRows], i%bandRows)[i%bandRows:] }

// set stores the mirror image of a tile's entries on and below the diagonal, times factor.
func (t triangle) set(tile ntkcore.Tile, output int, factor float64) {
	values, end := tile.Outputs[output], tile.I+tile.Rows
	for j := tile.J; j < min(tile.J+tile.Columns, end); j++ {
		row := t.row(j)
		for i := max(tile.I, j); i < end; i++ {
			row[i-j] = factor * values[(i-tile.I)*tile.Stride+j-tile.J]
		}
		if j >= tile.I {
			row[0] /= 2
		}
	}
}

// addHalfProduct adds T·v to dst.
func (t triangle) addHalfProduct(dst, v linalg.Matrix) {
	for k, band := range t {
		first := k * bandRows
		linalg.AddProduct(linalg.Rows(dst, first, first+band.Rows), 1, blas.NoTrans, band, blas.NoTrans, linalg.Rows(v, first, v.Rows))
	}
}

// addProduct adds (T + Tᵀ)·v to dst.
func (t triangle) addProduct(dst, v linalg.Matrix) {
	t.addHalfProduct(dst, v)
	for k, band := range t {
		first := k * bandRows
		linalg.AddProduct(linalg.Rows(dst, first, v.Rows), 1, blas.Trans, band, blas.NoTrans, linalg.Rows(v, first, first+band.Rows))
	}
}

// newExactEvidence caches each output of parts, divided by its size.
func newExactEvidence(job *ntkcore.Job, parts ntkcore.Function, sizes []float64, data gaussian.Observations, noises [][]float64) (*exactEvidence, error) {
	n := data.Len()
	e := &exactEvidence{job: job, y: data.Y, noises: noises, work: linalg.New(job, n, n), alpha: linalg.New(job, n, data.Y.Cols)}
	for range sizes {
		e.parts = append(e.parts, newTriangle(job, n))
	}
	scope := job.Scope()
	defer scope.Release()
	entries, err := ntkcore.Within(scope, parts, data.X)
	if err != nil {
		return nil, err
	}
	err = entries.Scan(job.Context, job.Options, func(t ntkcore.Tile) {
		for k, part := range e.parts {
			part.set(t, k, 1/sizes[k])
		}
	})
	return e, err
}

func (e *exactEvidence) count() float64 { return float64(len(e.y.Data)) }

// rowsPerTask returns how many rows of the triangle are worth a thread's while.
func (e *exactEvidence) rowsPerTask() int { return compute.BlockRows(4 * e.y.Rows) }

func (e *exactEvidence) evaluate(amplitudes []float64) (value, quadratic float64, err error) {
	err = e.job.ForEach(e.y.Rows, e.rowsPerTask(), func(i int) {
		row := linalg.Row(e.work, i)[i:]
		floats.ScaleTo(row, amplitudes[0], e.parts[0].row(i))
		for k := 1; k < len(e.parts); k++ {
			floats.AddScaled(row, amplitudes[k], e.parts[k].row(i))
		}
		row[0] *= 2
		for k, noise := range e.noises {
			row[0] += amplitudes[len(e.parts)+k] * noise[i]
		}
	})
	if err == nil {
		e.factor, err = linalg.Factorize(e.job, e.work)
	}
	if err == linalg.ErrSingular {
		return math.Inf(-1), math.Inf(1), nil
	}
	if err != nil {
		return 0, 0, err
	}
	solved := e.factor.SolveTargets(e.y, e.alpha)
	return solved.LogEvidence, solved.Quadratic, nil
}

// derivatives uses the average information, which needs no product of two matrices:
//
//	gradient_i     = (αᵀKᵢα - tr(K⁻¹Kᵢ)) / 2
//	information_ij = (Kᵢα)ᵀ K⁻¹ (Kⱼα) / 2
func (e *exactEvidence) derivatives(scale float64) ([]float64, *mat.SymDense, error) {
	job := e.job.Scope()
	defer job.Release()
	n, targets, count := e.y.Rows, e.y.Cols, len(e.parts)+len(e.noises)
	floats.Scale(1/scale, e.alpha.Data)

	gradient := make([]float64, count)
	image := linalg.New(job, n, targets)
	images := linalg.New(job, count*targets, n) // each Kᵢα, transposed
	for k := range count {
		clear(image.Data)
		if k < len(e.parts) {
			e.parts[k].addProduct(image, e.alpha)
		} else {
			for i, noise := range e.noises[k-len(e.parts)] {
				floats.ScaleTo(linalg.Row(image, i), noise, linalg.Row(e.alpha, i))
			}
		}
		gradient[k] = linalg.Inner(image, e.alpha) / 2
		for at, value := range image.Data {
			linalg.Row(images, k*targets+at%targets)[at/targets] = value
		}
	}

	e.factor.Whiten(images)
	whitened := linalg.Shaped(count, targets*n, images.Data)
	information := mat.NewSymDense(count, nil)
	for i := range count {
		for j := range i + 1 {
			information.SetSym(i, j, floats.Dot(linalg.Row(whitened, i), linalg.Row(whitened, j))/(2*scale))
		}
	}

	traces, err := e.traces(job)
	if err != nil {
		return nil, nil, err
	}
	floats.AddScaled(gradient, -float64(targets)/(2*scale), traces)
	return gradient, information, nil
}

func (e *exactEvidence) traces(job *ntkcore.Job) ([]float64, error) {
	if e.y.Rows >= manyRows {
		return e.estimatedTraces(job), nil
	}
	return e.exactTraces(job)
}
