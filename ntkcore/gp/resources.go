package gp

import (
	"cmp"
	"fmt"
	"sync"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/tile"
)

// planMemory chooses the solver for some processes, on this many targets in all, and whether to keep matrices.
func (f *fitter) planMemory(processes, targets int) (err error) {
	request := plan.Request{Size: f.model.Training.Size(tile.Count(targets, processes)), Solver: plan.Solver(f.Solver), Processes: processes}
	if f.Space.Kernel != nil && f.EntryCost > kept.CostlyEntry {
		request.Matrices = 1
		if f.learnsKernel() {
			request.Matrices = processes
		}
	}
	if f.Precomputed {
		f.plan, err = max(f.budget-plan.Doubles(len(f.shared.Matrix.Data)), 0).ForPrecomputed(request)
	} else {
		f.plan, err = f.budget.Choose(f.job, request)
	}
	if err != nil && len(f.Classes) > 2 {
		return fmt.Errorf("%w. Each of y's %s classes is a target; if y is a quantity, use NTKRegressor", err, fault.Count(len(f.Classes)))
	}
	return err
}

// withMatrix returns the kernel with its matrix on the training rows, if the plan keeps that.
func (f *fitter) withMatrix(kernel ntkcore.Function, theta []float64) (ntkcore.Function, error) {
	if f.isSharedCurrent {
		return f.shared, nil
	}
	if !f.plan.KeepsMatrix {
		return kept.Unwrap(kernel), nil
	}
	withMatrix, err := f.computeMatrix(kernel, theta, f.model.Training.Rows)
	if err != nil {
		return nil, err
	}
	if _, err := kept.Repair(f.job, withMatrix.Matrix); err != nil { // the solver reports a matrix that is beyond repair
		return nil, err
	}
	if !f.learnsKernel() {
		f.shared, f.isSharedCurrent = withMatrix, true
	}
	return withMatrix, nil
}

// computeMatrix computes only the entries that no earlier matrix of the same kernel has.
func (f *fitter) computeMatrix(kernel ntkcore.Function, theta []float64, rows ntkcore.Data) (_ *kept.Kernel, err error) {
	if f.shared != nil {
		return f.shared.Extended(f.job, rows)
	}
	if begun, isKept := kernel.(*kept.Kernel); isKept && f.Cluster == nil {
		return begun.Extended(f.job, rows)
	}
	kernel = kept.Unwrap(kernel)
	matrix := linalg.New(f.job, rows.Len(), rows.Len())
	if f.Cluster != nil {
		err = f.Cluster.Gram(kernel, theta, rows, matrix.Data)
	} else {
		err = kept.Gram(f.job, kernel, f.EntryCost, rows, matrix)
	}
	return kept.New(f.job, kernel, rows, matrix), err
}

// iteration says how the iterative solver would condition a process's prior on a training set.
func (f *fitter) iteration(p *process.Process, training process.TrainingSet) solver.Iteration {
	prior := p.Prior
	how := solver.Iteration{
		Tolerance: cmp.Or(f.Tolerance, 1e-3),
		MaxPasses: f.MaxPasses,
		Seed:      gaussian.Seed(f.Seed),
	}
	if f.Tolerance == 0 && prior.Noise > 0 && training.Rows.Len() > 10_000 {
		how.ErrorShare = 0.1
	}
	_, isKept := prior.Kernel.(*kept.Kernel)
	size := training.Size(training.Y.Cols + 1) // with the probe
	how.Rounds = !isKept && f.Cluster == nil && size.Rounds(f.plan.Budget)
	how.Rank = size.Rank(f.plan.Budget, how.Rounds)
	if f.Cluster != nil && !isKept {
		how.Product = onCluster(f.Cluster, prior.Kernel, p.Tuning.Hyperparameters, training.Rows)
	}
	return how
}

// onCluster returns the product with a kernel's matrix. Its first call sends the rows to the cluster.
func onCluster(cluster Cluster, kernel ntkcore.Function, theta []float64, x ntkcore.Data) func(dst, v linalg.Matrix) error {
	send := sync.OnceValues(func() (func(targets int, dst, v []float64) error, error) { return cluster.Product(kernel, theta, x) })
	return func(dst, v linalg.Matrix) error {
		multiply, err := send()
		if err != nil {
			return err
		}
		return multiply(v.Cols, dst.Data, v.Data)
	}
}
