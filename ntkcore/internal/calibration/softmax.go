package calibration

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/optimize"
)

// Softmax gives each class the logit Σₖ Slopes[k]·input k + its offset. An input has
// a row for each prediction, and a column for each class.
type Softmax struct {
	Slopes  []float64 `json:"slopes"` // none below 0
	Offsets []float64 `json:"offsets"`
}

// UsualSlope is that at which a softmax has the gradient of the scores themselves, at a probability of ½.
const UsualSlope = 4.0

// LikelySlope is that at which a perfect score gives a probability of 0.98 or more, among this many classes.
func LikelySlope(classes int) float64 { return UsualSlope + 2*math.Log(float64(classes)/2) }

// Check reports an error unless s takes this many inputs, and gives this many classes.
func (s Softmax) Check(inputs, classes int) error {
	if classes < 2 || len(s.Slopes) != inputs || len(s.Offsets) != classes {
		return fault.Invalid("the calibration needs %d slopes, and an offset for each of %d classes, at least two", inputs, classes)
	}
	return nil
}

func (s Softmax) rowLogits(dst []float64, inputs []linalg.Matrix, i int) {
	copy(dst, s.Offsets)
	for k, input := range inputs {
		floats.AddScaled(dst, s.Slopes[k], linalg.Row(input, i))
	}
}

// Logits returns the logits of all rows.
func (s Softmax) Logits(job *ntkcore.Job, inputs ...linalg.Matrix) linalg.Matrix {
	logits := linalg.New(job, inputs[0].Rows, len(s.Offsets))
	for i := range logits.Rows {
		s.rowLogits(linalg.Row(logits, i), inputs, i)
	}
	return logits
}

// Normalize turns a row's logits into the logarithms of its probabilities.
func Normalize(logits []float64) {
	floats.AddConst(-floats.Max(logits), logits)
	floats.AddConst(-floats.LogSumExp(logits), logits)
}

// ToProbabilities turns a row's logits into its probabilities.
func ToProbabilities(logits []float64) {
	largest := floats.Max(logits)
	for class, logit := range logits {
		logits[class] = math.Exp(logit - largest)
	}
	floats.Scale(1/floats.Sum(logits), logits)
}

// Prior keeps separable and tiny data sets from giving certainties. It is normal about the Centre.
type Prior struct {
	Centre         Softmax
	SlopeDeviation float64
	// Logarithmic says that the prior is on the slopes' logarithms.
	Logarithmic bool
}

const offsetDeviation = 0.5

// Fit returns the softmax of the least log loss, under the prior. Each row counts as counts[i] observations.
func (p Prior) Fit(job *ntkcore.Job, inputs []linalg.Matrix, labels []int, counts []float64) (Softmax, error) {
	slopes, classes := len(inputs), len(p.Centre.Offsets)
	centre := slices.Concat(p.Centre.Slopes, p.Centre.Offsets)
	precisions := slices.Repeat([]float64{1 / (offsetDeviation * offsetDeviation)}, slopes+classes)
	bounds := optimize.Unbounded(slopes + classes)
	for k := range slopes {
		precisions[k] = 1 / (p.SlopeDeviation * p.SlopeDeviation)
		bounds.Lower[k] = 0
		if p.Logarithmic {
			centre[k] = math.Log(centre[k])
			bounds.Lower[k], bounds.Upper[k] = -10, 10
		}
	}
	total, variances := floats.Sum(counts), make([]float64, len(centre))
	for k, precision := range precisions {
		variances[k] = 1 / (precision + 0.05*total/float64(classes))
	}
	best, _, err := optimize.Problem{
		Loss: func(point, gradient []float64) (float64, error) {
			s := p.at(point)
			value := s.logLoss(inputs, labels, counts, gradient)
			if p.Logarithmic {
				floats.Mul(gradient[:slopes], s.Slopes)
			}
			for k, precision := range precisions {
				offset := point[k] - centre[k]
				value += precision * offset * offset / 2
				gradient[k] += precision * offset
			}
			return value, nil
		},
		Start:          centre,
		Variances:      variances,
		Bounds:         bounds,
		Tolerance:      1e-12 * (1 + total),
		MaxEvaluations: 1000,
	}.Minimize(job.Context)
	if err != nil {
		return Softmax{}, err
	}
	return p.at(best), nil
}

// at returns the softmax at a point of the search.
func (p Prior) at(point []float64) Softmax {
	s := Softmax{point[:len(p.Centre.Slopes)], point[len(p.Centre.Slopes):]}
	if p.Logarithmic {
		s.Slopes = linalg.Exponentials(s.Slopes)
	}
	return s
}

// logLoss returns the weighted log loss, and writes its gradient in the slopes and then in the offsets.
func (s Softmax) logLoss(inputs []linalg.Matrix, labels []int, counts, gradient []float64) (loss float64) {
	clear(gradient)
	errors := make([]float64, len(s.Offsets))
	for i, label := range labels {
		s.rowLogits(errors, inputs, i)
		ToProbabilities(errors)
		loss -= counts[i] * math.Log(errors[label])
		errors[label]--
		for k, input := range inputs {
			gradient[k] += counts[i] * floats.Dot(errors, linalg.Row(input, i))
		}
		floats.AddScaled(gradient[len(inputs):], counts[i], errors)
	}
	return loss
}
