// Package blended holds fitted models of images, series and graphs: what package structured fits, and how that predicts and is stored.
package blended

import (
	"cmp"
	"encoding/json"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/spread"
	"fastntk/ntkcore/internal/views"
	"fastntk/ntkcore/internal/weightspace"
)

// Model is an encoder, and a Gaussian process with a blend of kernels on its rows. It is safe for concurrent use.
type Model struct {
	Encoder views.Encoder
	Process
	// Spread is that of a regression's errors.
	Spread spread.Spread
	// The RMSE and R², or the log loss and the accuracy, with each distinct item left out in turn.
	EstimatedError, EstimatedScore float64

	Options  ntkcore.Options
	Reported []ntkcore.Warning // by the fit
	Python   json.RawMessage   // as in modelfile.File
}

// HasClasses reports whether the model is a classifier.
func (m *Model) HasClasses() bool { return len(m.Classes) > 0 }

// Assess estimates the model's error from leave-one-out predictions and, for a regression, fits the spread.
// The noise is that of a new observation, standardised.
func (m *Model) Assess(job *ntkcore.Job, tested process.Tested, noise float64) (err error) {
	job = job.Scope()
	defer job.Release()
	if m.HasClasses() {
		logits := m.calibration.Logits(job, calibration.PerClass(job, tested.Means))
		m.EstimatedError, m.EstimatedScore = calibration.LogLoss(logits, calibration.Labels(job, tested.Y), tested.Counts)
		return nil
	}
	errors, deviations := linalg.Difference(tested.Y.Data, tested.Means.Data), job.Floats(len(tested.Variances))
	for i, variance := range tested.Variances {
		deviations[i] = m.unit * math.Sqrt(max(variance, 0)+noise)
	}
	m.EstimatedError, m.EstimatedScore = spread.Summarize(tested.Y.Data, errors, tested.Counts)
	m.Spread, err = spread.Fit(job, m.spreadRows(tested.Means.Data, deviations), 0, spread.Errors{Values: errors, Counts: tested.Counts})
	return err
}

// spreadRows takes the process's means and deviations. It raises those to a floor, in place, since their logarithms count.
func (m *Model) spreadRows(means, deviations []float64) spread.Rows {
	least := 1e-9 * m.unit
	for i, deviation := range deviations {
		deviations[i] = max(deviation, least)
	}
	return spread.Rows{X: linalg.Matrix{Rows: len(means)}, Predictions: means, Deviations: deviations}
}

// eachBlock shows visit the rows and the keys of a few items at a time.
func (m *Model) eachBlock(job *ntkcore.Job, items views.Items, visit func(job *ntkcore.Job, first int, rows, keys ntkcore.Data) error) error {
	if err := items.Check(); err != nil {
		return err
	}
	if err := m.Encoder.Inspect(job, items); err != nil {
		return err
	}
	positions := job.Sequence(items.Len())
	return job.InBlocks(items.Len(), weightspace.BlockRows, func(job *ntkcore.Job, first, end int) error {
		block := items.Take(job, positions[first:end])
		rows, err := m.Encoder.Encode(job, block)
		if err != nil {
			return fault.From(first, err)
		}
		keys, err := views.Keys(job, block)
		if err != nil {
			return err
		}
		return visit(job, first, rows, keys)
	})
}

// Logits shows visit the calibrated logits of each item, which it may overwrite.
func (m *Model) Logits(job *ntkcore.Job, items views.Items, visit func(item int, logits []float64)) error {
	if !m.HasClasses() {
		return fault.Invalid("this model is a regression, and has no classes")
	}
	return m.eachBlock(job, items, func(job *ntkcore.Job, first int, rows, keys ntkcore.Data) error {
		return m.predictor.Logits(job, rows, keys, func(i int, logits []float64) { visit(first+i, logits) })
	})
}

// moments writes each item's mean and, unless scales is empty, the factor on the spread's distribution.
func (m *Model) moments(job *ntkcore.Job, items views.Items, means, scales []float64) error {
	if m.HasClasses() {
		return fault.Invalid("this model is a classifier, and has no means or quantiles")
	}
	if len(means) != items.Len() || len(scales) != 0 && len(scales) != len(means) {
		return fault.Invalid("there must be room for the results of %d items", items.Len())
	}
	return m.eachBlock(job, items, func(job *ntkcore.Job, first int, rows, keys ntkcore.Data) error {
		own := means[first:][:rows.Len()]
		if len(scales) == 0 {
			return m.predictor.Moments(job, rows, keys, own, nil)
		}
		deviations := job.Floats(len(own))
		err := m.predictor.Moments(job, rows, keys, own, deviations)
		if err == nil {
			m.Spread.Scales(scales[first:][:len(own)], m.spreadRows(own, deviations))
		}
		return err
	})
}

// Means writes each item's expected target and, unless deviations is empty, the root mean square error to expect there.
func (m *Model) Means(job *ntkcore.Job, items views.Items, means, deviations []float64) error {
	err := m.moments(job, items, means, deviations)
	floats.Scale(m.Spread.Deviation, deviations)
	return err
}

// Quantiles writes, for each item, the values that its target stays below with these probabilities.
func (m *Model) Quantiles(job *ntkcore.Job, items views.Items, probabilities []float64, dst linalg.Matrix) error {
	if err := cmp.Or(spread.CheckProbabilities(probabilities), linalg.CheckShape("the quantiles", dst, items.Len(), len(probabilities))); err != nil {
		return err
	}
	means, scales := job.Floats(items.Len()), job.Floats(items.Len())
	if err := m.moments(job, items, means, scales); err != nil {
		return err
	}
	for k, probability := range probabilities {
		quantile := m.Spread.Quantile(probability)
		for i, mean := range means {
			linalg.Row(dst, i)[k] = mean + scales[i]*quantile
		}
	}
	return nil
}

// Handle holds a Model, whose fields it hides from the users of package structured.
type Handle struct{ model *Model }

// Handle returns a handle of the model.
func (m *Model) Handle() *Handle { return &Handle{m} }

// Model returns the handle's model. For a nil or zero Handle that is an empty one, which cannot predict.
func (h *Handle) Model() *Model {
	if h == nil || h.model == nil {
		return new(Model)
	}
	return h.model
}
