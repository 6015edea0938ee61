package ensemble

import (
	"cmp"
	"math"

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

// meansAt returns the expected target of each complete row, and the rows' positions from Seen.Find.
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
	return means, positions, nil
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
			dst[first+i] = linalg.Mean(c.of(means, i))
		}
		return nil
	})
}

// Deviations is Means that also writes the root mean square error to expect at each row.
func (m *Model) Deviations(job *ntkcore.Job, x linalg.Matrix, means, deviations []float64) error {
	if err := cmp.Or(fault.CheckSize("the means", means, x.Rows, 1), fault.CheckSize("the deviations", deviations, x.Rows, 1)); err != nil {
		return err
	}
	return m.eachMixture(job, x, func(i int, mixture spread.Mixture) { means[i], deviations[i] = mixture.Moments() })
}

// Quantiles writes, for each encoded row, the values that its target stays below with these probabilities.
func (m *Model) Quantiles(job *ntkcore.Job, x linalg.Matrix, probabilities []float64, dst linalg.Matrix) error {
	if err := cmp.Or(spread.CheckProbabilities(probabilities), linalg.CheckShape("the quantiles", dst, x.Rows, len(probabilities))); err != nil {
		return err
	}
	least := math.Inf(-1)
	if m.Logarithm != nil { // such as counts and prices
		least = 0
	}
	return m.eachMixture(job, x, func(i int, mixture spread.Mixture) {
		for k, probability := range probabilities {
			linalg.Row(dst, i)[k] = max(mixture.Quantile(probability), least)
		}
	})
}

// eachMixture shows visit the distribution of each encoded row's target.
func (m *Model) eachMixture(job *ntkcore.Job, x linalg.Matrix, visit func(row int, mixture spread.Mixture)) error {
	return m.eachCompleted(job, x, func(job *ntkcore.Job, first, end int, c completions) error {
		means, positions, err := m.meansAt(job, c.x)
		if err != nil {
			return err
		}
		scales, err := m.scalesAt(job, c.x, means, positions)
		if err != nil {
			return err
		}
		for i := range end - first {
			visit(first+i, spread.Mixture{Spread: &m.Spread, Means: c.of(means, i), Scales: c.of(scales, i)})
		}
		return nil
	})
}

// scalesAt returns the scale of the error at each complete row, given the results of meansAt.
func (m *Model) scalesAt(job *ntkcore.Job, x linalg.Matrix, means []float64, positions []int) ([]float64, error) {
	first := m.Experts[0]
	nearby, err := m.nearby.Get(job, func(job *ntkcore.Job) (*solver.Neighbors, error) {
		return first.Neighbors(job, m.observations(job, linalg.New(job, m.Rows.Len(), 1)))
	})
	if err != nil {
		return nil, err
	}
	moments, scales := solver.NewPrediction(job, x.Rows, 1), job.Floats(x.Rows)
	if err := nearby.Predict(job, AsData(x), moments); err != nil {
		return nil, err
	}
	m.Spread.Scales(scales, spread.Rows{X: x, Predictions: means, Deviations: first.WithNoise(moments.Variances)})
	if toStandard := m.Spread.Deviation / first.Scale.Deviations[0]; toStandard > 0 {
		for k, position := range positions {
			deviation := scales[k] * toStandard
			scales[k] = math.Sqrt(m.Seen.MixVariance(deviation*deviation, position)) / toStandard
		}
	}
	return scales, m.widenAtNewLevels(job, x, scales)
}

// WithNoise turns the function's variances by the Neighbors into the deviations of observations, in place, and returns them.
func (e *Expert) WithNoise(variances []float64) []float64 {
	for i, variance := range variances {
		variances[i] = math.Sqrt(max(variance, 0) + e.Members[0].Prior.NoiseAt(1))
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
