package structured

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/blended"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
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
	var source blended.Source = blended.Local{Items: items}
	if remote, isRemote := items.(blended.Remote); isRemote {
		source = remote.Source
	} else if err := checkItems(items); err != nil {
		return nil, err
	}
	f := &fitter{Config: config, source: source, targets: targets, model: &blended.Model{Options: config.Options}}
	f.job = compute.JobFor(ctx, config.Options, config.OnProgress, &f.model.Reported)
	if err := f.fit(); err != nil {
		return nil, err
	}
	return (*Model)(f.model.Handle()), nil
}

// fitter is one fit in progress.
type fitter struct {
	Config
	job     *ntkcore.Job
	source  blended.Source
	targets []float64
	model   *blended.Model

	keys   ntkcore.Data
	kernel *blend.Kernel // open
	// The encoder is fitted to a sample of the distinct items, whose rows then serve again.
	sampleKeys dataset.Index
	sampleRows ntkcore.Data
}

func (f *fitter) fit() (err error) {
	if f.keys, err = f.source.Keys(f.job); err != nil {
		return err
	}
	if f.Weights == nil {
		f.Weights = linalg.Ones(f.job, len(f.targets))
	}
	budget, err := plan.Of(f.MaxMemory)
	if err := cmp.Or(err, f.check()); err != nil {
		return err
	}
	all, err := f.newDraw(f.job, nil, plan.MostTested)
	if err != nil {
		return err
	}
	scope := f.job.Scope()
	defer scope.Release()
	if err := f.fitEncoder(scope, all); err != nil {
		return err
	}
	encoded := plan.Encoded{Rows: len(all.order), Width: f.sampleRows.Footprint(), Linear: f.linearFeatures(), Targets: all.training.Y.Cols}
	if budget.AllowsExact(encoded) {
		return f.fitExactly(all)
	}
	size, err := budget.ForFeatures(encoded)
	if err != nil {
		return err
	}
	if size.IsReduced() {
		f.job.Warnf(compute.Inaccurate, "Only %v is available or allowed by max_memory, so the fit uses fewer features, and is less accurate.", budget)
	}
	return f.fitOnFeatures(size)
}

func (f *fitter) check() error {
	if n := f.source.Len(); len(f.targets) != n || len(f.Weights) != n {
		return fault.Invalid("there are %d items, but %d targets and %d weights", n, len(f.targets), len(f.Weights))
	}
	if i := slices.IndexFunc(f.targets, func(target float64) bool { return !linalg.IsFinite(target) }); i >= 0 {
		return fault.Invalid("target %d is NaN or infinite; drop such items", i)
	}
	isNoClass := func(target float64) bool {
		return target < 0 || target >= float64(len(f.Classes)) || target != math.Floor(target)
	}
	switch i := slices.IndexFunc(f.targets, isNoClass); {
	case len(f.Classes) == 1:
		return fault.Invalid("there is only one class; a classifier needs at least two")
	case f.hasClasses() && i >= 0:
		return fault.Invalid("target %d is %g, but the positions of the classes are the whole numbers from 0 to %d", i, f.targets[i], len(f.Classes)-1)
	case !f.hasClasses() && (len(f.ClassWeights) > 0 || f.BalanceClasses):
		return fault.Invalid("class weights need Classes")
	}
	return nil
}

func (f *fitter) hasClasses() bool { return len(f.Classes) > 0 }

// fitEncoder leaves the sample's rows in a scope.
func (f *fitter) fitEncoder(scope *ntkcore.Job, all draw) error {
	sample := all.order[:min(len(all.order), plan.MostTested)]
	items, err := f.source.Take(scope, linalg.TakeInts(scope, all.firsts, sample))
	if err != nil {
		return err
	}
	setting := views.Setting{HasClasses: f.hasClasses(), Items: len(all.order), Seed: gaussian.Seed(f.Seed)}
	setting.Compare = func(exact, approximate views.Fitted, first int) (bool, error) {
		const tolerance = 1.01
		exactError, exactErr := f.squaredError(all, exact, sample, first)
		otherError, otherErr := f.squaredError(all, approximate, sample, first)
		if errors.Is(cmp.Or(exactErr, otherErr), ntkcore.ErrInvalid) { // so few items show nothing
			return true, nil
		}
		return otherError <= tolerance*exactError, cmp.Or(exactErr, otherErr)
	}
	fitted, err := items.Fit(f.job, scope, setting)
	f.model.Encoder, f.kernel, f.sampleRows = fitted.Encoder, fitted.Kernel, fitted.Rows
	f.sampleKeys = dataset.NewIndex(scope, all.training.Rows.Take(scope, sample))
	return err
}

func (f *fitter) linearFeatures() (count int) {
	for _, source := range f.kernel.Sources {
		if source.IsLinear() {
			count += source.View.Features
		}
	}
	return count
}

// rowsAt returns the rows of the items at some positions.
func (f *fitter) rowsAt(job *ntkcore.Job, positions []int) (ntkcore.Data, error) {
	scope := job.Scope()
	defer scope.Release()
	at := f.sampleKeys.Find(scope, f.keys.Take(scope, positions))
	var lacking []int
	for k := range at {
		if at[k] == dataset.Missing {
			at[k], lacking = f.sampleRows.Len()+len(lacking), append(lacking, positions[k])
		}
	}
	if len(lacking) == 0 {
		return f.sampleRows.Take(job, at), nil
	}
	items, err := f.source.Take(scope, lacking)
	if err != nil {
		return ntkcore.Data{}, err
	}
	more, err := f.model.Encoder.Encode(scope, items)
	if err != nil {
		return ntkcore.Data{}, err
	}
	return f.sampleRows.TakeWith(job, more, at), nil
}
