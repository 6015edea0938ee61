package ensemble

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/spread"
	"fastntk/ntkcore/internal/stacking"
)

// Regression is what turns the experts' predictions into means and intervals.
type Regression struct {
	// Logarithm, unless nil, is the form of the target that the second expert predicts.
	Logarithm *stacking.Logarithm `json:"logarithm,omitempty"`
	Average   stacking.Average    `json:"average"`
	Spread    spread.Spread       `json:"spread"`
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

// Means writes the expected target of each encoded row.
func (m *Model) Means(job *ntkcore.Job, x linalg.Matrix, means []float64) error {
	if len(m.Classes) > 0 {
		return fault.Invalid("this model predicts classes; ask for their probabilities")
	}
	if err := fault.CheckSize("the means", means, x.Rows, 1); err != nil {
		return err
	}
	return m.inBlocks(job, x, func(_ *ntkcore.Job, first, end int, predictions []linalg.Matrix) error {
		m.Average.Combine(means[first:end], m.InUnits(predictions))
		return nil
	})
}

// Deviations is Means that also writes the root mean square error to expect at each row.
func (m *Model) Deviations(job *ntkcore.Job, x linalg.Matrix, means, deviations []float64) error {
	if err := m.meansAndScales(job, x, means, deviations); err != nil {
		return err
	}
	floats.Scale(m.Spread.Deviation, deviations)
	return nil
}

// Quantiles writes, for each encoded row, the values that its target stays below with these probabilities.
func (m *Model) Quantiles(job *ntkcore.Job, x linalg.Matrix, probabilities []float64, dst linalg.Matrix) error {
	if slices.ContainsFunc(probabilities, func(p float64) bool { return !(0 < p && p < 1) }) {
		return fault.Invalid("the probabilities must lie strictly between 0 and 1, such as 0.9 for 90%%")
	}
	if err := linalg.CheckShape("the quantiles", dst, x.Rows, len(probabilities)); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	means, scales := job.Floats(x.Rows), job.Floats(x.Rows)
	if err := m.meansAndScales(job, x, means, scales); err != nil {
		return err
	}
	least := math.Inf(-1)
	if m.Logarithm != nil { // such as counts and prices
		least = 0
	}
	for k, probability := range probabilities {
		quantile := m.Spread.Quantile(probability)
		for i, mean := range means {
			linalg.Row(dst, i)[k] = max(mean+scales[i]*quantile, least)
		}
	}
	return nil
}

func (m *Model) meansAndScales(job *ntkcore.Job, x linalg.Matrix, means, scales []float64) error {
	if err := cmp.Or(fault.CheckSize("the deviations", scales, x.Rows, 1), m.Means(job, x, means)); err != nil {
		return err
	}
	nearby, err := m.nearby.Get(job, func(job *ntkcore.Job) (*solver.Neighbors, error) {
		return m.Experts[0].Neighbors(job, m.observations(job, linalg.New(job, m.Rows.Len(), 1)))
	})
	if err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	moments := solver.NewPrediction(job, x.Rows, 1)
	if err := nearby.Predict(job, AsData(x), moments); err != nil {
		return err
	}
	m.Spread.Scales(scales, spread.Rows{X: x, Predictions: means, Deviations: m.Experts[0].WithNoise(moments.Variances)})
	return m.widenAtNewLevels(job, x, scales)
}

// WithNoise turns the function's variances by the Neighbors into the deviations of observations, in place, and returns them.
func (e *Expert) WithNoise(variances []float64) []float64 {
	for i, variance := range variances {
		variances[i] = math.Sqrt(max(variance, 0) + e.Members[0].Prior.Noise)
	}
	return variances
}

// widenAtNewLevels adds to the scales how much the known levels differ, wherever a row's level is new.
func (m *Model) widenAtNewLevels(job *ntkcore.Job, x linalg.Matrix, scales []float64) error {
	numeric := m.Encoding.Numeric()
	for i := range x.Rows {
		for k := numeric; k < x.Cols; k++ {
			if linalg.Row(x, i)[k] != columns.NewLevel {
				continue
			}
			effects, err := m.Effects(job)
			if err != nil {
				return err
			}
			deviation := effects[m.Encoding.Features[k].Source] / math.Sqrt2 // of one level, not between two
			scales[i] = math.Hypot(scales[i], deviation/cmp.Or(m.Spread.Deviation, 1))
		}
	}
	return nil
}
