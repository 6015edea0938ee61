// Package linalg holds dense matrices, and the Cholesky factor of a covariance.
//
// Large products and factorisations go through gonum's blas64 and lapack64.
package linalg

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
)

// Matrix is a dense matrix that, unlike a mat.Dense, may be empty. Those that
// this package takes hold their rows one after the other, without padding.
type Matrix = blas64.General

// MatrixOf lays a matrix over values.
func MatrixOf(rows, columns int, values []float64) (Matrix, error) {
	return Shaped(rows, columns, values), fault.CheckSize("a matrix", values, rows, columns)
}

// Shaped is MatrixOf for values that are known to have the right length.
func Shaped(rows, columns int, values []float64) Matrix {
	return Matrix{Rows: rows, Cols: columns, Stride: columns, Data: values}
}

// New returns a matrix of zeros, in memory from job.
func New(job *ntkcore.Job, rows, columns int) Matrix {
	return Shaped(rows, columns, job.Floats(rows*columns))
}

// Copy returns an unpadded copy.
func Copy(job *ntkcore.Job, m Matrix) Matrix {
	twin := New(job, m.Rows, m.Cols)
	for i := range m.Rows {
		copy(Row(twin, i), Row(m, i))
	}
	return twin
}

// CheckShape reports an error unless m is unpadded and has this shape.
func CheckShape(name string, m Matrix, rows, columns int) error {
	if m.Rows != rows || m.Cols != columns || m.Stride != columns {
		return fault.Invalid("%s is %d × %d, but must be %d × %d and unpadded", name, m.Rows, m.Cols, rows, columns)
	}
	return fault.CheckSize(name, m.Data, rows, columns)
}

// Row returns a view of row i.
func Row(m Matrix, i int) []float64 { return m.Data[i*m.Stride:][:m.Cols] }

// Rows returns a view of the rows from first up to end of an unpadded matrix.
func Rows(m Matrix, first, end int) Matrix {
	return Shaped(end-first, m.Cols, m.Data[first*m.Cols:end*m.Cols])
}

// Block returns a view of the block at row i and column j.
func Block(m Matrix, i, j, rows, columns int) Matrix {
	block := Matrix{Rows: rows, Cols: columns, Stride: m.Stride}
	if rows > 0 && columns > 0 {
		block.Data = m.Data[i*m.Stride+j:]
	}
	return block
}

// TakeRows returns a copy of the rows at these positions.
func TakeRows(job *ntkcore.Job, m Matrix, rows []int) Matrix {
	taken := New(job, len(rows), m.Cols)
	for at, i := range rows {
		copy(Row(taken, at), Row(m, i))
	}
	return taken
}

// Take returns a copy of the values at these positions.
func Take(job *ntkcore.Job, values []float64, at []int) []float64 {
	return TakeRows(job, Shaped(len(values), 1, values), at).Data
}

func isEmpty(m Matrix) bool { return m.Rows == 0 || m.Cols == 0 }

// Upper views a square matrix as its upper triangle.
func Upper(m Matrix) blas64.Triangular {
	return blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: m.Rows, Stride: m.Stride, Data: m.Data}
}

func symmetricOf(m Matrix) blas64.Symmetric {
	return blas64.Symmetric{Uplo: blas.Upper, N: m.Rows, Stride: m.Stride, Data: m.Data}
}

// AddProduct adds factor·op(a)·op(b) to dst.
func AddProduct(dst Matrix, factor float64, opA blas.Transpose, a Matrix, opB blas.Transpose, b Matrix) {
	if !isEmpty(a) && !isEmpty(b) {
		blas64.Gemm(opA, opB, factor, a, b, 1, dst)
	}
}

// AddSquare adds factor·op(a)·op(a)ᵀ to the upper triangle of dst.
func AddSquare(dst Matrix, factor float64, op blas.Transpose, a Matrix) {
	if !isEmpty(a) {
		blas64.Syrk(op, factor, a, 1, symmetricOf(dst))
	}
}

// Inner returns the sum of the products of two unpadded matrices' entries.
func Inner(a, b Matrix) float64 { return floats.Dot(a.Data, b.Data) }

// Mirror copies one triangle of a square matrix over the other, in blocks that suit the cache.
func Mirror(m Matrix, from blas.Uplo) {
	const side = 64
	fromRow, fromColumn := m.Stride, 1
	if from == blas.Upper {
		fromRow, fromColumn = fromColumn, fromRow
	}
	for top, bottom := range compute.Ranges(m.Rows, side) {
		for left, right := range compute.Ranges(bottom, side) {
			for j := left; j < right; j++ {
				for i := max(top, j+1); i < bottom; i++ {
					m.Data[j*fromRow+i*fromColumn] = m.Data[i*fromRow+j*fromColumn]
				}
			}
		}
	}
}

// Diagonal returns a copy of a square matrix's diagonal.
func Diagonal(m Matrix) []float64 {
	diagonal := make([]float64, m.Rows)
	for i := range diagonal {
		diagonal[i] = m.Data[i*m.Stride+i]
	}
	return diagonal
}

// AddToDiagonal adds value(i) to each entry (i, i).
func AddToDiagonal(m Matrix, value func(i int) float64) {
	for i := range m.Rows {
		m.Data[i*m.Stride+i] += value(i)
	}
}

// ColumnProducts returns the inner product of each column of a with that of b.
func ColumnProducts(a, b Matrix) []float64 {
	sums := make([]float64, a.Cols)
	for i := range a.Rows {
		right := Row(b, i)
		for j, value := range Row(a, i) {
			sums[j] += value * right[j]
		}
	}
	return sums
}

// ColumnSums returns the sum of each column.
func ColumnSums(m Matrix) []float64 {
	sums := make([]float64, m.Cols)
	for i := range m.Rows {
		floats.Add(sums, Row(m, i))
	}
	return sums
}

// TakeColumns returns a copy of the columns at these positions.
func TakeColumns(job *ntkcore.Job, m Matrix, columns ...int) Matrix {
	taken := New(job, m.Rows, len(columns))
	for i := range m.Rows {
		from, to := Row(m, i), Row(taken, i)
		for at, column := range columns {
			to[at] = from[column]
		}
	}
	return taken
}

// Assign copies src to dst, which has its shape. Either may be padded.
func Assign(dst, src Matrix) {
	if isEmpty(src) {
		return
	}
	for i := range src.Rows {
		copy(Row(dst, i), Row(src, i))
	}
}

// Stack returns a copy of the rows of top and then those of bottom.
func Stack(job *ntkcore.Job, top, bottom Matrix) Matrix {
	return Shaped(top.Rows+bottom.Rows, top.Cols, Join(job, top.Data, bottom.Data))
}

// Column views values as a matrix of one column.
func Column(values []float64) Matrix { return Shaped(len(values), 1, values) }
