package structured

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/views"
	"fastntk/ntkcore/network"
)

// Items come from [Images], [Series] or [Graphs].
type Items = views.Items

// unusable stands for arguments that are no items. Fit and the predictions report why.
type unusable struct {
	Items
	err error
}

func (u unusable) Check() error { return u.err }

func checkItems(items Items) error {
	if items == nil {
		return fault.Invalid("the items come from none of Images, Series and Graphs")
	}
	if err := items.Check(); err != nil {
		return err
	}
	if items.Len() == 0 {
		return fault.Invalid("there are no items")
	}
	return nil
}

// Images returns images of one shape, each a row of pixels with the channels last, in any unit.
// An image has at most 4,096 pixels. An entry's cost grows with their square, and 32 × 32 are mostly enough.
func Images(pixels mat.Matrix, height, width, channels int) Items {
	rows, err := dataset.Of(pixels)
	if err != nil {
		return unusable{err: err}
	}
	return views.Images{Shape: views.Shape{Height: height, Width: width, Channels: channels}, Pixels: rows}
}

// Series returns series of any lengths, each with a row for each step and a column for each channel. NaN is a gap.
func Series(all ...mat.Matrix) Items {
	x := views.Series{Starts: []int{0}}
	for i, series := range all {
		steps, err := dataset.Of(series)
		if err != nil || i > 0 && steps.Features() != x.Values.Cols {
			return unusable{err: fault.Invalid("series %d is empty, or has other channels than the first", i)}
		}
		x.Values = linalg.Shaped(x.Values.Rows+steps.Len(), steps.Features(), append(x.Values.Data, steps.Dense(nil)...))
		x.Starts = append(x.Starts, x.Values.Rows)
	}
	return x
}

// Graph has any labels and numbers at its nodes and its edges. All graphs of a call need the same names for those.
type Graph struct {
	Nodes int
	// Edges lists an undirected edge once in each direction.
	Edges []network.Edge
	// Each attribute has a value for each node, or for each edge. A number may be NaN.
	NodeLabels, EdgeLabels   map[string][]string
	NodeNumbers, EdgeNumbers map[string][]float64
	// Descriptors are any numbers of the whole graph, and Fragments any counts of its substructures, by their kind and their hash.
	Descriptors []float64
	Fragments   map[string]map[uint32]float64
}

// Graphs returns graphs of any sizes.
func Graphs(all ...Graph) Items {
	x := views.Graphs{NodeStarts: []int{0}, EdgeStarts: []int{0}}
	var nodes, edges attributes
	var descriptors []float64
	for i, g := range all {
		if !nodes.add(g.NodeLabels, g.NodeNumbers, g.Nodes) || !edges.add(g.EdgeLabels, g.EdgeNumbers, len(g.Edges)) || len(g.Descriptors) != len(all[0].Descriptors) {
			return unusable{err: fault.Invalid("graph %d needs the attributes and descriptors of the first, with a value for each node or edge", i)}
		}
		for _, edge := range g.Edges {
			x.From, x.To, x.Weights = append(x.From, edge.From), append(x.To, edge.To), append(x.Weights, cmp.Or(edge.Weight, 1))
		}
		x.NodeStarts, x.EdgeStarts = append(x.NodeStarts, x.NodeStarts[i]+g.Nodes), append(x.EdgeStarts, len(x.From))
		descriptors = append(descriptors, g.Descriptors...)
	}
	x.NodeAttributes, x.EdgeAttributes = nodes.columns(), edges.columns()
	if len(descriptors) > 0 {
		x.Descriptors = linalg.Shaped(len(all), len(all[0].Descriptors), descriptors)
	}
	if len(all) > 0 {
		for _, name := range slices.Sorted(maps.Keys(all[0].Fragments)) {
			x.Fragments = append(x.Fragments, views.Fragments{Name: name, Counts: fragmentCounts(all, name)})
		}
	}
	return x
}

// fragmentCounts returns a sparse row for each graph.
func fragmentCounts(all []Graph, name string) ntkcore.Data {
	pattern := dataset.CSR{Features: views.GraphWidth, Starts: []int64{0}}
	var counts []float64
	for _, g := range all {
		folded := map[int64]float64{}
		for hash, count := range g.Fragments[name] {
			folded[int64(hash)%views.GraphWidth] += count
		}
		for _, hash := range slices.Sorted(maps.Keys(folded)) {
			pattern.Columns, counts = append(pattern.Columns, hash), append(counts, folded[hash])
		}
		pattern.Starts = append(pattern.Starts, int64(len(counts)))
	}
	rows, _ := dataset.Sparse(pattern, counts) // Check reports the zero Data
	return rows
}

// attributes collects those of the nodes, or of the edges, of one graph after the other.
type attributes struct {
	labels  map[string][]string
	numbers map[string][]float64
	count   int
}

// add reports whether all attributes then have a value for each node or edge.
func (a *attributes) add(labels map[string][]string, numbers map[string][]float64, count int) bool {
	a.count += count
	return extend(&a.labels, labels, a.count) && extend(&a.numbers, numbers, a.count)
}

func extend[T any](all *map[string][]T, more map[string][]T, count int) bool {
	if *all == nil {
		*all = map[string][]T{}
	}
	for name, values := range more {
		(*all)[name] = append((*all)[name], values...)
	}
	return !slices.ContainsFunc(slices.Collect(maps.Values(*all)), func(values []T) bool { return len(values) != count })
}

func (a *attributes) columns() (table []columns.Column) {
	for _, name := range slices.Sorted(maps.Keys(a.labels)) {
		column := columns.OfTexts(name, a.labels[name])
		column.Levels = column.Texts // letter case counts, as in the symbols of atoms
		table = append(table, column)
	}
	for _, name := range slices.Sorted(maps.Keys(a.numbers)) {
		table = append(table, columns.Column{Name: name, Kind: columns.Number, Values: a.numbers[name]})
	}
	return table
}
