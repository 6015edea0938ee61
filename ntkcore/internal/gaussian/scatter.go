package gaussian

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Scatter is what the copies of some rows say of the noise alone.
type Scatter struct {
	Count   float64 // of the targets' entries beyond each row's first copy
	Squares float64 // their weighted sum of squares
}

// TotalScatter returns the scatter of all rows together.
func (o Observations) TotalScatter() Scatter {
	return Scatter{floats.Sum(o.Copies) * float64(o.Y.Cols), floats.Sum(o.Scatter)}
}

// Per returns the scatter for a noise that belongs to this weight instead of 1.
func (s Scatter) Per(weight float64) Scatter { return Scatter{s.Count, s.Squares / weight} }

// LogLikelihood returns the log density of the scatter under a noise.
func (s Scatter) LogLikelihood(noise float64) float64 {
	if s.Count == 0 || noise == 0 {
		return 0
	}
	return -(s.Squares/noise + s.Count*math.Log(2*math.Pi*noise)) / 2
}

// Slope returns the derivative of LogLikelihood.
func (s Scatter) Slope(noise float64) float64 { return (s.Squares/noise - s.Count) / (2 * noise) }
