package trees

import (
	"gonum.org/v1/gonum/floats"
)

// sum is some trees whose leaves' values add up.
type sum struct {
	outputs int
	roots   []int32
	nodes   []node    // whose numbers count through all trees
	values  []float64 // leaf by leaf
}

// add takes a tree, and the values of its leaves.
func (s *sum) add(nodes []node, values []float64) {
	firstNode, firstLeaf := int32(len(s.nodes)), int32(len(s.values)/s.outputs)
	s.roots = append(s.roots, firstNode)
	for _, own := range nodes {
		if own.input == isLeaf {
			own.next += firstLeaf
		} else {
			own.next += firstNode
		}
		s.nodes = append(s.nodes, own)
	}
	s.values = append(s.values, values...)
}

// valuesAt returns those of the leaf that a row's bins lead to from a root.
func (s *sum) valuesAt(root int32, bins []uint8) []float64 {
	own := &s.nodes[root]
	for own.input != isLeaf {
		own = &s.nodes[own.child(bins[own.input])]
	}
	return s.values[int(own.next)*s.outputs:][:s.outputs]
}

// addTo adds a factor times the values of some trees at a row's bins.
func (s *sum) addTo(dst []float64, factor float64, roots []int32, bins []uint8) {
	for _, root := range roots {
		if values := s.valuesAt(root, bins); len(values) == 1 {
			dst[0] += factor * values[0]
		} else {
			floats.AddScaled(dst, factor, values)
		}
	}
}

// rootsUsing returns, for each of some sets of inputs, the trees that split on any of them. setsOf holds the sets of each input.
func (s *sum) rootsUsing(setsOf [][]int, sets int) [][]int32 {
	roots := make([][]int32, sets)
	for k, root := range s.roots {
		end := int32(len(s.nodes))
		if k+1 < len(s.roots) {
			end = s.roots[k+1]
		}
		for _, own := range s.nodes[root:end] {
			if own.input == isLeaf {
				continue
			}
			for _, set := range setsOf[own.input] {
				if count := len(roots[set]); count == 0 || roots[set][count-1] != root {
					roots[set] = append(roots[set], root)
				}
			}
		}
	}
	return roots
}
