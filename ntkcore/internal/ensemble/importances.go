package ensemble

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/stacking"
	"fastntk/ntkcore/internal/warped"
)

// importanceRows is the most training rows on which the columns' importances are measured.
const importanceRows = 400

// Importances returns each column's share of the squared change in the means or the
// probabilities when it alone is shuffled. It computes them on first use.
func (m *Model) Importances(job *ntkcore.Job) ([]float64, error) {
	shares, err := m.importances.Get(job, func(job *ntkcore.Job) ([]float64, error) {
		defer job.Release()
		x := m.firstRows(job, importanceRows)
		sources, features := m.Encoding.Used()
		before := linalg.Stack(job, linalg.Rows(x, x.Rows-1, x.Rows), linalg.Rows(x, 0, x.Rows-1)) // the rows are in random order
		outputs, err := m.swappedOutputs(job, warped.Swaps{Rows: x, Donors: before, Sets: append(features, nil)})
		if err != nil {
			return nil, err
		}
		ofSet := func(set int) []float64 { return linalg.Rows(outputs, set*x.Rows, (set+1)*x.Rows).Data }
		changes := make([]float64, len(m.Encoding.Sources))
		for set, source := range sources {
			changes[source] = floats.Distance(ofSet(set), ofSet(len(sources)), 2)
		}
		floats.Scale(1/cmp.Or(floats.Norm(changes, 2), 1), changes)
		floats.Mul(changes, changes)
		return changes, nil
	})
	return slices.Clone(shares), err
}

// firstRows returns a copy of up to so many training rows, as a prediction would encode them.
func (m *Model) firstRows(job *ntkcore.Job, count int) linalg.Matrix {
	rows := m.Rows.Slice(0, min(m.Rows.Len(), count))
	x := linalg.Copy(job, linalg.Shaped(rows.Len(), rows.Features(), rows.Dense(job)))
	m.Encoding.ForgetGroups(x)
	return x
}

// swappedOutputs returns the means or the probabilities, without what neighbours, copies and forecasts add.
func (m *Model) swappedOutputs(job *ntkcore.Job, swaps warped.Swaps) (linalg.Matrix, error) {
	var predictions []linalg.Matrix
	for _, expert := range m.Experts {
		trend := linalg.New(job, len(swaps.Sets)*swaps.Rows.Rows, len(expert.Scale.Means))
		for _, member := range expert.Members {
			scope := job.Scope()
			factor := member.Prior.Amplitude / float64(len(expert.Members))
			err := member.kernel().AddSwapped(scope, trend, factor, swaps, m.Rows.Take(scope, member.Rows), member.Alpha)
			if scope.Release(); err != nil {
				return linalg.Matrix{}, err
			}
		}
		predictions = append(predictions, expert.Scale.Restore(trend))
		if expert.IsCorrected() {
			predictions = append(predictions, linalg.Copy(job, trend))
		}
	}
	if len(m.Classes) == 0 {
		means := job.Floats(predictions[0].Rows)
		m.Average.Combine(means, m.InUnits(predictions))
		return linalg.Column(means), nil
	}
	inputs := stacking.SoftmaxInputs(job, predictions)
	if m.Trees != nil {
		scores, err := m.Trees.PredictSwapped(job, swaps.Rows, swaps.Donors, swaps.Sets)
		if err != nil {
			return linalg.Matrix{}, err
		}
		inputs = append(inputs, stacking.TreeInputs(job, scores)...)
	}
	logits := m.Softmax.Logits(job, inputs...)
	for i := range logits.Rows {
		calibration.ToProbabilities(linalg.Row(logits, i))
	}
	return logits, nil
}
