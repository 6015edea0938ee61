package modelfile

import (
	"encoding/json"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
)

// Writer collects the arrays of a document. It borrows their memory.
type Writer struct {
	Job    *ntkcore.Job
	arrays []Array
}

// WriterAfter returns a Writer in whose document the JSON of an earlier one stays valid.
func WriterAfter(job *ntkcore.Job, earlier Document) *Writer {
	return &Writer{job, slices.Clone(earlier.Arrays)}
}

// Document returns the record, in which the Refs of this Writer stand for its arrays.
func (w *Writer) Document(record any) (Document, error) {
	text, err := json.Marshal(record)
	if err != nil {
		return Document{}, fault.Invalid("the model cannot be described: %w", err)
	}
	return Document{text, w.arrays}, nil
}

func (w *Writer) add(array Array, shape ...int) *Ref {
	w.arrays = append(w.arrays, array)
	return &Ref{len(w.arrays) - 1, shape}
}

// floats adds an array, unless it has been added already.
func (w *Writer) floats(values []float64, shape ...int) *Ref {
	for k, known := range w.arrays {
		if len(values) > 0 && len(known.Floats) == len(values) && &known.Floats[0] == &values[0] {
			return &Ref{k, shape}
		}
	}
	return w.add(Array{Floats: values}, shape...)
}

// Vector adds a vector.
func (w *Writer) Vector(values []float64) *Ref { return w.floats(values, len(values)) }

// Matrix adds an unpadded matrix. For the zero Matrix, it returns nil.
func (w *Writer) Matrix(m linalg.Matrix) *Ref {
	if m.Cols == 0 {
		return nil
	}
	return w.floats(m.Data, m.Rows, m.Cols)
}

// Ints adds a vector of integers.
func (w *Writer) Ints(values []int) *Ref {
	wide := w.Job.Int64s(len(values))
	for k, value := range values {
		wide[k] = int64(value)
	}
	return w.int64s(wide)
}

func (w *Writer) int64s(values []int64) *Ref {
	return w.add(Array{IsInts: true, Ints: values}, len(values))
}

// Rows adds a table.
func (w *Writer) Rows(x ntkcore.Data) Rows {
	if !x.IsSparse() {
		return Rows{Dense: w.floats(x.Dense(w.Job), x.Len(), x.Features())}
	}
	pattern, values := x.Sparse(w.Job)
	return Rows{Features: pattern.Features, Starts: w.int64s(pattern.Starts), Columns: w.int64s(pattern.Columns), Values: w.Vector(values)}
}
