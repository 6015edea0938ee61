package solver

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/nearest"
)

// Neighbors predicts each row by an exact process on its nearest training rows.
// Fewer rows tell less, so its variances are upper bounds of the exact ones.
type Neighbors struct {
	prior gaussian.Prior
	data  gaussian.Observations
	count int
	index *nearest.Index
}

// NewNeighbors indexes the observations, in memory from job, for predictions
// from count neighbours.
func NewNeighbors(job *ntkcore.Job, prior gaussian.Prior, data gaussian.Observations, count int) (*Neighbors, error) {
	if err := errors.Join(prior.Check(), data.Check()); err != nil {
		return nil, err
	}
	if count < 1 || count > MaxNeighbors {
		return nil, fault.Invalid("the number of neighbours must lie between 1 and %d, not %d", MaxNeighbors, count)
	}
	scope := job // the index keeps the pattern of sparse points, but copies dense ones
	if !data.X.IsSparse() {
		scope = job.Scope()
		defer scope.Release()
	}
	points, err := gaussian.Embed(scope, prior.Kernel, data.X)
	if err != nil {
		return nil, err
	}
	index, err := nearest.NewIndex(job, points)
	if err != nil {
		return nil, err
	}
	return &Neighbors{prior, data, min(count, data.Len()), index}, nil
}

func (p *Neighbors) model() (gaussian.Prior, gaussian.Observations) { return p.prior, p.data }

// find returns the set of each row of x, whose positions follow the training
// rows'. Row i does not get the neighbour excluded[i], if that is given.
func (p *Neighbors) find(job *ntkcore.Job, x ntkcore.Data, excluded []int) (Sets, error) {
	result := newSets(job, x.Len(), p.count)
	job = job.Scope()
	defer job.Release()
	points, err := gaussian.Embed(job, p.prior.Kernel, x)
	if err != nil {
		return Sets{}, err
	}
	candidates := p.count + min(len(excluded), 1)
	found, err := p.index.Search(job, points, candidates)
	if err != nil {
		return Sets{}, err
	}
	for i := range x.Len() {
		allowed := func(candidate int) bool { return excluded == nil || candidate != excluded[i] }
		result.assign(i, p.data.Len()+i, found[i*candidates:][:candidates], allowed)
	}
	return result, nil
}

// conditionalVisitor sees the conditionals of the rows from first on.
type conditionalVisitor func(job *ntkcore.Job, first int, given conditionals) error

// eachConditional conditions the rows of x on their neighbours, block rows at a time.
func (p *Neighbors) eachConditional(job *ntkcore.Job, x ntkcore.Data, excluded []int, block int, visit conditionalVisitor) error {
	all, err := p.find(job, x, excluded)
	if err != nil {
		return err
	}
	storage := newConditionals(job, all.Slice(0, min(block, x.Len())))
	return job.InBlocks(x.Len(), block, func(job *ntkcore.Job, first, end int) error {
		given := storage.reusedFor(all.Slice(first, end))
		if err := given.Fill(job, p.prior.Kernel, p.data.X, x, given.factors.Matrices); err != nil {
			return err
		}
		amplify := func(_ int, matrix linalg.Matrix) { floats.Scale(p.prior.Amplitude, matrix.Data) }
		noise := func(row int) float64 {
			if row >= p.data.Len() { // the row to predict
				return 0
			}
			return p.prior.NoiseAt(p.data.Weights[row])
		}
		if err := given.condition(job, amplify, noise); err != nil {
			return err
		}
		if total := floats.Sum(given.variances); math.IsNaN(total) || math.IsInf(total, 0) {
			return fault.Invalid("a neighbourhood's kernel matrix is not positive definite; raise the noise, or compute the kernel in float64")
		}
		return visit(job, first, given)
	})
}

// searchRows returns how many rows look for their neighbours at a time.
func (p *Neighbors) searchRows() int { return compute.BlockRows(8*p.count + 4*p.data.X.Width()) }

func (p *Neighbors) predictBlock(job *ntkcore.Job, x ntkcore.Data, excluded []int, out Prediction) error {
	clear(out.Means.Data)
	return p.eachConditional(job, x, excluded, BlockSets(p.count+1, x.Width()), func(_ *ntkcore.Job, first int, given conditionals) error {
		part := out.slice(first, first+given.Len())
		copy(part.Variances, given.variances)
		for k := range given.Len() {
			AddTargets(linalg.Row(part.Means, k), linalg.Row(given.coefficients, k), p.data.Y, given.Neighbors(k))
		}
		return nil
	})
}

// Predict implements [Predictor], in memory that does not grow with the rows of x.
func (p *Neighbors) Predict(job *ntkcore.Job, x ntkcore.Data, out Prediction) error {
	if err := out.check(x, p.data.X, p.data.Y.Cols); err != nil {
		return err
	}
	return job.InBlocks(x.Len(), p.searchRows(), func(job *ntkcore.Job, first, end int) error {
		return p.predictBlock(job, x.Slice(first, end), nil, out.slice(first, end))
	})
}

func (p *Neighbors) withoutOwnRow(job *ntkcore.Job, rows []int, out Prediction) error {
	return job.InBlocks(len(rows), p.searchRows(), func(job *ntkcore.Job, first, end int) error {
		own := rows[first:end]
		return p.predictBlock(job, p.data.X.Take(job, own), own, out.slice(first, end))
	})
}

// Differentiate implements [Predictor], with each row's neighbours held fixed.
func (p *Neighbors) Differentiate(job *ntkcore.Job, x ntkcore.Data, out Gradients) error {
	features, targets := x.Features(), p.data.Y.Cols
	if err := out.check(x, p.data.X, targets); err != nil {
		return err
	}
	// A few rows meet all of their neighbours at once, with zeros for each other's.
	const together = 16
	return job.InBlocks(x.Len(), p.searchRows()/together*together, func(job *ntkcore.Job, start, stop int) error {
		return p.eachConditional(job, x.Slice(start, stop), nil, together, func(job *ntkcore.Job, first int, given conditionals) error {
			from, to := start+first, start+first+given.Len()
			return p.differentiateFew(job, x.Slice(from, to), given, out.slice(from, to, features, targets))
		})
	})
}

func (p *Neighbors) differentiateFew(job *ntkcore.Job, x ntkcore.Data, given conditionals, out Gradients) error {
	near := make([]int, 0, x.Len()*p.count)
	for k := range x.Len() {
		near = append(near, given.Neighbors(k)...)
	}
	slopes := slopesOf(job, p.prior, p.data.X.Take(job, near))
	spread := linalg.New(job, x.Len(), len(near))
	blockDiagonal := func(perRow []float64) []float64 {
		for k := range x.Len() {
			copy(linalg.Row(spread, k)[k*p.count:], perRow[k*p.count:][:p.count])
		}
		return spread.Data
	}
	alpha := make([]float64, len(near))
	for target := range p.data.Y.Cols {
		for at, row := range near {
			alpha[at] = linalg.Row(p.data.Y, row)[target]
		}
		if err := given.factors.Solve(job.Context, job.Options, 1, alpha); err != nil {
			return err
		}
		if err := slopes.ofMean(job, x, blockDiagonal(alpha), out.Means, target, p.data.Y.Cols); err != nil {
			return err
		}
	}
	if len(out.Variances) == 0 {
		return nil
	}
	return slopes.ofVariance(job, x, blockDiagonal(given.coefficients.Data), out.Variances)
}
