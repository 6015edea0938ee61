// Package dataset holds tables of rows, dense or sparse.
package dataset

import (
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
)

// Data is a table of rows, dense or sparse. It borrows the memory that it is
// made from, and never writes to it.
type Data struct {
	rows, features int
	values         []float64 // dense: row by row; sparse: the stored entries

	starts, columns []int64 // sparse only; starts need not begin at 0

	read  func(dst []float64, row int) // dense rows of another type or layout
	first int                          // the row of read at which this table starts
}

// Dense returns the table whose rows lie one after the other in values.
func Dense(rows, features int, values []float64) (Data, error) {
	return Data{rows: rows, features: features, values: values}, fault.CheckSize("the data", values, rows, features)
}

// Number is a type that Strided can read.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Strided returns the table whose entry (i, k) is values[i*rowStride+k*featureStride].
func Strided[T Number](rows, features int, values []T, rowStride, featureStride int) (Data, error) {
	last := float64(rows-1)*float64(rowStride) + float64(features-1)*float64(featureStride)
	if min(rows, features, rowStride, featureStride) < 0 || rows > 0 && features > 0 && last >= float64(len(values)) {
		return Data{}, fault.Invalid("%d numbers do not hold %d × %d entries at these strides", len(values), rows, features)
	}
	read := func(dst []float64, row int) {
		for k := range dst {
			dst[k] = float64(values[row*rowStride+k*featureStride])
		}
	}
	return Data{rows: rows, features: features, read: read}, nil
}

// Sparse returns the table with this pattern and these stored values.
func Sparse(pattern CSR, values []float64) (Data, error) {
	if err := pattern.CheckShape(); err != nil {
		return Data{}, err
	}
	if err := pattern.CheckEntries(values); err != nil {
		return Data{}, err
	}
	return Data{
		rows: len(pattern.Starts) - 1, features: pattern.Features,
		values: values, starts: pattern.Starts, columns: pattern.Columns,
	}, nil
}

// Of returns a Data as it is, or a copy of any other matrix, which must be neither nil nor empty.
func Of(matrix mat.Matrix) (Data, error) {
	if data, isData := matrix.(Data); isData {
		return data, nil
	}
	if value := reflect.ValueOf(matrix); matrix == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return Data{}, fault.Invalid("the data is nil")
	}
	rows, features := matrix.Dims()
	if rows == 0 || features == 0 {
		return Data{}, fault.Invalid("the data is empty")
	}
	return Dense(rows, features, mat.DenseCopyOf(matrix).RawMatrix().Data)
}

// Computed returns the dense table whose rows read writes when they are needed.
func Computed(rows, features int, read func(dst []float64, row int)) Data {
	return Data{rows: rows, features: features, read: read}
}

// Dims implements [mat.Matrix].
func (d Data) Dims() (rows, features int) { return d.rows, d.features }

// At implements [mat.Matrix].
func (d Data) At(i, j int) float64 {
	values, columns := d.Row(i, d.Scratch())
	if !d.IsSparse() {
		return values[j]
	}
	if at, isStored := slices.BinarySearch(columns, int64(j)); isStored {
		return values[at]
	}
	return 0
}

// T implements [mat.Matrix].
func (d Data) T() mat.Matrix { return mat.Transpose{Matrix: d} }

// Len returns the number of rows.
func (d Data) Len() int { return d.rows }

// Features returns the number of columns.
func (d Data) Features() int { return d.features }

// IsSparse reports whether the table stores only some of its entries.
func (d Data) IsSparse() bool { return d.starts != nil }

// Width returns how many entries a typical row stores.
func (d Data) Width() int {
	if d.IsSparse() {
		return d.entries()/max(d.rows, 1) + 1
	}
	return d.features
}

func (d Data) entries() int { return int(d.starts[d.rows] - d.starts[0]) }

// Row returns the values that row i stores and, if the table is sparse, their
// columns. They must not be changed. A dense row may be written to scratch,
// which must come from Scratch.
func (d Data) Row(i int, scratch []float64) (values []float64, columns []int64) {
	switch {
	case d.IsSparse():
		from, to := d.starts[i], d.starts[i+1]
		return d.values[from:to], d.columns[from:to]
	case d.read != nil:
		d.read(scratch[:d.features], d.first+i)
		return scratch[:d.features], nil
	}
	return d.values[i*d.features:][:d.features], nil
}

// Scratch returns the space that Row needs. Each goroutine needs its own.
func (d Data) Scratch() []float64 {
	if d.read == nil {
		return nil
	}
	return make([]float64, d.features)
}

// Slice returns the rows from first up to end, without copying them.
func (d Data) Slice(first, end int) Data {
	d.rows = end - first
	switch {
	case d.IsSparse():
		d.starts = d.starts[first : end+1]
	case d.read != nil:
		d.first += first
	default:
		d.values = d.values[first*d.features : end*d.features]
	}
	return d
}

// Dense returns all entries, row by row. They must not be changed, since they
// are copied only if they are not stored in that way.
func (d Data) Dense(job *compute.Job) []float64 {
	if !d.IsSparse() && d.read == nil {
		return d.values
	}
	dense := job.Floats(d.rows * d.features)
	for i := range d.rows {
		d.Expand(dense[i*d.features:][:d.features], i)
	}
	return dense
}

// Expand writes all entries of row i to dst.
func (d Data) Expand(dst []float64, i int) {
	values, columns := d.Row(i, dst)
	if !d.IsSparse() {
		copy(dst, values)
		return
	}
	clear(dst)
	for at, column := range columns {
		dst[column] = values[at]
	}
}

// Sparse returns the pattern and the stored values of a sparse table, or nothing for a dense one.
func (d Data) Sparse(job *compute.Job) (CSR, []float64) {
	if !d.IsSparse() {
		return CSR{}, nil
	}
	from, to := d.starts[0], d.starts[d.rows]
	starts := d.starts
	if from != 0 {
		starts = job.Int64s(d.rows + 1)
		for i := range starts {
			starts[i] = d.starts[i] - from
		}
	}
	return CSR{d.features, starts, d.columns[from:to]}, d.values[from:to]
}
