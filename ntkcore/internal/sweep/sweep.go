// Package sweep inverts a covariance on one thread, by blocks of Gauss-Jordan pivots.
//
// That takes as many operations as a Cholesky factor and its inverse, but nearly all are one
// matrix product. At a few hundred rows, one matrix per core is then far faster than a threaded LAPACK.
package sweep

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Pivots is how many rows go at a time.
const Pivots = 32

// Stride returns the stride for matrices of an order. It keeps their rows apart in the cache.
func Stride(order int) int { return order + 8 }

// Inverter holds the room for the work on matrices up to some order, a multiple of simd.Panel.
type Inverter struct {
	be                      *simd.Backend
	rows, whitened, negated simd.View // Pivots rows each
	root, transposed        simd.View // L⁻¹ of the pivots' block
}

// Room returns the length of the storage for NewInverter.
func Room(order int) int { return 3*Pivots*Stride(order) + 2*Pivots*Pivots }

// NewInverter lays an Inverter over storage.
func NewInverter(be *simd.Backend, order int, storage []float64) *Inverter {
	take := func(stride int) simd.View {
		view := simd.View{Data: storage[:Pivots*stride], Stride: stride}
		storage = storage[len(view.Data):]
		return view
	}
	stride := Stride(order)
	return &Inverter{be, take(stride), take(stride), take(stride), take(Pivots), take(Pivots)}
}

// AddProducts adds aᵀb, for this many rows of each, to the lower triangle of dst. It also
// changes some entries above the diagonal.
func AddProducts(be *simd.Backend, dst, a, b simd.View, order, terms int) {
	for i := 0; i < order; i += 8 {
		be.Outer(dst.At(i, 0), a.At(0, i), b, simd.Panel, tile.Count(i+8, simd.Panel), terms, true)
	}
}

// Mirror copies the lower triangle of m over the upper one.
func Mirror(be *simd.Backend, m simd.View, order int) {
	for i := 0; i < order; i += 8 {
		be.Transpose(m.At(0, i), m.At(i, 0), 8, i)
		for r := i; r < i+8; r++ {
			for c := i; c < r; c++ {
				m.Data[c*m.Stride+r] = m.Data[r*m.Stride+c]
			}
		}
	}
}

// Invert overwrites the lower triangle of m with that of minus its inverse, and returns its
// log determinant. That is NaN if m is not positive definite.
func (s *Inverter) Invert(m simd.View, order int) (logDet float64) {
	for first := 0; first < order && !math.IsNaN(logDet); first += Pivots {
		logDet += s.sweep(m, order, first, min(Pivots, order-first))
	}
	return logDet
}

// sweep eliminates count rows R, whose own block is LLᵀ. With W = L⁻¹R, the rest loses WᵀW, and
// those rows become L⁻ᵀW. Putting -1 in the place of their block makes that -(LLᵀ)⁻¹.
func (s *Inverter) sweep(m simd.View, order, first, count int) (logDet float64) {
	end, panels := first+count, order/simd.Panel
	logDet = s.invertRoot(m.At(first, first), count)
	for r := range count {
		row := s.rows.Row(r, order)
		copy(row, m.Row(first+r, first))
		clear(row[first:end])
		row[first+r] = -1
	}
	if end < order {
		s.be.Transpose(s.rows.At(0, end), m.At(end, first), order-end, count)
	}
	for r := 0; r < count; r += 8 {
		s.be.Outer(s.whitened.At(r, 0), s.transposed.At(0, r), s.rows, simd.Panel, panels, r+8, false)
	}
	s.be.Binary(simd.Multiply, s.negated, minusOne, true, s.whitened, count, order)
	for i := 0; i < order; i += 8 {
		if i < first || i >= end {
			s.be.Outer(m.At(i, 0), s.negated.At(0, i), s.whitened, simd.Panel, tile.Count(i+8, simd.Panel), count, true)
		}
	}
	for r := 0; r < count; r += 8 {
		s.be.Outer(s.rows.At(r, 0), s.root.At(r, r), s.whitened.At(r, 0), simd.Panel, panels, count-r, false)
	}
	for r := range count {
		copy(m.Row(first+r, end), s.rows.Row(r, end))
	}
	if end < order {
		s.be.Transpose(m.At(end, first), s.rows.At(0, end), count, order-end)
	}
	return logDet
}

var minusOne = simd.View{Data: []float64{-1}}

// invertRoot finds L⁻¹ of a block, one row after the other. Row i of L is L⁻¹ times the block's row.
func (s *Inverter) invertRoot(block simd.View, count int) (logDet float64) {
	clear(s.root.Data)
	for i := range count {
		given, row := block.Row(i, i+1), s.root.Row(i, i+1)
		pivot := given[i]
		for j := range i {
			earlier := s.root.Row(j, j+1)
			entry := floats.Dot(earlier, given[:j+1])
			pivot -= entry * entry
			floats.AddScaled(row[:j+1], -entry, earlier)
		}
		if !(pivot > 0) {
			return math.NaN()
		}
		row[i] = 1
		floats.Scale(1/math.Sqrt(pivot), row)
		logDet += math.Log(pivot)
	}
	s.be.Transpose(s.transposed, s.root, count, count)
	return logDet
}
