package weightspace

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/process"
)

// Model is a classifier, or a regression of one target. It is safe for concurrent use.
type Model struct {
	Features *Features
	Weights  linalg.Matrix // their posterior means, for the standardised targets
	Scale    gaussian.Scale
	Outliers []int

	// A regression has Draws, which sketch the weights' covariance, and the standardised Noise of a new observation.
	Draws            linalg.Matrix
	Amplitude, Noise float64

	Classes     []string
	Calibration process.Calibration

	// Seen, unless it is the zero one, has an entry for each of the Keys.
	Seen copies.Seen
	Keys ntkcore.Data
}

// scores returns the standardised means of some features.
func (m *Model) scores(job *ntkcore.Job, features linalg.Matrix) (linalg.Matrix, error) {
	scores := linalg.New(job, features.Rows, m.Weights.Cols)
	linalg.AddProduct(scores, 1, blas.NoTrans, features, blas.NoTrans, m.Weights)
	if !linalg.AllFinite(scores.Data) {
		return linalg.Matrix{}, fault.Invalid("the prediction overflows float64; scale the items as the fitted ones were")
	}
	return scores, nil
}

// Logits shows visit the calibrated logits of each of a few rows with these keys, which it may overwrite.
func (m *Model) Logits(job *ntkcore.Job, rows, keys ntkcore.Data, visit func(row int, logits []float64)) error {
	features, err := m.Features.Of(job, rows, nil)
	if err != nil {
		return err
	}
	scores, err := m.scores(job, features)
	if err != nil {
		return err
	}
	logits, positions := m.Calibration.Logits(job, calibration.PerClass(job, m.Scale.Restore(scores))), m.Seen.Find(job, m.Keys, keys)
	for i := range logits.Rows {
		if positions != nil {
			m.Seen.MixLogits(linalg.Row(logits, i), positions[i])
		}
		visit(i, linalg.Row(logits, i))
	}
	return nil
}

// Moments writes the mean of each of a few rows with these keys and, unless deviations is empty, that of a new observation.
func (m *Model) Moments(job *ntkcore.Job, rows, keys ntkcore.Data, means, deviations []float64) error {
	residuals := job.Floats(len(deviations))
	features, err := m.Features.Of(job, rows, residuals)
	if err != nil {
		return err
	}
	scores, err := m.scores(job, features)
	if err != nil {
		return err
	}
	positions := m.Seen.Find(job, m.Keys, keys)
	for i, position := range positions {
		m.Seen.Mix(linalg.Row(scores, i), position)
	}
	copy(means, m.Scale.Restore(scores).Data)
	draws := linalg.New(job, len(deviations), m.Draws.Cols)
	linalg.AddProduct(draws, 1, blas.NoTrans, linalg.Rows(features, 0, draws.Rows), blas.NoTrans, m.Draws)
	for i, residual := range residuals {
		variance := m.Amplitude*(floats.Dot(linalg.Row(draws, i), linalg.Row(draws, i))+residual) + m.Noise
		if positions != nil {
			variance = m.Seen.MixVariance(variance, positions[i])
		}
		deviations[i] = m.Scale.Deviations[0] * math.Sqrt(variance)
	}
	return nil
}

// Record is a Model as a document holds it. docs/model-format.md describes its fields.
type Record struct {
	FeatureRecord
	Weights   *modelfile.Ref       `json:"weights"`
	Scale     gaussian.Scale       `json:"scale"`
	Outliers  []int                `json:"outliers,omitempty"`
	Draws     *modelfile.Ref       `json:"draws,omitempty"`
	Amplitude float64              `json:"amplitude"`
	Noise     float64              `json:"noise"`
	Classes   []string             `json:"classes,omitempty"`
	Softmax   *process.Calibration `json:"softmax,omitempty"`
	Seen      *seenRecord          `json:"seen,omitempty"`
}

type seenRecord struct {
	Keys      modelfile.Rows `json:"keys"`
	Gains     *modelfile.Ref `json:"gains"`
	Targets   *modelfile.Ref `json:"targets"`
	Variances *modelfile.Ref `json:"variances"`
}

// Describe returns the record.
func (m *Model) Describe(w *modelfile.Writer) *Record {
	r := &Record{
		FeatureRecord: m.Features.Describe(w), Weights: w.Matrix(m.Weights), Scale: m.Scale, Outliers: m.Outliers,
		Draws: w.Matrix(m.Draws), Amplitude: m.Amplitude, Noise: m.Noise, Classes: m.Classes,
	}
	if len(m.Classes) > 0 {
		r.Softmax = &m.Calibration
	}
	if len(m.Seen.Gains) > 0 {
		r.Seen = &seenRecord{w.Rows(m.Keys), w.Vector(m.Seen.Gains), w.Matrix(m.Seen.Targets), w.Vector(m.Seen.Variances)}
	}
	return r
}

// Open returns the model for rows and for keys of these widths, unless the reader then has an error.
func (r *Record) Open(in *modelfile.Reader, rowWidth, keyWidth int) *Model {
	m := &Model{
		Features: r.FeatureRecord.Open(in, rowWidth), Weights: in.Matrix(r.Weights), Scale: r.Scale, Outliers: r.Outliers,
		Draws: in.Matrix(r.Draws), Amplitude: r.Amplitude, Noise: r.Noise, Classes: r.Classes,
	}
	if in.Err() != nil {
		return nil
	}
	targets, width := 1, m.Features.Width()
	if len(m.Classes) > 0 {
		m.Calibration, targets = *cmp.Or(r.Softmax, new(process.Calibration)), calibration.Targets(len(m.Classes))
		in.Keep(m.Calibration.Check(1, len(m.Classes)))
	} else {
		in.Keep(linalg.CheckShape("the draws", m.Draws, width, max(m.Draws.Cols, 1)))
	}
	in.Keep(cmp.Or(linalg.CheckShape("the weights", m.Weights, width, targets), m.Scale.Check(targets)))
	in.Require(m.Amplitude > 0 && m.Noise >= 0, "it needs a positive amplitude, and a noise of at least 0")
	if s := r.Seen; s != nil {
		m.Keys, m.Seen = in.Rows(s.Keys), copies.New(in.Vector(s.Gains), in.Matrix(s.Targets), in.Vector(s.Variances))
		n := m.Keys.Len()
		in.Require(m.Keys.Features() == keyWidth && len(m.Seen.Gains) == n && len(m.Seen.Variances) == n, "its copies do not suit its keys")
		in.Keep(linalg.CheckShape("the copies' targets", m.Seen.Targets, n, max(len(m.Classes), 1)))
	}
	return m
}
