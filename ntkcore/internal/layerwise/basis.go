package layerwise

import (
	"cmp"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// Ridge is the share of its diagonal that keeps whitening from magnifying a kernel's rounding in float32, which is 1e-4 at a ReLU's cusp.
const Ridge = 1e-4

func (r *Projection) sampleRows() int { return max(min(8*r.Rank, 4000), 2*r.Rank, 1) }

// fit whitens by the landmarks' kernel matrix and, if there is a Rank, turns to the sample's principal components.
func (r *Projection) fit(job *ntkcore.Job, p *pass, sample [2]sheet) error {
	count := r.Of.count()
	landmarks := state{starts: []int{0, count}, isWeighted: true}
	for stream, own := range r.Of.landmarks {
		landmarks.streams[stream] = sheetOf(p.job, own)
	}
	grams, err := r.Of.apply(p, landmarks)
	if err != nil {
		return err
	}
	for stream, gram := range grams.streams {
		if gram.columns == 0 {
			continue
		}
		r.bases[stream] = linalg.New(job, min(cmp.Or(r.Rank, count), count), count)
		if err := r.fitBasis(p, r.bases[stream], gram, sample[stream]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Projection) fitBasis(p *pass, basis linalg.Matrix, gram, sample sheet) error {
	job := p.job.Scope()
	defer job.Release()
	factor, err := linalg.FactorizeWithRidge(job, gram.matrix(job), Ridge)
	if err != nil {
		return err
	}
	if r.Rank == 0 {
		linalg.AddToDiagonal(basis, func(int) float64 { return 1 })
	} else {
		features := sample.matrix(job)
		factor.Whiten(features)
		if err := principalComponents(job, basis, features, p.sample.source); err != nil {
			return err
		}
	}
	blas64.Trsm(blas.Right, blas.Trans, 1, linalg.Upper(factor.U), basis)
	return nil
}

// principalComponents writes orthonormal rows that span most of the features, by orthogonal iteration from random ones.
func principalComponents(job *ntkcore.Job, dst, features linalg.Matrix, source *rand.Rand) error {
	const rounds, shift = 4, 1e-3
	moments := linalg.New(job, features.Cols, features.Cols)
	linalg.AddSquare(moments, 1, blas.Trans, features)
	linalg.Mirror(moments, blas.Upper)
	floats.Scale(1/cmp.Or(linalg.Mean(linalg.Diagonal(moments)), 1), moments.Data)
	linalg.AddToDiagonal(moments, func(int) float64 { return shift }) // keeps the rows independent
	for k := range dst.Data {
		dst.Data[k] = source.NormFloat64()
	}
	last, products := linalg.New(job, dst.Rows, dst.Cols), linalg.New(job, dst.Rows, dst.Rows)
	for round := range rounds + 2 { // the first and the last only make the rows orthonormal
		if round > 0 && round <= rounds {
			copy(last.Data, dst.Data)
			blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, last, moments, 0, dst)
		}
		clear(products.Data)
		linalg.AddSquare(products, 1, blas.NoTrans, dst)
		linalg.Mirror(products, blas.Upper)
		factor, _, err := linalg.FactorizeWithJitter(job, products)
		if err != nil {
			return err
		}
		blas64.Trsm(blas.Left, blas.Trans, 1, linalg.Upper(factor.U), dst)
	}
	return nil
}
