package simd

import (
	"slices"
	"unsafe"
)

// PairLayout says where the pairs of a row lie: step words after each other, with a pair's
// second cell apart words after its first.
type PairLayout struct{ Step, Apart int }

// Gather sets the pairs of dst, in float64, to a weighted sum of rows of src, which start at the offsets.
func (be *Backend) Gather(dst, src []float64, layout PairLayout, offsets []int, weights []float64) {
	count := len(dst) / Pair
	if count < 1 || min(layout.Step, layout.Apart, slices.Min(offsets)) < 0 {
		panic("simd: bad rows")
	}
	words := slices.Max(offsets) + (count-1)*layout.Step + layout.Apart + Cell
	be.gather(&dst[0], start(src, words), &offsets[0], start(weights, len(offsets)), len(offsets), layout.Step, layout.Apart, count)
}

func gatherPortable(dst, src *float64, offsets *int, weights *float64, taps, step, apart, count int) {
	for cell := range 2 * count {
		var sums [Cell]float64
		for tap, offset := range unsafe.Slice(offsets, taps) {
			for lane, value := range cellAt(src, offset+cell/2*step+cell%2*apart) {
				sums[lane] += *wordAt(weights, tap) * value
			}
		}
		*cellAt(dst, cell*Cell) = sums
	}
}
