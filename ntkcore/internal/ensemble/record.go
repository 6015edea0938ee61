package ensemble

import (
	"cmp"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/warped"
)

// record is a Model as a document holds it. docs/model-file.md describes its fields.
type record struct {
	columns.Encoding
	Rows           *modelfile.Ref       `json:"rows"`
	Weights        *modelfile.Ref       `json:"weights,omitempty"`
	Experts        []expertRecord       `json:"experts"`
	Seen           *seenRecord          `json:"seen,omitempty"`
	Outliers       []int                `json:"outliers,omitempty"`
	Classes        []string             `json:"classes,omitempty"`
	Softmax        *calibration.Softmax `json:"softmax,omitempty"`
	Regression     *Regression          `json:"regression,omitempty"`
	EstimatedError modelfile.Float      `json:"estimated_error"`
	EstimatedScore modelfile.Float      `json:"estimated_score"`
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
	r := record{
		Encoding: m.Encoding, Rows: w.Rows(m.Rows).Dense, Classes: m.Classes, Outliers: m.Outliers,
		EstimatedError: modelfile.Float(m.EstimatedError), EstimatedScore: modelfile.Float(m.EstimatedScore),
	}
	if m.needsWeights() {
		r.Weights = w.Vector(m.Weights)
	}
	if seen := m.Seen; len(seen.Gains) > 0 {
		r.Seen = &seenRecord{w.Vector(seen.Gains), w.Matrix(seen.Targets), w.Vector(seen.Variances)}
	}
	if len(m.Classes) > 0 {
		r.Softmax = &m.Softmax
	} else {
		r.Regression = &m.Regression
	}
	for _, expert := range m.Experts {
		own := expertRecord{Scale: expert.Scale, Residuals: w.Matrix(expert.Residuals)}
		for _, member := range expert.Members {
			own.Members = append(own.Members, memberRecord{
				Kernel: member.Prior.Kernel.(*warped.Kernel), Amplitude: member.Prior.Amplitude, Noise: member.Prior.Noise, Shared: member.Prior.Shared,
				Rows: w.Ints(member.Rows), Alpha: w.Matrix(member.Alpha),
			})
		}
		r.Experts = append(r.Experts, own)
	}
	return w.Document(r)
}

// needsWeights reports whether any prediction goes by neighbours.
func (m *Model) needsWeights() bool { return len(m.Classes) == 0 || m.Experts[0].IsCorrected() }

// File returns the content of the model's file.
func (m *Model) File(job *ntkcore.Job) (modelfile.File, error) {
	document, err := m.Describe(job)
	return modelfile.File{Kind: modelfile.Table, Model: document, Python: m.Python}, err
}

// OpenFile returns the model in a file.
func OpenFile(job *ntkcore.Job, file modelfile.File) (*Model, error) {
	if err := file.Require(modelfile.Table); err != nil {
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
func Open(job *ntkcore.Job, document modelfile.Document) (*Model, error) {
	var r record
	in := document.Decode(job, &r)
	m := &Model{
		Encoding: r.Encoding, Rows: AsData(in.Matrix(r.Rows)), Classes: r.Classes, Outliers: r.Outliers,
		EstimatedError: float64(r.EstimatedError), EstimatedScore: float64(r.EstimatedScore),
	}
	in.Keep(m.Encoding.Check())
	in.Require(m.Rows.Len() > 0 && m.Rows.Features() == len(r.Features), "its rows do not have its %d features", len(r.Features))
	in.Require(len(r.Experts) > 0, "it has no experts")
	if in.Err() != nil {
		return nil, in.Err()
	}
	for _, expert := range r.Experts {
		m.Experts = append(m.Experts, expert.open(in, m))
	}
	predictions := len(m.Experts)
	if m.Experts[0].IsCorrected() {
		predictions *= 2
	}
	if m.needsWeights() {
		m.Weights = in.Vector(r.Weights)
		in.Keep(fault.CheckSize("the weights", m.Weights, m.Rows.Len(), 1))
	}
	if r.Seen != nil {
		n := m.Rows.Len()
		m.Seen = copies.New(in.Vector(r.Seen.Gains), in.Matrix(r.Seen.Targets), in.Vector(r.Seen.Variances))
		in.Keep(linalg.CheckShape("the seen targets", m.Seen.Targets, n, max(len(m.Classes), 1)))
		in.Require(len(m.Seen.Gains) == n && len(m.Seen.Variances) == n, "each seen row needs a gain and a variance")
	}
	if len(m.Classes) > 0 {
		m.Softmax = *cmp.Or(r.Softmax, new(calibration.Softmax))
		in.Keep(m.Softmax.Check(2*predictions, len(m.Classes)))
	} else {
		m.Regression = *cmp.Or(r.Regression, new(Regression))
		in.Keep(m.Spread.Check(m.Encoding.Numeric(), len(r.Features)))
		in.Require(len(m.Average.Shares) == predictions+1, "its average needs %d shares", predictions+1)
		in.Require(m.Logarithm == nil || len(m.Experts) == 2, "a logarithm needs two experts")
	}
	return m, in.Err()
}

// open returns the expert of a model that has its rows, its classes and its earlier experts.
func (r expertRecord) open(in *modelfile.Reader, m *Model) *Expert {
	targets := max(calibration.Targets(len(m.Classes)), 1)
	e := &Expert{Scale: r.Scale, Residuals: in.Matrix(r.Residuals)}
	in.Keep(e.Scale.Check(targets))
	in.Require(len(r.Members) > 0, "an expert has no members")
	in.Require(len(m.Experts) == 0 || e.IsCorrected() == m.Experts[0].IsCorrected(), "only some experts have residuals")
	if e.IsCorrected() {
		in.Keep(linalg.CheckShape("the residuals", e.Residuals, m.Rows.Len(), targets))
	}
	for _, own := range r.Members {
		member := &Member{
			Prior: gaussian.Prior{Amplitude: own.Amplitude, Kernel: own.Kernel, Noise: own.Noise, Shared: own.Shared},
			Rows:  in.Ints(own.Rows), Alpha: in.Matrix(own.Alpha),
		}
		in.Keep(cmp.Or(own.Kernel.Check(m.Rows), member.Prior.Check(), linalg.CheckPositions(member.Rows, m.Rows.Len())))
		in.Keep(linalg.CheckShape("alpha", member.Alpha, len(member.Rows), targets))
		e.Members = append(e.Members, member)
	}
	return e
}
