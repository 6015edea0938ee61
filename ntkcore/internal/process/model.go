package process

import (
	"cmp"
	"encoding/json"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/solver"
)

// Model is a Process for each group of targets. It is safe for concurrent use.
type Model struct {
	Training  TrainingSet
	Processes []*Process
	// Classes, unless empty, names the classes whose indicators are the targets.
	Classes     []string
	Calibration Calibration
	// FeatureNames and TargetNames may be empty.
	FeatureNames, TargetNames []string

	Options  ntkcore.Options
	Reported []ntkcore.Warning // by the fit
	Python   json.RawMessage   // as in modelfile.File
}

// Prediction is room for means and, unless that is the zero Matrix, for standard deviations. Each has a column per target.
type Prediction struct {
	Means, Deviations linalg.Matrix
	// WithNoise asks for the deviations of a new observation, and not of the function itself.
	WithNoise bool
	// Diagonal is each row's kernel with itself, which the deviations of a precomputed model need.
	Diagonal []float64
}

func (p Prediction) hasDeviations() bool { return p.Deviations.Cols > 0 }

func (p Prediction) check(rows, targets int) error {
	if err := linalg.CheckShape("the means", p.Means, rows, targets); err != nil || !p.hasDeviations() {
		return err
	}
	return linalg.CheckShape("the deviations", p.Deviations, rows, targets)
}

// slice returns the room for some of the rows.
func (p Prediction) slice(first, end int) Prediction {
	p.Means = linalg.Rows(p.Means, first, end)
	if p.hasDeviations() {
		p.Deviations = linalg.Rows(p.Deviations, first, end)
	}
	if len(p.Diagonal) > 0 {
		p.Diagonal = p.Diagonal[first:end]
	}
	return p
}

// Targets returns the number of real targets.
func (m *Model) Targets() int { return m.Training.Y.Cols }

// IsPrecomputed reports whether the fit had a matrix in the place of rows.
func (m *Model) IsPrecomputed() bool { return m.Processes[0].IsPrecomputed() }

// Features returns the width of the rows to predict.
func (m *Model) Features() int {
	if m.IsPrecomputed() {
		return m.Processes[0].Prior.Kernel.(*kept.Kernel).Matrix.Rows
	}
	return m.Training.Rows.Features()
}

// CheckRows reports an error unless the model can predict at x. With needsKernel, a precomputed matrix is not enough.
func (m *Model) CheckRows(x ntkcore.Data, needsKernel bool) error {
	if needsKernel && m.IsPrecomputed() {
		return kept.ErrPrecomputed
	}
	if x.Features() != m.Features() {
		return fault.Invalid("X has %d features, but the model was fitted to %d", x.Features(), m.Features())
	}
	return nil
}

// Predict fills out for the rows of x, in memory that does not grow with their number.
func (m *Model) Predict(job *ntkcore.Job, x ntkcore.Data, out Prediction) error {
	if err := cmp.Or(m.CheckRows(x, out.hasDeviations() && len(out.Diagonal) == 0), out.check(x.Len(), m.Targets())); err != nil {
		return err
	}
	if len(out.Diagonal) > 0 && (len(out.Diagonal) != x.Len() || !m.IsPrecomputed()) {
		return fault.Invalid("a diagonal is for kernel='precomputed', and needs an entry for each of the %d rows", x.Len())
	}
	width := m.Targets() + 1
	if m.IsPrecomputed() || x.IsSparse() != m.Training.Rows.IsSparse() { // each block is then copied
		width += x.Features()
	}
	return job.InBlocks(x.Len(), compute.BlockRows(width), func(job *ntkcore.Job, first, end int) error {
		rows := x.Slice(first, end).Like(job, m.Training.Rows)
		for _, p := range m.Processes {
			var moments solver.Prediction
			var err error
			if p.IsPrecomputed() {
				moments, err = p.precomputedMoments(job, rows, out.slice(first, end))
			} else {
				moments, err = p.moments(job, rows, out.hasDeviations())
			}
			if err != nil {
				return err
			}
			seen := m.seenRows(job, p)
			p.restore(out.slice(first, end), moments, seen, seen.Find(job, p.Data.X, rows))
		}
		return nil
	})
}

// seenRows returns how a regression gains from copies. A classifier's scores do not, but its probabilities do.
func (m *Model) seenRows(job *ntkcore.Job, p *Process) copies.Seen {
	if len(m.Classes) > 0 {
		return copies.Seen{}
	}
	return p.cachedSeen(job, Calibration{})
}

// LeaveOneOut fills out with the prediction of each given observation from all the others.
func (m *Model) LeaveOneOut(job *ntkcore.Job, out Prediction) error {
	n := len(m.Training.Places)
	if err := out.check(n, m.Targets()); err != nil {
		return err
	}
	for _, p := range m.Processes {
		if err := p.leaveOneOut(job, out, m.seenRows(job, p)); err != nil {
			return err
		}
	}
	return nil
}

// Joint fills out's means, and writes the joint covariance at x of each process's standardised targets, one after the other.
func (m *Model) Joint(job *ntkcore.Job, x ntkcore.Data, out Prediction, covariances []float64) error {
	n := x.Len()
	if slices.ContainsFunc(m.Processes, func(p *Process) bool { return p.Solver != plan.Cholesky }) {
		return fault.Invalid("solver='%s' has no joint covariance, which return_cov and sample_y need; "+
			"use return_std, or fit with solver='cholesky'", m.Processes[0].Solver)
	}
	if err := cmp.Or(m.CheckRows(x, true), out.check(n, m.Targets()), fault.CheckSize("the covariances", covariances, len(m.Processes)*n, n)); err != nil {
		return err
	}
	for k, p := range m.Processes {
		if err := p.joint(job, x, out, m.seenRows(job, p), linalg.Shaped(n, n, covariances[k*n*n:][:n*n])); err != nil {
			return err
		}
	}
	return nil
}

// Differentiate fills out with the derivatives of Predict. It has a row for each feature of each row of x.
func (m *Model) Differentiate(job *ntkcore.Job, x ntkcore.Data, out Prediction) error {
	rows := x.Len() * x.Features()
	if err := cmp.Or(m.CheckRows(x, true), out.check(rows, m.Targets())); err != nil {
		return err
	}
	for _, p := range m.Processes {
		if err := p.differentiate(job, x, out); err != nil {
			return err
		}
	}
	return nil
}

var errNoClasses = fault.Invalid("this model is a regression, and has no classes")

// Logits shows visit the calibrated logits of each row of x, which it may overwrite.
func (m *Model) Logits(job *ntkcore.Job, x ntkcore.Data, visit func(row int, logits []float64)) error {
	if len(m.Classes) == 0 {
		return errNoClasses
	}
	return job.InBlocks(x.Len(), compute.BlockRows(3*len(m.Classes)), func(job *ntkcore.Job, first, end int) error {
		scores := linalg.New(job, end-first, m.Targets())
		if err := m.Predict(job, x.Slice(first, end), Prediction{Means: scores}); err != nil {
			return err
		}
		seen := m.Processes[0].cachedSeen(job, m.Calibration)
		var positions []int
		if len(seen.Gains) > 0 {
			positions = seen.Find(job, m.Training.Rows, x.Slice(first, end).Like(job, m.Training.Rows))
		}
		m.visitLogits(job, scores, func(i int, logits []float64) {
			if positions != nil {
				seen.MixLogits(logits, positions[i])
			}
			visit(first+i, logits)
		})
		return nil
	})
}

// LeaveOneOutLogits is Logits for each given observation, from all the others.
func (m *Model) LeaveOneOutLogits(job *ntkcore.Job, visit func(row int, logits []float64)) error {
	if len(m.Classes) == 0 {
		return errNoClasses
	}
	job = job.Scope()
	defer job.Release()
	scores := linalg.New(job, len(m.Training.Places), m.Targets())
	if err := m.LeaveOneOut(job, Prediction{Means: scores}); err != nil {
		return err
	}
	m.visitLogits(job, scores, visit)
	return nil
}

func (m *Model) visitLogits(job *ntkcore.Job, scores linalg.Matrix, visit func(row int, logits []float64)) {
	logits := m.Calibration.Logits(job, calibration.PerClass(job, scores))
	for i := range logits.Rows {
		visit(i, linalg.Row(logits, i))
	}
}

// Handle holds a Model, whose fields it hides from the users of package gp.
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
