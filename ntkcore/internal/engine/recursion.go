package engine

import (
	"math"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/table"
)

// Recursion returns a and b, the two parts of the kernel, for rows at the
// given angle in [0, π]. It is the definition, to which tables are fitted:
//
//	a, b = cosine, 1
//	depth times:  a, b = a·kappa0 + kappa1, b·kappa0 + 1;  cosine = kappa1
//
// It carries the angle, because the cosine would lose digits in every layer.
func Recursion(depth int, angle float64) (a, b float64) {
	a = math.Cos(angle)
	b = 1
	for range depth {
		gap := reluGap(angle)
		kappa0 := 1 - angle/math.Pi
		kappa1 := 1 - 2*gap
		a = a*kappa0 + kappa1
		b = b*kappa0 + 1
		angle = table.Angle(gap)
	}
	return a, b
}

// reluGap returns (1-kappa1)/2, which lies in [0, 1/2].
func reluGap(angle float64) float64 {
	half := math.Sin(angle / 2)
	return half*half - sineExcess(angle)/(2*math.Pi)
}

// sineExcess returns sin(x) - x·cos(x), by its series where the two cancel.
func sineExcess(x float64) float64 {
	if x > 0.5 {
		sin, cos := math.Sincos(x)
		return sin - x*cos
	}
	s := x * x
	return x * s / 3 * (1 - s/10*(1-s/28*(1-s/54*(1-s/88*(1-s/130*(1-s/180))))))
}

type depthKey int

// profile tabulates a and b, each divided by depth+1.
func profile(depth int) *simd.Table {
	layers := float64(depth + 1)
	return table.Cached(depthKey(depth), func() table.Func {
		return table.Sketch(func(gap float64) (float64, float64) {
			a, b := Recursion(depth, table.Angle(gap))
			return a / layers, b / layers
		}, 1/layers)
	})
}
