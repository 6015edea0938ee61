package trees

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// Model is the boosted trees and the forest. It is safe for concurrent use.
type Model struct {
	inputs          []Input
	boosted, forest sum
}

// Scores has a column for each class, or only for the second of two.
type Scores struct {
	Logits linalg.Matrix // by the boosted trees
	Shares linalg.Matrix // by the forest
}

func newScores(job *ntkcore.Job, rows, outputs int) Scores {
	return Scores{linalg.New(job, rows, outputs), linalg.New(job, rows, outputs)}
}

func (m *Model) binRow(bins []uint8, row []float64) {
	for k := range m.inputs {
		bins[k] = m.inputs[k].bin(row)
	}
}

// Predict returns the scores of complete rows.
func (m *Model) Predict(job *ntkcore.Job, x linalg.Matrix) (Scores, error) {
	scores := newScores(job, x.Rows, m.boosted.outputs)
	return scores, job.Parallel(x.Rows, 128, func(first, end int) error {
		bins := slices.Collect(slices.Chunk(make([]uint8, (end-first)*len(m.inputs)), len(m.inputs)))
		for i, own := range bins {
			m.binRow(own, linalg.Row(x, first+i))
		}
		m.boosted.addAll(linalg.Rows(scores.Logits, first, end), bins)
		m.forest.addAll(linalg.Rows(scores.Shares, first, end), bins)
		return nil
	})
}

// addAll takes all rows through a few trees at a time, which then stay in the cache.
func (s *sum) addAll(dst linalg.Matrix, bins [][]uint8) {
	for roots := range slices.Chunk(s.roots, 16) {
		for i, own := range bins {
			s.addTo(linalg.Row(dst, i), 1, roots, own)
		}
	}
}

// PredictSwapped returns the scores for each set of features and then each row, with that set taken from
// the row's donor. Only the trees that use a set are followed again.
func (m *Model) PredictSwapped(job *ntkcore.Job, x, donors linalg.Matrix, sets [][]int) (Scores, error) {
	plain, err := m.Predict(job, x)
	if err != nil {
		return Scores{}, err
	}
	setOf := map[int]int{}
	for set, features := range sets {
		for _, feature := range features {
			setOf[feature] = set
		}
	}
	setsOf, inputsOf := make([][]int, len(m.inputs)), make([][]int, len(sets))
	for k, in := range m.inputs {
		for _, feature := range in.features() {
			if set, isSwapped := setOf[feature]; isSwapped {
				setsOf[k], inputsOf[set] = append(setsOf[k], set), append(inputsOf[set], k)
			}
		}
	}
	boosted, forest := m.boosted.rootsUsing(setsOf, len(sets)), m.forest.rootsUsing(setsOf, len(sets))
	scores := newScores(job, len(sets)*x.Rows, m.boosted.outputs)
	return scores, job.ForEach(x.Rows, 8, func(i int) {
		own, bins, swapped := linalg.Row(x, i), make([]uint8, len(m.inputs)), make([]uint8, len(m.inputs))
		m.binRow(bins, own)
		row := slices.Clone(own)
		change := func(s *sum, dst, before []float64, roots []int32) {
			copy(dst, before)
			s.addTo(dst, -1, roots, bins)
			s.addTo(dst, 1, roots, swapped)
		}
		for set, features := range sets {
			copy(row, own)
			copy(swapped, bins)
			for _, feature := range features {
				row[feature] = linalg.Row(donors, i)[feature]
			}
			for _, k := range inputsOf[set] {
				swapped[k] = m.inputs[k].bin(row)
			}
			change(&m.boosted, linalg.Row(scores.Logits, set*x.Rows+i), linalg.Row(plain.Logits, i), boosted[set])
			change(&m.forest, linalg.Row(scores.Shares, set*x.Rows+i), linalg.Row(plain.Shares, i), forest[set])
		}
	})
}

func (in *Input) features() []int {
	if in.isPair() {
		return []int{in.Feature, in.Other}
	}
	return []int{in.Feature}
}
