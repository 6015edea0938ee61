package dataset

import (
	"slices"

	"fastntk/ntkcore/internal/compute"
)

// AsDense returns the table as dense rows in memory. It copies them only if they are not stored so.
func (d Data) AsDense(job *compute.Job) Data {
	return Data{rows: d.rows, features: d.features, values: d.Dense(job)}
}

// Like returns the table as sparse rows if other is sparse, and else as dense ones.
func (d Data) Like(job *compute.Job, other Data) Data {
	switch {
	case d.IsSparse() == other.IsSparse():
		return d
	case d.IsSparse():
		return Computed(d.rows, d.features, d.Expand)
	}
	scratch := d.Scratch()
	sparse := NewSparse(job, d.rows, d.features, func(i int) (nonzeros int) {
		row, _ := d.Row(i, scratch)
		for _, value := range row {
			if value != 0 {
				nonzeros++
			}
		}
		return nonzeros
	})
	stored := 0
	for i := range d.rows {
		row, _ := d.Row(i, scratch)
		for column, value := range row {
			if value != 0 {
				sparse.values[stored] = value
				sparse.columns[stored] = int64(column)
				stored++
			}
		}
	}
	return sparse
}

// Stack returns a copy of the rows of d and then those of more, in the form of d.
func (d Data) Stack(job *compute.Job, more Data) Data {
	scope := job.Scope()
	defer scope.Release()
	return d.TakeWith(job, more.Like(scope, d), scope.Sequence(d.rows+more.rows))
}

// Copy returns the table in memory of its own.
func (d Data) Copy(job *compute.Job) Data { return d.Stack(job, d.Slice(0, 0)) }

// ScaleSparse returns a sparse table with each column multiplied by its scale.
func (d Data) ScaleSparse(job *compute.Job, scales []float64) Data {
	pattern, values := d.Sparse(job)
	products := job.Floats(len(values))
	for at, column := range pattern.Columns {
		products[at] = values[at] * scales[column]
	}
	return Data{rows: d.rows, features: d.features, values: products, starts: pattern.Starts, columns: pattern.Columns}
}

// Footprint returns how many numbers a typical row takes while it is worked on. A sparse entry takes three.
func (d Data) Footprint() int {
	if d.IsSparse() {
		return 3*d.entries()/max(d.rows, 1) + 1
	}
	return d.features
}

// FirstRowWith returns the first row that stores a matching value, or -1.
func (d Data) FirstRowWith(matches func(value float64) bool) int {
	scratch := d.Scratch()
	for i := range d.rows {
		if values, _ := d.Row(i, scratch); slices.ContainsFunc(values, matches) {
			return i
		}
	}
	return -1
}
