package tuning

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// probes is how many vectors estimate a trace. Their error costs an optimum about
// 1/(2·probes) of log evidence per amplitude and target, whatever the number of rows.
const probes = 48

// exactTraces returns each tr(K⁻¹Kᵢ), at the cost of the factor and of two factorisations' time.
func (e *exactEvidence) exactTraces(job *ntkcore.Job) ([]float64, error) {
	if err := e.factor.Invert(job); err != nil {
		return nil, err
	}
	byRow := linalg.New(job, e.y.Rows, len(e.parts)+len(e.noises))
	err := job.ForEach(e.y.Rows, e.rowsPerTask(), func(i int) {
		inverse, terms := linalg.Row(e.work, i)[i:], linalg.Row(byRow, i)
		for k, part := range e.parts {
			terms[k] = 2 * floats.Dot(part.row(i), inverse)
		}
		for k, noise := range e.noises {
			terms[len(e.parts)+k] = inverse[0] * noise[i]
		}
	})
	return linalg.ColumnSums(byRow), err
}

// estimatedTraces is exactTraces in quadratic time. For random signs z, the vector
// w = U⁻¹z has the covariance K⁻¹, so wᵀKᵢw has the mean tr(K⁻¹Kᵢ). The signs are
// always the same, which keeps the estimate smooth in the amplitudes.
func (e *exactEvidence) estimatedTraces(job *ntkcore.Job) []float64 {
	w, image := linalg.New(job, e.y.Rows, probes), linalg.New(job, e.y.Rows, probes)
	source := gaussian.Seed(0).Source()
	for at := range w.Data {
		w.Data[at] = float64(2*source.IntN(2) - 1)
	}
	blas64.Trsm(blas.Left, blas.NoTrans, 1, linalg.Upper(e.factor.U), w)
	traces := make([]float64, len(e.parts)+len(e.noises))
	for k, part := range e.parts {
		clear(image.Data)
		part.addHalfProduct(image, w)
		traces[k] = 2 * linalg.Inner(image, w) / probes
	}
	for k, diagonal := range e.noises {
		for i, noise := range diagonal {
			traces[len(e.parts)+k] += noise * floats.Dot(linalg.Row(w, i), linalg.Row(w, i)) / probes
		}
	}
	return traces
}
