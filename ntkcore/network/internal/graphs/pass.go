package graphs

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

var (
	relu = simd.Precision{}.Kink(0, math.Sqrt2) // which keeps the variances
	// addsCovariance is the last step of a layer: Θ ← Θ + Σ.
	addsCovariance = simd.Precision{}.Affine(1, 0, 1)
)

// pass takes the pairs of two groups' nodes through the network.
type pass struct {
	Model
	be *simd.Backend
	// job says when to stop, and on how many threads the rows go.
	job ntkcore.Job
	// The state has a row of pairs for each node of down, with a lane for each node of across.
	// Each block transposes it, and so swaps those two.
	down, across *group
	state, spare []float64
	// records says that both groups are one graph, whose places the pass must find.
	records bool
}

// room returns the length of a pass's storage for groups of up to so many nodes.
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
		if err := p.aggregate(); err != nil {
			return err
		}
		for layer := range p.Layers {
			if err := p.activate(block*p.Layers + layer); err != nil {
				return err
			}
		}
	}
	readOut()
	return nil
}

// start sets Σ and Θ to the products of the nodes' features, or to whether their labels are equal.
func (p *pass) start() error {
	width := p.across.graphs[0].width
	// The spare matrix takes the other side's features, in as many rows of pairs as fit.
	for first := 0; first < max(width, 1); first += p.down.padded() {
		count := min(p.down.padded(), max(width, 1)-first)
		clear(p.spare[:count*p.stride()])
		for j, n := range p.across.nodes {
			for k, value := range n.features()[first:][:count] {
				p.spare[k*p.stride()+at(j)] = value
			}
		}
		err := p.inRows(len(p.down.nodes), func(from, end int) {
			for i := from; i < end; i++ {
				if own := p.down.nodes[i].features(); width == 0 {
					p.compareLabels(p.row(p.state, i), own[0])
				} else {
					p.addProducts(p.row(p.state, i), own[first:][:count], first == 0)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) compareLabels(row []float64, label float64) {
	clear(row)
	for j := range p.across.nodes {
		if p.spare[at(j)] == label {
			row[at(j)] = 1
			row[at(j)+simd.Cell] = 1
		}
	}
}

func (p *pass) addProducts(row, features []float64, isFirst bool) {
	if isFirst {
		clear(row)
	}
	for k, value := range features {
		if value != 0 { // most of a one-hot row is
			floats.AddScaled(row, value, p.row(p.spare, k))
		}
	}
	for first := 0; first < len(row); first += simd.Pair {
		*(*[simd.Cell]float64)(row[first+simd.Cell:]) = [simd.Cell]float64(row[first:])
	}
}

// sumNeighbors sets each row of spare to the sum, over its node's neighbours, of the state's rows.
func (p *pass) sumNeighbors(layout simd.PairLayout, offsetOf func(node int) int) error {
	clear(p.spare[len(p.down.nodes)*p.stride() : p.down.padded()*p.stride()])
	return p.inRows(len(p.down.nodes), func(first, end int) {
		var offsets []int
		for i := first; i < end; i++ {
			n := p.down.nodes[i]
			from, to := n.graph.starts[n.own], n.graph.starts[n.own+1]
			offsets = offsets[:0]
			for _, neighbor := range n.graph.neighbors[from:to] {
				offsets = append(offsets, offsetOf(n.base+neighbor))
			}
			p.be.Gather(p.row(p.spare, i), p.state, layout, offsets, n.graph.weights[from:to])
		}
	})
}

// aggregate multiplies the state by both groups' matrices, and leaves it transposed.
func (p *pass) aggregate() error {
	stride, height := p.stride(), p.down.padded()
	if err := p.sumNeighbors(simd.PairLayout{Step: simd.Pair, Apart: simd.Cell}, func(node int) int { return node * stride }); err != nil {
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
	err = p.sumNeighbors(simd.PairLayout{Step: simd.Cell, Apart: simd.Cell * height}, func(node int) int { return at(node) * height })
	p.state, p.spare = p.spare, p.state
	return err
}

func (p *pass) activate(layer int) error {
	if p.records {
		places := p.down.graphs[0].placesAt(layer)
		for i := range p.down.nodes {
			places[2*i], places[2*i+1] = relu.Place(p.row(p.state, i)[at(i)])
		}
	}
	others, lanes := p.row(p.spare, 0), p.be.Lanes(simd.Precision{})
	p.across.cells(others, layer)
	return p.inRows(len(p.down.nodes), func(first, end int) {
		sides := simd.Sides{X: make([]float64, len(others)/simd.Cell), Z: others}
		var whole simd.Runs
		whole.Append(len(others)/simd.Pair, 1, []int{0}, 1)
		for i := first; i < end; i++ {
			n, row := p.down.nodes[i], p.row(p.state, i)
			place := n.graph.placesAt(layer)[2*n.own:]
			for k := 0; k < len(sides.X); k += 2 {
				sides.X[k], sides.X[k+1] = place[0], place[1]
			}
			lanes.Activate(row, &sides, 0, 0, relu)
			lanes.Sums(row, row, &whole, addsCovariance, false)
		}
	})
}

// output returns the row of the state from which at finds the wanted kernel.
func (p *pass) output(row []float64) []float64 {
	if p.Conjugate {
		return row
	}
	return row[simd.Cell:]
}

// sumByGraphs calls add with each pair of graphs, one of each group, and the sum over their nodes.
func (p *pass) sumByGraphs(add func(down, across int, sum float64)) {
	totals, first := p.row(p.spare, 0), 0
	for i, g := range p.down.graphs {
		clear(totals)
		rows := simd.View{Data: p.state[first*p.stride():], Stride: p.stride()}
		p.be.Binary(simd.Add, simd.View{Data: totals}, simd.View{Data: totals}, false, rows, g.nodes, len(totals))
		first += g.nodes
		wanted, node := p.output(totals), 0
		for j, other := range p.across.graphs {
			sum := 0.0
			for end := node + other.nodes; node < end; node++ {
				sum += wanted[at(node)]
			}
			add(i, j, sum)
		}
	}
}
