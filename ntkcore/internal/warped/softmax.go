package warped

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// softmax turns scores into probabilities, and adds the derivatives in its own settings to sum.
type softmax struct {
	s, sum *state
	logits []float64
}

// loss returns a row's log loss, and writes its derivatives in the scores. Of two classes, only the second has a score.
func (m softmax) loss(errors, scores, truth []float64, weight float64) (value float64) {
	isPair := len(scores) == 1
	if isPair {
		scores, truth = []float64{1 - scores[0], scores[0]}, []float64{1 - truth[0], truth[0]}
	}
	for class, score := range scores {
		m.logits[class] = m.s.slope*score + math.Log(m.s.offsets[class])
	}
	total := floats.LogSumExp(m.logits)
	for class, logit := range m.logits {
		value -= weight * truth[class] * (logit - total)
		miss := weight * (math.Exp(logit-total) - truth[class])
		m.sum.offsets[class] += miss
		m.sum.slope += miss * m.s.slope * scores[class]
		if isPair {
			errors[0] = 2 * m.s.slope * miss // the two misses are opposite
		} else {
			errors[class] = m.s.slope * miss
		}
	}
	return value
}
