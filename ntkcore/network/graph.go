package network

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/graphs"
	"fastntk/ntkcore/network/internal/items"
)

// Graph has a vector of features, or else a label, at each node.
type Graph struct {
	// Features has a row for each node. If it is nil, Labels has an entry for each, and
	// stands for one-hot features: two nodes' product is 1 if their labels are equal, and else 0.
	Features mat.Matrix
	Labels   []float64
	// Edges lists an undirected edge once in each direction. An edge from a node to itself is ignored.
	Edges []Edge
}

// Edge lets the node From see the node To. Its weight must not be negative; left at 0, it counts as 1.
type Edge struct {
	From, To int
	Weight   float64
}

// GraphRows returns the graphs as the table that a [GraphKernel] takes, and so does gp.Fit.
func GraphRows(all ...Graph) (ntkcore.Data, error) {
	var spellings [][]float64
	for _, g := range all {
		nodes, width, features := len(g.Labels), 0, g.Labels
		if g.Features != nil && g.Labels != nil {
			return ntkcore.Data{}, fault.Invalid("graph %d has both Features and Labels; give one of them", len(spellings))
		}
		if g.Features != nil {
			table, err := dataset.Of(g.Features)
			if err != nil {
				return ntkcore.Data{}, fault.Invalid("the features of graph %d: %w", len(spellings), err)
			}
			nodes, width, features = table.Len(), table.Features(), table.Dense(nil)
		}
		spelling := append([]float64{float64(nodes), float64(width), float64(len(g.Edges)), 0}, features...)
		for _, edge := range g.Edges {
			spelling = append(spelling, float64(edge.From), float64(edge.To), cmp.Or(edge.Weight, 1))
		}
		spellings = append(spellings, spelling)
	}
	return items.Rows(spellings)
}

// Aggregation says how a node combines itself and its neighbours. A degree is the sum of a node's edges' weights.
type Aggregation int

const (
	BySum       Aggregation = iota // A + I
	ByMean                         // C(A + I), where C holds each 1/(degree + 1)
	BySymmetric                    // C^½ (A + I) C^½
)

// MaxGraphDepth is the most layers that a GraphNetwork can have, in all its blocks together.
const MaxGraphDepth = 1000

// GraphNetwork is that of Du et al. (2019). Each block aggregates, and then has some ReLU layers
// that keep the variances. The read-out sums over the nodes.
type GraphNetwork struct {
	Blocks, Layers int // at least 0 and 1
	Aggregate      Aggregation
	// Jumping adds the read-outs of the input and of every block.
	Jumping bool
	// Normalize scales the kernels to a unit diagonal, apart from any entries that are 0.
	Normalize bool
	// Float32 computes twice as many entries at a time, to about four digits.
	Float32 bool
}

// NTK returns the neural tangent kernel.
func (n GraphNetwork) NTK() GraphKernel { return GraphKernel{network: n} }

// NNGP returns the conjugate kernel.
func (n GraphNetwork) NNGP() GraphKernel { return GraphKernel{network: n, conjugate: true} }

// GraphKernel is a kernel of a GraphNetwork, as an [ntkcore.Function] of [GraphRows].
//
// An entry costs the product of the two graphs' nodes, in each layer. Each thread works in 32 bytes times that
// product for the largest graphs.
type GraphKernel struct {
	network    GraphNetwork
	conjugate  bool
	everyDepth bool
}

// AtEveryDepth returns the kernel with an output for each number of blocks, from 1 on. All come from one pass.
func (k GraphKernel) AtEveryDepth() GraphKernel {
	k.everyDepth = true
	return k
}

// Network returns the description that the kernel comes from, and whether the kernel is its NTK.
func (k GraphKernel) Network() (network GraphNetwork, isNTK bool) { return k.network, !k.conjugate }

// itemCost is a guess of the multiply-adds for an entry whose cost depends on the graphs or sequences.
const itemCost = 1e6

// EntryCost implements [ntkcore.Costly].
func (GraphKernel) EntryCost() float64 { return itemCost }

func (k GraphKernel) model() (graphs.Model, error) {
	n := k.network
	if n.Blocks < 0 || n.Layers < 1 || float64(n.Blocks)*float64(n.Layers) > MaxGraphDepth {
		return graphs.Model{}, fault.Invalid("a graph network needs at least 0 blocks of at least 1 layer, and at most %d layers in all", MaxGraphDepth)
	}
	if k.everyDepth && (n.Blocks < 1 || n.Blocks > MaxSweep) {
		return graphs.Model{}, fault.Invalid("a sweep of the depths takes from 1 to %d blocks, not %d", MaxSweep, n.Blocks)
	}
	powers, isKnown := map[Aggregation][2]float64{BySum: {0, 0}, ByMean: {1, 0}, BySymmetric: {0.5, 0.5}}[n.Aggregate]
	if !isKnown {
		return graphs.Model{}, fault.Invalid("the aggregation %d is unknown", n.Aggregate)
	}
	return graphs.Model{
		Blocks: n.Blocks, Layers: n.Layers, OwnPower: powers[0], NeighborPower: powers[1],
		Jumping: n.Jumping, Normalize: n.Normalize, Conjugate: k.conjugate, Precision: simd.Precision{Single: n.Float32}, EveryDepth: k.everyDepth,
	}, nil
}

// Prepare implements [ntkcore.Function].
func (k GraphKernel) Prepare(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	model, err := k.model()
	if err != nil {
		return nil, err
	}
	return model.Prepare(job, x)
}

// Gram returns the kernel between the graphs x and y. A nil y stands for x.
func (k GraphKernel) Gram(ctx context.Context, x, y []Graph) (*mat.Dense, error) {
	return gramOfItems(ctx, k, GraphRows, x, y)
}

// BetweenNodes writes the kernel between the nodes of the only graph in x to dst, which has a row and a column
// for each: that is what the read-out would sum. It works in four times the memory of dst.
func (k GraphKernel) BetweenNodes(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
	k.everyDepth = false
	model, err := k.model()
	if err != nil {
		return err
	}
	return model.Nodes(job, x, dst)
}

func gramOfItems[T any](ctx context.Context, f ntkcore.Function, rowsOf func(...T) (ntkcore.Data, error), x, y []T) (*mat.Dense, error) {
	if len(x) == 0 || y != nil && len(y) == 0 {
		return nil, fault.Invalid("a kernel matrix needs at least one item on each side")
	}
	left, leftErr := rowsOf(x...)
	right, rightErr := rowsOf(y...)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return nil, err
	}
	var entries ntkcore.Entries
	var err error
	if job := (&ntkcore.Job{Context: ctx}); y == nil {
		entries, err = ntkcore.Within(job, f, left)
	} else {
		entries, err = ntkcore.Between(job, f, left, right)
	}
	if err != nil {
		return nil, err
	}
	rows, columns := entries.Dims()
	gram := mat.NewDense(rows, columns, nil)
	return gram, entries.Fill(ctx, ntkcore.Options{}, gram.RawMatrix().Data, nil)
}
