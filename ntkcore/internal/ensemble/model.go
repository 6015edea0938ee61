// Package ensemble holds the fitted model of a table: what package tabular fits, and how that predicts and is stored.
//
// Each [Expert] predicts one form of the targets, by the mean of Gaussian processes on learned kernels.
// An average or a softmax stacks the experts' predictions.
package ensemble

import (
	"encoding/json"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/stacking"
	"fastntk/ntkcore/internal/trees"
)

// Model is a regression, or a classification if it has Classes. It is safe for concurrent use.
type Model struct {
	// Targets, unless nil, holds a regression for each of several targets. Of the other fields, only Options and Python then count.
	Targets []*Model
	Target  string // its name

	Encoding columns.Encoding
	Rows     ntkcore.Data // the distinct encoded rows, in random order
	Weights  []float64    // of those rows, typically 1
	Places   []int        // of the fitted table's rows among those, or Unused; nil in a model of pickle format 2
	Experts  []*Expert
	// Seen holds the mean targets or the classes' shares, and the variances of the standardised target.
	Seen     copies.Seen
	Outliers []int // the given rows that the fit has left out

	Classes []string
	Trees   *trees.Model // nil in a regression, and in a model of pickle format 2
	Softmax calibration.Softmax
	Regression

	// The root mean square error and R², or the log loss and the accuracy, out of fold.
	EstimatedError, EstimatedScore float64

	Options  ntkcore.Options
	Reported []ntkcore.Warning // by the fit
	Python   json.RawMessage   // as in modelfile.File

	nearby      compute.Lazy[*solver.Neighbors]
	importances compute.Lazy[[]float64]
	newLevels   compute.Lazy[[]compute.Lazy[float64]] // for each feature
}

// Unused is the place of a row that the fit has left out.
const Unused = -1

// Each returns the model of each target.
func (m *Model) Each() []*Model {
	if m.Targets != nil {
		return m.Targets
	}
	return []*Model{m}
}

// observations returns the model's rows with some targets.
func (m *Model) observations(job *ntkcore.Job, y linalg.Matrix) gaussian.Observations {
	zeros, weights := job.Floats(y.Rows), m.Weights
	if weights == nil { // a classifier of pickle format 2
		weights = linalg.Ones(job, y.Rows)
	}
	return gaussian.Observations{X: m.Rows, Y: y, Weights: weights, Copies: zeros, Scatter: zeros}
}

// predict returns the experts' predictions at complete rows. An expert without a share in a regression gives zeros.
func (m *Model) predict(job *ntkcore.Job, x linalg.Matrix) (predictions []linalg.Matrix, err error) {
	for _, expert := range m.Experts {
		if len(m.Classes) == 0 && m.Average.Ignores(len(predictions), expert.predictionCount()) {
			for range expert.predictionCount() {
				predictions = append(predictions, linalg.New(job, x.Rows, 1))
			}
			continue
		}
		own, err := expert.predict(job, m, AsData(x))
		if err != nil {
			return nil, err
		}
		predictions = append(predictions, own...)
	}
	if slices.ContainsFunc(predictions, func(p linalg.Matrix) bool { return !linalg.AllFinite(p.Data) }) {
		return nil, fault.Invalid("the prediction overflows float64; scale X as the training rows were")
	}
	return predictions, nil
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
	return m.eachCompleted(job, x, func(job *ntkcore.Job, first, end int, c completions) error {
		predictions, err := m.predict(job, c.x)
		if err != nil {
			return err
		}
		inputs := stacking.SoftmaxInputs(job, predictions)
		if m.Trees != nil {
			scores, err := m.Trees.Predict(job, c.x)
			if err != nil {
				return err
			}
			inputs = append(inputs, stacking.TreeInputs(job, scores)...)
		}
		logs := m.Softmax.Logits(job, inputs...)
		for k, position := range m.Seen.Find(job, m.Rows, AsData(c.x)) {
			m.Seen.MixLogits(linalg.Row(logs, k), position)
		}
		for k := range logs.Rows {
			calibration.Normalize(linalg.Row(logs, k))
		}
		for i := range end - first {
			logMean(linalg.Row(dst, first+i), linalg.Rows(logs, c.starts[i], c.starts[i+1]))
		}
		return nil
	})
}

// logMean writes the logarithm of the mean of some rows, given their logarithms.
func logMean(dst []float64, logs linalg.Matrix) {
	if logs.Rows == 1 {
		copy(dst, logs.Data)
		return
	}
	column := make([]float64, logs.Rows)
	for class := range dst {
		linalg.Assign(linalg.Column(column), linalg.Block(logs, 0, class, logs.Rows, 1))
		dst[class] = floats.LogSumExp(column) - math.Log(float64(logs.Rows))
	}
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
