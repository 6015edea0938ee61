package gp

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/tuning"
)

// Config says how to [Fit]. Its zero value tunes a ReLU kernel for a regression, and chooses the solver.
type Config struct {
	// Classes, unless empty, names the classes. The target is then one column of positions among them.
	Classes []string
	// ClassWeights, unless empty, multiply the classes' probabilities. BalanceClasses
	// finds those that make all classes equally frequent.
	ClassWeights   []float64
	BalanceClasses bool

	// Weights, unless nil, each divide one row's own noise. A row of weight 0 is left out, and whole numbers equal repeats.
	Weights []float64
	// NoiseVariances, unless nil, has the shape of the targets, and holds their known variances.
	// Each target then gets a process of its own.
	NoiseVariances mat.Matrix
	// FeatureNames and TargetNames, unless empty, name the columns in warnings and in the model's file.
	FeatureNames, TargetNames []string

	// Space is the priors to choose from.
	Space Space
	// PerTarget tunes a process for each target, and not one for each group of targets whose noises are alike.
	PerTarget bool
	// LearnScales learns a scale for each feature, on up to 2,000 rows.
	LearnScales bool
	// Tunable, unless nil, lets the fit tune the hyperparameters of Space.Kernel, on up to 2,000 rows.
	Tunable *Tunable
	// Geometry, unless nil, says how Space.Kernel sees rows, for the warnings of rows that suit it badly.
	Geometry *Geometry
	// EntryCost, unless 0, takes the place of the kernel's own; see [ntkcore.Costly].
	EntryCost float64
	// Precomputed says that x is a kernel's matrix: square in Fit, and with a column for each training row afterwards.
	Precomputed bool
	// Start, unless empty, is where tuning begins: the [Model.Optima] of a fit to similar data.
	Start []Optimum

	// Solver is by default [Neighbors] if Neighbors is set, and else [Auto].
	Solver Solver
	// Neighbors is the number of nearest rows behind each approximate prediction or deviation:
	// at most 127, and by default 63.
	Neighbors int
	// Tolerance is the relative residual at which the iterative solver stops. By default it is 1e-3
	// or, beyond 10,000 rows, a tenth of the model's own error if that comes first.
	Tolerance float64
	// MaxPasses limits the iterative solver; by default to 300.
	MaxPasses int
	// MaxMemory, unless 0, is the bytes that the fit may take beyond its arguments.
	MaxMemory float64
	// Seed chooses the rows on which large fits are tuned.
	Seed uint64

	// Cluster, unless nil, computes the kernel on the training rows, on other machines.
	Cluster Cluster
	// OnProgress, unless nil, is called on the goroutine of the fit.
	OnProgress func(ntkcore.Progress)
	Options    ntkcore.Options
}

// Space is the set of priors that tuning chooses from. Its zero value holds the
// ReLU kernels of every depth, bias and input bias, with any amplitude and noise.
type Space struct {
	// Depths and InputBiases, unless empty, are the candidates, all of which are tried.
	Depths      []int
	InputBiases []float64
	// Bias and Noise, unless nil, are fixed. The noise is that of an observation
	// of weight 1, as a share of the target's variance.
	Bias, Noise *float64
	// FeatureScales and Origin are those of [ntkcore.ReLU]. Without an Origin, rows that lie far from 0 are centred.
	FeatureScales, Origin []float64

	// Kernel, unless nil, takes the place of the ReLU kernels and all their settings.
	Kernel ntkcore.Function
}

// Solver names a way to condition a prior on the rows.
type Solver string

const (
	// Auto is the most exact solver that is quick enough, and fits MaxMemory.
	Auto Solver = "auto"
	// Cholesky is exact. It takes cubic time, and the memory of two square matrices.
	Cholesky Solver = "cholesky"
	// Iterative is exact in the mean, and takes quadratic time. Its deviations come from each row's neighbours.
	Iterative Solver = "iterative"
	// Neighbors predicts each row from its nearest ones, in about linear time.
	Neighbors Solver = "neighbors"
)

// Tunable is a family of kernels with hyperparameters, in coordinates in which a step of 1 is large, such as logarithms.
type Tunable struct {
	// Start is where the search begins. Lower and Upper bound it.
	Start, Lower, Upper []float64
	// Kernel returns the kernel at some hyperparameters.
	Kernel func(theta []float64) (ntkcore.Function, error)
	// Gram returns that kernel's matrix on x and, for one entry after the other, its derivatives in the
	// hyperparameters. The search reads both until its next call. An empty gram rejects that step.
	Gram func(theta []float64, x ntkcore.Data) (gram, derivatives []float64, err error)
}

// Geometry says how a kernel sees rows: it subtracts any Origin, and then applies any Scales.
type Geometry struct {
	Origin, Scales []float64
	// AnyScales says that features of unlike size are no mistake, as faint pixels are not.
	AnyScales bool
	// AnyOrigin says that the kernel does not depend on where the rows lie.
	AnyOrigin bool
}

// Optimum is where the tuning of one process ended. Its zero value says nothing.
type Optimum struct {
	// Depth and InputBias are those of a ReLU kernel.
	Depth     int
	InputBias float64
	// Amplitudes are those of the kernel's parts, and then those of the noise's.
	Amplitudes []float64
	// FeatureScales and Hyperparameters are those that were learned, if any.
	FeatureScales, Hyperparameters []float64
}

// Cluster computes a kernel elsewhere. If that came from a [Tunable], theta holds its hyperparameters.
type Cluster interface {
	// Gram writes the kernel's matrix on x to dst, row by row.
	Gram(kernel ntkcore.Function, theta []float64, x ntkcore.Data, dst []float64) error
	// Product returns a function that sets dst to that matrix times v. Both have a column for each target.
	Product(kernel ntkcore.Function, theta []float64, x ntkcore.Data) (func(targets int, dst, v []float64) error, error)
}

// withDefaults checks the settings, and fills in those that were left open.
func (c Config) withDefaults() (Config, error) {
	if c.Solver == "" && c.Neighbors != 0 {
		c.Solver = Neighbors
	}
	c.Solver = cmp.Or(c.Solver, Auto)
	c.Neighbors = cmp.Or(c.Neighbors, 63)
	c.MaxPasses = cmp.Or(c.MaxPasses, 300)
	if costly, ok := c.Space.Kernel.(ntkcore.Costly); ok && c.EntryCost == 0 {
		c.EntryCost = costly.EntryCost()
	}
	c.Space.FeatureScales = slices.Clone(c.Space.FeatureScales)
	c.Space.Origin = slices.Clone(c.Space.Origin)
	c.PerTarget = c.PerTarget || c.NoiseVariances != nil
	return c, c.check()
}

func (c Config) check() error {
	hasClasses := len(c.Classes) > 0
	switch {
	case c.Solver != Auto && !slices.Contains(plan.Solvers, plan.Solver(c.Solver)):
		return fault.Invalid("the solver %q is unknown; use Auto, Cholesky, Iterative or Neighbors", c.Solver)
	case c.Neighbors < 1 || c.Neighbors > solver.MaxNeighbors:
		return fault.Invalid("Neighbors must lie between 0 and %d, not %d", solver.MaxNeighbors, c.Neighbors)
	case !(c.Tolerance >= 0) || c.MaxPasses < 1:
		return fault.Invalid("Tolerance and MaxPasses must be at least 0")
	case len(c.Classes) == 1:
		return fault.Invalid("there is only one class; a classifier needs at least two")
	case hasClasses && c.PerTarget:
		return fault.Invalid("all classes share one tuned noise; leave PerTarget and NoiseVariances out")
	case !hasClasses && (len(c.ClassWeights) > 0 || c.BalanceClasses):
		return fault.Invalid("class weights need Classes")
	case c.NoiseVariances != nil && c.Space.Noise != nil:
		return fault.Invalid("give noise or noise_variance, not both; leave noise at 'auto'")
	case c.LearnScales && len(c.Space.FeatureScales) > 0:
		return fault.Invalid("give FeatureScales or LearnScales, not both")
	case c.Precomputed && (c.Space.Kernel != nil || c.LearnScales || c.Solver != Auto && c.Solver != Cholesky):
		return fault.Invalid("a precomputed matrix has no rows, so it takes neither a kernel, nor feature scales, nor an approximate solver")
	case c.Tunable != nil && c.Space.Kernel == nil:
		return fault.Invalid("Tunable needs Space.Kernel, the kernel at its start")
	case c.Tunable != nil:
		return tuning.Tunable(*c.Tunable).Check()
	}
	return nil
}
