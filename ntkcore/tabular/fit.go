package tabular

import (
	"cmp"
	"context"
	"math"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/outliers"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/warped"
)

// Config says how to [Fit]. Its zero value suits most tables.
type Config struct {
	// Weights, unless nil, each divide one row's own noise. A row of weight 0 is left out, and whole numbers equal repeats.
	Weights []float64
	// Groups, unless nil, names each row's group, such as the subject of repeated measures. The
	// kernels, the estimates and the intervals are then those for rows of new groups.
	Groups []string
	// ClassWeights multiply the probabilities of the classes that they name. BalanceClasses
	// finds those that make all classes equally frequent.
	ClassWeights   map[string]float64
	BalanceClasses bool
	// MaxMemory, unless 0, is the bytes that the fit may take beyond its arguments.
	MaxMemory float64
	// Seed deals the rows into folds.
	Seed uint64
	// OnProgress, unless nil, is called on the goroutine of the fit.
	OnProgress func(ntkcore.Progress)
	Options    ntkcore.Options
}

// Fit returns the model that predicts the target from the table's columns: a regression
// for a target of [Numbers], and a classification for one of [Levels]. It leaves out the few rows whose numbers are gross errors.
func Fit(ctx context.Context, table []Column, target Column, config Config) (*Model, error) {
	var warnings []ntkcore.Warning
	job := compute.JobFor(ctx, config.Options, config.OnProgress, &warnings)
	scope := job.Scope()
	defer scope.Release()
	weights, err := checkedWeights(scope, table, target, config.Weights)
	if err != nil {
		return nil, err
	}

	if config.Groups != nil && len(config.Groups) != len(weights) {
		return nil, fault.Invalid("there are %d groups for %d rows; give one for each", len(config.Groups), len(weights))
	}

	var leftOut []int
	for attempt := 1; ; attempt++ {
		f := &fitter{Config: config, table: table, target: target, lasting: job.Scope(), isLastAttempt: attempt == mostAttempts}
		f.model = &ensemble.Model{Target: target.Name, Options: config.Options, Outliers: leftOut}
		release := f.lasting.HoldWarnings()
		found, err := f.fit(weights)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			job.Adopt(f.lasting)
			release()
			f.model.Encoding.WarnOfUnused(job, table)
			if len(leftOut) > 0 {
				outliers.Warn(job, leftOut, "If they are right, transform the target, say by a logarithm.")
			}
			f.model.Reported = warnings
			return (*Model)(f.model.Handle()), nil
		}
		f.lasting.Release()
		for _, row := range found {
			weights[row] = 0
		}
		leftOut = slices.Sorted(slices.Values(slices.Concat(leftOut, found)))
	}
}

// mostAttempts limits how often a fit starts again without the outliers that it has found.
const mostAttempts = 4

// fitter is one attempt at a fit.
type fitter struct {
	Config
	table         []Column
	target        Column
	isLastAttempt bool

	model *ensemble.Model
	// The model's arrays come from lasting, and all others from job.
	lasting, job *ntkcore.Job

	used []int // the table's rows that have weight
	// given holds those, with their places among the model's rows, but no targets.
	given      gaussian.Originals
	influences []float64 // of those rows, on a mean
	groups     []int     // of the model's rows, or nil
	folds      plan.Folds
}

// fit fits the rows that have weight. It returns those among them whose targets turn out to be gross errors.
func (f *fitter) fit(weights []float64) (outliers []int, err error) {
	f.job = f.lasting.Scope()
	defer f.job.Release()
	y, err := f.prepare(weights)
	if err != nil {
		return nil, err
	}
	if f.target.Kind == columns.Category {
		return nil, f.fitClasses(f.target.Texts, linalg.TakeInts(f.job, f.target.Places, f.used))
	}
	found, err := f.fitRegression(y)
	return slices.Clone(linalg.TakeInts(f.job, f.used, found)), err
}

// prepare encodes the rows that have weight, and returns their targets.
func (f *fitter) prepare(weights []float64) (y []float64, err error) {
	if f.used, err = gaussian.Weighted(f.job, weights); err != nil {
		return nil, err
	}
	f.given.Weights = linalg.Take(f.job, weights, f.used)
	y = f.job.Floats(len(f.used))
	for k, row := range f.used {
		if y[k], err = targetIn(f.target, row); err != nil {
			return nil, err
		}
	}
	groups, err := f.numberGroups(f.used)
	if err != nil {
		return nil, err
	}
	if err := f.encode(f.table, columns.Sample{Rows: f.used, Weights: f.given.Weights, Y: f.targetsForTexts(y), Groups: groups}, y); err != nil {
		return nil, err
	}
	f.influences = f.given.Influences(f.job, f.model.Rows.Len(), true)
	f.groups = f.groupsOfPlaces()
	return y, nil
}

// targetIn returns a row's number, or the position of its class.
func targetIn(target Column, row int) (float64, error) {
	switch {
	case target.Kind == columns.Category && target.Texts[target.Places[row]] != "":
		return float64(target.Places[row]), nil
	case target.Kind == columns.Number && !math.IsNaN(target.Values[row]):
		return target.Values[row], nil
	}
	return 0, fault.Invalid("the target is missing in row %d; drop the rows without one", row)
}

// checkedWeights checks the arguments, and returns a copy of the weights.
func checkedWeights(job *ntkcore.Job, table []Column, target Column, weights []float64) ([]float64, error) {
	n := target.Len()
	if len(table) == 0 || n == 0 {
		return nil, fault.Invalid("a table needs at least one row and one column")
	}
	if target.Kind == columns.Time || target.Kind == columns.Text {
		return nil, fault.Invalid("a target must be Numbers or Levels; convert times to a number")
	}
	names := map[string]bool{}
	for _, column := range table {
		if names[column.Name] {
			return nil, fault.Invalid("two columns are named %s; give each its own name", fault.Quoted(column.Name))
		}
		names[column.Name] = true
		if err := column.Check(n); err != nil && column.Kind != columns.Identifier {
			return nil, err
		}
	}
	if weights == nil {
		weights = linalg.Ones(job, n)
	}
	return linalg.Join(job, weights), cmp.Or(target.Check(n), fault.CheckSize("Weights", weights, n, 1))
}

// planFolds deals the rows into folds within the memory budget, for this many targets or classes.
func (f *fitter) planFolds(targets int) error {
	budget, err := plan.Of(f.MaxMemory)
	if err != nil {
		return err
	}
	features := f.model.Encoding.Features
	size := plan.Table{GivenRows: len(f.given.Places), Rows: f.model.Rows.Len(), Features: len(features), Targets: targets, Threads: compute.Threads(f.job.Options), Groups: f.groups}
	for _, feature := range features {
		size.Coordinates += max(min(len(feature.Levels), warped.MostCoordinates), 1)
	}
	f.folds, err = budget.FoldsFor(f.job, size)
	return err
}
