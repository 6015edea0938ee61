package blended

import (
	"cmp"
	"encoding/json"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/spread"
	"fastntk/ntkcore/internal/views"
)

// record is a Model as a document holds it. docs/model-file.md describes its fields.
type record struct {
	Encoder        views.Record    `json:"encoder"`
	Process        json.RawMessage `json:"process"`
	Spread         *spread.Spread  `json:"spread,omitempty"`
	EstimatedError modelfile.Float `json:"estimated_error"`
	EstimatedScore modelfile.Float `json:"estimated_score"`
}

// Describe returns the document of the model, with the process's factor if that is asked for.
func (m *Model) Describe(job *ntkcore.Job, withFactor bool) (modelfile.Document, error) {
	inner, err := m.Process.Describe(job, withFactor)
	if err != nil {
		return modelfile.Document{}, err
	}
	w := modelfile.WriterAfter(job, inner)
	r := record{Encoder: m.Encoder.Describe(w), Process: inner.JSON, EstimatedError: modelfile.Float(m.EstimatedError), EstimatedScore: modelfile.Float(m.EstimatedScore)}
	if !m.HasClasses() {
		r.Spread = &m.Spread
	}
	return w.Document(r)
}

// File returns the content of the model's file.
func (m *Model) File(job *ntkcore.Job) (modelfile.File, error) {
	document, err := m.Describe(job, false)
	return modelfile.File{Kind: modelfile.Structured, Model: document, Python: m.Python}, err
}

// OpenFile returns the model in a file.
func OpenFile(job *ntkcore.Job, file modelfile.File) (*Model, error) {
	if err := file.Require(modelfile.Structured); err != nil {
		return nil, err
	}
	m, err := Open(job, file.Model)
	if err != nil {
		return nil, err
	}
	m.Python = file.Python
	return m, nil
}

// Open checks a document, and returns its model.
func Open(job *ntkcore.Job, document modelfile.Document) (_ *Model, err error) {
	var r record
	in := document.Decode(job, &r)
	m := &Model{Encoder: r.Encoder.Open(in), EstimatedError: float64(r.EstimatedError), EstimatedScore: float64(r.EstimatedScore)}
	if in.Err() != nil {
		return nil, in.Err()
	}
	if m.Process, err = process.Open(job, modelfile.Document{JSON: r.Process, Arrays: document.Arrays}, nil); err != nil {
		return nil, err
	}
	in.Require(m.Blend() != nil && m.Process.Features() == m.Encoder.Features(), "its process does not suit its encoder")
	if !m.HasClasses() {
		m.Spread = *cmp.Or(r.Spread, new(spread.Spread))
		in.Keep(m.Spread.Check(0, 0))
		in.Require(m.Process.Targets() == 1, "it has %d targets", m.Process.Targets())
	}
	return m, in.Err()
}
