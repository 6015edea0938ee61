package layerwise

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

var single = simd.Precision{Single: true}

// The numbers in a cell and in a pair.
const (
	cellSize = 2 * simd.Cell
	pairSize = 2 * simd.Pair
)

// sheet is a matrix of float32. Zeros fill each row up to whole pairs, and any numbers the rows up to whole strips.
type sheet struct {
	simd.View
	rows, columns int
}

// wordsFor returns the stride of a sheet.
func wordsFor(columns int) int { return tile.Count(columns, pairSize) * simd.Pair }

func sizeOf(rows, columns int) int { return tile.Pad(rows, simd.StripRows) * wordsFor(columns) }

func newSheet(job *ntkcore.Job, rows, columns int) sheet {
	return sheet{simd.View{Data: job.Floats(sizeOf(rows, columns)), Stride: wordsFor(columns)}, rows, columns}
}

func sheetOf(job *ntkcore.Job, m linalg.Matrix) sheet {
	s := newSheet(job, m.Rows, m.Cols)
	for i := range m.Rows {
		narrow(s.row(i), linalg.Row(m, i))
	}
	return s
}

// words returns row i with its padding.
func (s sheet) words(i int) []float64 { return s.Row(i, s.Stride) }

func (s sheet) row(i int) []float32 { return simd.Floats(s.words(i))[:s.columns] }

// cleared returns row i, after setting its padding to 0.
func (s sheet) cleared(i int) []float32 {
	clear(simd.Floats(s.words(i))[s.columns:])
	return s.row(i)
}

func (s sheet) matrix(job *ntkcore.Job) linalg.Matrix {
	m := linalg.New(job, s.rows, s.columns)
	for i := range s.rows {
		widen(linalg.Row(m, i), s.row(i))
	}
	return m
}

func narrow(dst []float32, src []float64) {
	for k, value := range src {
		dst[k] = float32(value)
	}
}

func widen(dst []float64, src []float32) {
	for k, value := range src {
		dst[k] = float64(value)
	}
}

// squaredNorm keeps four sums, so that an addition need not wait for the last.
func (s sheet) squaredNorm(i int) float64 {
	var a, b, c, d float64
	for rest := simd.Floats(s.words(i))[:tile.Pad(s.columns, 4)]; len(rest) >= 4; rest = rest[4:] {
		a += float64(rest[0]) * float64(rest[0])
		b += float64(rest[1]) * float64(rest[1])
		c += float64(rest[2]) * float64(rest[2])
		d += float64(rest[3]) * float64(rest[3])
	}
	return a + b + (c + d)
}

// panelsOf returns the right factor that gives the products with each row of m.
func panelsOf(job *ntkcore.Job, m linalg.Matrix) simd.Panels {
	b := simd.Panels{Count: wordsFor(m.Rows) / simd.Cell, Terms: tile.Pad(m.Cols, 2*simd.GroupWords)}
	b.Data = job.Floats(b.Count * b.Terms * simd.Cell)
	numbers := simd.Floats(b.Data)
	for j := range m.Rows {
		for k, value := range linalg.Row(m, j) {
			numbers[(j/cellSize*b.Terms+k)*cellSize+j%cellSize] = float32(value)
		}
	}
	return b
}

// storage lends sheets, and uses their memory again, since fresh memory costs as much as a narrow layer.
type storage struct {
	job  *ntkcore.Job
	free [][]float64
}

// take returns a sheet that holds any numbers.
func (s *storage) take(rows, columns int) sheet {
	taken, size, best := sheet{simd.View{Stride: wordsFor(columns)}, rows, columns}, sizeOf(rows, columns), -1
	if size == 0 {
		return taken
	}
	for k, block := range s.free {
		if len(block) >= size && (best < 0 || len(block) < len(s.free[best])) {
			best = k
		}
	}
	if best < 0 {
		taken.Data = s.job.Floats(size + size/8) // the next batch may be a little larger
		return taken
	}
	taken.Data = s.free[best]
	s.free = slices.Delete(s.free, best, best+1)
	return taken
}

// give takes back the sheets of a state, unless any of the others still holds them.
func (s *storage) give(done state, others ...state) {
	for _, own := range done.streams {
		if len(own.Data) > 0 && !slices.ContainsFunc(others, func(other state) bool { return other.holds(own) }) {
			s.free = append(s.free, own.Data)
		}
	}
}
