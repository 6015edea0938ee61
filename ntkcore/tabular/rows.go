package tabular

import (
	"cmp"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// encode sets the model's distinct rows, in an order that depends on the seed but not on how they were given.
// Rows that are copies but for a row number count as copies: y holds the used rows' targets, which show that.
func (f *fitter) encode(table []Column, sample columns.Sample, y []float64) error {
	job := f.job.Scope()
	defer job.Release()
	encoding, x, err := columns.Learn(f.lasting, job, table, sample)
	if err != nil {
		return err
	}
	f.model.Encoding = encoding
	firsts, places := dataset.Distinct(job, ensemble.AsData(x))
	sorted := job.Sequence(len(firsts))
	slices.SortFunc(sorted, func(a, b int) int { return compareFromLast(linalg.Row(x, firsts[a]), linalg.Row(x, firsts[b])) })

	numbered := f.findNumbered(job, x, firsts, y)
	if numbered.AreIdle {
		job.Release()
		return f.encode(f.withIdentifiers(table, numbered.Features), sample, y)
	}
	if numbered.CanMerge {
		places = linalg.TakeInts(job, numbered.Firsts, places)
		sorted = slices.DeleteFunc(sorted, func(row int) bool { return numbered.Firsts[row] != row })
	}

	order := linalg.TakeInts(job, sorted, gaussian.Seed(f.Seed).Order(job, len(sorted)))
	f.model.Rows = ensemble.AsData(x).Take(f.lasting, linalg.TakeInts(job, firsts, order))
	positions := job.Ints(len(firsts))
	for position, distinct := range order {
		positions[distinct] = position
	}
	f.given.Places = linalg.TakeInts(f.job, positions, places)
	f.model.Places = f.lasting.Ints(f.target.Len())
	for row := range f.model.Places {
		f.model.Places[row] = ensemble.Unused
	}
	for k, row := range f.used {
		f.model.Places[row] = f.given.Places[k]
	}
	return nil
}

// targetsForTexts returns the used rows' standardised target, or the indicators of their most frequent classes.
func (f *fitter) targetsForTexts(y []float64) linalg.Matrix {
	const mostClasses = 16
	targets := linalg.Column(linalg.Join(f.job, y))
	if classes := len(f.target.Texts); classes > 2 {
		totals, order := f.job.Floats(classes), f.job.Sequence(classes)
		for i, class := range y {
			totals[int(class)] += f.given.Weights[i]
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(totals[b], totals[a]) })
		targets = linalg.New(f.job, len(y), min(classes, mostClasses))
		for i, class := range y {
			if k := slices.Index(order[:targets.Cols], int(class)); k >= 0 {
				linalg.Row(targets, i)[k] = 1
			}
		}
	}
	return gaussian.ScaleOf(targets, f.given.Weights, false).Standardize(targets)
}

func compareFromLast(a, b []float64) int {
	for k, value := range slices.Backward(a) {
		if value != b[k] {
			return cmp.Compare(value, b[k])
		}
	}
	return 0
}

// findNumbered looks at the distinct rows of x, which are at these positions.
func (f *fitter) findNumbered(job *ntkcore.Job, x linalg.Matrix, distinct []int, y []float64) copies.Numbered {
	var sources []int
	for _, feature := range f.model.Encoding.Features {
		sources = append(sources, feature.Source)
	}
	if len(distinct) < x.Rows {
		x = linalg.TakeRows(job, x, distinct)
	}
	return copies.FindNumbered(job, ensemble.AsData(x), linalg.Column(linalg.Take(job, y, distinct)), sources)
}

// withIdentifiers returns the table with the columns of some features taken for identifiers.
func (f *fitter) withIdentifiers(table []Column, features []int) []Column {
	table = slices.Clone(table)
	for _, feature := range features {
		table[f.model.Encoding.Features[feature].Source].Kind = columns.Identifier
	}
	return table
}
