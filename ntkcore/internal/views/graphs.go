package views

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/robust"
	"fastntk/ntkcore/network"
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

// graphEncoder gives each graph two views, with features and with labels at its nodes, and any descriptors and fragments.
type graphEncoder struct {
	Nodes []attribute `json:"node_attributes"`
	Edges []attribute `json:"edge_attributes"`
	// WeightUnit is the weight of a typical edge, which then counts as much as a node does for itself.
	WeightUnit float64 `json:"weight_unit"`
	// Descriptors is the scale of their inverse hyperbolic sines. A constant one has the deviation 0.
	Descriptors gaussian.Scale `json:"descriptors"`
	Fragments   []string       `json:"fragments"`
}

// The views of a graph.
const (
	featureView = iota * GraphWidth
	labelView
	descriptorView
	fragmentView // the first of them
)

func (e *graphEncoder) Features() int { return fragmentView + len(e.Fragments)*GraphWidth }

func (e *graphEncoder) Describe(*modelfile.Writer) Record { return Record{Graphs: e} }

func (e *graphEncoder) check() error {
	isUnknown := func(a attribute) bool { return a.Kind != columns.Category && a.Kind != columns.Number }
	if slices.ContainsFunc(slices.Concat(e.Nodes, e.Edges), isUnknown) || !(e.WeightUnit > 0) || len(e.Descriptors.Means) != len(e.Descriptors.Deviations) {
		return fault.Invalid("the encoder of graphs is not whole")
	}
	return nil
}

// Fit implements [Items].
func (x Graphs) Fit(job *ntkcore.Job, used []int, setting Setting) (Fitted, error) {
	scope := job.Scope()
	defer scope.Release()
	nodes, edges := spans(scope, x.NodeStarts, used), spans(scope, x.EdgeStarts, used)
	e := &graphEncoder{
		Nodes: fitAttributes(scope, x.NodeAttributes, nodes), Edges: fitAttributes(scope, x.EdgeAttributes, edges),
		WeightUnit: cmp.Or(robust.PositiveMedian(linalg.Take(scope, x.Weights, edges)), 1), Fragments: x.fragmentNames(),
	}
	for column := range x.Descriptors.Cols {
		values := make([]float64, len(used))
		for k, i := range used {
			values[k] = math.Asinh(linalg.Row(x.Descriptors, i)[column])
		}
		mean, deviation := knownMoments(scope, values)
		e.Descriptors.Means, e.Descriptors.Deviations = append(e.Descriptors.Means, mean), append(e.Descriptors.Deviations, deviation)
	}
	rows, err := e.Encode(job, x, 0, x.Len())
	return Fitted{e, rows, e.kernel(setting.HasClasses)}, err
}

// spans returns the positions from starts[i] up to starts[i+1], for each used i.
func spans(job *ntkcore.Job, starts, used []int) []int {
	positions := job.Ints(starts[len(starts)-1])[:0]
	for _, i := range used {
		for at := starts[i]; at < starts[i+1]; at++ {
			positions = append(positions, at)
		}
	}
	return positions
}

// kernel returns the blend. A quantity often adds up over the nodes, so a regression also gets the kernels without normalisation.
func (e *graphEncoder) kernel(hasClasses bool) *blend.Kernel {
	k := &blend.Kernel{IsOpen: true, Constant: 1}
	add := func(name string, view, blocks int, aggregate network.Aggregation, share float64) {
		ntk := network.GraphNetwork{Blocks: blocks, Layers: 2, Aggregate: aggregate, Jumping: true}.NTK()
		source := blend.Source{Kernel: ntk, View: blend.View{First: view, Features: GraphWidth}}
		if hasClasses {
			source.Parts = []blend.Part{{Name: name + ", normalised", Form: blend.Sized, Share: share}}
		} else {
			source.Parts = []blend.Part{{Name: name, Form: blend.Plain, Share: 0.75 * share}, {Name: name + ", normalised", Form: blend.Sized, Share: 0.25 * share}}
		}
		k.Sources = append(k.Sources, source)
	}
	add("features, 1 block of sums", featureView, 1, network.BySum, 1)
	add("features, 3 blocks of means", featureView, 3, network.ByMean, 1)
	if len(e.Fragments) == 0 { // those already count the exact neighbourhoods, and the labels would only overfit
		add("labels, 1 block of sums", labelView, 1, network.BySum, 0.5)
		add("labels, 3 blocks of sums", labelView, 3, network.BySum, 0.5)
	}
	if count := len(e.Descriptors.Means); count > 0 {
		k.Sources = append(k.Sources, denseSource("descriptors", blend.View{First: descriptorView, Features: count}, math.Sqrt(float64(count)), 2))
	}
	for at, name := range e.Fragments {
		k.Sources = append(k.Sources, denseSource(name, blend.View{First: fragmentView + at*GraphWidth, Features: GraphWidth}, 3, 0.8))
	}
	return k
}

// readers returns those of the nodes' and the edges' attributes.
func (e *graphEncoder) readers(x Graphs) (nodes, edges reader, err error) {
	nodes, nodesErr := newReader(e.Nodes, x.NodeAttributes, "nodes")
	edges, edgesErr := newReader(e.Edges, x.EdgeAttributes, "edges")
	return nodes, edges, cmp.Or(nodesErr, edgesErr)
}

func (e *graphEncoder) Inspect(job *ntkcore.Job, items Items) error {
	x, areGraphs := items.(Graphs)
	if !areGraphs || x.Descriptors.Cols != len(e.Descriptors.Means) || !slices.Equal(x.fragmentNames(), e.Fragments) {
		return fault.Invalid("the model was fitted to graphs with %d descriptors and the fragments %q; pass such graphs", len(e.Descriptors.Means), e.Fragments)
	}
	nodes, edges, err := e.readers(x)
	if err == nil {
		nodes.warnOfNewLevels(job, "nodes")
		edges.warnOfNewLevels(job, "edges")
	}
	return err
}

func (e *graphEncoder) Encode(job *ntkcore.Job, items Items, first, end int) (ntkcore.Data, error) {
	x := items.(Graphs)
	nodes, edges, err := e.readers(x)
	if err != nil {
		return ntkcore.Data{}, err
	}
	// Each graph is encoded twice, so that only the job holds memory which grows with their number.
	rows := dataset.NewSparse(job, end-first, e.Features(), func(k int) int {
		values, _, encodeErr := e.row(x, first+k, nodes, edges)
		err = cmp.Or(err, encodeErr, job.Context.Err())
		return len(values)
	})
	if err != nil {
		return ntkcore.Data{}, err
	}
	return rows, job.ForEach(rows.Len(), 16, func(k int) {
		values, stored, _ := e.row(x, first+k, nodes, edges)
		rowValues, rowStored := rows.Row(k, nil)
		copy(rowValues, values)
		copy(rowStored, stored)
	})
}

// row returns the entries of graph i's row.
func (e *graphEncoder) row(x Graphs, i int, nodes, edges reader) (values []float64, stored []int64, err error) {
	add := func(column int, value float64) {
		if value != 0 {
			values, stored = append(values, value), append(stored, int64(column))
		}
	}
	if size := float64(x.nodes(i))*float64(2+nodes.width+edges.width) + 3*float64(x.EdgeStarts[i+1]-x.EdgeStarts[i]); size > GraphWidth-4 {
		return nil, nil, fault.Invalid("the features of graph %d and three times its edges are over %s numbers", i, fault.Count(GraphWidth))
	}
	both, err := network.GraphRows(e.graphs(x, i, nodes, edges))
	if err != nil {
		return nil, nil, err
	}
	for k, view := range []int{featureView, labelView} {
		ownValues, ownColumns := both.Row(k, nil)
		for at, column := range ownColumns {
			add(view+int(column), ownValues[at])
		}
	}
	for k, mean := range e.Descriptors.Means {
		add(descriptorView+k, standardized(math.Asinh(linalg.Row(x.Descriptors, i)[k]), mean, e.Descriptors.Deviations[k]))
	}
	for k, fragments := range x.Fragments {
		counts, hashes := fragments.Counts.Row(i, nil)
		for at, hash := range hashes {
			add(fragmentView+k*GraphWidth+int(hash), math.Sqrt(counts[at]))
		}
	}
	return values, stored, nil
}

// graphs returns the two views of graph i. A node's features are a constant, the logarithm of its degree, its own
// attributes, and the roots of the sums of its edges' attributes. Its label joins all its labels with those of its edges.
func (e *graphEncoder) graphs(x Graphs, i int, nodes, edges reader) (withFeatures, withLabels network.Graph) {
	const structural = 0.5 // the factor on all but the node's own attributes
	n := x.nodes(i)
	features, around := mat.NewDense(n, 2+nodes.width+edges.width, nil), make([]uint64, n)
	var links []network.Edge
	for edge := x.EdgeStarts[i]; edge < x.EdgeStarts[i+1]; edge++ {
		if from, to := x.From[edge], x.To[edge]; from != to {
			weight, own := min(max(x.Weights[edge]/e.WeightUnit, 1/farthest), farthest), features.RawRowView(from)
			links = append(links, network.Edge{From: from, To: to, Weight: weight})
			own[1] += weight
			around[from] += mix(edges.add(own[2+nodes.width:], edge), 1) // a sum does not depend on the edges' order
		}
	}
	labels := make([]float64, n)
	for node := range n {
		own := features.RawRowView(node)
		own[0], own[1] = structural, structural*math.Log1p(own[1])
		for k := 2 + nodes.width; k < len(own); k++ {
			own[k] = math.Copysign(structural*math.Sqrt(math.Abs(own[k])), own[k])
		}
		labels[node] = float64(mix(nodes.add(own[2:], x.NodeStarts[i]+node), around[node]) >> 12)
	}
	return network.Graph{Features: features, Edges: links}, network.Graph{Labels: labels, Edges: links}
}
