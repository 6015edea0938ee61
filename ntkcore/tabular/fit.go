package tabular

import (
	"cmp"
	"context"
	"math"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/warped"
)

// Config says how to [Fit]. Its zero value suits most tables.
type Config struct {
	// Weights, unless nil, each divide one row's noise, and weigh it in the calibration. A row of weight 0 is left out.
	Weights []float64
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
// for a target of [Numbers], and a classification for one of [Levels].
func Fit(ctx context.Context, table []Column, target Column, config Config) (*Model, error) {
	m := &ensemble.Model{Options: config.Options}
	f := &fitter{Config: config, model: m, lasting: compute.JobFor(ctx, config.Options, config.OnProgress, &m.Reported)}
	f.job = f.lasting.Scope()
	defer f.job.Release()

	used, err := f.usedRows(table, target)
	if err != nil {
		return nil, err
	}
	if err := f.encode(table, used); err != nil {
		return nil, err
	}
	if target.Kind == columns.Category {
		err = f.fitClasses(target.Texts, linalg.TakeInts(f.job, target.Places, used))
	} else {
		err = f.fitRegression(linalg.Take(f.job, target.Values, used))
	}
	if err != nil {
		return nil, err
	}
	return (*Model)(m.Handle()), nil
}

// fitter is one fit in progress.
type fitter struct {
	Config
	model *ensemble.Model
	// The model's arrays come from lasting, and all others from job.
	lasting, job *ntkcore.Job

	weights []float64 // of the rows that are used
	places  []int     // of those rows among the model's
	folds   plan.Folds
}

// usedRows checks the arguments, and returns the rows that have weight.
func (f *fitter) usedRows(table []Column, target Column) ([]int, error) {
	n := target.Len()
	if len(table) == 0 || n == 0 {
		return nil, fault.Invalid("a table needs at least one row and one column")
	}
	if target.Kind == columns.Time {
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
	weights := f.Weights
	if weights == nil {
		weights = linalg.Ones(f.job, n)
	}
	if err := cmp.Or(target.Check(n), fault.CheckSize("Weights", weights, n, 1)); err != nil {
		return nil, err
	}
	used, err := gaussian.Weighted(f.job, weights)
	if err != nil {
		return nil, err
	}
	for _, row := range used {
		if target.Kind == columns.Number && math.IsNaN(target.Values[row]) || target.Kind == columns.Category && target.Texts[target.Places[row]] == "" {
			return nil, fault.Invalid("the target is missing in row %d; drop the rows without one", row)
		}
	}
	f.weights = linalg.Take(f.job, weights, used)
	return used, nil
}

// encode sets the model's distinct rows, in an order that depends on the seed but not on how they were given.
func (f *fitter) encode(table []Column, used []int) (err error) {
	job := f.job.Scope()
	defer job.Release()
	if f.model.Encoding, err = columns.Learn(job, table, used); err != nil {
		return err
	}
	x, err := f.model.Encoding.Encode(job, table)
	if err != nil {
		return err
	}
	if len(used) < x.Rows {
		x = linalg.TakeRows(job, x, used)
	}
	firsts, places := dataset.Distinct(job, ensemble.AsData(x))
	sorted := job.Sequence(len(firsts))
	slices.SortFunc(sorted, func(a, b int) int { return compareFromLast(linalg.Row(x, firsts[a]), linalg.Row(x, firsts[b])) })
	order := linalg.TakeInts(job, sorted, gaussian.Seed(f.Seed).Order(job, len(sorted)))
	f.model.Rows = ensemble.AsData(x).Take(f.lasting, linalg.TakeInts(job, firsts, order))

	positions := job.Ints(len(order))
	for position, distinct := range order {
		positions[distinct] = position
	}
	f.places = linalg.TakeInts(f.job, positions, places)
	return nil
}

func compareFromLast(a, b []float64) int {
	for k, value := range slices.Backward(a) {
		if value != b[k] {
			return cmp.Compare(value, b[k])
		}
	}
	return 0
}

// planFolds deals the rows into folds within the memory budget, for this many targets or classes.
func (f *fitter) planFolds(targets int) error {
	budget, err := plan.Of(f.MaxMemory)
	if err != nil {
		return err
	}
	features := f.model.Encoding.Features
	size := plan.Table{GivenRows: len(f.places), Rows: f.model.Rows.Len(), Features: len(features), Targets: targets, Threads: compute.Threads(f.job.Options)}
	for _, feature := range features {
		size.Coordinates += max(min(len(feature.Levels), warped.MostCoordinates), 1)
	}
	f.folds, err = budget.FoldsFor(f.job, size)
	return err
}
