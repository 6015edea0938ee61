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
	"fastntk/ntkcore/internal/featuremap"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/robust"
	"fastntk/ntkcore/network"
)

// graphEncoder gives each graph two views, with features and with labels at its nodes, and any descriptors and fragments.
type graphEncoder struct {
	Nodes []attribute `json:"node_attributes"`
	Edges []attribute `json:"edge_attributes"`
	// WeightUnit is the weight of a typical edge, which then counts as much as a node does for itself.
	WeightUnit float64 `json:"weight_unit"`
	// Descriptors is the scale of their inverse hyperbolic sines. A constant one has the deviation 0.
	Descriptors gaussian.Scale `json:"descriptors"`
	Fragments   []string       `json:"fragments"`

	// features, unless nil, has those of each of the networks. They take the place of the first two views.
	features []*featuremap.Map
}

// The views of a graph.
const (
	featureView = iota * GraphWidth
	labelView
	descriptorView
	fragmentView // the first of them
)

func (e *graphEncoder) Features() int { return fragmentView + len(e.Fragments)*GraphWidth }

// Fit implements [Items].
func (x Graphs) Fit(job, scope *ntkcore.Job, setting Setting) (Fitted, error) {
	e := &graphEncoder{
		Nodes: fitAttributes(scope, x.NodeAttributes), Edges: fitAttributes(scope, x.EdgeAttributes),
		WeightUnit: cmp.Or(robust.PositiveMedian(linalg.Join(scope, x.Weights)), 1), Fragments: x.fragmentNames(),
	}
	for column := range x.Descriptors.Cols {
		values := make([]float64, x.Len())
		for i := range values {
			values[i] = math.Asinh(linalg.Row(x.Descriptors, i)[column])
		}
		mean, deviation := knownMoments(scope, values)
		e.Descriptors.Means, e.Descriptors.Deviations = append(e.Descriptors.Means, mean), append(e.Descriptors.Deviations, deviation)
	}
	rows, err := e.withGraphs(scope, x)
	if err != nil {
		return Fitted{}, err
	}
	return x.cheapest(job, scope, Fitted{e, rows, e.kernel(setting.HasClasses)}, setting)
}

// kernel returns the blend. A quantity often adds up over the nodes, so a regression also gets the kernels without normalisation.
func (e *graphEncoder) kernel(hasClasses bool) *blend.Kernel {
	k := &blend.Kernel{IsOpen: true, Constant: 1}
	for at, n := range e.networks() {
		source := blend.Source{Kernel: n.ntk(), View: blend.View{First: n.view, Features: GraphWidth}}
		if e.features != nil {
			source = blend.Source{Kernel: ntkcore.ReLU{}, View: e.networkView(at)}
		}
		if hasClasses {
			source.Parts = []blend.Part{{Name: n.name + ", normalised", Form: blend.Sized, Share: n.share}}
		} else {
			source.Parts = []blend.Part{{Name: n.name, Form: blend.Plain, Share: 0.75 * n.share}, {Name: n.name + ", normalised", Form: blend.Sized, Share: 0.25 * n.share}}
		}
		k.Sources = append(k.Sources, source)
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

func (e *graphEncoder) Encode(job *ntkcore.Job, items Items) (ntkcore.Data, error) {
	if e.features == nil {
		return e.withGraphs(job, items.(Graphs))
	}
	scope := job.Scope()
	defer scope.Release()
	rows, err := e.withGraphs(scope, items.(Graphs))
	if err != nil {
		return ntkcore.Data{}, err
	}
	return e.withFeatures(job, rows)
}

// withGraphs returns rows whose first two views are graphs.
func (e *graphEncoder) withGraphs(job *ntkcore.Job, x Graphs) (ntkcore.Data, error) {
	nodes, edges, err := e.readers(x)
	if err != nil {
		return ntkcore.Data{}, err
	}
	// Each graph is encoded twice, so that only the job holds memory which grows with their number.
	rows := dataset.NewSparse(job, x.Len(), e.Features(), func(k int) int {
		values, _, encodeErr := e.row(x, k, nodes, edges)
		err = cmp.Or(err, encodeErr, job.Context.Err())
		return len(values)
	})
	if err != nil {
		return ntkcore.Data{}, err
	}
	return rows, job.ForEach(rows.Len(), 16, func(k int) {
		values, stored, _ := e.row(x, k, nodes, edges)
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

type graphRecord struct {
	graphEncoder
	Networks []featuremap.Record `json:"networks,omitempty"`
}

func (e *graphEncoder) Describe(w *modelfile.Writer) Record {
	r := &graphRecord{graphEncoder: *e}
	for _, own := range e.features {
		r.Networks = append(r.Networks, own.Describe(w))
	}
	return Record{Graphs: r}
}

func (r *graphRecord) open(in *modelfile.Reader) Encoder {
	e := &r.graphEncoder
	isUnknown := func(a attribute) bool { return a.Kind != columns.Category && a.Kind != columns.Number }
	hasScales := e.WeightUnit > 0 && len(e.Descriptors.Means) == len(e.Descriptors.Deviations)
	hasNetworks := len(r.Networks) == 0 || len(r.Networks) == len(e.networks())
	in.Require(!slices.ContainsFunc(slices.Concat(e.Nodes, e.Edges), isUnknown) && hasScales && hasNetworks, "the encoder of graphs is not whole")
	for k := 0; k < len(r.Networks) && in.Err() == nil; k++ {
		e.features = append(e.features, r.Networks[k].Open(in, e.networks()[k].ntk()))
	}
	return e
}
