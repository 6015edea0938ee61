package simd

import "unsafe"

// Widen converts the float32s in some whole cells to twice as many words of dst.
func (be *Backend) Widen(dst, src []float64) {
	be.widen(start(dst, 2*len(src)), start(src, Cell), len(src)/Cell)
}

func widenPortable(dst, src *float64, groups int) {
	wide := unsafe.Slice(dst, groups*Pair)
	for k, value := range cells[float32](src, groups) {
		wide[k] = float64(value)
	}
}
