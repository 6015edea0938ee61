package ensemble

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/spread"
	"fastntk/ntkcore/internal/stacking"
)

// Regression is what turns the experts' predictions into means and intervals.
type Regression struct {
	// Logarithm, unless nil, is the form of the target that the second expert predicts.
	Logarithm *stacking.Logarithm `json:"logarithm,omitempty"`
	Average   stacking.Average    `json:"average"`
	Spread    spread.Spread       `json:"spread"`
	Bounds    spread.Bounds       `json:"bounds"`
	Forecast  *Forecast           `json:"forecast,omitempty"`
}

// InUnits takes the predictions of all experts to the target's units, in place, and returns them.
func (r Regression) InUnits(predictions []linalg.Matrix) [][]float64 {
	vectors := make([][]float64, len(predictions))
	for k, prediction := range predictions {
		vectors[k] = prediction.Data
		if r.Logarithm != nil && k >= len(predictions)/2 {
			r.Logarithm.Undo(vectors[k])
		}
	}
	return vectors
}

// meansAt returns the expected target of each complete row before any bounds, and the rows' positions from Seen.Find.
func (m *Model) meansAt(job *ntkcore.Job, x linalg.Matrix) (means []float64, positions []int, err error) {
	if len(m.Classes) > 0 {
		return nil, nil, fault.Invalid("this model predicts classes; ask for their probabilities")
	}
	predictions, err := m.predict(job, x)
	if err != nil {
		return nil, nil, err
	}
	means, positions = job.Floats(x.Rows), m.Seen.Find(job, m.Rows, AsData(x))
	m.Average.Combine(means, m.InUnits(predictions))
	for k, position := range positions {
		m.Seen.Mix(means[k:k+1], position)
	}
	return means, positions, m.followAnchor(job, x, means)
}

// Means writes the expected target of each encoded row.
func (m *Model) Means(job *ntkcore.Job, x linalg.Matrix, dst []float64) error {
	if err := fault.CheckSize("the means", dst, x.Rows, 1); err != nil {
		return err
	}
	return m.eachCompleted(job, x, func(job *ntkcore.Job, first, end int, c completions) error {
		means, _, err := m.meansAt(job, c.x)
		if err != nil {
			return err
		}
		for i := range end - first {
			dst[first+i] = m.boundsAt(linalg.Row(x, first+i)).Clamp(linalg.Mean(c.of(means, i)))
		}
		return nil
	})
}
