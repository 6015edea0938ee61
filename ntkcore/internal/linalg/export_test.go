package linalg

import "testing"

// UseFactorBlock sets the side of a factorisation's blocks, until the test ends.
func UseFactorBlock(t *testing.T, side int) {
	usual := factorBlock
	factorBlock = side
	t.Cleanup(func() { factorBlock = usual })
}
