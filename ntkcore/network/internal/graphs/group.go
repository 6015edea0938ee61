package graphs

import (
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// groupNodes is how many nodes a group of small graphs has at most. Two matrices of their pairs fit in a level-2 cache.
const groupNodes = 112

// group is some consecutive graphs, whose nodes are numbered through.
type group struct {
	first  int // the position of its first graph
	graphs []*graph
	nodes  []node
}

type node struct {
	graph *graph
	own   int // its number in that
	base  int // the number, in the group, of its graph's first node
}

// groupsOf cuts the graphs from first up to end into groups of at most so many nodes, or of one graph.
func groupsOf(all []*graph, first, end, most int) (groups []*group) {
	for at, g := range all[first:end] {
		if len(groups) == 0 || len(groups[len(groups)-1].nodes)+g.nodes > most {
			groups = append(groups, &group{first: first + at})
		}
		last := groups[len(groups)-1]
		last.graphs = append(last.graphs, g)
		base := len(last.nodes)
		for own := range g.nodes {
			last.nodes = append(last.nodes, node{g, own, base})
		}
	}
	return groups
}

func alone(g *graph) *group { return groupsOf([]*graph{g}, 0, 1, 0)[0] }

// padded returns the number of nodes, filled up to whole cells.
func (g *group) padded() int { return tile.Pad(len(g.nodes), simd.Cell) }

// at returns where the first number of a node's lane lies in a row of pairs.
func at(node int) int { return node/simd.Cell*simd.Pair + node%simd.Cell }

// cells writes the nodes' two numbers at a layer as a row of pairs, with zeros for the padding.
func (g *group) cells(dst []float64, layer int) {
	clear(dst)
	for k, n := range g.nodes {
		place := n.graph.placesAt(layer)[2*n.own:]
		dst[at(k)] = place[0]
		dst[at(k)+simd.Cell] = place[1]
	}
}

func (n node) features() []float64 {
	width := max(n.graph.width, 1)
	return n.graph.features[n.own*width:][:width]
}
