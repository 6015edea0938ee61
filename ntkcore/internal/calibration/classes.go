// Package calibration turns a regression on the indicators of classes into probabilities.
package calibration

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
)

// Targets returns how many indicators stand for this many classes. Of two, only the second has one.
func Targets(classes int) int {
	if classes == 2 {
		return 1
	}
	return classes
}

// Indicators returns a column of 0 and 1 for each of the Targets.
func Indicators(job *ntkcore.Job, labels []int, classes int) linalg.Matrix {
	y := linalg.New(job, len(labels), Targets(classes))
	for i, label := range labels {
		if classes == 2 {
			y.Data[i] = float64(label)
		} else {
			linalg.Row(y, i)[label] = 1
		}
	}
	return y
}

// Labels returns the class of each row's highest score. It undoes Indicators.
func Labels(job *ntkcore.Job, scores linalg.Matrix) []int {
	labels := job.Ints(scores.Rows)
	for i := range labels {
		if row := linalg.Row(scores, i); len(row) > 1 {
			labels[i] = floats.MaxIdx(row)
		} else if row[0] > 0.5 {
			labels[i] = 1
		}
	}
	return labels
}

// PerClass returns the scores with a column for each class, also where one stood for two.
func PerClass(job *ntkcore.Job, scores linalg.Matrix) linalg.Matrix {
	if scores.Cols > 1 {
		return scores
	}
	both := linalg.New(job, scores.Rows, 2)
	for i, score := range scores.Data {
		both.Data[2*i] = 1 - score
		both.Data[2*i+1] = score
	}
	return both
}

// Clipped returns a copy of the scores, within -1 and 2. An outlying row can have any
// score, and on the wrong side that alone would flatten a slope.
func Clipped(job *ntkcore.Job, scores linalg.Matrix) linalg.Matrix {
	clipped := linalg.Copy(job, scores)
	for at, score := range clipped.Data {
		clipped.Data[at] = min(max(score, -1), 2)
	}
	return clipped
}

// LoneClasses reports for each class whether only one row has it. Places are those of the observations' rows.
func LoneClasses(labels, places []int, classes int) []bool {
	const none, several = -1, -2
	onlyPlace := slices.Repeat([]int{none}, classes)
	for i, label := range labels {
		if onlyPlace[label] == none {
			onlyPlace[label] = places[i]
		} else if onlyPlace[label] != places[i] {
			onlyPlace[label] = several
		}
	}
	isLone := make([]bool, classes)
	for class, place := range onlyPlace {
		isLone[class] = place >= 0
	}
	return isLone
}

// WithLoneRowsImputed returns the inputs and the counts that a softmax should be fitted to. The others cannot predict a
// row that is alone in its class, which would say that scores mean nothing. So its own class gets the score that
// is typical of the other rows' own classes. Without any such rows, nothing counts.
func WithLoneRowsImputed(job *ntkcore.Job, inputs []linalg.Matrix, labels []int, counts []float64, isLone []bool) ([]linalg.Matrix, []float64) {
	lone := linalg.Where(job, len(labels), func(i int) bool { return isLone[labels[i]] })
	if len(lone) == 0 {
		return inputs, counts
	}
	others := linalg.Join(job, counts)
	for _, i := range lone {
		others[i] = 0
	}
	total := floats.Sum(others)
	if total == 0 {
		return inputs, others
	}
	var imputed []linalg.Matrix
	for _, input := range inputs {
		typical := 0.0
		for i, label := range labels {
			typical += others[i] / total * linalg.Row(input, i)[label]
		}
		input = linalg.Copy(job, input)
		for _, i := range lone {
			linalg.Row(input, i)[labels[i]] = typical
		}
		imputed = append(imputed, input)
	}
	return imputed, counts
}

// SquaredError returns the mean squared difference between the probabilities and the labels' indicators,
// for each of the Targets. Each row counts as counts[i]. It overwrites the logits.
func SquaredError(logits linalg.Matrix, labels []int, counts []float64) (sum float64) {
	for i, label := range labels {
		errors := linalg.Row(logits, i)
		ToProbabilities(errors)
		errors[label]--
		sum += counts[i] * floats.Dot(errors, errors)
	}
	return sum / floats.Sum(counts) / float64(logits.Cols)
}

// ClassWeights multiply the probabilities of the classes. As weights of the rows, they would say that
// a rare class's indicators are the least noisy, when they are the most, and the noise would be tuned to zero.
type ClassWeights struct {
	Factors  []float64 // one for each class, or none
	Balanced bool      // whether to make all classes equally frequent instead
}

// LogFactors returns what the class weights add to each logit, given the rows' labels and weights.
func (c ClassWeights) LogFactors(labels []int, weights []float64, classes int) ([]float64, error) {
	factors := slices.Clone(c.Factors)
	switch {
	case c.Balanced && len(factors) > 0:
		return nil, fault.Invalid("give class weights or balance the classes, not both")
	case c.Balanced:
		factors = balancing(labels, weights, classes)
	case len(factors) == 0:
		return make([]float64, classes), nil
	case len(factors) != classes || !linalg.AllFinite(factors) || floats.Min(factors) < 0:
		return nil, fault.Invalid("each of the %d classes needs a finite class weight of at least 0", classes)
	case floats.Max(factors) == 0:
		return nil, fault.Invalid("class_weight is 0 for every class; give at least one a positive weight")
	}
	const least = 1e-100 // keeps the logits finite
	largest := floats.Max(factors)
	for class, factor := range factors {
		factors[class] = math.Log(max(factor/largest, least))
	}
	return factors, nil
}

func balancing(labels []int, weights []float64, classes int) []float64 {
	totals := make([]float64, classes)
	for i, label := range labels {
		totals[label] += weights[i]
	}
	largest, factors := floats.Max(totals), make([]float64, classes)
	for class, total := range totals {
		if total > 0 {
			factors[class] = largest / total
		}
	}
	return factors
}

// LogLoss returns the mean log loss and the accuracy of some logits, which it overwrites. Each row counts as counts[i].
func LogLoss(logits linalg.Matrix, labels []int, counts []float64) (loss, accuracy float64) {
	for i, label := range labels {
		logs := linalg.Row(logits, i)
		Normalize(logs)
		loss -= counts[i] * logs[label]
		if floats.MaxIdx(logs) == label {
			accuracy += counts[i]
		}
	}
	return loss / floats.Sum(counts), min(accuracy/floats.Sum(counts), 1)
}
