package gaussian

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
)

// Scale says that each target is its mean plus its deviation times a standardised one.
type Scale struct {
	Means      []float64 `json:"means"`
	Deviations []float64 `json:"deviations"`
}

// ScaleOf returns the weighted moments of each column of y, which has a row for each weight. The deviation
// is 1 for a constant, whose mean is exact. With common, all columns get the root mean square of their deviations.
func ScaleOf(y linalg.Matrix, weights []float64, common bool) Scale {
	s := Scale{make([]float64, y.Cols), make([]float64, y.Cols)}
	for target := range y.Cols {
		s.Means[target], s.Deviations[target] = Moments(y, target, weights)
	}
	typical := floats.Norm(s.Deviations, 2) / math.Sqrt(float64(y.Cols))
	for target := range s.Deviations {
		if common {
			s.Deviations[target] = typical
		}
		if s.Deviations[target] == 0 {
			s.Deviations[target] = 1
		}
	}
	return s
}

// Check reports an error unless s is a scale for this number of targets.
func (s Scale) Check(targets int) error {
	if targets < 1 || len(s.Means) != targets || len(s.Deviations) != targets || !(floats.Min(s.Deviations) > 0) {
		return fault.Invalid("each of %d targets needs a mean and a positive deviation", targets)
	}
	return nil
}

// Standardize takes targets out of their own units, in place, and returns them.
func (s Scale) Standardize(y linalg.Matrix) linalg.Matrix {
	for i := range y.Rows {
		row := linalg.Row(y, i)
		for target, value := range row {
			row[target] = (value - s.Means[target]) / s.Deviations[target]
		}
	}
	return y
}

// Restore undoes Standardize.
func (s Scale) Restore(y linalg.Matrix) linalg.Matrix {
	for i := range y.Rows {
		row := linalg.Row(y, i)
		for target, value := range row {
			row[target] = s.Means[target] + s.Deviations[target]*value
		}
	}
	return y
}

// Moments returns the weighted mean and deviation of one column of y.
func Moments(y linalg.Matrix, target int, weights []float64) (mean, deviation float64) {
	// Measured from the first value, a constant is exactly zero. In units of the
	// spread, no square overflows.
	origin, spread := y.Data[target], 0x1p-1022
	for i := range y.Rows {
		spread = max(spread, math.Abs(y.Data[i*y.Stride+target]-origin))
	}
	heaviest := floats.Max(weights)
	average := func(of func(value float64) float64) float64 {
		var sum, total float64
		for i, weight := range weights {
			share := weight / heaviest
			sum += share * of((y.Data[i*y.Stride+target]-origin)/spread)
			total += share
		}
		return sum / total
	}
	centre := average(func(value float64) float64 { return value })
	variance := average(func(value float64) float64 { return (value - centre) * (value - centre) })
	return origin + spread*centre, spread * math.Sqrt(variance)
}
