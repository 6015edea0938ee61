package conv

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// matrices is a worker's room for all pairs of places, with a row for each left one.
type matrices struct {
	storage [][]float64
	work    *simd.CellWork
}

// Their uses. The last three are for derivatives.
const (
	leftWeights = iota
	valuesMatrix
	mixedMatrix // from the left
	resultMatrix
	leftTangent
	valuesTangent
	mixedTangent
	matrixCount
)

func matrixWords(places int) int { return places * tile.Pad(places, simd.BlockCells) * simd.Cell }

func matrixOf(storage []float64, places int) simd.Cells {
	return simd.Cells{Data: storage, RowStep: matrixWords(places) / places, ColumnStep: simd.Cell}
}

func (m *matrices) allocate(job *ntkcore.Job, places int) {
	if places > 0 {
		m.storage, m.work = cutSlices(job, matrixCount, matrixWords(places)), new(simd.CellWork)
	}
}

// toAllLanes writes a cell for each scalar.
func toAllLanes(dst, scalars []float64) {
	for k, word := range scalars {
		cell := (*[simd.Cell]float64)(dst[k*simd.Cell:])
		cell[0], cell[1], cell[2], cell[3], cell[4], cell[5], cell[6], cell[7] = word, word, word, word, word, word, word, word
	}
}

// gather copies the first or the second cell of each pair of a whole sheet to a matrix.
func gather(dst simd.Cells, s *sheet, which int) {
	for t := range s.stretches(0, s.rows()) {
		to := t.left*dst.RowStep + t.right*simd.Cell
		for from := t.first + which*simd.Cell; from < t.first+t.words; from += simd.Pair {
			simd.CopyCell(dst.Data[to:], s.buffer[from:])
			to += dst.RowStep + simd.Cell
		}
	}
}

// scatter copies a matrix to count cells of each pair, from the first or the second on.
func scatter(s *sheet, which, count int, src simd.Cells) {
	for t := range s.stretches(0, s.rows()) {
		from := t.left*src.RowStep + t.right*simd.Cell
		for to := t.first + which*simd.Cell; to < t.first+t.words; to += simd.Pair {
			if simd.CopyCell(s.buffer[to:], src.Data[from:]); count == 2 {
				simd.CopyCell(s.buffer[to+simd.Cell:], src.Data[from:])
			}
			from += src.RowStep + simd.Cell
		}
	}
}

// manyChannels is their number from which the input's dot products are quicker as one product of matrices.
const manyChannels = 16

// allProducts fills a whole sheet with those.
func (w *worker) allProducts(input *sheet) {
	places, channels := w.stages[0].Places.Count(), w.model.Channels
	products, left := matrixOf(w.matrices.storage[resultMatrix], places), matrixOf(w.matrices.storage[leftWeights], places)
	for first := 0; first < channels; first += places { // as many channels as a matrix has room for
		count := min(places, channels-first)
		right := simd.Cells{Data: w.sides.Z[first*simd.Cell:], RowStep: channels * simd.Cell, ColumnStep: simd.Cell}
		if w.sides.Paired {
			left = right
		}
		for p := 0; p < places && !w.sides.Paired; p++ {
			toAllLanes(left.Data[p*left.RowStep:], w.sides.X[p*channels+first:][:count])
		}
		w.lanes.MultiplyCells(products, left, right.T(), places, places, count, first > 0, w.matrices.work)
	}
	clear(input.buffer[:input.words()])
	scatter(input, 0, 1, products)
}
