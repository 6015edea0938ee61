package gp

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
)

// probes is how many vectors estimate a trace. Their error costs an optimum about
// 1/(2·probes) of log evidence per amplitude and target, whatever the number of rows.
const probes = 48

// exactTraces returns each tr(K⁻¹Kᵢ), at the cost of the factor and of two factorisations' time.
func (e *exactEvidence) exactTraces(job *ntkcore.Job) ([]float64, error) {
	if err := e.factor.invert(job); err != nil {
		return nil, err
	}
	byRow := newMatrix(job, e.y.Rows, len(e.parts)+1)
	err := forEach(job, e.y.Rows, e.rowsPerTask(), func(i int) {
		inverse, terms := rowOf(e.work, i)[i:], rowOf(byRow, i)
		for k, part := range e.parts {
			terms[k] = 2 * floats.Dot(part.row(i), inverse)
		}
		terms[len(e.parts)] = inverse[0] * e.noise[i]
	})
	return columnSums(byRow), err
}

// estimatedTraces is exactTraces in quadratic time. For random signs z, the vector
// w = U⁻¹z has the covariance K⁻¹, so wᵀKᵢw has the mean tr(K⁻¹Kᵢ). The signs are
// always the same, which keeps the estimate smooth in the amplitudes.
func (e *exactEvidence) estimatedTraces(job *ntkcore.Job) []float64 {
	w, image := newMatrix(job, e.y.Rows, probes), newMatrix(job, e.y.Rows, probes)
	source := Seed(0).source()
	for at := range w.Data {
		w.Data[at] = float64(2*source.IntN(2) - 1)
	}
	blas64.Trsm(blas.Left, blas.NoTrans, 1, upperOf(e.factor.U), w)
	traces := make([]float64, len(e.parts)+1)
	for k, part := range e.parts {
		clear(image.Data)
		part.addHalfProduct(image, w)
		traces[k] = 2 * inner(image, w) / probes
	}
	for i, noise := range e.noise {
		traces[len(e.parts)] += noise * floats.Dot(rowOf(w, i), rowOf(w, i)) / probes
	}
	return traces
}

func columnSums(m Matrix) []float64 {
	sums := make([]float64, m.Cols)
	for i := range m.Rows {
		floats.Add(sums, rowOf(m, i))
	}
	return sums
}
