package ensemble

import (
	"cmp"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/words"
)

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
	if len(r.Targets) == 0 {
		return r.open(in), in.Err()
	}
	m := new(Model)
	for _, target := range r.Targets {
		own := target.open(in)
		m.Targets = append(m.Targets, own)
		in.Require(len(own.Classes) == 0 && len(own.Places) == len(m.Targets[0].Places), "its targets are no regressions on one table")
	}
	return m, in.Err()
}

// open returns the model of one target. It is not whole if the reader has an error.
func (r record) open(in *modelfile.Reader) *Model {
	m := &Model{
		Target: r.Target, Encoding: r.Encoding, Rows: AsData(in.Matrix(r.Rows)), Classes: r.Classes, Outliers: r.Outliers,
		EstimatedError: float64(r.EstimatedError), EstimatedScore: float64(r.EstimatedScore),
	}
	m.Encoding.Texts = map[int]*words.Projection{}
	for _, text := range r.Texts {
		m.Encoding.Texts[text.Column] = &words.Projection{Terms: text.Terms, Rarities: in.Vector(text.Rarities), Basis: in.Matrix(text.Basis)}
	}
	in.Keep(m.Encoding.Check())
	in.Require(m.Rows.Len() > 0 && m.Rows.Features() == len(r.Features), "its rows do not have its %d features", len(r.Features))
	in.Require(len(r.Experts) > 0, "it has no experts")
	if in.Err() != nil {
		return m
	}
	if r.Places != nil {
		m.Places = in.Ints(r.Places)
		in.Require(!slices.ContainsFunc(m.Places, func(place int) bool { return place < Unused || place >= m.Rows.Len() }), "a place is out of range")
	}
	for _, expert := range r.Experts {
		m.Experts = append(m.Experts, expert.open(in, m))
		in.Require(m.Experts[len(m.Experts)-1].IsCorrected() == m.Experts[0].IsCorrected(), "only some experts have residuals")
	}
	predictions := len(m.Experts)
	if m.Experts[0].IsCorrected() {
		predictions *= 2
	}
	if r.Weights != nil || m.needsWeights() {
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
		inputs := 2 * predictions
		if r.Trees != nil {
			m.Trees = r.Trees.Open(in, len(r.Features), calibration.Targets(len(m.Classes)))
			inputs += 2
		}
		in.Keep(m.Softmax.Check(inputs, len(m.Classes)))
	} else {
		m.Regression = *cmp.Or(r.Regression, new(Regression))
		in.Keep(m.Spread.Check(m.Encoding.Numeric(), len(r.Features)))
		in.Require(len(m.Average.Shares) == predictions+1, "its average needs %d shares", predictions+1)
		in.Require(m.Logarithm == nil || len(m.Experts) == 2, "a logarithm needs two experts")
		r.openForecast(in, m)
	}
	return m
}

func (r record) openForecast(in *modelfile.Reader, m *Model) {
	if m.Forecast == nil {
		return
	}
	numeric, growth := m.Encoding.Numeric(), m.Forecast.Growth
	in.Keep(linalg.CheckPositions([]int{m.Forecast.Feature}, numeric))
	in.Require(growth.IsWhole() && growth.Unit > 0, "its forecast has no whole growth")
	if anchor := m.Forecast.Anchor; anchor != nil {
		anchor.Expert = cmp.Or(r.AnchorExpert, new(expertRecord)).open(in, m)
		in.Keep(linalg.CheckPositions([]int{anchor.Feature}, numeric))
		in.Require(len(anchor.Average.Shares) == 3, "its anchor needs 3 shares")
	}
}

// open returns the expert of a model that has its rows and its classes.
func (r expertRecord) open(in *modelfile.Reader, m *Model) *Expert {
	targets := max(calibration.Targets(len(m.Classes)), 1)
	e := &Expert{Scale: r.Scale, Residuals: in.Matrix(r.Residuals)}
	in.Keep(e.Scale.Check(targets))
	in.Require(len(r.Members) > 0, "an expert has no members")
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

// needsWeights reports whether any prediction goes by neighbours.
func (m *Model) needsWeights() bool { return len(m.Classes) == 0 || m.Experts[0].IsCorrected() }
