package modelfile

import (
	"cmp"
	"encoding/json"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
)

// Reader resolves the Refs of a document, and borrows the memory of its arrays. It keeps
// the first error, and returns empty values for what it cannot resolve.
type Reader struct {
	Job    *ntkcore.Job
	arrays []Array
	err    error
}

// Decode reads the document's JSON into a record, and returns the Reader of its arrays.
func (d Document) Decode(job *ntkcore.Job, record any) *Reader {
	r := &Reader{Job: job, arrays: d.Arrays}
	if err := json.Unmarshal(d.JSON, record); err != nil {
		r.err = fault.Invalid("its fields cannot be read: %w", err)
	}
	return r
}

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Keep notes an error, unless it is nil.
func (r *Reader) Keep(err error) { r.err = cmp.Or(r.err, err) }

// Require notes an error unless a condition holds.
func (r *Reader) Require(holds bool, format string, args ...any) {
	if !holds {
		r.Keep(fault.Invalid(format, args...))
	}
}

// array returns the array behind a Ref, if it is of this type and has the entries of a shape with these axes.
func (r *Reader) array(ref *Ref, isInts bool, axes int) (array Array, ok bool) {
	if ref == nil || ref.Array < 0 || ref.Array >= len(r.arrays) || len(ref.Shape) != axes {
		r.Require(false, "an array is missing, or lacks a shape of %d axes", axes)
		return Array{}, false
	}
	array = r.arrays[ref.Array]
	size := 1.0
	for _, side := range ref.Shape {
		size *= float64(side)
	}
	// A matrix without columns could claim any number of rows.
	ok = array.IsInts == isInts && size == float64(len(array.Floats)+len(array.Ints)) && (axes == 1 || ref.Shape[1] > 0)
	r.Require(ok, "array %d does not have the type or the shape %v that is stated for it", ref.Array, ref.Shape)
	return array, ok
}

// Vector returns a vector.
func (r *Reader) Vector(ref *Ref) []float64 {
	array, _ := r.array(ref, false, 1)
	return array.Floats
}

// Matrix returns a matrix. For a nil Ref, that is the zero Matrix.
func (r *Reader) Matrix(ref *Ref) linalg.Matrix {
	if ref == nil {
		return linalg.Matrix{}
	}
	array, ok := r.array(ref, false, 2)
	if !ok {
		return linalg.Matrix{}
	}
	return linalg.Shaped(ref.Shape[0], ref.Shape[1], array.Floats)
}

// Ints returns a vector of integers.
func (r *Reader) Ints(ref *Ref) []int {
	wide := r.int64s(ref)
	values := r.Job.Ints(len(wide))
	for k, value := range wide {
		values[k] = int(value)
	}
	return values
}

func (r *Reader) int64s(ref *Ref) []int64 {
	array, _ := r.array(ref, true, 1)
	return array.Ints
}

// Rows returns a table.
func (r *Reader) Rows(rows Rows) ntkcore.Data {
	var x ntkcore.Data
	var err error
	if rows.Dense != nil {
		m := r.Matrix(rows.Dense)
		x, err = dataset.Dense(m.Rows, m.Cols, m.Data)
	} else {
		x, err = dataset.Sparse(dataset.CSR{Features: rows.Features, Starts: r.int64s(rows.Starts), Columns: r.int64s(rows.Columns)}, r.Vector(rows.Values))
	}
	r.Keep(err)
	return x
}
