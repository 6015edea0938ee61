// Package nystrom gives any kernel features: a row's kernel with some landmarks, whitened by the landmarks' own matrix.
//
// The products of two rows' features are exact if either row is a landmark.
package nystrom

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// Ridge is the share of their diagonal that the landmarks' matrix gains, for a kernel in float64.
const Ridge = 1e-9

// Map is a kernel and its landmarks. It is safe for concurrent use.
type Map struct {
	Kernel    ntkcore.Function
	Landmarks ntkcore.Data
	Ridge     float64

	basis compute.Lazy[basis]
}

type basis struct {
	prepared ntkcore.Prepared
	factor   linalg.Factor
}

var unscaled = gaussian.Prior{Amplitude: 1}

// Prepare factorises the landmarks' matrix in memory from job, unless that has been done.
func (m *Map) Prepare(job *ntkcore.Job) error {
	lasting := job.Scope()
	defer job.Adopt(lasting)
	_, err := m.basis.Get(job, func(*ntkcore.Job) (basis, error) { return m.newBasis(lasting) })
	return err
}

func (m *Map) newBasis(job *ntkcore.Job) (b basis, err error) {
	if b.prepared, err = m.Kernel.Prepare(job, m.Landmarks); err != nil {
		return basis{}, err
	}
	gram := linalg.New(job, m.Landmarks.Len(), m.Landmarks.Len())
	if err := unscaled.Fill(job, b.prepared, nil, gram); err != nil {
		return basis{}, err
	}
	b.factor, err = linalg.FactorizeWithRidge(job, gram, m.Ridge)
	return b, err
}

// Transform writes the features of x to dst, which may be padded. Unless residuals
// is empty, it gets what the features lack of each row's kernel with itself.
func (m *Map) Transform(job *ntkcore.Job, x ntkcore.Data, dst linalg.Matrix, residuals []float64) error {
	if x.Features() != m.Landmarks.Features() {
		return fault.Invalid("X has %d features, but the fitted rows have %d", x.Features(), m.Landmarks.Features())
	}
	b, err := m.basis.Get(job, m.newBasis)
	if err != nil {
		return err
	}
	return job.InBlocks(x.Len(), compute.BlockRows(dst.Cols), func(job *ntkcore.Job, first, end int) error {
		rows, err := m.Kernel.Prepare(job, x.Slice(first, end).Like(job, m.Landmarks))
		if err != nil {
			return err
		}
		features := linalg.New(job, end-first, dst.Cols)
		if err := unscaled.Fill(job, rows, b.prepared, features); err != nil {
			return err
		}
		b.factor.Whiten(features)
		linalg.Assign(linalg.Block(dst, first, 0, features.Rows, features.Cols), features)
		if len(residuals) == 0 {
			return nil
		}
		own := residuals[first:end]
		err = unscaled.Variances(job, rows, own)
		for i, variance := range own {
			own[i] = max(variance-floats.Dot(linalg.Row(features, i), linalg.Row(features, i)), 0)
		}
		return err
	})
}
