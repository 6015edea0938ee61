package solver

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

// Iteration says how [Iterate] solves.
type Iteration struct {
	Tolerance float64 // of each target's residual, relative to the target's norm
	// ErrorShare, unless 0, also lets a target stop once its residuals are this share of
	// its errors in predicting unseen rows, as the iteration itself estimates those.
	ErrorShare float64
	MaxPasses  int
	Rank       int // of the preconditioner, which takes Rank numbers per observation
	Seed       gaussian.Seed

	// Product, if it is not nil, sets dst to the kernel of the training rows times v,
	// in place of this package: on a cluster, say.
	Product func(dst, v linalg.Matrix) error
}

// Iterate returns K⁻¹Y, for [NewMean], by preconditioned conjugate gradients. K is
// never stored: each pass computes it again.
func Iterate(job *ntkcore.Job, prior gaussian.Prior, data gaussian.Observations, how Iteration) (alpha linalg.Matrix, passes int, err error) {
	if err := errors.Join(prior.Check(), data.Check()); err != nil {
		return linalg.Matrix{}, 0, err
	}
	if data.Y.Cols == 0 || !(how.Tolerance > 0) || how.MaxPasses < 1 || how.Rank < 1 {
		return linalg.Matrix{}, 0, fault.Invalid("an iteration needs targets, and a positive tolerance, number of passes and rank")
	}
	alpha = linalg.New(job, data.Len(), data.Y.Cols)
	job = job.Scope()
	defer job.Release()
	variances, err := prior.VariancesAt(job, data.X)
	if err != nil {
		return linalg.Matrix{}, 0, err
	}
	preconditioner, err := newPreconditioner(job, prior, data, variances, min(how.Rank, data.Len()), how.Seed)
	if err != nil {
		return linalg.Matrix{}, 0, err
	}
	covariance, err := covarianceProduct(job, prior, data, variances, how.Product)
	if err != nil {
		return linalg.Matrix{}, 0, err
	}
	solver := newConjugateGradients(job, data.Y, alpha, variances, how)
	solver.precisions = preconditioner.precisions(job)
	for solver.review(job, passes) && passes < how.MaxPasses {
		sound, err := solver.pass(covariance, preconditioner.apply)
		if err != nil {
			return linalg.Matrix{}, 0, err
		}
		if !sound {
			break
		}
		passes++
	}
	if residual := floats.Max(solver.least); len(solver.live) > 0 && residual > how.Tolerance {
		job.Warnf(compute.Unconverged, "Conjugate gradients stopped after %d passes at a relative residual of %.2g, "+
			"above tol=%g. Raise max_iter, max_memory or the noise.", passes, residual, how.Tolerance)
	}
	return alpha, passes, nil
}

// operator sets dst to a matrix times v.
type operator func(dst, v linalg.Matrix) error

// covarianceProduct returns the product with the targets' covariance.
func covarianceProduct(job *ntkcore.Job, prior gaussian.Prior, data gaussian.Observations, variances []float64, kernel operator) (operator, error) {
	rows, err := prior.Kernel.Prepare(job, data.X)
	if err != nil {
		return nil, err
	}
	if kernel == nil {
		kernel = func(dst, v linalg.Matrix) error { return gaussian.Prior{Amplitude: 1}.Apply(job, rows, nil, dst, v) }
	}
	noise := prior.Noises(job, data.Weights)
	if prior.Noise == 0 { // a singular matrix would make the iteration diverge
		typical := robust.TypicalSquare(variances)
		for i, variance := range variances {
			noise[i] = 1e-7 * typical * robust.Excess(variance, typical)
		}
	}
	return func(dst, v linalg.Matrix) error {
		if err := kernel(dst, v); err != nil {
			return err
		}
		for at, value := range v.Data {
			dst.Data[at] = prior.Amplitude*dst.Data[at] + noise[at/v.Cols]*value
		}
		return nil
	}, nil
}

// conjugateGradients solves for all targets together, so that they share each
// pass over the kernel. A target drops out when it reaches the tolerance.
type conjugateGradients struct {
	how        Iteration
	precisions []float64 // about the diagonal of K⁻¹
	excesses   []float64 // per row; an outlier's residual is as much larger as its deviation
	live       []int     // the targets that have not

	best, leftOver                linalg.Matrix // the result, and its residual; see smooth
	solution, residual, direction linalg.Matrix
	in, out                       []float64 // room for the live columns

	norms, energies, least []float64 // per target; least is best's relative residual
}

func newConjugateGradients(job *ntkcore.Job, y, best linalg.Matrix, variances []float64, how Iteration) *conjugateGradients {
	s := &conjugateGradients{
		how:       how,
		best:      best,
		least:     make([]float64, y.Cols),
		solution:  linalg.New(job, y.Rows, y.Cols),
		residual:  linalg.Copy(job, y),
		leftOver:  linalg.Copy(job, y),
		direction: linalg.New(job, y.Rows, y.Cols),
		in:        job.Floats(len(y.Data)),
		out:       job.Floats(len(y.Data)),
		excesses:  job.Floats(y.Rows),
	}
	typical := robust.TypicalSquare(variances)
	for i, variance := range variances {
		s.excesses[i] = robust.Excess(variance, typical)
	}
	s.norms = s.products(y, y)
	for target, squares := range s.norms {
		s.norms[target] = max(math.Sqrt(squares), 1e-300)
		s.energies = append(s.energies, 1)
	}
	return s
}

// products returns the inner product of each column of two matrices of residuals.
func (s *conjugateGradients) products(a, b linalg.Matrix) []float64 {
	sums := make([]float64, a.Cols)
	for i, excess := range s.excesses {
		for target, value := range linalg.Row(a, i) {
			sums[target] += value * linalg.Row(b, i)[target] / excess
		}
	}
	return sums
}

// smooth moves best to the least residual on its way to the solution (Schönauer's smoothing). The
// solution's own residual jumps about, and where rounding takes over a singular system, it diverges.
func (s *conjugateGradients) smooth() {
	way := linalg.Shaped(s.residual.Rows, s.residual.Cols, floats.SubTo(s.in, s.residual.Data, s.leftOver.Data))
	falls, squares := s.products(s.leftOver, way), s.products(way, way)
	s.eachLive(func(at, _, column int) {
		if share := -falls[s.live[column]] / squares[s.live[column]]; share > 0 {
			share = min(share, 1)
			s.best.Data[at] += share * (s.solution.Data[at] - s.best.Data[at])
			s.leftOver.Data[at] += share * way.Data[at]
		}
	})
}

// goals returns the relative residual that each target must reach. A row's
// leave-one-out error is its entry of the solution, over that of K⁻¹'s diagonal.
func (s *conjugateGradients) goals() []float64 {
	goals := make([]float64, s.solution.Cols)
	perRow := s.how.ErrorShare / math.Sqrt(float64(s.solution.Rows))
	for i, precision := range s.precisions {
		for target, alpha := range linalg.Row(s.best, i) {
			goals[target] += perRow * math.Abs(alpha) / (precision * math.Sqrt(s.excesses[i]))
		}
	}
	for target, goal := range goals {
		goals[target] = max(goal/s.norms[target], s.how.Tolerance)
	}
	return goals
}

// passesLeft extrapolates from the fall of a relative residual, which starts at 1.
// It returns 0 if there has been none.
func passesLeft(passes int, residual, goal float64) int {
	if !(residual < 1) {
		return 0
	}
	return int(math.Ceil(float64(passes) * math.Log(goal/residual) / math.Log(residual)))
}

// review reports the progress, and whether any target is live.
func (s *conjugateGradients) review(job *ntkcore.Job, passes int) bool {
	s.live = s.live[:0]
	worst, left, goals := 0.0, 0, s.goals()
	for target, squares := range s.products(s.leftOver, s.leftOver) {
		relative := math.Sqrt(squares) / s.norms[target]
		s.least[target] = relative
		if relative > goals[target] {
			s.live = append(s.live, target)
			left = max(left, passesLeft(passes, s.least[target], goals[target]))
		}
		worst = max(worst, relative)
	}
	progress := ntkcore.Progress{Stage: "Solving", Unit: "passes", Done: passes, Note: fmt.Sprintf("residual %.1e", worst)}
	if left > 0 || len(s.live) == 0 {
		progress.Total = min(passes+left, s.how.MaxPasses)
	}
	job.Report(progress)
	return len(s.live) > 0
}

// eachLive calls do with each live entry's place in a whole matrix and in one of
// the live columns only, and with its column there.
func (s *conjugateGradients) eachLive(do func(whole, packed, column int)) {
	for i := range s.residual.Rows {
		for column, target := range s.live {
			do(i*s.residual.Cols+target, i*len(s.live)+column, column)
		}
	}
}

// pass takes one step, unless it finds that rounding has taken over.
func (s *conjugateGradients) pass(covariance, precondition operator) (sound bool, err error) {
	size := s.residual.Rows * len(s.live)
	in, out := linalg.Shaped(s.residual.Rows, len(s.live), s.in[:size]), linalg.Shaped(s.residual.Rows, len(s.live), s.out[:size])
	s.eachLive(func(whole, packed, _ int) { in.Data[packed] = s.residual.Data[whole] })
	if err := precondition(out, in); err != nil {
		return false, err
	}
	energies := linalg.ColumnProducts(in, out)
	s.eachLive(func(whole, packed, column int) {
		kept := energies[column] / s.energies[s.live[column]]
		s.direction.Data[whole] = out.Data[packed] + kept*s.direction.Data[whole]
		in.Data[packed] = s.direction.Data[whole]
	})
	if err := covariance(out, in); err != nil {
		return false, err
	}
	curvatures := linalg.ColumnProducts(in, out)
	for column, target := range s.live {
		if !(curvatures[column] > 0 && energies[column] > 0) {
			return false, nil
		}
		s.energies[target] = energies[column]
	}
	s.eachLive(func(whole, packed, column int) {
		length := energies[column] / curvatures[column]
		s.solution.Data[whole] += length * in.Data[packed]
		s.residual.Data[whole] -= length * out.Data[packed]
	})
	s.smooth()
	return true, nil
}
