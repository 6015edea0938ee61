package trees

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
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

// Record is a Model as a document holds it.
type Record struct {
	Inputs  []Input   `json:"inputs"`
	Boosted sumRecord `json:"boosted"`
	Forest  sumRecord `json:"forest"`
}

type sumRecord struct {
	Roots  *modelfile.Ref `json:"roots"`
	Nodes  *modelfile.Ref `json:"nodes"` // the input, the next and the mask of each
	Values *modelfile.Ref `json:"values"`
}

// Describe returns the record.
func (m *Model) Describe(w *modelfile.Writer) *Record {
	return &Record{m.inputs, m.boosted.describe(w), m.forest.describe(w)}
}

func (s *sum) describe(w *modelfile.Writer) sumRecord {
	roots, nodes := w.Job.Ints(len(s.roots)), w.Job.Ints(3 * len(s.nodes))[:0]
	for k, root := range s.roots {
		roots[k] = int(root)
	}
	for _, own := range s.nodes {
		nodes = append(nodes, int(own.input), int(own.next), int(own.mask))
	}
	return sumRecord{w.Ints(roots), w.Ints(nodes), w.Matrix(linalg.Shaped(len(s.values)/s.outputs, s.outputs, s.values))}
}

// Open returns the model for rows of this many features, unless the reader then has an error.
func (r *Record) Open(in *modelfile.Reader, features, outputs int) *Model {
	in.Require(len(r.Inputs) > 0, "its trees have no inputs")
	for _, input := range r.Inputs {
		in.Keep(linalg.CheckPositions(input.features(), features))
		in.Require(len(input.Edges) < binCount, "an input of its trees has too many bins")
	}
	return &Model{r.Inputs, r.Boosted.open(in, len(r.Inputs), outputs), r.Forest.open(in, len(r.Inputs), outputs)}
}

func (r sumRecord) open(in *modelfile.Reader, inputs, outputs int) sum {
	roots, nodes, values := in.Ints(r.Roots), in.Ints(r.Nodes), in.Matrix(r.Values)
	s, count := sum{outputs: outputs, values: values.Data}, len(nodes)/3
	in.Require(values.Cols == outputs && slices.IsSorted(roots), "its trees have other outputs, or are out of order")
	in.Keep(linalg.CheckPositions(roots, count))
	for _, root := range roots {
		s.roots = append(s.roots, int32(root))
	}
	for k := range count {
		input, next := nodes[3*k], nodes[3*k+1]
		isWhole := input == isLeaf && 0 <= next && next < values.Rows || 0 <= input && input < inputs && k < next && next < count-1
		if !isWhole {
			in.Require(false, "node %d of its trees leads nowhere", k)
			break
		}
		s.nodes = append(s.nodes, node{int32(input), int32(next), uint64(nodes[3*k+2])})
	}
	return s
}
