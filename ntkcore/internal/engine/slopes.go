package engine

import (
	"math"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/table"
)

// recursionSlopes returns the derivatives of Recursion in the angle, which stay
// finite where those in the cosine do not.
func recursionSlopes(depth int, angle float64) (da, db float64) {
	a := math.Cos(angle)
	b := 1.0
	da = -math.Sin(angle)
	speed := 1.0 // the current angle's derivative
	for range depth {
		gap := reluGap(angle)
		kappa0 := 1 - angle/math.Pi
		kappa1 := 1 - 2*gap
		fall := kappa0 * math.Sin(angle) * speed // of kappa1
		da = da*kappa0 - a*speed/math.Pi - fall
		db = db*kappa0 - b*speed/math.Pi
		a = a*kappa0 + kappa1
		b = b*kappa0 + 1
		angle = table.Angle(gap)
		if angle > 0 {
			speed = fall / math.Sin(angle)
		}
	}
	return da, db
}

// slopesKey names a table of slopes by that of the values.
type slopesKey struct {
	values any
	cusp   float64
}

// cuspGap is that below which a gradient in the rows takes the mean of the slopes on either side.
const cuspGap = 0x1p-50

// slopes tabulates the derivatives of profile in the cosine.
func slopes(depth int, cusp float64) *simd.Table {
	layers := float64(depth + 1)
	return slopesTable(slopesKey{depthKey(depth), cusp}, layers, layers, func(gap float64) (float64, float64) {
		return recursionSlopes(depth, table.Angle(gap))
	})
}

// slopesTable turns derivatives in the angle into those in the cosine, over some size. Those are infinite
// at gap 0, and count as 0 for gaps below the key's cusp, which must be a power of two.
func slopesTable(key slopesKey, layers, size float64, byAngle table.Func) *simd.Table {
	return table.Cached(key, func() table.Func {
		sketch := table.Sketch(byAngle, 1/layers)
		return func(gap float64) (float64, float64) {
			magnitude := math.Abs(gap)
			if magnitude < key.cusp {
				return 0, 0
			}
			da, db := sketch(gap)
			factor := -1 / (2 * math.Sqrt(magnitude*(1-magnitude)) * size)
			return factor * da, factor * db
		}
	})
}
