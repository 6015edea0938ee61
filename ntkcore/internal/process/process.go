// Package process holds fitted Gaussian processes: what package gp fits, and how that predicts and is stored.
package process

import (
	"errors"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/solver"
)

// Process is a prior that has been conditioned on a training set. It is safe for concurrent use once it is.
type Process struct {
	Targets  []int // the model's, in rising order, that this process predicts
	Training TrainingSet
	Scale    gaussian.Scale
	Data     gaussian.Observations // the training set, standardised and merged
	// TypicalWeight is that which a new observation is taken to have.
	TypicalWeight float64

	Prior  gaussian.Prior // whose kernel is a *kept.Kernel if its matrix is kept
	Tuning Tuning

	Solver        plan.Solver
	Neighbors     int           // the rows behind each approximate prediction or deviation
	Alpha         linalg.Matrix // K⁻¹Y, unless the solver is plan.Neighbors
	Room          solver.Room   // of K's factor, unless that has to be computed again
	Passes        int           // of the iterative solver
	VarianceShare float64       // of the iterative solver: its factor on the neighbours' variances
	LogEvidence   float64

	cache *cache
}

// Tuning is what later fits need to know of how a prior was tuned.
type Tuning struct {
	Rows            int       `json:"rows"`       // the observations with weight, or 0 if no target varied
	Amplitudes      []float64 `json:"amplitudes"` // as in tuning.Tuned, if they are known
	Hyperparameters []float64 `json:"hyperparameters,omitempty"`
}

// cache holds what a process builds on first use.
type cache struct {
	mean      compute.Lazy[*solver.Mean]
	room      compute.Lazy[solver.Room]
	posterior compute.Lazy[solver.Posterior]
	seen      compute.Lazy[copies.Seen]
}

// Condition returns the process with its Prior conditioned on its Data, by its Solver.
// Only the iterative solver uses how.
func (p Process) Condition(job *ntkcore.Job, how solver.Iteration) (*Process, error) {
	p.Alpha, p.Room, p.Passes, p.cache = linalg.Matrix{}, solver.Room{}, 1, new(cache)
	switch p.Solver {
	case plan.Cholesky:
		solved, err := solver.Solve(job, p.Prior, p.Data)
		linalg.WarnOfJitter(job, solved.Jitter)
		return p.solvedBy(solved), err
	case plan.Iterative:
		return &p, p.iterate(job, how)
	}
	return &p, errors.Join(p.Prior.Check(), p.Data.Check())
}

func (p *Process) iterate(job *ntkcore.Job, how solver.Iteration) error {
	scope := job.Scope()
	defer scope.Release()
	near, err := solver.NewNeighbors(scope, p.Prior, p.Data, p.Neighbors)
	if err != nil {
		return err
	}
	probe, err := solver.NewProbe(scope, near, how.Seed)
	if err != nil {
		return err
	}
	solved, err := solver.Iterate(job, p.Prior, p.Data, how, probe.Z)
	p.Alpha, p.Passes, p.VarianceShare = solved.Alpha, solved.Passes, probe.Share(solved.Probed)
	return err
}

func (p Process) solvedBy(solved solver.Solution) *Process {
	p.Alpha, p.Room, p.LogEvidence, p.cache = solved.Alpha, solved.Room, solved.LogEvidence, new(cache)
	return &p
}

// Extend returns the process on a training set that starts with its own, at the same prior. p stays as it is.
func (p *Process) Extend(job *ntkcore.Job, training TrainingSet, scale gaussian.Scale, isNoiseFixed bool, how solver.Iteration) (*Process, error) {
	grown := *p
	grown.Training, grown.Scale = training, scale
	var medianWeight float64
	if grown.Data, medianWeight = training.Observe(job, scale, p.Prior.Noise); isNoiseFixed {
		grown.TypicalWeight = medianWeight
	}
	grown.LogEvidence *= float64(grown.Data.Len()) / float64(p.Data.Len())
	var matrix *kept.Kernel
	if earlier, isKept := p.Prior.Kernel.(*kept.Kernel); isKept {
		var err error
		if matrix, err = earlier.Extended(job, training.Rows); err != nil {
			return nil, err
		}
		grown.Prior.Kernel = matrix
	}
	if p.Solver == plan.Cholesky && training.Rows.StartsWith(p.Data.X) {
		room, err := p.FactorRoom(job)
		if err != nil {
			return nil, err
		}
		solved, err := solver.Extend(job, grown.Prior, grown.Data, p.Data.Weights, room)
		if !errors.Is(err, solver.ErrSolveAfresh) {
			return grown.solvedBy(solved), err
		}
	}
	if matrix != nil {
		if _, err := kept.Repair(job, matrix.Matrix); err != nil {
			return nil, err
		}
	}
	return grown.Condition(job, how)
}

// FactorRoom returns the room of the factor of the targets' covariance. A loaded process factorises on first use.
func (p *Process) FactorRoom(job *ntkcore.Job) (solver.Room, error) {
	if p.Solver != plan.Cholesky {
		return solver.Room{}, fault.Invalid("this needs the exact posterior, but solver_ is '%s'; fit with solver='cholesky'", p.Solver)
	}
	if p.Room.Storage != nil {
		return p.Room, nil
	}
	return p.cache.room.Get(job, func(job *ntkcore.Job) (solver.Room, error) {
		solved, err := solver.Solve(job, p.Prior, p.Data)
		return solved.Room, err
	})
}

func (p *Process) exactMean(job *ntkcore.Job) (*solver.Mean, error) {
	return p.cache.mean.Get(job, func(job *ntkcore.Job) (*solver.Mean, error) {
		return solver.NewMean(job, p.Prior, p.Data.X, p.Alpha)
	})
}

// meanPredictor returns what gives the means most cheaply.
func (p *Process) meanPredictor(job *ntkcore.Job) (solver.Predictor, error) {
	if p.Solver == plan.Neighbors {
		return p.Posterior(job)
	}
	return p.exactMean(job)
}

// Posterior returns what gives the variances and the leave-one-out values. For the iterative
// solver, exact variances would cost a solve for each row, so they are a share of the neighbours'.
func (p *Process) Posterior(job *ntkcore.Job) (solver.Posterior, error) {
	return p.cache.posterior.Get(job, func(job *ntkcore.Job) (solver.Posterior, error) {
		if p.Solver != plan.Cholesky {
			near, err := solver.NewNeighbors(job, p.Prior, p.Data, p.Neighbors)
			if p.Solver == plan.Iterative {
				return solver.Corrected{Neighbors: near, Alpha: p.Alpha, Share: p.VarianceShare}, err
			}
			return near, err
		}
		mean, err := p.exactMean(job)
		if err != nil {
			return nil, err
		}
		room, err := p.FactorRoom(job)
		if err != nil {
			return nil, err
		}
		return solver.NewExact(mean, p.Data, room.Factor(p.Data.Len()))
	})
}

// NewNoise returns the noise variance of a new observation.
func (p *Process) NewNoise() float64 { return p.Prior.NoiseAt(p.TypicalWeight) }

// IsPrecomputed reports whether the fit had a matrix in the place of rows.
func (p *Process) IsPrecomputed() bool {
	_, isPrecomputed := kept.Unwrap(p.Prior.Kernel).(kept.Precomputed)
	return isPrecomputed
}
