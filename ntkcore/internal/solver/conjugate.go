package solver

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

// conjugateGradients solves for all targets together, so that they share each
// pass over the kernel. A target drops out when it reaches the tolerance.
type conjugateGradients struct {
	how        Iteration
	targets    int // any further column is a probe, which nothing waits for
	passes     int
	precisions []float64 // about the diagonal of K⁻¹
	excesses   []float64 // per row; an outlier's residual is as much larger as its deviation
	live       []int     // the targets that have not

	best, leftOver                linalg.Matrix // the result, and its residual; see smooth
	solution, residual, direction linalg.Matrix
	in, out                       []float64 // room for the live columns

	norms, energies, least []float64 // per target; least is best's relative residual
}

func newConjugateGradients(job *ntkcore.Job, y linalg.Matrix, targets int, variances []float64, how Iteration) *conjugateGradients {
	s := &conjugateGradients{
		how:       how,
		targets:   targets,
		best:      linalg.New(job, y.Rows, y.Cols),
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

// run takes passes until no target is live, the passes run out, rounding takes over, or the product no longer serves.
func (s *conjugateGradients) run(job *ntkcore.Job, covariance, precondition operator, serves func() bool) error {
	for s.review(job) && s.passes < s.how.MaxPasses && serves() {
		if sound, err := s.pass(covariance, precondition); err != nil || !sound {
			return err
		}
		s.passes++
	}
	return nil
}

// tolerates reports whether residuals with these norms would be small beside each target's goal.
func (s *conjugateGradients) tolerates(errors []float64) bool {
	for target, goal := range s.goals()[:s.targets] {
		if !(errors[target] < goal*s.norms[target]/3) {
			return false
		}
	}
	return true
}

// restart goes on from the best solution so far, with its residual under another product.
func (s *conjugateGradients) restart(y linalg.Matrix, covariance operator) error {
	err := covariance(s.leftOver, s.best)
	floats.SubTo(s.leftOver.Data, y.Data, s.leftOver.Data)
	copy(s.residual.Data, s.leftOver.Data)
	copy(s.solution.Data, s.best.Data)
	clear(s.direction.Data)
	return err
}

func (s *conjugateGradients) isLive() bool { return len(s.live) > 0 && s.live[0] < s.targets }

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
		if target >= s.targets { // a probe's error is about the square of this
			goals[target] = 0.1
		}
	}
	return goals
}

// passesLeft extrapolates from the fall of a relative residual, which starts at 1.
// It returns 0 if there has been none, or the goal is reached.
func passesLeft(passes int, residual, goal float64) int {
	if !(residual < 1 && residual > goal) {
		return 0
	}
	return int(math.Ceil(float64(passes) * math.Log(goal/residual) / math.Log(residual)))
}

// review reports the progress, and whether any target is live.
func (s *conjugateGradients) review(job *ntkcore.Job) bool {
	s.live = s.live[:0]
	worst, left, goals := 0.0, 0, s.goals()
	for target, squares := range s.products(s.leftOver, s.leftOver) {
		relative := math.Sqrt(squares) / s.norms[target]
		s.least[target] = relative
		if relative > goals[target] {
			s.live = append(s.live, target)
		}
		if target < s.targets {
			left, worst = max(left, passesLeft(s.passes, relative, goals[target])), max(worst, relative)
		}
	}
	progress := ntkcore.Progress{Stage: "Solving", Unit: "passes", Done: s.passes, Note: fmt.Sprintf("residual %.1e", worst)}
	if left > 0 || !s.isLive() {
		progress.Total = min(s.passes+left, s.how.MaxPasses)
	}
	job.Report(progress)
	return s.isLive()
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
