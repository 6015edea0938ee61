// Package ensemble holds the fitted model of a table: what package tabular fits, and how that predicts and is stored.
//
// Each [Expert] predicts one form of the targets, by the mean of Gaussian processes on learned kernels.
// An average or a softmax stacks the experts' predictions.
package ensemble

import (
	"encoding/json"
	"math"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/stacking"
)

// Model is a regression, or a classification if it has Classes. It is safe for concurrent use.
type Model struct {
	Encoding columns.Encoding
	Rows     ntkcore.Data // the distinct encoded rows, in random order
	Weights  []float64    // of those rows, typically 1; only the neighbours need them
	Experts  []*Expert

	Classes []string
	Softmax calibration.Softmax
	Regression

	// The root mean square error and R², or the log loss and the accuracy, out of fold.
	EstimatedError, EstimatedScore float64

	Options  ntkcore.Options
	Reported []ntkcore.Warning // by the fit
	Python   json.RawMessage   // as in modelfile.File

	nearby  compute.Lazy[*solver.Neighbors]
	effects compute.Lazy[[]float64]
}

// observations returns the model's rows with some targets.
func (m *Model) observations(job *ntkcore.Job, y linalg.Matrix) gaussian.Observations {
	zeros := job.Floats(y.Rows)
	return gaussian.Observations{X: m.Rows, Y: y, Weights: m.Weights, Copies: zeros, Scatter: zeros}
}

// inBlocks shows visit the experts' predictions, for a few encoded rows at a time.
func (m *Model) inBlocks(job *ntkcore.Job, x linalg.Matrix, visit func(job *ntkcore.Job, first, end int, predictions []linalg.Matrix) error) error {
	width := 24*max(len(m.Classes), 1) + x.Cols
	return job.InBlocks(x.Rows, compute.BlockRows(width), func(job *ntkcore.Job, first, end int) error {
		var predictions []linalg.Matrix
		for _, expert := range m.Experts {
			own, err := expert.predict(job, m, AsData(linalg.Rows(x, first, end)))
			if err != nil {
				return err
			}
			predictions = append(predictions, own...)
		}
		if slices.ContainsFunc(predictions, func(p linalg.Matrix) bool { return !linalg.AllFinite(p.Data) }) {
			return fault.Invalid("the prediction overflows float64; scale X as the training rows were")
		}
		return visit(job, first, end, predictions)
	})
}

// AsData views encoded rows as a kernel takes them.
func AsData(x linalg.Matrix) ntkcore.Data {
	data, _ := dataset.Dense(x.Rows, x.Cols, x.Data) // a Matrix has the entries of its shape
	return data
}

// LogProbabilities writes those of the classes at each encoded row.
func (m *Model) LogProbabilities(job *ntkcore.Job, x, dst linalg.Matrix) error {
	if len(m.Classes) == 0 {
		return fault.Invalid("this model is a regression, and has no classes")
	}
	if err := linalg.CheckShape("the probabilities", dst, x.Rows, len(m.Classes)); err != nil {
		return err
	}
	return m.inBlocks(job, x, func(job *ntkcore.Job, first, end int, predictions []linalg.Matrix) error {
		logits := m.Softmax.Logits(job, stacking.SoftmaxInputs(job, predictions)...)
		for i := range logits.Rows {
			calibration.Normalize(linalg.Row(logits, i))
		}
		linalg.Assign(linalg.Rows(dst, first, end), logits)
		return nil
	})
}

// Probabilities is LogProbabilities without the logarithm.
func (m *Model) Probabilities(job *ntkcore.Job, x, dst linalg.Matrix) error {
	if err := m.LogProbabilities(job, x, dst); err != nil {
		return err
	}
	for at, log := range dst.Data {
		dst.Data[at] = math.Exp(log)
	}
	return nil
}

// Handle holds a Model, whose fields it hides from the users of package tabular.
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
