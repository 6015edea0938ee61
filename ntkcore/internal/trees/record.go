package trees

import (
	"slices"

	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
)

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
