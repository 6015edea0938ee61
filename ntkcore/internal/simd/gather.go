package simd

import (
	"slices"
	"unsafe"
)

// PairLayout says where the pairs of a row lie: step words after each other, with a pair's
// second cell apart words after its first.
type PairLayout struct{ Step, Apart int }

// Gather sets the pairs of dst to a weighted sum of rows of src, which start at the offsets. The weights are scalars.
func (l Lanes) Gather(dst, src []float64, layout PairLayout, offsets []int, weights []float64) {
	count := len(dst) / Pair
	if count < 1 || min(layout.Step, layout.Apart, slices.Min(offsets)) < 0 {
		panic("simd: bad rows")
	}
	words := slices.Max(offsets) + (count-1)*layout.Step + layout.Apart + Cell
	l.routines.gather(&dst[0], start(src, words), &offsets[0], start(weights, len(offsets)), len(offsets), layout.Step, layout.Apart, count)
}

func gatherPortable[T float](dst, src *float64, offsets *int, weights *float64, taps, step, apart, count int) {
	for cell := range 2 * count {
		var sums [Pair]T
		for tap, offset := range unsafe.Slice(offsets, taps) {
			for lane, value := range cells[T](wordAt(src, offset+cell/2*step+cell%2*apart), 1) {
				sums[lane] += scalar[T](wordAt(weights, tap)) * value
			}
		}
		copy(cells[T](wordAt(dst, cell*Cell), 1), sums[:])
	}
}
