package simd

import "unsafe"

// The shape of [Lanes.MatMul]: its rows come in strips, and their terms in groups of words.
const (
	StripRows  = 6
	GroupWords = 4
)

// Floats views words as float32s.
func Floats(words []float64) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(words))), 2*len(words))
}

// Panels is the right factor of a product. Each panel has a cell of columns for one term after the other.
type Panels struct {
	Data  []float64
	Count int // an even number
	Terms int // a whole number of groups
}

// MatMul sets rows of c, a whole number of strips, to the product of those of a with b.
// The cell of panel p lies p·step words into a row of c. A row of a holds its terms one after the other.
func (l Lanes) MatMul(c View, step int, a View, b Panels, rows int) {
	// One panel's terms stay in the first-level cache, and the rows' in the second.
	const termsPerPass, rowsPerPass = 256, 32 * StripRows
	perWord := l.Lanes() / Cell
	if rows%StripRows != 0 || b.Count%2 != 0 || b.Terms%(GroupWords*perWord) != 0 || step < Cell {
		panic("simd: bad block size")
	}
	for i := 0; i < rows; i += rowsPerPass {
		height := min(rowsPerPass, rows-i)
		for k := 0; k < b.Terms; k += termsPerPass {
			terms := min(termsPerPass, b.Terms-k)
			left := a.At(i, k/perWord).span(height, terms/perWord)
			for panel := 0; panel < b.Count; panel += 2 {
				right := start(b.Data[(panel*b.Terms+k)*Cell:], (b.Terms+terms)*Cell)
				l.routines.matmul(c.At(i, panel*step).span(height, step+Cell), c.Stride, step, left, a.Stride,
					right, b.Terms*Cell, terms/perWord/GroupWords, height/StripRows, k)
			}
		}
	}
}

func matmulPortable[T float](c *float64, ldc, cstep int, a *float64, lda int, b *float64, step, groups, strips, accumulate int) {
	lanes := lanesOf[T]()
	terms := groups * GroupWords * lanes / Cell
	for panel := range 2 {
		right := cells[T](wordAt(b, panel*step), terms)
		for i := range strips * StripRows {
			sums := cells[T](wordAt(c, i*ldc+panel*cstep), 1)
			if accumulate == 0 {
				clear(sums)
			}
			for k, own := range unsafe.Slice((*T)(unsafe.Pointer(wordAt(a, i*lda))), terms) {
				for lane, other := range right[k*lanes:][:lanes] {
					sums[lane] += own * other
				}
			}
		}
	}
}
