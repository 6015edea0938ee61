package views

import (
	"cmp"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
)

// GraphWidth is that of each view of a graph: of a row from network.GraphRows, and of the Fragments.
const GraphWidth = 1 << 28

// Graphs are graphs, one after the other.
type Graphs struct {
	// Graph i has the nodes from NodeStarts[i] up to NodeStarts[i+1], and likewise the edges.
	NodeStarts, EdgeStarts []int
	// An edge lets the node From see the node To, which count within their graph. An undirected one is listed both ways.
	From, To []int
	Weights  []float64
	// Each attribute has a cell for all nodes, or for all edges.
	NodeAttributes, EdgeAttributes []columns.Column
	// Descriptors, unless it has no columns, has a row of numbers for each graph. They may be NaN or infinite.
	Descriptors linalg.Matrix
	Fragments   []Fragments
}

// Fragments counts one kind of substructure. It has a sparse row for each graph, in which a column is a hash.
type Fragments struct {
	Name   string
	Counts ntkcore.Data
}

func (f Fragments) check(graphs int) error {
	if f.Counts.Len() != graphs || !f.Counts.IsSparse() || f.Counts.Features() != GraphWidth {
		return fault.Invalid("all graphs need the fragments %s, or none", fault.Quoted(f.Name))
	}
	if i := f.Counts.FirstRowWith(func(count float64) bool { return !(count >= 0 && count < 1e100) }); i >= 0 {
		return fault.Invalid("graph %d has a count of fragments that is negative or not finite", i)
	}
	return nil
}

func (x Graphs) fragmentNames() []string {
	names := []string{}
	for _, fragments := range x.Fragments {
		names = append(names, fragments.Name)
	}
	return names
}

// Len implements [Items].
func (x Graphs) Len() int { return max(len(x.NodeStarts)-1, 0) }

func (x Graphs) nodes(i int) int { return x.NodeStarts[i+1] - x.NodeStarts[i] }

// Check implements [Items].
func (x Graphs) Check() error {
	n, edges := x.Len(), len(x.From)
	if n == 0 || len(x.EdgeStarts) != n+1 || len(x.To) != edges || len(x.Weights) != edges {
		return fault.Invalid("each graph needs its nodes and its edges, and each edge two ends and a weight")
	}
	err := cmp.Or(checkStarts("nodes", x.NodeStarts, x.NodeStarts[n]), checkStarts("edges", x.EdgeStarts, edges))
	for _, column := range x.NodeAttributes {
		err = cmp.Or(err, column.Check(x.NodeStarts[n]))
	}
	for _, column := range x.EdgeAttributes {
		err = cmp.Or(err, column.Check(edges))
	}
	for i := 0; i < n && err == nil; i++ {
		err = x.checkGraph(i)
	}
	for _, fragments := range x.Fragments {
		err = cmp.Or(err, fragments.check(n))
	}
	if x.Descriptors.Cols > 0 && x.Descriptors.Rows != n {
		return fault.Invalid("all graphs need descriptors, or none")
	}
	return err
}

func (x Graphs) checkGraph(i int) error {
	if x.nodes(i) == 0 {
		return fault.Invalid("graph %d has no nodes; drop it", i)
	}
	for edge := x.EdgeStarts[i]; edge < x.EdgeStarts[i+1]; edge++ {
		if min(x.From[edge], x.To[edge]) < 0 || max(x.From[edge], x.To[edge]) >= x.nodes(i) || !(x.Weights[edge] > 0 && x.Weights[edge] <= 1e300) {
			return fault.Invalid("graph %d has an edge whose weight is not positive and finite, or whose end is none of its %d nodes", i, x.nodes(i))
		}
	}
	return nil
}

// Take implements [Items].
func (x Graphs) Take(job *ntkcore.Job, positions []int) Items {
	nodes, edges := spans(job, x.NodeStarts, positions), spans(job, x.EdgeStarts, positions)
	taken := Graphs{
		NodeStarts: startsOf(job, x.NodeStarts, positions), EdgeStarts: startsOf(job, x.EdgeStarts, positions),
		From: linalg.TakeInts(job, x.From, edges), To: linalg.TakeInts(job, x.To, edges), Weights: linalg.Take(job, x.Weights, edges),
		NodeAttributes: takeCells(job, x.NodeAttributes, nodes), EdgeAttributes: takeCells(job, x.EdgeAttributes, edges),
	}
	if x.Descriptors.Cols > 0 {
		taken.Descriptors = linalg.TakeRows(job, x.Descriptors, positions)
	}
	for _, fragments := range x.Fragments {
		taken.Fragments = append(taken.Fragments, Fragments{fragments.Name, fragments.Counts.Take(job, positions)})
	}
	return taken
}

// hash depends on the order of the nodes, but not on that of the edges or of the attributes.
func (x Graphs) hash(i int) (hash uint64) {
	for node := x.NodeStarts[i]; node < x.NodeStarts[i+1]; node++ {
		hash = mix(hash, hashCells(x.NodeAttributes, node))
	}
	for edge := x.EdgeStarts[i]; edge < x.EdgeStarts[i+1]; edge++ {
		hash += mixAll(hashCells(x.EdgeAttributes, edge), []float64{float64(x.From[edge]), float64(x.To[edge]), x.Weights[edge]})
	}
	if x.Descriptors.Cols > 0 {
		hash = mixAll(hash, linalg.Row(x.Descriptors, i))
	}
	for _, fragments := range x.Fragments {
		counts, hashes := fragments.Counts.Row(i, nil)
		for at, own := range hashes {
			hash = mix(mixAll(hash, counts[at:at+1]), uint64(own))
		}
	}
	return hash
}
