// Package graphs computes the kernels of graph networks (Du et al., 2019).
//
// A pass takes all pairs of the nodes of two groups of graphs through the network, as one
// matrix of simd pairs. A group counts as one graph without edges between its members, which
// keeps the rows long however small the graphs are.
package graphs

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/items"
)

// Model is a network and a choice of its kernels.
type Model struct {
	Blocks, Layers int
	// A node's sum over itself and its neighbours is divided by its own degree+1 to the power
	// OwnPower, and each term by that node's to the power NeighborPower.
	OwnPower, NeighborPower float64
	Jumping, Normalize      bool
	Conjugate               bool
	Precision               simd.Precision
	// EveryDepth gives an output for each block: that of the network which ends there.
	EveryDepth bool
}

func (m Model) outputs() int {
	if m.EveryDepth {
		return m.Blocks
	}
	return 1
}

// blocksOf returns the number of blocks behind an output.
func (m Model) blocksOf(output int) int { return m.Blocks - m.outputs() + 1 + output }

// outputsAfter returns the range of the outputs that the read-out after some blocks adds to.
func (m Model) outputsAfter(blocks int) (first, end int) {
	own := blocks - m.blocksOf(0)
	if m.Jumping {
		return max(own, 0), m.outputs()
	}
	return max(own, 0), max(own+1, 0)
}

// graph is an item as the passes need it.
type graph struct {
	nodes    int
	width    int       // of the features, or 0 for labels
	byDegree bool      // whether the labels are the degrees, which mean nothing beside other labels
	features []float64 // node by node
	// Row i of the aggregation matrix has the entries from starts[i] up to starts[i+1].
	starts, neighbors []int
	weights           []float64

	places []float64 // for each layer and then each node, the two numbers of simd.Dual.Place
	own    []float64 // each output of it with itself, not normalised
}

// A graph is encoded as its number of nodes, width, number of edges and byDegree; its features; and each edge's ends and weight.
const counts = 4

func encodedLength(c []float64) float64 { return counts + c[0]*max(c[1], 1) + 3*c[2] }

func (m Model) read(job *ntkcore.Job, x ntkcore.Data, i int) (*graph, error) {
	spelling, err := items.Read(job, x, i, counts, encodedLength)
	if err != nil {
		return nil, err
	}
	g := &graph{nodes: int(spelling[0]), width: int(spelling[1]), byDegree: spelling[3] != 0}
	if g.nodes == 0 {
		return nil, fault.Invalid("graph %d has no nodes", i)
	}
	g.features = spelling[counts:][:g.nodes*max(g.width, 1)]
	edges := spelling[counts+len(g.features):]
	isNode := func(value float64) bool { return value >= 0 && value < float64(g.nodes) && value == math.Floor(value) }
	for at := 0; at < len(edges); at += 3 {
		if !isNode(edges[at]) || !isNode(edges[at+1]) || edges[at+2] < 0 {
			return nil, fault.Invalid("graph %d has an edge with a negative weight, or with an end that is none of its %d nodes", i, g.nodes)
		}
	}
	weights := 0.0
	for at := 2; at < len(edges); at += 3 {
		weights += edges[at]
	}
	if math.IsInf(weights, 0) {
		return nil, fault.Invalid("the degrees of graph %d overflow; scale its weights down", i)
	}
	g.link(job, m, edges)
	g.places, g.own = job.Floats(2*m.Blocks*m.Layers*g.nodes), make([]float64, m.outputs())
	return g, nil
}

// readAll reads graphs of one form.
func (m Model) readAll(job *ntkcore.Job, x ntkcore.Data) (all []*graph, err error) {
	for i := range x.Len() {
		g, err := m.read(job, x, i)
		if err != nil {
			return nil, err
		}
		if all = append(all, g); g.form() != all[0].form() {
			return nil, fault.Invalid("graph %d has %s, but graph 0 has %s", i, g.form(), all[0].form())
		}
	}
	return all, nil
}

// link builds the aggregation matrix. Each node is its own neighbour with weight 1, whatever the edges say.
func (g *graph) link(job *ntkcore.Job, m Model, edges []float64) {
	eachEdge := func(do func(from, to int, weight float64)) {
		for node := range g.nodes {
			do(node, node, 1)
		}
		for at := 0; at < len(edges); at += 3 {
			if edges[at] != edges[at+1] {
				do(int(edges[at]), int(edges[at+1]), edges[at+2])
			}
		}
	}
	totals, ends := job.Floats(g.nodes), job.Ints(g.nodes+2)
	eachEdge(func(from, _ int, weight float64) {
		totals[from] += weight
		ends[from+2]++
	})
	for node := range g.nodes {
		ends[node+2] += ends[node+1]
	}
	g.neighbors, g.weights = job.Ints(ends[g.nodes+1]), job.Floats(ends[g.nodes+1])
	eachEdge(func(from, to int, weight float64) {
		at := ends[from+1]
		g.neighbors[at] = to
		g.weights[at] = weight / math.Pow(totals[from], m.OwnPower) / math.Pow(totals[to], m.NeighborPower)
		ends[from+1]++
	})
	g.starts = ends[:g.nodes+1]
}

// form says what the nodes have. Only graphs of one form can be compared.
func (g *graph) form() string {
	switch {
	case g.byDegree:
		return "no node features"
	case g.width == 0:
		return "node labels"
	}
	return fmt.Sprintf("%d features per node", g.width)
}

// uncancelled returns the deviation that each node would end with, if no features cancelled in a sum.
func (g *graph) uncancelled(job *ntkcore.Job, blocks int) []float64 {
	sizes, next := job.Floats(g.nodes), job.Floats(g.nodes)
	for i := range sizes {
		sizes[i] = floats.Norm(g.features[i*g.width:][:g.width], 2)
	}
	for range blocks {
		clear(next)
		for i := range next {
			for k := g.starts[i]; k < g.starts[i+1]; k++ {
				next[i] += g.weights[k] * sizes[g.neighbors[k]]
			}
		}
		sizes, next = next, sizes
	}
	return sizes
}

// beyondRounding returns a kernel's diagonal entry, or 0 if only rounding kept features of that size
// from cancelling. Normalising would magnify such a rest.
func (m Model) beyondRounding(own, uncancelled float64) float64 {
	share := 1e-7
	if m.Precision.Single {
		share = 1e-3
	}
	if math.Sqrt(own) > share*uncancelled {
		return own
	}
	return 0
}

func (g *graph) placesAt(layer int) []float64 { return g.places[2*layer*g.nodes:][:2*g.nodes] }
