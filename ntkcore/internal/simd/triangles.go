package simd

import "unsafe"

// The routines here work on cells of float64, as in lanes.go, for small systems of equations.

// Eliminate sets the cell at the start of dst to (dst - Σ_k row[k]·known[k])·factor, where
// row has as many cells as known, which may be none.
func (be *Backend) Eliminate(dst, row, known, factor []float64) {
	row = row[:len(known):len(row)]
	be.eliminate(start(dst, Cell), unsafe.SliceData(row), 0, unsafe.SliceData(known), start(factor, Cell), len(known)/Cell, 1)
}

// EliminateColumn does as Eliminate for count consecutive rows of a packed triangle, of which the
// first has length cells and each further one a cell more. A row's dst follows the cells that known meets.
func (be *Backend) EliminateColumn(rows []float64, length, count int, known, factor []float64) {
	if count < 1 || len(known) >= length*Cell {
		panic("simd: bad column")
	}
	words := (count*length + count*(count-1)/2) * Cell
	be.eliminate(&rows[len(known)], start(rows, words), length*Cell, unsafe.SliceData(known), start(factor, Cell), len(known)/Cell, count)
}

// SubtractScaled subtracts factor, which is one cell, times each cell of src from that of dst.
func (be *Backend) SubtractScaled(dst, factor, src []float64) {
	if terms := len(src) / Cell; terms > 0 {
		be.subtractScaled(start(dst, len(src)), start(factor, Cell), &src[0], terms)
	}
}

func cellAt(p *float64, offset int) *[Cell]float64 {
	return (*[Cell]float64)(unsafe.Pointer(wordAt(p, offset)))
}

func eliminatePortable(dst, rows *float64, step int, known, factor *float64, terms, count int) {
	offset := 0
	for r := range count {
		var sums [Cell]float64
		for k := range terms {
			row, other := cellAt(rows, offset+k*Cell), cellAt(known, k*Cell)
			for lane := range sums {
				sums[lane] += row[lane] * other[lane]
			}
		}
		result := cellAt(dst, offset)
		for lane, sum := range sums {
			result[lane] = (result[lane] - sum) * cellAt(factor, 0)[lane]
		}
		offset += step + r*Cell
	}
}

func subtractScaledPortable(dst, factor, src *float64, terms int) {
	factors := cellAt(factor, 0)
	for k := range terms {
		result := cellAt(dst, k*Cell)
		for lane, value := range cellAt(src, k*Cell) {
			result[lane] -= factors[lane] * value
		}
	}
}
