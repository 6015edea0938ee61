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
func (f *fitter) encode(table []Column, used []int, y []float64) (err error) {
	job := f.job.Scope()
	defer job.Release()
	if f.model.Encoding, err = columns.Learn(job, table, used); err != nil {
		return err
	}
	x, err := f.model.Encoding.EncodeFitted(job, table)
	if err != nil {
		return err
	}
	if len(used) < x.Rows {
		x = linalg.TakeRows(job, x, used)
	}
	firsts, places := dataset.Distinct(job, ensemble.AsData(x))
	sorted := job.Sequence(len(firsts))
	slices.SortFunc(sorted, func(a, b int) int { return compareFromLast(linalg.Row(x, firsts[a]), linalg.Row(x, firsts[b])) })

	numbered := f.findNumbered(job, x, firsts, y)
	if numbered.AreIdle {
		job.Release()
		return f.encode(f.withIdentifiers(table, numbered.Features), used, y)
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
