package table

import "math"

// Angle converts a gap, by which the tables are indexed, to its angle.
func Angle(gap float64) float64 {
	angle := 2 * math.Asin(math.Sqrt(math.Abs(gap)))
	if math.Signbit(gap) {
		return math.Pi - angle
	}
	return angle
}
