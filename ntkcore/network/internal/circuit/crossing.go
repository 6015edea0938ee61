package circuit

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/adjoint"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
	"fastntk/ntkcore/network/internal/duals"
)

// crossing is one thread's pass for rows of X against those of Y.
type crossing struct {
	Network
	*pass
	ctx         context.Context
	left, right *rows
	weights     adjoint.Weights
	rowsOfNodes [][]int // for each circuit

	height   int       // of a strip, whose dot products stay in the cache
	products []float64 // a strip for each input of a circuit, and then their adjoints
	factors  simd.View // a tile of the weights
	spare    simd.View
	sides    simd.Sides // X holds one row's numbers, for a closed form again for each place

	byLeft  []float64 // a row of pairs
	byRight []float64 // one for each node of the right side's own circuit, summed over a tile
}

func newTile() simd.View {
	return simd.View{Data: make([]float64, tile.Size*tile.Size), Stride: tile.Size}
}

func newCrossing(job *ntkcore.Job, be *simd.Backend, n Network, sides [2]*rows, weights adjoint.Weights) *crossing {
	nodes, inputs, widest := 0, 0, 0
	for _, circuit := range n.Circuits {
		count := 0
		for _, node := range circuit {
			if node.isInput() {
				count++
			}
		}
		nodes, inputs = max(nodes, len(circuit)), max(inputs, count)
	}
	for _, rule := range sides[0].rules {
		if rule != nil {
			widest = max(widest, rule.Width())
		}
	}
	c := &crossing{Network: n, pass: newPass(job, be, nodes), ctx: job.Context, left: sides[0], right: sides[1], weights: weights}
	for _, circuit := range n.Circuits {
		c.rowsOfNodes = append(c.rowsOfNodes, circuit.rowsOfNodes())
	}
	c.height = tile.Pad(tile.Count(tile.Size, inputs), 8)
	c.products, c.factors, c.spare = job.Floats(inputs*c.height*tile.Size), newTile(), newTile()
	c.sides.X = make([]float64, max(widest, rowWords/simd.Cell))
	c.byLeft, c.byRight = make([]float64, rowWords), job.Floats(len(c.right.Own)*rowWords)
	return c
}

// add is an [adjoint.Member].
func (c *crossing) add(task tile.Block, rows, columns simd.View) error {
	for b := range task.Split(tile.Size, tile.Size) {
		c.weights.Tile(c.Backend, c.factors, b)
		byColumns := adjoint.From(columns, b.J-task.J, 0)
		for strip := range b.Split(c.height, tile.Size) {
			for k, circuit := range c.Circuits {
				if err := c.ctx.Err(); err != nil {
					return err
				}
				c.rowOf = c.rowsOfNodes[k]
				c.addStrip(circuit, strip, c.factors.At(strip.I-b.I, 0), rows.At(strip.I-b.I, 0), byColumns)
			}
		}
		for j := 0; j < b.Columns && c.weights.Symmetric; j++ {
			slopes := byColumns.At(j, c.right.varianceSlots).Data
			for k := range c.right.Own {
				slopes[k] += c.byRight[k*rowWords+j/simd.Cell*simd.Pair+j%simd.Cell]
			}
		}
		clear(c.byRight)
	}
	return nil
}

func (c *crossing) productsOf(input int) simd.View {
	return simd.View{Data: c.products[input*c.height*tile.Size:], Stride: tile.Size}
}

// eachInput shows visit the two groups of each input, and its strip.
func (c *crossing) eachInput(circuit Circuit, visit func(left, right *group, products simd.View)) {
	input := 0
	for k := range circuit {
		if node := &circuit[k]; node.isInput() {
			visit(&c.left.groups[node.Sides[0]], &c.right.groups[node.Sides[1]], c.productsOf(input))
			input++
		}
	}
}

func (c *crossing) addStrip(circuit Circuit, b tile.Block, factors, rows, columns simd.View) {
	c.eachInput(circuit, func(left, right *group, products simd.View) {
		for j := 0; j < b.Columns; j += simd.Panel {
			for i := 0; i < b.Rows; i += 8 {
				c.Backend.Outer(products.At(i, j), left.from(b.I+i), right.from(b.J+j), 0, 1, left.features, false)
			}
		}
	})
	for i := range b.Rows {
		if c.resize(b.Columns); c.weights.Symmetric {
			c.resize(min(max(b.I+i-b.J+1, 1), b.Columns))
		}
		inputs := c.forward(circuit, b, i)
		c.backward(circuit, b, i, inputs, factors.At(i, 0).Data, rows.Row(i, c.left.slopeWidth))
	}
	c.eachInput(circuit, func(left, right *group, slopes simd.View) {
		adjoint.Products{
			Backend: c.Backend, Features: left.features, Rows: left.vectors.At(b.I, 0), Columns: right.vectors.At(b.J, 0),
			ByRows: rows.At(0, left.slot), ByColumns: adjoint.From(columns, 0, right.slot),
		}.Add(slopes, c.spare, b.Rows, b.Columns)
	})
}

// places returns those of an activation, for row i of a block.
func (c *crossing) places(node *Node, b tile.Block, i int) (*duals.Rule, duals.Places) {
	rule, own := c.left.rules[node.Sides[0]], c.left.table(node.Sides[0], b.I+i)
	c.sides.Z = c.right.table(node.Sides[1], b.J)
	if rule.Closed == nil {
		for at := range rule.Width() {
			c.sides.X[at] = own[at*simd.Cell]
		}
		return rule, duals.Places{Sides: &c.sides, OneLeft: true}
	}
	for at := 0; at < c.words/simd.Cell; at += 2 {
		c.sides.X[at], c.sides.X[at+1] = own[0], own[simd.Cell]
	}
	return rule, duals.Places{Sides: &c.sides}
}

// forward returns the number of inputs.
func (c *crossing) forward(circuit Circuit, b tile.Block, i int) (inputs int) {
	for k := range circuit {
		node := &circuit[k]
		if node.isInput() {
			c.set(k, 0, c.productsOf(inputs).At(i, 0).Data)
			inputs++
		}
		if c.sum(k, node); node.Dual != nil {
			rule, at := c.places(node, b, i)
			c.Record(rule, c.row(k), c.record(k), at)
		}
	}
	return inputs
}

func (c *crossing) backward(circuit Circuit, b tile.Block, i, inputs int, factors, slopes []float64) {
	last, output := len(circuit)-1, 0
	if c.IsNTK {
		output = 1
	}
	values := c.spare.Row(0, c.words/2)
	c.copyCells(numbers(values), cells(c.row(last), output))
	slopes[valueSlot] += floats.Dot(values, factors[:len(values)])
	c.set(last, 1-output, factors)
	clear(c.written)
	for k := last; k >= 0; k-- {
		node := &circuit[k]
		if node.Dual != nil {
			rule, at := c.places(node, b, i)
			clear(c.byLeft)
			c.PullBack(rule, c.row(k), c.record(k), at, c.byLeft, c.byRight[node.Sides[1]*rowWords:])
			slopes[c.left.varianceSlots+node.Sides[0]] += floats.Sum(c.byLeft[:c.words])
		}
		if c.spread(k, node); node.isInput() {
			inputs--
			slopes := c.productsOf(inputs).Row(i, tile.Pad(b.Columns, simd.Panel))
			c.copyCells(numbers(slopes), cells(c.row(k), 1))
			clear(slopes[len(values):])
		}
	}
}
