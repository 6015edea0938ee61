package blended

import (
	"cmp"
	"encoding/json"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/spread"
	"fastntk/ntkcore/internal/views"
	"fastntk/ntkcore/internal/weightspace"
)

// record is a Model as a document holds it. docs/model-format.md describes its fields.
type record struct {
	Encoder views.Record `json:"encoder"`
	// It has one of the next two.
	Process        json.RawMessage     `json:"process,omitempty"`
	OnFeatures     *weightspace.Record `json:"feature_process,omitempty"`
	Spread         *spread.Spread      `json:"spread,omitempty"`
	EstimatedError modelfile.Float     `json:"estimated_error"`
	EstimatedScore modelfile.Float     `json:"estimated_score"`
}

// Describe returns the document of the model, with the process's factor if that is asked for.
func (m *Model) Describe(job *ntkcore.Job, withFactor bool) (modelfile.Document, error) {
	r := record{EstimatedError: modelfile.Float(m.EstimatedError), EstimatedScore: modelfile.Float(m.EstimatedScore)}
	w := &modelfile.Writer{Job: job}
	switch own := m.predictor.(type) {
	case exact:
		inner, err := own.model.Describe(job, withFactor)
		if err != nil {
			return modelfile.Document{}, err
		}
		w, r.Process = modelfile.WriterAfter(job, inner), inner.JSON
	case *weightspace.Model:
		r.OnFeatures = own.Describe(w)
	}
	r.Encoder = m.Encoder.Describe(w)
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
	if m.Process, err = r.openProcess(in, document, m.Encoder.Features()); err != nil {
		return nil, err
	}
	if !m.HasClasses() {
		m.Spread = *cmp.Or(r.Spread, new(spread.Spread))
		in.Keep(m.Spread.Check(0, 0))
	}
	return m, in.Err()
}

// openProcess returns the process on rows of this width.
func (r record) openProcess(in *modelfile.Reader, document modelfile.Document, width int) (Process, error) {
	if r.OnFeatures != nil {
		m := r.OnFeatures.Open(in, width, views.KeyWidth)
		if in.Err() != nil {
			return Process{}, in.Err()
		}
		return OnFeatures(m), nil
	}
	m, err := process.Open(in.Job, modelfile.Document{JSON: r.Process, Arrays: document.Arrays}, nil)
	if err != nil {
		return Process{}, err
	}
	p := Exact(m)
	in.Require(p.Blend != nil && m.Features() == width, "its process does not suit its encoder")
	in.Require(len(m.Classes) > 0 || m.Targets() == 1, "it has %d targets", m.Targets())
	return p, in.Err()
}
