package structured

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp"
	"fastntk/ntkcore/internal/blended"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/views"
)

// Config says how to [Fit]. Its zero value is a regression.
type Config struct {
	// Classes, unless empty, names the classes. The targets are then positions among them.
	Classes []string
	// ClassWeights, unless empty, multiply the classes' probabilities. BalanceClasses
	// finds those that make all classes equally frequent.
	ClassWeights   []float64
	BalanceClasses bool
	// Weights, unless nil, each divide one item's own noise. An item of weight 0 is left out, and whole numbers equal repeats.
	Weights []float64
	// MaxMemory, unless 0, is the bytes that the fit may take beyond the items and their encoding.
	MaxMemory float64
	// Seed draws the samples of patches, of windows and of items.
	Seed uint64
	// OnProgress, unless nil, is called on the goroutine of the fit.
	OnProgress func(ntkcore.Progress)
	Options    ntkcore.Options
}

// Fit returns a model of the items' targets.
func Fit(ctx context.Context, items Items, targets []float64, config Config) (*Model, error) {
	if err := check(items, targets, config.Weights); err != nil {
		return nil, err
	}
	m := &blended.Model{Options: config.Options}
	job := compute.JobFor(ctx, config.Options, config.OnProgress, &m.Reported)
	if config.Weights == nil {
		config.Weights = linalg.Ones(job, len(targets))
	}
	used, err := gaussian.Weighted(job, config.Weights)
	if err != nil {
		return nil, err
	}
	encoded, err := items.Fit(job, used, views.Setting{HasClasses: len(config.Classes) > 0, Seed: gaussian.Seed(config.Seed)})
	if err != nil {
		return nil, err
	}
	fitted, err := gp.Fit(compute.WithJob(job), encoded.Rows, mat.NewVecDense(len(targets), targets), gp.Config{
		Classes: config.Classes, ClassWeights: config.ClassWeights, BalanceClasses: config.BalanceClasses, Weights: config.Weights,
		Space: gp.Space{Kernel: encoded.Kernel}, Geometry: &gp.Geometry{AnyScales: true, AnyOrigin: true},
		EntryCost: max(encoded.Kernel.EntryCost(), 2*kept.CostlyEntry), Solver: gp.Cholesky,
		MaxMemory: config.MaxMemory, Seed: config.Seed, Options: config.Options,
	})
	if errors.Is(err, ntkcore.ErrMemory) {
		return nil, fault.Memory("the kernel matrices of %s items exceed the memory that is available or allowed by max_memory; fit fewer items", fault.Count(len(used)))
	}
	if err != nil {
		return nil, err
	}
	m.Encoder, m.Process = encoded.Encoder, (*process.Handle)(fitted).Model()
	if err := m.Assess(job); err != nil {
		return nil, err
	}
	return (*Model)(m.Handle()), nil
}

func check(items Items, targets, weights []float64) error {
	if err := checkItems(items); err != nil {
		return err
	}
	if n := items.Len(); len(targets) != n || weights != nil && len(weights) != n {
		return fault.Invalid("there are %d items, but %d targets and %d weights", n, len(targets), len(weights))
	}
	if i := slices.IndexFunc(targets, func(target float64) bool { return !linalg.IsFinite(target) }); i >= 0 {
		return fault.Invalid("target %d is NaN or infinite; drop such items", i)
	}
	return nil
}
