package gp

import (
	"iter"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// Matrix is a dense matrix that, unlike a mat.Dense, may be empty. Those that
// this package takes hold their rows one after the other, without padding.
type Matrix = blas64.General

// MatrixOf lays a matrix over values.
func MatrixOf(rows, columns int, values []float64) (Matrix, error) {
	return shaped(rows, columns, values), fault.CheckSize("a matrix", values, rows, columns)
}

func shaped(rows, columns int, values []float64) Matrix {
	return Matrix{Rows: rows, Cols: columns, Stride: columns, Data: values}
}

func newMatrix(job *ntkcore.Job, rows, columns int) Matrix {
	return shaped(rows, columns, job.Floats(rows*columns))
}

func copyOf(job *ntkcore.Job, m Matrix) Matrix {
	twin := newMatrix(job, m.Rows, m.Cols)
	for i := range m.Rows {
		copy(rowOf(twin, i), rowOf(m, i))
	}
	return twin
}

func checkShape(name string, m Matrix, rows, columns int) error {
	if m.Rows != rows || m.Cols != columns || m.Stride != columns {
		return fault.Invalid("%s is %d × %d, but must be %d × %d and unpadded", name, m.Rows, m.Cols, rows, columns)
	}
	return fault.CheckSize(name, m.Data, rows, columns)
}

func rowOf(m Matrix, i int) []float64 { return m.Data[i*m.Stride:][:m.Cols] }

// rowsOf returns a view of the rows from first up to end of an unpadded matrix.
func rowsOf(m Matrix, first, end int) Matrix {
	return shaped(end-first, m.Cols, m.Data[first*m.Cols:end*m.Cols])
}

// blockOf returns a view of the block at row i and column j.
func blockOf(m Matrix, i, j, rows, columns int) Matrix {
	block := Matrix{Rows: rows, Cols: columns, Stride: m.Stride}
	if rows > 0 && columns > 0 {
		block.Data = m.Data[i*m.Stride+j:]
	}
	return block
}

func takeRows(job *ntkcore.Job, m Matrix, rows []int) Matrix {
	taken := newMatrix(job, len(rows), m.Cols)
	for at, i := range rows {
		copy(rowOf(taken, at), rowOf(m, i))
	}
	return taken
}

func take(job *ntkcore.Job, values []float64, at []int) []float64 {
	return takeRows(job, shaped(len(values), 1, values), at).Data
}

func isEmpty(m Matrix) bool { return m.Rows == 0 || m.Cols == 0 }

func upperOf(m Matrix) blas64.Triangular {
	return blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: m.Rows, Stride: m.Stride, Data: m.Data}
}

func symmetricOf(m Matrix) blas64.Symmetric {
	return blas64.Symmetric{Uplo: blas.Upper, N: m.Rows, Stride: m.Stride, Data: m.Data}
}

// addProduct adds factor·op(a)·op(b) to dst.
func addProduct(dst Matrix, factor float64, opA blas.Transpose, a Matrix, opB blas.Transpose, b Matrix) {
	if !isEmpty(a) && !isEmpty(b) {
		blas64.Gemm(opA, opB, factor, a, b, 1, dst)
	}
}

// addSquare adds factor·op(a)·op(a)ᵀ to the upper triangle of dst.
func addSquare(dst Matrix, factor float64, op blas.Transpose, a Matrix) {
	if !isEmpty(a) {
		blas64.Syrk(op, factor, a, 1, symmetricOf(dst))
	}
}

// inner returns the sum of the products of two unpadded matrices' entries.
func inner(a, b Matrix) float64 { return floats.Dot(a.Data, b.Data) }

// mirror copies one triangle of a square matrix over the other, in blocks that suit the cache.
func mirror(m Matrix, from blas.Uplo) {
	const side = 64
	fromRow, fromColumn := m.Stride, 1
	if from == blas.Upper {
		fromRow, fromColumn = fromColumn, fromRow
	}
	for top, bottom := range ranges(m.Rows, side) {
		for left, right := range ranges(bottom, side) {
			for j := left; j < right; j++ {
				for i := max(top, j+1); i < bottom; i++ {
					m.Data[j*fromRow+i*fromColumn] = m.Data[i*fromRow+j*fromColumn]
				}
			}
		}
	}
}

// ranges cuts 0 to n into pieces of at most size, and yields their ends.
func ranges(n, size int) iter.Seq2[int, int] {
	return func(yield func(first, end int) bool) {
		for first := 0; first < n; first += size {
			if !yield(first, min(first+size, n)) {
				return
			}
		}
	}
}

// blockRows returns how many rows of the given width take about 16 MB.
func blockRows(width int) int { return max((1<<21)/max(width, 1), 64) }

// inBlocks calls do for each range of at most size rows, with a scope for its temporaries.
func inBlocks(job *ntkcore.Job, n, size int, do func(job *ntkcore.Job, first, end int) error) error {
	scope := job.Scope()
	defer scope.Release()
	for first, end := range ranges(n, size) {
		if err := job.Context.Err(); err != nil {
			return err
		}
		if err := do(scope, first, end); err != nil {
			return err
		}
		scope.Release()
	}
	return nil
}

// forEach calls do for 0 to n on the job's threads, in tasks of the given size.
func forEach(job *ntkcore.Job, n, size int, do func(i int)) error {
	return job.Parallel(n, size, func(first, end int) error {
		for i := first; i < end; i++ {
			do(i)
		}
		return nil
	})
}

// sequence returns the numbers from 0 up to n.
func sequence(job *ntkcore.Job, n int) []int {
	numbers := job.Ints(n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
