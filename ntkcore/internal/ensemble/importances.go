package ensemble

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// importanceRows is the most training rows on which the columns' effects are measured.
const importanceRows = 400

// Importances returns each column's share of the squared Effects.
func (m *Model) Importances(job *ntkcore.Job) ([]float64, error) {
	effects, err := m.Effects(job)
	if err != nil {
		return nil, err
	}
	norm, shares := cmp.Or(floats.Norm(effects, 2), 1), make([]float64, len(effects))
	for k, effect := range effects {
		shares[k] = (effect / norm) * (effect / norm)
	}
	return shares, nil
}

// Effects returns the root mean square change in the means or the probabilities
// when each column alone is shuffled. It computes them on first use.
func (m *Model) Effects(job *ntkcore.Job) ([]float64, error) {
	return m.effects.Get(job, func(job *ntkcore.Job) ([]float64, error) {
		defer job.Release()
		rows := m.Rows.Slice(0, min(m.Rows.Len(), importanceRows))
		x := linalg.Shaped(rows.Len(), rows.Features(), rows.Dense(job))
		before, err := m.outputs(job, x)
		if err != nil {
			return nil, err
		}
		effects := make([]float64, len(m.Encoding.Sources))
		return effects, job.InBlocks(len(effects), 1, func(job *ntkcore.Job, source, _ int) error {
			if !m.Encoding.Sources[source].Kind.IsUsed() {
				return nil
			}
			changes, err := m.outputs(job, m.shuffled(job, x, source))
			if err != nil {
				return err
			}
			floats.Sub(changes, before)
			effects[source] = floats.Norm(changes, 2) / math.Sqrt(float64(len(changes)))
			return nil
		})
	})
}

// shuffled returns rows, which are in random order, with the features of one column taken from the row before.
func (m *Model) shuffled(job *ntkcore.Job, x linalg.Matrix, source int) linalg.Matrix {
	moved := linalg.Copy(job, x)
	for k, feature := range m.Encoding.Features {
		if feature.Source != source {
			continue
		}
		for i := range x.Rows {
			linalg.Row(moved, (i+1)%x.Rows)[k] = linalg.Row(x, i)[k]
		}
	}
	return moved
}

// outputs returns the means or the probabilities at encoded rows.
func (m *Model) outputs(job *ntkcore.Job, x linalg.Matrix) ([]float64, error) {
	outputs := linalg.New(job, x.Rows, max(len(m.Classes), 1))
	if len(m.Classes) == 0 {
		return outputs.Data, m.Means(job, x, outputs.Data)
	}
	return outputs.Data, m.Probabilities(job, x, outputs)
}
