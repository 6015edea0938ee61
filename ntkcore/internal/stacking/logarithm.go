package stacking

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// leastSkewness is that from which on a target's logarithm gets a model of its own.
const leastSkewness = 1.0

// Logarithm is log(y + Shift).
type Logarithm struct {
	Shift float64 `json:"shift"`
	// Beyond Top the inverse is linear, since one far row could otherwise ruin the error.
	Top float64 `json:"top"`
}

// LogarithmIfSkewed returns one for a target without negative values whose upper tail is long, and else nil.
func LogarithmIfSkewed(y, weights []float64) *Logarithm {
	mean, deviation := gaussian.Moments(linalg.Column(y), 0, weights)
	var cubes, logs, positiveWeight float64
	for i, value := range y {
		cubes += weights[i] * math.Pow((value-mean)/deviation, 3)
		if value > 0 {
			logs += weights[i] * math.Log(value)
			positiveWeight += weights[i]
		}
	}
	if floats.Min(y) < 0 || !(cubes/floats.Sum(weights) >= leastSkewness) {
		return nil
	}
	var l Logarithm
	if small := 0.1 * math.Exp(logs/positiveWeight); floats.Min(y) < small {
		l.Shift = small
	}
	l.Top = math.Log(floats.Max(y) + l.Shift)
	return &l
}

// Of returns the logarithms of the targets.
func (l Logarithm) Of(job *ntkcore.Job, y []float64) []float64 {
	logs := job.Floats(len(y))
	for i, value := range y {
		logs[i] = math.Log(value + l.Shift)
	}
	return logs
}

// Undo takes logarithms back to the target's units, in place.
func (l Logarithm) Undo(logs []float64) {
	for i, log := range logs {
		logs[i] = math.Exp(min(log, l.Top))*(1+max(log-l.Top, 0)) - l.Shift
	}
}
