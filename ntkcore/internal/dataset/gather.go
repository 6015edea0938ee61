package dataset

import (
	"cmp"
	"slices"

	"fastntk/ntkcore/internal/compute"
)

// Take returns a copy of the rows at these positions.
func (d Data) Take(job *compute.Job, rows []int) Data { return d.TakeWith(job, Data{}, rows) }

// TakeWith is Take from the rows of d followed by those of more, which must
// have as many features, and be sparse if and only if d is.
func (d Data) TakeWith(job *compute.Job, more Data, rows []int) Data {
	row := func(i int, scratch []float64) ([]float64, []int64) {
		if i < d.rows {
			return d.Row(i, scratch)
		}
		return more.Row(i-d.rows, scratch)
	}
	if !d.IsSparse() {
		taken := job.Floats(len(rows) * d.features)
		for at, i := range rows {
			dst := taken[at*d.features:][:d.features]
			values, _ := row(i, dst)
			copy(dst, values)
		}
		return Data{rows: len(rows), features: d.features, values: taken}
	}
	taken := NewSparse(job, len(rows), d.features, func(at int) int {
		values, _ := row(rows[at], nil)
		return len(values)
	})
	for at, i := range rows {
		values, columns := row(i, nil)
		copy(taken.values[taken.starts[at]:], values)
		copy(taken.columns[taken.starts[at]:], columns)
	}
	return taken
}

// NewDense returns zeroed rows, to be filled through Row.
func NewDense(job *compute.Job, rows, features int) Data {
	return Data{rows: rows, features: features, values: job.Floats(rows * features)}
}

// NewSparse returns zeroed rows of the given lengths, to be filled through Row.
func NewSparse(job *compute.Job, rows, features int, length func(row int) int) Data {
	starts := job.Int64s(rows + 1)
	for i := range rows {
		starts[i+1] = starts[i] + int64(length(i))
	}
	entries := int(starts[rows])
	return Data{
		rows: rows, features: features,
		values: job.Floats(entries), starts: starts, columns: job.Int64s(entries),
	}
}

// Select returns the table of these columns, which must exist and may repeat.
// Dense rows are read when they are needed; sparse ones are copied.
func (d Data) Select(job *compute.Job, columns []int) Data {
	if d.IsSparse() {
		return d.selectSparse(job, columns)
	}
	values := d.Dense(job)
	read := func(dst []float64, row int) {
		whole := values[row*d.features:][:d.features]
		for k, column := range columns {
			dst[k] = whole[column]
		}
	}
	return Data{rows: d.rows, features: len(columns), read: read}
}

func (d Data) selectSparse(job *compute.Job, columns []int) Data {
	places := make(map[int64][]int64, len(columns)) // where each column goes
	for place, column := range columns {
		places[int64(column)] = append(places[int64(column)], int64(place))
	}
	type entry struct {
		column int64
		value  float64
	}
	var entries []entry
	moved := func(i int) []entry {
		entries = entries[:0]
		values, stored := d.Row(i, nil)
		for at, column := range stored {
			for _, place := range places[column] {
				entries = append(entries, entry{place, values[at]})
			}
		}
		return entries
	}
	selected := NewSparse(job, d.rows, len(columns), func(i int) int { return len(moved(i)) })
	for i := range d.rows {
		row := moved(i)
		slices.SortFunc(row, func(a, b entry) int { return cmp.Compare(a.column, b.column) })
		values, stored := selected.Row(i, nil)
		for at, e := range row {
			values[at] = e.value
			stored[at] = e.column
		}
	}
	return selected
}

// Columns returns the table of count columns from first on, which must exist. Dense rows are read when they are needed; sparse ones are copied.
func (d Data) Columns(job *compute.Job, first, count int) Data {
	if !d.IsSparse() {
		values := d.Dense(job)
		return Computed(d.rows, count, func(dst []float64, row int) { copy(dst, values[row*d.features+first:]) })
	}
	span := func(i int) (from, to int) {
		_, stored := d.Row(i, nil)
		from, _ = slices.BinarySearch(stored, int64(first))
		to, _ = slices.BinarySearch(stored, int64(first+count))
		return from, to
	}
	cut := NewSparse(job, d.rows, count, func(i int) int {
		from, to := span(i)
		return to - from
	})
	for i := range d.rows {
		from, _ := span(i)
		values, stored := d.Row(i, nil)
		cutValues, cutStored := cut.Row(i, nil)
		copy(cutValues, values[from:])
		for at := range cutStored {
			cutStored[at] = stored[from+at] - int64(first)
		}
	}
	return cut
}

// Repeated is Take for positions that may repeat often. Dense rows are read when they are needed.
func (d Data) Repeated(job *compute.Job, rows []int) Data {
	if d.IsSparse() {
		return d.Take(job, rows)
	}
	return Computed(len(rows), d.features, func(dst []float64, row int) { d.Expand(dst, rows[row]) })
}
