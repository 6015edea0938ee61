package ensemble

import (
	"maps"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/trees"
	"fastntk/ntkcore/internal/warped"
)

// record is a Model as a document holds it. docs/model-format.md describes its fields.
type record struct {
	Targets []record `json:"targets,omitempty"`
	Target  string   `json:"target,omitempty"`
	columns.Encoding
	Texts          []textRecord         `json:"texts,omitempty"`
	Places         *modelfile.Ref       `json:"places,omitempty"`
	Rows           *modelfile.Ref       `json:"rows"`
	Weights        *modelfile.Ref       `json:"weights,omitempty"`
	Experts        []expertRecord       `json:"experts"`
	AnchorExpert   *expertRecord        `json:"anchor_expert,omitempty"`
	Seen           *seenRecord          `json:"seen,omitempty"`
	Outliers       []int                `json:"outliers,omitempty"`
	Classes        []string             `json:"classes,omitempty"`
	Trees          *trees.Record        `json:"trees,omitempty"`
	Softmax        *calibration.Softmax `json:"softmax,omitempty"`
	Regression     *Regression          `json:"regression,omitempty"`
	EstimatedError modelfile.Float      `json:"estimated_error"`
	EstimatedScore modelfile.Float      `json:"estimated_score"`
}

type textRecord struct {
	Column   int            `json:"column"`
	Terms    []string       `json:"terms"`
	Rarities *modelfile.Ref `json:"rarities"`
	Basis    *modelfile.Ref `json:"basis"`
}

type seenRecord struct {
	Gains     *modelfile.Ref `json:"gains"`
	Targets   *modelfile.Ref `json:"targets"`
	Variances *modelfile.Ref `json:"variances"`
}

type expertRecord struct {
	Scale     gaussian.Scale `json:"scale"`
	Members   []memberRecord `json:"members"`
	Residuals *modelfile.Ref `json:"residuals,omitempty"`
}

type memberRecord struct {
	Kernel    *warped.Kernel `json:"kernel"`
	Amplitude float64        `json:"amplitude"`
	Noise     float64        `json:"noise"`
	Shared    float64        `json:"shared_noise"`
	Rows      *modelfile.Ref `json:"rows"`
	Alpha     *modelfile.Ref `json:"alpha"`
}

// Describe returns the document of the model.
func (m *Model) Describe(job *ntkcore.Job) (modelfile.Document, error) {
	w := &modelfile.Writer{Job: job}
	if m.Targets == nil {
		return w.Document(m.record(w))
	}
	var several struct {
		Targets []record `json:"targets"`
	}
	for _, own := range m.Targets {
		several.Targets = append(several.Targets, own.record(w))
	}
	return w.Document(several)
}

func (m *Model) record(w *modelfile.Writer) record {
	r := record{
		Target: m.Target, Encoding: m.Encoding, Rows: w.Rows(m.Rows).Dense, Classes: m.Classes, Outliers: m.Outliers,
		EstimatedError: modelfile.Float(m.EstimatedError), EstimatedScore: modelfile.Float(m.EstimatedScore),
	}
	if m.Weights != nil {
		r.Weights = w.Vector(m.Weights)
	}
	if m.Places != nil {
		r.Places = w.Ints(m.Places)
	}
	for _, column := range slices.Sorted(maps.Keys(m.Encoding.Texts)) {
		text := m.Encoding.Texts[column]
		r.Texts = append(r.Texts, textRecord{column, text.Terms, w.Vector(text.Rarities), w.Matrix(text.Basis)})
	}
	if seen := m.Seen; len(seen.Gains) > 0 {
		r.Seen = &seenRecord{w.Vector(seen.Gains), w.Matrix(seen.Targets), w.Vector(seen.Variances)}
	}
	if m.Trees != nil {
		r.Trees = m.Trees.Describe(w)
	}
	if len(m.Classes) > 0 {
		r.Softmax = &m.Softmax
	} else {
		r.Regression = &m.Regression
	}
	for _, expert := range m.Experts {
		r.Experts = append(r.Experts, expert.record(w))
	}
	if m.Forecast != nil && m.Forecast.Anchor != nil {
		r.AnchorExpert = new(m.Forecast.Anchor.Expert.record(w))
	}
	return r
}

func (e *Expert) record(w *modelfile.Writer) expertRecord {
	r := expertRecord{Scale: e.Scale, Residuals: w.Matrix(e.Residuals)}
	for _, member := range e.Members {
		r.Members = append(r.Members, memberRecord{
			Kernel: member.kernel(), Amplitude: member.Prior.Amplitude, Noise: member.Prior.Noise, Shared: member.Prior.Shared,
			Rows: w.Ints(member.Rows), Alpha: w.Matrix(member.Alpha),
		})
	}
	return r
}

// File returns the content of the model's file.
func (m *Model) File(job *ntkcore.Job) (modelfile.File, error) {
	document, err := m.Describe(job)
	return modelfile.File{Kind: modelfile.Table, Model: document, Python: m.Python}, err
}
