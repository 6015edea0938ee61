package solver

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// Probe measures how much the neighbours overstate the variances. With many features, the far rows together tell far more than the near ones.
//
// A row's leave-one-out variance is 1 over its entry on the diagonal of K⁻¹. The probe has random signs on a sample of the
// rows, times their deviations from the neighbours. So zᵀK⁻¹z is about the sum of their ratios to the true variances (Hutchinson, 1990).
type Probe struct {
	Z                 []float64
	variances, noises []float64 // of the sample
}

// NewProbe returns one, in memory from job.
func NewProbe(job *ntkcore.Job, near *Neighbors, seed gaussian.Seed) (Probe, error) {
	const sampleRows = 1000
	n := near.data.Len()
	rows, signs := seed.Order(job, n)[:min(n, sampleRows)], seed.Source()
	predicted := NewPrediction(job, len(rows), near.data.Y.Cols)
	if err := near.withoutOwnRow(job, rows, predicted); err != nil {
		return Probe{}, err
	}
	p := Probe{job.Floats(n), predicted.Variances, near.prior.Noises(job, linalg.Take(job, near.data.Weights, rows))}
	for k, row := range rows {
		p.variances[k] = max(p.variances[k], 0)
		p.Z[row] = math.Copysign(math.Sqrt(p.variances[k]+p.noises[k]), signs.Float64()-0.5)
	}
	return p, nil
}

// Share returns the factor on the neighbours' variances that explains zᵀK⁻¹z. It stays at 1 within the probe's own error.
func (p Probe) Share(probed float64) float64 {
	const least = 1e-3
	ratio := probed / float64(len(p.variances))
	chance := 3 * math.Sqrt(2/float64(len(p.Z)))
	if !(ratio > 1+chance) {
		return 1
	}
	ratio -= chance * chance / (ratio - 1) // which makes the share continuous
	low, high := least, 1.0
	for range 30 {
		middle, mean := math.Sqrt(low*high), 0.0
		for k, variance := range p.variances {
			if total := variance + p.noises[k]; total > 0 {
				mean += total / (middle*variance + p.noises[k]) / float64(len(p.variances))
			}
		}
		if mean > ratio {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

// Corrected is the Posterior of an iterative solve: the neighbours', with a share of their variances.
type Corrected struct {
	*Neighbors
	Alpha linalg.Matrix
	Share float64
}

// Predict implements [Predictor]. Its means are those of the neighbours.
func (c Corrected) Predict(job *ntkcore.Job, x ntkcore.Data, out Prediction) error {
	err := c.Neighbors.Predict(job, x, out)
	floats.Scale(c.Share, out.Variances)
	return err
}

// Differentiate implements [Predictor].
func (c Corrected) Differentiate(job *ntkcore.Job, x ntkcore.Data, out Gradients) error {
	err := c.Neighbors.Differentiate(job, x, out)
	floats.Scale(c.Share, out.Variances)
	return err
}

// withoutOwnRow takes the errors from the solution wherever the neighbours fall short, since each is its entry there times its variance.
func (c Corrected) withoutOwnRow(job *ntkcore.Job, rows []int, out Prediction) error {
	if err := c.Neighbors.withoutOwnRow(job, rows, out); err != nil || c.Share == 1 {
		return err
	}
	floats.Scale(c.Share, out.Variances)
	for k, row := range rows {
		variance := max(out.Variances[k], 0) + c.prior.NoiseAt(c.data.Weights[row])
		floats.AddScaledTo(linalg.Row(out.Means, k), linalg.Row(c.data.Y, row), -variance, linalg.Row(c.Alpha, row))
	}
	return nil
}
