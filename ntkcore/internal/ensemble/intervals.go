package ensemble

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/spread"
)

// Deviations is Means that also writes the root mean square error to expect at each row.
func (m *Model) Deviations(job *ntkcore.Job, x linalg.Matrix, means, deviations []float64) error {
	if err := cmp.Or(fault.CheckSize("the means", means, x.Rows, 1), fault.CheckSize("the deviations", deviations, x.Rows, 1)); err != nil {
		return err
	}
	return m.eachMixture(job, x, func(i int, mixture spread.Mixture) {
		mean, deviation := mixture.Moments()
		means[i], deviations[i] = m.boundsAt(linalg.Row(x, i)).Clamp(mean), deviation
	})
}

// Quantiles writes, for each encoded row, the values that its target stays below with these probabilities.
func (m *Model) Quantiles(job *ntkcore.Job, x linalg.Matrix, probabilities []float64, dst linalg.Matrix) error {
	if err := cmp.Or(spread.CheckProbabilities(probabilities), linalg.CheckShape("the quantiles", dst, x.Rows, len(probabilities))); err != nil {
		return err
	}
	return m.eachMixture(job, x, func(i int, mixture spread.Mixture) {
		for k, probability := range probabilities {
			linalg.Row(dst, i)[k] = m.boundsAt(linalg.Row(x, i)).Clamp(mixture.Quantile(probability))
		}
	})
}

// eachMixture shows visit the distribution of each encoded row's target, before any bounds.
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
			rows := linalg.Rows(c.x, c.starts[i], c.starts[i+1])
			mixture := spread.Mixture{Draws: &m.Spread.Distribution, Means: c.of(means, i), Scales: c.of(scales, i)}
			if m.Forecast.Horizon(linalg.Row(rows, 0)) > 0 { // all completions share the known cells
				mixture = m.asForecast(job, rows, mixture)
			}
			if err := m.widenAtNewLevels(job, rows, mixture); err != nil {
				return err
			}
			visit(first+i, mixture)
		}
		return nil
	})
}

// asForecast returns the mixture of a row beyond the fitted ones, which is never narrower than it would be among them.
func (m *Model) asForecast(job *ntkcore.Job, rows linalg.Matrix, usual spread.Mixture) spread.Mixture {
	growth, scales := &m.Forecast.Growth, m.OwnScales(job, rows, usual.Means)
	floats.Scale(growth.Factor(m.Forecast.Horizon(linalg.Row(rows, 0))), scales)
	if !(floats.Sum(scales)*growth.Deviation > floats.Sum(usual.Scales)*usual.Draws.Deviation) {
		return usual
	}
	return spread.Mixture{Draws: &growth.Distribution, Means: usual.Means, Scales: scales}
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
	return scales, nil
}

// WithNoise turns the function's variances by the Neighbors into the deviations of observations, in place, and returns them.
func (e *Expert) WithNoise(variances []float64) []float64 {
	for i, variance := range variances {
		variances[i] = math.Sqrt(max(variance, 0) + e.Members[0].Prior.NoiseAt(1))
	}
	return variances
}
