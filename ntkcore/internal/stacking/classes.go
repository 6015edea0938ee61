package stacking

import (
	"math"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/linalg"
)

const (
	softness       = 0.03 // of a score's positive part
	leastScore     = 1e-3
	slopeDeviation = 2.0
)

// SoftmaxInputs returns what a softmax combines, given several predictions of the classes'
// indicators: first each one's scores, and then the logarithms of their soft positive parts.
func SoftmaxInputs(job *ntkcore.Job, predictions []linalg.Matrix) []linalg.Matrix {
	var scores, logs []linalg.Matrix
	for _, prediction := range predictions {
		clipped := calibration.Clipped(job, calibration.PerClass(job, prediction))
		logarithms := linalg.New(job, clipped.Rows, clipped.Cols)
		for at, score := range clipped.Data {
			positive := softness*math.Log1p(math.Exp(score/softness)) + leastScore
			logarithms.Data[at] = math.Log(positive) / calibration.UsualSlope
		}
		scores = append(scores, clipped)
		logs = append(logs, logarithms)
	}
	return append(scores, logs...)
}

// SoftmaxPrior returns the prior whose centre trusts all inputs alike.
func SoftmaxPrior(inputs, classes int) calibration.Prior {
	slopes := slices.Repeat([]float64{calibration.UsualSlope / float64(inputs)}, inputs)
	return calibration.Prior{Centre: calibration.Softmax{Slopes: slopes, Offsets: make([]float64, classes)}, SlopeDeviation: slopeDeviation}
}
