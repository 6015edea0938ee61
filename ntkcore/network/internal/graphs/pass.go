package graphs

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

var relu = simd.Precision{}.Kink(0, math.Sqrt2) // which keeps the variances

// pass takes the pairs of two groups' nodes through the network.
type pass struct {
	Model
	be *simd.Backend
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
func room(down, across int) int { return 4 * tile.Pad(down, simd.Cell) * tile.Pad(across, simd.Cell) }

func (p *pass) stride() int { return 2 * p.across.padded() }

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

// run calls readOut at each state that counts.
func (p *pass) run(down, across *group, storage []float64, readOut func()) error {
	p.down, p.across = down, across
	p.state, p.spare = storage[:len(storage)/2], storage[len(storage)/2:]
	if err := p.start(); err != nil {
		return err
	}
	for block := range p.Blocks {
		if p.Jumping {
			readOut()
		}
		if err := p.block(block * p.Layers); err != nil {
			return err
		}
	}
	readOut()
	return nil
}

// start sets Σ and Θ to the products of the nodes' features, or to whether their labels are equal.
func (p *pass) start() error {
	err := p.eachRow(func(i int) {
		row := p.row(p.state, i)
		clear(row)
		for _, lane := range p.across.lanesByLabel[p.down.nodes[i].features()[0]] {
			row[lane] = 1
		}
	})
	// The spare matrix takes the other side's features, in as many rows of pairs as fit.
	width := p.across.graphs[0].width
	for first := 0; first < width && err == nil; first += p.down.padded() {
		count := min(p.down.padded(), width-first)
		clear(p.spare[:count*p.stride()])
		for j, n := range p.across.nodes {
			for k, value := range n.features()[first:][:count] {
				p.spare[k*p.stride()+laneOf(j)] = value
			}
		}
		err = p.eachRow(func(i int) {
			for k, value := range p.down.nodes[i].features()[first:][:count] {
				if value != 0 { // most of a one-hot row is
					floats.AddScaled(p.row(p.state, i), value, p.row(p.spare, k))
				}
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
		layer := simd.Layer{Dual: relu, Weight: 1}
		for i := first; i < end; i++ {
			row, from, to := p.spare[i*stride:][:stride], g.starts[i], g.starts[i+1]
			p.be.Gather(row, p.state, layout, p.offsets[from:to], g.weights[from:to])
			for depth := firstLayer; depth < firstLayer+layers; depth++ {
				p.activate(row, i, depth, &layer)
			}
		}
	})
}

func (p *pass) activate(row []float64, node, depth int, layer *simd.Layer) {
	own := p.down.placesAt(depth)[laneOf(node):]
	layer.Place, layer.Places = [2]float64{own[0], own[simd.Cell]}, p.across.placesAt(depth)
	p.be.Step(row, layer)
}

// block multiplies the state by both groups' matrices, which leaves it transposed, and applies the layers from this one on.
func (p *pass) block(firstLayer int) error {
	stride, height := p.stride(), p.down.padded()
	if err := p.sumNeighbors(simd.PairLayout{Step: simd.Pair, Apart: simd.Cell}, p.down.neighbors, stride, 0, 0); err != nil {
		return err
	}
	// Transposed as a plain matrix, each node has a row of covariances, and one of tangent kernels a cell further down.
	err := p.inRows(height, func(first, end int) {
		p.be.Transpose(simd.View{Data: p.state[first:], Stride: height}, simd.View{Data: p.spare[first*stride:], Stride: stride}, end-first, stride)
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
	err = p.sumNeighbors(simd.PairLayout{Step: simd.Cell, Apart: simd.Cell * height}, p.down.neighborLanes, height, firstLayer, known)
	p.state, p.spare = p.spare, p.state
	for depth := firstLayer + known; depth < firstLayer+p.Layers && err == nil; depth++ {
		p.record(depth)
		err = p.eachRow(func(i int) { p.activate(p.row(p.state, i), i, depth, &simd.Layer{Dual: relu, Weight: 1}) })
	}
	return err
}

// record finds the places of a layer from the state's diagonal.
func (p *pass) record(depth int) {
	places := p.down.graphs[0].placesAt(depth)
	for i := range p.down.nodes {
		places[2*i], places[2*i+1] = relu.Place(p.row(p.state, i)[laneOf(i)])
	}
	p.down.copyPlaces(depth)
}

// output returns the wanted kernel from a node's lane in a row of pairs.
func (p *pass) output(row []float64, node int) float64 {
	if p.Conjugate {
		return row[laneOf(node)]
	}
	return row[laneOf(node)] + row[laneOf(node)+simd.Cell]
}

// sumByGraphs calls add with each pair of graphs, one of each group, and the sum over their nodes.
func (p *pass) sumByGraphs(add func(down, across int, sum float64)) {
	totals, first := p.row(p.spare, 0), 0
	for i, g := range p.down.graphs {
		clear(totals)
		rows := simd.View{Data: p.state[first*p.stride():], Stride: p.stride()}
		p.be.Binary(simd.Add, simd.View{Data: totals}, simd.View{Data: totals}, false, rows, g.nodes, len(totals))
		first += g.nodes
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
