package solver

import (
	"errors"

	"gonum.org/v1/gonum/blas"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// ErrSolveAfresh says that [Extend] would be slower or less accurate than [Solve].
var ErrSolveAfresh = errors.New("the factor cannot be extended")

// Extend is [Solve] for observations whose first rows have been solved for in room, when they had
// the earlier weights. Their factor stays as it is. Each new row and each changed weight costs O(n²).
func Extend(job *ntkcore.Job, prior gaussian.Prior, data gaussian.Observations, earlier []float64, room Room) (Solution, error) {
	known := len(earlier)
	if err := errors.Join(prior.Check(), data.Check(), room.Check(known)); err != nil {
		return Solution{}, err
	}
	if known < 1 || known > data.Len() {
		return Solution{}, fault.Invalid("there are %d earlier weights for %d observations", known, data.Len())
	}
	// With a changed weight in every hundred rows, a new factorisation is as quick as the updates.
	changed := linalg.Where(job, known, func(i int) bool { return data.Weights[i] != earlier[i] })
	if len(changed) > max(known/100, 4) {
		return Solution{}, ErrSolveAfresh
	}
	room = room.enlarged(job, known, data.Len(), len(changed) > 0)
	err := reweigh(job, prior.Noise, earlier, data.Weights, changed, room.Factor(known))
	if err == nil && known < data.Len() {
		err = appendRows(job, prior, data, known, room.Factor(data.Len()))
	}
	if errors.Is(err, linalg.ErrSingular) {
		return Solution{}, ErrSolveAfresh
	}
	if err != nil {
		return Solution{}, err
	}
	return solutionOf(room, prior, data, linalg.New(job, data.Len(), data.Y.Cols)), nil
}

// reweigh updates a factor for the rows whose weights have changed.
func reweigh(job *ntkcore.Job, noise float64, before, after []float64, changed []int, factor linalg.Factor) error {
	for _, i := range changed {
		if err := job.Context.Err(); err != nil {
			return err
		}
		if change := noise/after[i] - noise/before[i]; change != 0 {
			if err := factor.AddToDiagonalEntry(i, change); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendRows fills the columns of grown beyond the known ones. With C the covariance of
// the new rows with the known, they hold (C·U⁻¹)ᵀ, and below that the factor of what it leaves.
func appendRows(job *ntkcore.Job, prior gaussian.Prior, data gaussian.Observations, known int, grown linalg.Factor) error {
	job = job.Scope()
	defer job.Release()
	count := data.Len() - known
	old, err := prior.Kernel.Prepare(job, data.X.Slice(0, known))
	if err != nil {
		return err
	}
	fresh, err := prior.Kernel.Prepare(job, data.X.Slice(known, data.Len()))
	if err != nil {
		return err
	}
	cross, square := linalg.New(job, count, known), linalg.New(job, count, count)
	if err := errors.Join(prior.Fill(job, fresh, old, cross), prior.Fill(job, fresh, nil, square)); err != nil {
		return err
	}
	linalg.AddToDiagonal(square, func(i int) float64 { return prior.NoiseAt(data.Weights[known+i]) })
	variances := linalg.Diagonal(square)
	grown.Corner(known).Whiten(cross)
	linalg.AddProduct(square, -1, blas.NoTrans, cross, blas.Trans, cross)
	last, err := linalg.Factorize(job, square)
	if err != nil {
		return err
	}
	if !last.PivotsExceed(variances) {
		return linalg.ErrSingular
	}
	for i := range known {
		for j := range count {
			linalg.Row(grown.U, i)[known+j] = linalg.Row(cross, j)[i]
		}
	}
	for i := range count {
		copy(linalg.Row(grown.U, known+i)[known:], linalg.Row(last.U, i))
	}
	return nil
}
