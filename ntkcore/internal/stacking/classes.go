package stacking

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/trees"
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

// TreeInputs returns two further inputs, each the logarithms of the classes' probabilities but for a constant in each row.
func TreeInputs(job *ntkcore.Job, scores trees.Scores) []linalg.Matrix {
	const leastShare = 0.01
	logs := linalg.Copy(job, calibration.PerClass(job, scores.Shares))
	for at, share := range logs.Data {
		logs.Data[at] = math.Log(max(share, 0)+leastShare) / calibration.UsualSlope
	}
	logits := linalg.New(job, logs.Rows, logs.Cols)
	linalg.Assign(linalg.Block(logits, 0, logs.Cols-scores.Logits.Cols, logs.Rows, scores.Logits.Cols), scores.Logits)
	floats.Scale(1/calibration.UsualSlope, logits.Data)
	return []linalg.Matrix{logits, logs}
}

// SoftmaxPrior returns the prior whose centre trusts all inputs alike.
func SoftmaxPrior(inputs, classes int) calibration.Prior {
	slopes := slices.Repeat([]float64{calibration.UsualSlope / float64(inputs)}, inputs)
	return calibration.Prior{Centre: calibration.Softmax{Slopes: slopes, Offsets: make([]float64, classes)}, SlopeDeviation: slopeDeviation}
}
