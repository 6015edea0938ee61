package ensemble

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
)

// An effect is a mean over so many typical rows. Its deviations are those after so many training rows, and so too large for more.
const effectRows, mostConditioned = 32, 2000

// Effect writes the mean Outputs of typical rows with one feature set to each of some values, which is their partial
// dependence; and the posterior deviation of each mean's difference from the mean of them all.
func (m *Model) Effect(job *ntkcore.Job, feature int, values []float64, means linalg.Matrix, deviations []float64) error {
	if feature < 0 || feature >= m.Rows.Features() || len(values) == 0 || !linalg.AllFinite(values) {
		return fault.Invalid("an effect needs one of the model's features, and finite values")
	}
	if err := cmp.Or(linalg.CheckShape("the means", means, len(values), m.Outputs()), fault.CheckSize("the deviations", deviations, len(values), 1)); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	typical, err := m.typicalRows(job, effectRows)
	if err != nil {
		return err
	}
	x := linalg.New(job, len(values)*typical.Rows, typical.Cols)
	for i := range x.Rows {
		copy(linalg.Row(x, i), linalg.Row(typical, i%typical.Rows))
		linalg.Row(x, i)[feature] = values[i/typical.Rows]
	}
	outputs, err := m.outputsAt(job, x)
	if err != nil {
		return err
	}
	covariance, err := m.covarianceAt(job, x)
	if err != nil {
		return err
	}
	for k := range values {
		first, end := k*typical.Rows, (k+1)*typical.Rows
		floats.ScaleTo(linalg.Row(means, k), 1/float64(typical.Rows), linalg.ColumnSums(linalg.Rows(outputs, first, end)))
		contrast, variance := slices.Repeat([]float64{-1 / float64(x.Rows)}, x.Rows), 0.0
		floats.AddConst(1/float64(typical.Rows), contrast[first:end])
		for i, factor := range contrast {
			variance += factor * floats.Dot(linalg.Row(covariance, i), contrast)
		}
		deviations[k] = m.Experts[0].Scale.Deviations[0] * math.Sqrt(max(variance, 0))
	}
	return nil
}

// covarianceAt returns the first member's posterior covariance of the standardised function.
func (m *Model) covarianceAt(job *ntkcore.Job, x linalg.Matrix) (linalg.Matrix, error) {
	prior, count := m.Experts[0].Members[0].Prior, min(m.Rows.Len(), mostConditioned)
	data := m.observations(job, linalg.New(job, m.Rows.Len(), 1)).Take(job, job.Sequence(count))
	solved, err := solver.Solve(job, prior, data)
	if err != nil {
		return linalg.Matrix{}, err
	}
	posterior, err := solved.Posterior(job, prior, data)
	if err != nil {
		return linalg.Matrix{}, err
	}
	covariance := linalg.New(job, x.Rows, x.Rows)
	return covariance, posterior.Joint(job, AsData(x), linalg.New(job, x.Rows, 1), covariance)
}
