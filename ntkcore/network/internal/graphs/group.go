package graphs

import (
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// groupNodes is how many nodes a group of small graphs has at most. Fewer make the rows too short; more leave the level-2 cache.
const groupNodes = 160

// group is some consecutive graphs, whose nodes are numbered through.
type group struct {
	simd.Precision
	first  int // the position of its first graph
	graphs []*graph
	nodes  []node

	// Its aggregation matrix, as in a graph. neighborLanes holds the neighbors' lanes.
	starts, neighbors, neighborLanes []int
	weights                          []float64 // scalars

	lanesByLabel map[float64][]int // those of the nodes that have it; empty if they have features
	places       []float64         // for each layer, a row of pairs, with zeros for the padding
}

type node struct {
	graph *graph
	own   int // its number in that
}

// groupsOf cuts the graphs from first up to end into groups of at most groupNodes nodes, or of one graph.
func (m Model) groupsOf(all []*graph, first, end int) (groups []*group) {
	for first < end {
		next, nodes := first+1, all[first].nodes
		for ; next < end && nodes+all[next].nodes <= groupNodes; next++ {
			nodes += all[next].nodes
		}
		groups = append(groups, m.newGroup(first, all[first:next]...))
		first = next
	}
	return groups
}

func (m Model) newGroup(first int, graphs ...*graph) *group {
	g := &group{Precision: m.Precision, first: first, graphs: graphs, starts: []int{0}, lanesByLabel: map[float64][]int{}}
	for _, member := range graphs {
		g.add(member)
	}
	layers := m.Blocks * m.Layers
	g.places = make([]float64, layers*g.rowWords())
	for depth := range layers {
		g.copyPlaces(depth)
	}
	return g
}

func (g *group) add(member *graph) {
	base, earlierEdges := len(g.nodes), len(g.neighbors)
	for own := range member.nodes {
		g.nodes = append(g.nodes, node{member, own})
		g.starts = append(g.starts, earlierEdges+member.starts[own+1])
		if member.width == 0 {
			label := member.features[own]
			g.lanesByLabel[label] = append(g.lanesByLabel[label], g.laneOf(base+own))
		}
	}
	for _, neighbor := range member.neighbors {
		g.neighbors = append(g.neighbors, base+neighbor)
		g.neighborLanes = append(g.neighborLanes, g.laneOf(base+neighbor))
	}
	for _, weight := range member.weights {
		g.weights = append(g.weights, g.Scalar(weight))
	}
}

// padded returns the number of nodes, filled up to whole cells.
func (g *group) padded() int { return tile.Pad(len(g.nodes), g.Lanes()) }

// rowWords returns the length of a row of pairs, with a lane for each node.
func (g *group) rowWords() int { return g.padded() / g.Lanes() * simd.Pair }

// laneOf returns where the first number of a node's lane lies among those of a row of pairs.
func (g *group) laneOf(node int) int { return node + node&^(g.Lanes()-1) }

func (g *group) placesAt(depth int) []float64 { return g.places[depth*g.rowWords():] }

// copyPlaces takes those of one layer from the graphs.
func (g *group) copyPlaces(depth int) {
	row := g.placesAt(depth)
	for k, n := range g.nodes {
		place := n.graph.placesAt(depth)[2*n.own:]
		g.Set(row, g.laneOf(k), place[0])
		g.Set(row[simd.Cell:], g.laneOf(k), place[1])
	}
}

func (n node) features() []float64 {
	width := max(n.graph.width, 1)
	return n.graph.features[n.own*width:][:width]
}
