// Package small solves symmetric systems of a few dozen equations, eight at a time.
// At these orders, the calls of LAPACK would cost more than their arithmetic.
//
// Each system has one lane of every cell. A vector is a slice of cells.
package small

import (
	"math"

	"fastntk/ntkcore/internal/simd"
)

// Lanes is how many systems go together, and so the numbers in a cell.
const Lanes = simd.Cell

var (
	ones      = []float64{1, 1, 1, 1, 1, 1, 1, 1}
	minusOnes = []float64{-1, -1, -1, -1, -1, -1, -1, -1}
)

// Cell returns entry i of a vector.
func Cell(vector []float64, i int) []float64 { return vector[i*Lanes:][:Lanes] }

// Triangle holds the lower triangles of symmetric matrices, row after row.
type Triangle []float64

// Size returns the length of a Triangle of this order.
func Size(order int) int { return order * (order + 1) / 2 * Lanes }

// Row returns row i, up to the diagonal.
func (t Triangle) Row(i int) []float64 { return t[Size(i):Size(i+1)] }

// Pack fills t, of the given order, from up to Lanes square matrices of that order or more.
func (t Triangle) Pack(be *simd.Backend, order int, matrices []float64, side int) {
	area := side * side
	for i := range order {
		be.Transpose(simd.View{Data: t.Row(i), Stride: Lanes}, simd.View{Data: matrices[i*side:], Stride: area}, len(matrices)/area, i+1)
	}
}

// Unpack is the opposite of Pack.
func (t Triangle) Unpack(be *simd.Backend, order int, matrices []float64, side int) {
	area := side * side
	for i := range order {
		be.Transpose(simd.View{Data: matrices[i*side:], Stride: area}, simd.View{Data: t.Row(i), Stride: Lanes}, i+1, len(matrices)/area)
	}
}

// Multiply sets dst to minus the matrices times v.
func (t Triangle) Multiply(be *simd.Backend, dst, v []float64) {
	clear(dst)
	for i := range len(v) / Lanes {
		row := t.Row(i)
		be.Eliminate(Cell(dst, i), row, v[:len(row)], ones)
		be.SubtractScaled(dst, Cell(v, i), row[:i*Lanes])
	}
}

// Dot sets the cell dst to the products of two vectors.
func Dot(be *simd.Backend, dst, a, b []float64) {
	clear(dst)
	be.Eliminate(dst, a, b, minusOnes)
}

// Factor is Cholesky's LLᵀ.
type Factor struct {
	L        Triangle // before Factorize, the matrices
	be       *simd.Backend
	order    int
	inverses []float64 // of L's diagonal
}

// NewFactor returns room for matrices of this order.
func NewFactor(be *simd.Backend, order int) *Factor {
	return &Factor{make(Triangle, Size(order)), be, order, make([]float64, order*Lanes)}
}

// Factorize overwrites the matrices with their factors. From its first pivot that is not
// positive, a lane holds NaN.
func (f *Factor) Factorize() {
	for j := range f.order {
		known, pivots, inverses := f.L.Row(j)[:j*Lanes], Cell(f.L.Row(j), j), Cell(f.inverses, j)
		f.be.Eliminate(pivots, known, known, ones)
		for lane, pivot := range pivots {
			if pivot == 0 {
				pivot = math.NaN()
			}
			pivots[lane] = math.Sqrt(pivot)
			inverses[lane] = 1 / pivots[lane]
		}
		if below := f.order - j - 1; below > 0 {
			f.be.EliminateColumn(f.L[Size(j+1):], j+2, below, known, inverses)
		}
	}
}

// Forward overwrites x with L⁻¹x. A short x meets only the first rows and columns.
func (f *Factor) Forward(x []float64) {
	for i := range len(x) / Lanes {
		f.be.Eliminate(Cell(x, i), f.L.Row(i), x[:i*Lanes], Cell(f.inverses, i))
	}
}

// Backward is Forward for Lᵀ.
func (f *Factor) Backward(x []float64) {
	for i := len(x)/Lanes - 1; i >= 0; i-- {
		f.be.Eliminate(Cell(x, i), nil, nil, Cell(f.inverses, i))
		f.be.SubtractScaled(x, Cell(x, i), f.L.Row(i)[:i*Lanes])
	}
}
