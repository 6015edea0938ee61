package graphs

import (
	"gonum.org/v1/gonum/floats"

	"math"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// relu returns the activation, which keeps the variances.
func relu(p simd.Precision) *simd.Dual { return p.Kink(0, math.Sqrt2) }

// pass takes the pairs of two groups' nodes through the network.
type pass struct {
	Model
	lanes simd.Lanes
	relu  *simd.Dual
	// job says when to stop, and on how many threads the rows go.
	job ntkcore.Job
	// The state has a row of pairs for each node of down, with a lane for each node of across. A pair holds Σ and Θ - Σ.
	// Each block transposes it, and so swaps those two.
	down, across *group
	state, spare []float64
	offsets      []int // of sumNeighbors
	// records says that both groups are the same one, of one graph, whose places the pass must find.
	records bool
}

// room returns the length of a pass's storage for groups of up to this many nodes.
func (m Model) room(down, across int) int {
	lanes := m.Precision.Lanes()
	return 2 * tile.Pad(down, lanes) * tile.Count(across, lanes) * simd.Pair
}

func (p *pass) stride() int { return p.across.rowWords() }

func (p *pass) row(values []float64, i int) []float64 { return values[i*p.stride():][:p.stride()] }

// inRows calls do for ranges of whole cells of n rows.
func (p *pass) inRows(n int, do func(first, end int)) error {
	return p.job.Parallel(n, 16*simd.Cell, func(first, end int) error {
		do(first, end)
		return nil
	})
}

// eachRow calls do for each node of down.
func (p *pass) eachRow(do func(i int)) error {
	return p.inRows(len(p.down.nodes), func(first, end int) {
		for i := first; i < end; i++ {
			do(i)
		}
	})
}

// run calls readOut at each state that counts, with the range of the outputs that it counts for.
func (p *pass) run(down, across *group, storage []float64, readOut func(first, end int)) error {
	p.down, p.across = down, across
	p.state, p.spare = storage[:len(storage)/2], storage[len(storage)/2:]
	err := p.start(storage)
	for blocks := 0; err == nil; blocks++ {
		if first, end := p.outputsAfter(blocks); first < end {
			readOut(first, end)
		}
		if blocks == p.Blocks {
			break
		}
		err = p.block(blocks * p.Layers)
	}
	return err
}

var inOrder = simd.PairLayout{Step: simd.Pair, Apart: simd.Cell}

// start sets Σ and Θ to the products of the nodes' features, or to whether their labels are equal.
func (p *pass) start(storage []float64) error {
	err := p.eachRow(func(i int) {
		row := p.row(p.state, i)
		clear(row)
		for _, lane := range p.across.lanesByLabel[p.down.nodes[i].features()[0]] {
			p.lanes.Set(row, lane, 1)
		}
	})
	// The spare matrix takes the other side's features, in as many rows of pairs as fit.
	width, stride := p.across.graphs[0].width, p.stride()
	for first := 0; first < width && err == nil; first += p.down.padded() {
		count := min(p.down.padded(), width-first)
		clear(p.spare[:count*stride])
		for j, n := range p.across.nodes {
			for k, value := range n.features()[first:][:count] {
				if value != 0 { // most of a one-hot row is
					p.lanes.Set(p.spare[k*stride:], p.across.laneOf(j), value)
				}
			}
		}
		err = p.inRows(len(p.down.nodes), func(from, to int) {
			var offsets []int
			var weights []float64
			for i := from; i < to; i++ {
				offsets, weights = append(offsets[:0], i*stride), append(weights[:0], p.lanes.Scalar(1))
				for k, value := range p.down.nodes[i].features()[first:][:count] {
					if value != 0 {
						offsets, weights = append(offsets, len(p.state)+k*stride), append(weights, p.lanes.Scalar(value))
					}
				}
				p.lanes.Gather(p.row(p.state, i), storage, inOrder, offsets, weights)
			}
		})
	}
	return err
}

// sumNeighbors sets each row of spare to the sum, over its node's neighbours, of the state's rows.
// A neighbour's row starts at unit times its entry in positions. Then each row goes through this many layers.
func (p *pass) sumNeighbors(layout simd.PairLayout, positions []int, unit, firstLayer, layers int) error {
	g, stride := p.down, p.stride()
	clear(p.spare[len(g.nodes)*stride : g.padded()*stride])
	p.offsets = append(p.offsets[:0], positions...)
	for k := range p.offsets {
		p.offsets[k] *= unit
	}
	return p.inRows(len(g.nodes), func(first, end int) {
		layer := p.newLayer()
		for i := first; i < end; i++ {
			row, from, to := p.spare[i*stride:][:stride], g.starts[i], g.starts[i+1]
			p.lanes.Gather(row, p.state, layout, p.offsets[from:to], g.weights[from:to])
			for depth := firstLayer; depth < firstLayer+layers; depth++ {
				p.activate(row, i, depth, layer)
			}
		}
	})
}

func (p *pass) newLayer() *simd.Layer { return &simd.Layer{Dual: p.relu, Weight: p.lanes.Scalar(1)} }

func (p *pass) activate(row []float64, node, depth int, layer *simd.Layer) {
	n := p.down.nodes[node]
	own := n.graph.placesAt(depth)[2*n.own:]
	layer.Place, layer.Places = [2]float64{p.lanes.Scalar(own[0]), p.lanes.Scalar(own[1])}, p.across.placesAt(depth)
	p.lanes.Step(row, layer)
}

// block multiplies the state by both groups' matrices, which leaves it transposed, and applies the layers from this one on.
func (p *pass) block(firstLayer int) error {
	stride, lanes := p.stride(), p.lanes.Lanes()
	if err := p.sumNeighbors(inOrder, p.down.neighbors, stride, 0, 0); err != nil {
		return err
	}
	// Transposed as a plain matrix, each node has a row of covariances, and one of tangent kernels a cell further down.
	height := p.down.rowWords() / 2
	err := p.inRows(p.down.padded(), func(first, end int) {
		dst, src := simd.View{Data: p.state[first/lanes*simd.Cell:], Stride: height}, simd.View{Data: p.spare[first*stride:], Stride: stride}
		p.lanes.Transpose(dst, src, end-first, 2*p.across.padded())
	})
	if err != nil {
		return err
	}
	p.down, p.across = p.across, p.down
	// If the places are known, a row goes through the layers while it is in the cache.
	known := p.Layers
	if p.records {
		known = 0
	}
	err = p.sumNeighbors(simd.PairLayout{Step: simd.Cell, Apart: lanes * height}, p.down.neighborLanes, height, firstLayer, known)
	p.state, p.spare = p.spare, p.state
	for depth := firstLayer + known; depth < firstLayer+p.Layers && err == nil; depth++ {
		if err = p.record(depth); err == nil {
			err = p.eachRow(func(i int) { p.activate(p.row(p.state, i), i, depth, p.newLayer()) })
		}
	}
	return err
}

// record finds the places of a layer from the state's diagonal.
func (p *pass) record(depth int) error {
	places, largest := p.down.graphs[0].placesAt(depth), 0.0
	for i := range p.down.nodes {
		variance := p.lanes.Get(p.row(p.state, i), p.across.laneOf(i))
		places[2*i], places[2*i+1] = p.relu.Place(variance)
		largest = max(largest, variance)
	}
	p.down.copyPlaces(depth)
	hasUnderflowed := largest < 1e-26 && floats.Norm(p.down.graphs[0].features, 1) > 0
	if p.Precision.Single && (!(largest < 1e30) || hasUnderflowed) {
		return fault.Invalid("a node of graph %d gets a variance outside the range of float32; scale the features to about 1, aggregate by means, or use float64",
			p.down.first)
	}
	return nil
}

// output returns the wanted kernel from a node's lane in a row of pairs.
func (p *pass) output(row []float64, node int) float64 {
	lane := p.across.laneOf(node)
	if p.Conjugate {
		return p.lanes.Get(row, lane)
	}
	return p.lanes.Get(row, lane) + p.lanes.Get(row, lane+p.lanes.Lanes())
}

// sumByGraphs calls add with each pair of graphs, one of each group, and the sum over their nodes.
func (p *pass) sumByGraphs(add func(down, across int, sum float64)) {
	const mostRows = 32 // of one partial sum, so that float32 keeps its digits
	var offsets [mostRows]int
	var ones [mostRows]float64
	for k := range offsets {
		offsets[k], ones[k] = k*p.stride(), p.lanes.Scalar(1)
	}
	totals, row := p.row(p.spare, 0), 0
	for i, g := range p.down.graphs {
		for last := row + g.nodes; row < last; row = min(row+mostRows, last) {
			count := min(mostRows, last-row)
			p.lanes.Gather(totals, p.state[row*p.stride():], inOrder, offsets[:count], ones[:count])
			node := 0
			for j, other := range p.across.graphs {
				sum := 0.0
				for end := node + other.nodes; node < end; node++ {
					sum += p.output(totals, node)
				}
				add(i, j, sum)
			}
		}
	}
}
