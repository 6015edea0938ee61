package weightspace

import (
	"cmp"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/tuning"
)

// posterior is that of the weights, under a standard normal prior, if all noises are ridge times those in the sums.
// The lower triangle of the sums' squares keeps them, while the upper one holds the factor.
type posterior struct {
	Sums
	diagonal []float64 // of the squares

	ridge   float64
	factor  linalg.Factor // of the squares plus the ridge
	weights linalg.Matrix
}

func newPosterior(job *ntkcore.Job, sums Sums) *posterior {
	linalg.Mirror(sums.Squares, blas.Upper)
	return &posterior{Sums: sums, diagonal: linalg.Diagonal(sums.Squares), weights: linalg.Copy(job, sums.Products)}
}

func (p *posterior) solve(job *ntkcore.Job, ridge float64) (err error) {
	if ridge == p.ridge {
		return nil
	}
	linalg.Mirror(p.Squares, blas.Lower)
	for k, value := range p.diagonal {
		linalg.Row(p.Squares, k)[k] = value + ridge
	}
	p.ridge = 0
	if p.factor, err = linalg.Factorize(job, p.Squares); err != nil {
		return err
	}
	copy(p.weights.Data, p.Products.Data)
	p.factor.Solve(p.weights)
	p.ridge = ridge
	return nil
}

// leaveOut predicts each of some rows that are in the sums from all others. The variances are those of the features' part.
func (p *posterior) leaveOut(job *ntkcore.Job, features linalg.Matrix, observed Observed) (solver.Prediction, error) {
	const leastRest = 1e-12
	out := solver.NewPrediction(job, features.Rows, observed.Y.Cols)
	linalg.AddProduct(out.Means, 1, blas.NoTrans, features, blas.NoTrans, p.weights)
	return out, job.InBlocks(features.Rows, BlockRows, func(job *ntkcore.Job, first, end int) error {
		whitened := linalg.Copy(job, linalg.Rows(features, first, end))
		p.factor.Whiten(whitened)
		for i := first; i < end; i++ {
			square := floats.Dot(linalg.Row(whitened, i-first), linalg.Row(whitened, i-first))
			rest := max(1-square*observed.Precisions[i], leastRest) // 1 less the row's leverage
			for target, value := range linalg.Row(observed.Y, i) {
				mean := &linalg.Row(out.Means, i)[target]
				*mean = value - (value-*mean)/rest
			}
			out.Variances[i] = p.ridge * square / rest
		}
		return nil
	})
}

// tune solves at the ridge of the least leave-one-out error on some rows, of which each counts as given. Scores of classes count at their best slope.
//
// It walks up from 1, which a sample has chosen, since about as many rows as features need far more noise than fewer do.
// It never walks down: among near copies, such as turned images, less noise would only reward learning them by heart.
func (p *posterior) tune(job *ntkcore.Job, features linalg.Matrix, observed Observed, counts []float64, areIndicators bool) error {
	const step, mostSteps, leastGain = 4, 12, 0.003
	steps := 0
	lossAt := func(ridge float64) (float64, error) {
		steps++
		job.Report(ntkcore.Progress{Stage: "Tuning", Unit: "steps", Done: steps})
		scope := job.Scope()
		defer scope.Release()
		if err := p.solve(scope, ridge); errors.Is(err, linalg.ErrSingular) {
			return math.Inf(1), nil
		} else if err != nil {
			return 0, err
		}
		predicted, err := p.leaveOut(scope, features, observed)
		return squaredError(observed.Y, predicted.Means, counts, areIndicators), err
	}
	best := 1.0
	least, err := lossAt(best)
	for err == nil && steps < mostSteps {
		var loss float64
		if loss, err = lossAt(best * step); loss >= least && !math.IsInf(least, 1) {
			break
		}
		isSmallGain := loss > (1-leastGain)*least
		if best, least = best*step, loss; isSmallGain {
			break
		}
	}
	return cmp.Or(err, p.solve(job, best))
}

func squaredError(y, predicted linalg.Matrix, counts []float64, atBestSlope bool) float64 {
	slope := 1.0
	if atBestSlope {
		slope = tuning.BestSlope(y, predicted, counts)
	}
	return tuning.SquaredError(y, predicted, slope, counts)
}

// drawCount gives a deviation to about 4%, at a small share of the factor's size.
const drawCount = 256

// draws returns columns whose products with a row's features have, as the sum of their squares, about its posterior variance.
func (p *posterior) draws(job *ntkcore.Job, seed gaussian.Seed) linalg.Matrix {
	draws, source := linalg.New(job, p.weights.Rows, drawCount), seed.Source()
	for k := range draws.Data {
		draws.Data[k] = source.NormFloat64()
	}
	blas64.Trsm(blas.Left, blas.NoTrans, math.Sqrt(p.ridge/drawCount), linalg.Upper(p.factor.U), draws)
	return draws
}
