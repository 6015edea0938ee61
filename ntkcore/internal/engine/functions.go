package engine

import (
	"math"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/table"
)

// functionKey names a table of a Program.
type functionKey struct {
	op        Op
	parameter float64
}

func functionTable(op Op, parameter float64) *simd.Table {
	switch op {
	case Profile:
		return profile(int(parameter))
	case Slopes:
		return slopes(int(parameter), simd.Smallest)
	}
	return table.Cached(functionKey{op, parameter}, func() table.Func {
		return map[Op]table.Func{
			Kink:    func(gap float64) (float64, float64) { return kink(parameter, gap) },
			Arcsine: arcsine,
			Decay:   decay,
		}[op]
	})
}

func arcsine(gap float64) (ratio, derivative float64) {
	size := math.Abs(gap)
	if size == 0 {
		return math.Pi / 2, 0
	}
	cosine, sine := 1-2*size, 2*math.Sqrt(size*(1-size))
	return math.Atan2(cosine, sine) / cosine, 1 / sine
}

func decay(gap float64) (value, ratio float64) {
	t := 128 * math.Abs(gap)
	if t == 0 {
		return 1, 1
	}
	return math.Exp(-t), -math.Expm1(-t) / t
}
