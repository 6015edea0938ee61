// Package copies deals with rows that occur more than once: it predicts a row that
// was seen from its copies, and finds the copies that a row number hides.
package copies

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// Seen moves the prediction at a training row towards the mean target of its copies. Its zero value moves none.
type Seen struct {
	Gains   []float64     // for each distinct row: 0 keeps the prediction, and 1 takes the mean
	Targets linalg.Matrix // those means
	// Variances holds, for each row, that of a further copy about the mean.
	Variances []float64

	index *compute.Lazy[dataset.Index]
}

// New returns a Seen from its fields, which it borrows.
func New(gains []float64, targets linalg.Matrix, variances []float64) Seen {
	return Seen{gains, targets, variances, new(compute.Lazy[dataset.Index])}
}

// Of returns the Seen of merged observations that were each made some number of times. The
// reliability says what share of a row's error, given the variance of its mean, a further copy would repeat.
//
// A row gains by its own copies, and by how common copies are among all rows. Where there are none, it
// keeps the prediction of a new row, which smooths its noise away.
func Of(job *ntkcore.Job, data gaussian.Observations, repeats []float64, reliability func(row int, varianceOfMean float64) float64) Seen {
	if floats.Max(repeats) == 1 {
		return Seen{}
	}
	within, novelty := Within(data, repeats), 0.0
	for _, count := range repeats {
		novelty += 1 / count / float64(len(repeats))
	}
	seen := New(job.Floats(len(repeats)), data.Y, job.Floats(len(repeats)))
	for row, count := range repeats {
		seen.Gains[row] = (1 - novelty/count) * reliability(row, within/count)
		seen.Variances[row] = within * (1 + 1/count)
	}
	return seen
}

// Within returns the variance among a row's copies, over all rows and as a mean over the targets.
func Within(data gaussian.Observations, repeats []float64) float64 {
	var squares, freedom float64
	for row, count := range repeats {
		squares += data.Scatter[row] * count / data.Weights[row]
		freedom += count - 1
	}
	return squares / (max(freedom, 1) * float64(data.Y.Cols))
}

// ByError returns the reliability for a model whose mean squared error at new rows exceeds the variance Within by this much.
func ByError(excess float64) func(row int, varianceOfMean float64) float64 {
	return func(_ int, varianceOfMean float64) float64 {
		if !(excess > 0) {
			return 0
		}
		return excess / (excess + varianceOfMean)
	}
}

// Find returns the position of each row of x among the distinct training rows, or dataset.Missing. Without gains it returns nil.
func (s Seen) Find(job *ntkcore.Job, training, x ntkcore.Data) []int {
	if len(s.Gains) == 0 {
		return nil
	}
	index, _ := s.index.Get(job, func(job *ntkcore.Job) (dataset.Index, error) { return dataset.NewIndex(job, training), nil })
	return index.Find(job, x)
}

// Mix moves the prediction at a position from Find.
func (s Seen) Mix(prediction []float64, position int) {
	if position != dataset.Missing {
		floats.Scale(1-s.Gains[position], prediction)
		floats.AddScaled(prediction, s.Gains[position], linalg.Row(s.Targets, position))
	}
}

// MixVariance returns the variance of a further observation at a position from Find, given that at a new row.
func (s Seen) MixVariance(variance float64, position int) float64 {
	if position == dataset.Missing {
		return variance
	}
	return (1-s.Gains[position])*variance + s.Gains[position]*s.Variances[position]
}

// MixCovariance is MixVariance for the covariance of some rows. Their correlations shrink with it, so it stays positive.
func (s Seen) MixCovariance(covariance linalg.Matrix, positions []int) {
	for i, position := range positions {
		if position == dataset.Missing {
			continue
		}
		row, kept := linalg.Row(covariance, i), math.Sqrt(1-s.Gains[position])
		variance := s.MixVariance(row[i], position)
		for j := range row {
			row[j] *= kept
			linalg.Row(covariance, j)[i] = row[j]
		}
		row[i] = variance
	}
}

// MixLogits is Mix for the logits of the classes' probabilities.
func (s Seen) MixLogits(logits []float64, position int) {
	if position == dataset.Missing || s.Gains[position] == 0 {
		return
	}
	calibration.ToProbabilities(logits)
	s.Mix(logits, position)
	for class, probability := range logits {
		logits[class] = math.Log(max(probability, 1e-300))
	}
}

// Frequencies turns the means of standardised indicators into each class's share, with the logarithms of the class weights applied.
func (s Seen) Frequencies(job *ntkcore.Job, scale gaussian.Scale, logWeights []float64) Seen {
	if len(s.Gains) == 0 {
		return s
	}
	s.Targets = calibration.PerClass(job, scale.Restore(linalg.Copy(job, s.Targets)))
	weights := linalg.Exponentials(logWeights)
	for row := range s.Gains {
		shares := linalg.Row(s.Targets, row)
		for class, share := range shares {
			shares[class] = weights[class] * math.Round(share*1e12) / 1e12 // so that rounding leaves no class below 0
		}
		if total := floats.Sum(shares); total > 1e-50 {
			floats.Scale(1/total, shares)
		} else { // its only class has no weight
			s.Gains[row] = 0
		}
	}
	return s
}
