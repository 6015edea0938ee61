package structured

import (
	"errors"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/blended"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/tuning"
	"fastntk/ntkcore/internal/views"
)

// subset is some distinct items, with their rows, and some observations. Those of other items have no weight.
type subset struct {
	places, observations []int
	rows                 ntkcore.Data
	kernel               *blend.Kernel
}

// exactProcess fits a subset. Of the config, only the class weights count.
func (f *fitter) exactProcess(job *ntkcore.Job, all draw, s subset, config gp.Config) (*process.Model, error) {
	scope := job.Scope()
	defer scope.Release()
	rowOf := scope.Ints(1 + len(all.order)) // of each place, from process.Unused on, for which any row will do
	for k, place := range s.places {
		rowOf[1+place] = k
	}
	at := scope.Ints(len(s.observations))
	for k, i := range s.observations {
		at[k] = rowOf[1+all.training.Places[i]]
	}
	config.Classes, config.Weights = f.Classes, linalg.Take(scope, f.Weights, s.observations)
	config.Space, config.Geometry, config.Solver = gp.Space{Kernel: s.kernel}, &gp.Geometry{AnyScales: true, AnyOrigin: true}, gp.Cholesky
	config.EntryCost = max(s.kernel.EntryCost(), 2*kept.CostlyEntry)
	config.MaxMemory, config.Seed, config.Options = f.MaxMemory, f.Seed, f.Options
	targets := mat.NewVecDense(len(at), linalg.Take(scope, f.targets, s.observations))
	fitted, err := gp.Fit(compute.WithJob(job), s.rows.Repeated(scope, at), targets, config)
	if errors.Is(err, ntkcore.ErrMemory) {
		return nil, fault.Memory("the kernel matrices of %s items exceed the memory that is available or allowed by max_memory; fit fewer items, or allow more memory",
			fault.Count(len(s.places)))
	}
	return (*process.Handle)(fitted).Model(), err
}

// trial fits the items at some places, whose rows are given, without any warnings.
func (f *fitter) trial(job *ntkcore.Job, all draw, places []int, rows ntkcore.Data, kernel *blend.Kernel) (*process.Process, error) {
	quiet := job.Scope()
	defer job.Adopt(quiet)
	quiet.OnWarning = nil
	m, err := f.exactProcess(quiet, all, subset{places, all.observationsAt(quiet, places), rows, kernel}, gp.Config{})
	if err != nil {
		return nil, err
	}
	return m.Processes[0], nil
}

func testAll(job *ntkcore.Job, p *process.Process) (process.Tested, error) {
	return p.Test(job, job.Sequence(p.Training.Observations()), p.LeaveOut)
}

// squaredError returns the mean leave-one-out one of a fit to the items of an encoded sample, from first on.
func (f *fitter) squaredError(all draw, fitted views.Fitted, sample []int, first int) (float64, error) {
	job := f.job.Scope()
	defer job.Release()
	p, err := f.trial(job, all, sample[first:], fitted.Rows.Slice(first, len(sample)), fitted.Kernel)
	if err != nil {
		return 0, err
	}
	tested, err := testAll(job, p)
	return tuning.SquaredError(tested.Y, tested.Means, 1, tested.Counts) / floats.Sum(tested.Counts), err
}

func (f *fitter) fitExactly(all draw) error {
	scope := f.job.Scope()
	defer scope.Release()
	rows, err := f.rowsAt(scope, linalg.TakeInts(scope, all.firsts, all.order))
	if err != nil {
		return err
	}
	config := gp.Config{ClassWeights: f.ClassWeights, BalanceClasses: f.BalanceClasses}
	m, err := f.exactProcess(f.job, all, subset{all.order, scope.Sequence(len(f.targets)), rows, f.kernel}, config)
	if err != nil {
		return err
	}
	tested, err := testAll(scope, m.Processes[0])
	if err != nil {
		return err
	}
	f.model.Process = blended.Exact(m)
	return f.model.Assess(scope, tested, m.Processes[0].NewNoise())
}
