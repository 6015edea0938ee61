package circuit

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
	"fastntk/ntkcore/network/internal/duals"
)

// rowWords is the length of a row of pairs for a whole tile.
const rowWords = 2 * tile.Size

// pass holds a row of pairs for each node of a circuit: on the way forward its values, and on the way back its adjoints.
type pass struct {
	*duals.Work
	lanes   simd.Lanes
	words   int // in use, of each row
	each    simd.Runs
	linear  simd.Affine
	storage []float64
	rowOf   []int  // of each node; if nil, each has its own
	written []bool // whether each node has an adjoint yet
}

func newPass(job *ntkcore.Job, be *simd.Backend, nodes int) *pass {
	return &pass{Work: &duals.Work{Backend: be}, lanes: be.Lanes(simd.Precision{}), storage: job.Floats(nodes * nodeWords), written: make([]bool, nodes)}
}

// nodeWords has room for a node's row and its record. Rows that lay 4 kB apart would compete for the same places in the cache.
const nodeWords = 3*rowWords + simd.Pair

// resize sets the number of lanes in use.
func (p *pass) resize(count int) {
	p.words = tile.Count(count, simd.Cell) * simd.Pair
	p.each.Reset()
	p.each.Append(p.words/simd.Pair, 1, []int{0}, 1)
}

func (p *pass) row(node int) []float64 {
	if p.rowOf != nil {
		node = p.rowOf[node]
	}
	return p.storage[node*nodeWords:][:p.words]
}

func (p *pass) record(node int) duals.Record {
	own := p.storage[node*nodeWords+rowWords:]
	return duals.Record{In: own[:p.words], Out: own[rowWords:][:p.words]}
}

// cells views the first or the second cells of some pairs, with a row for each.
func cells(pairs []float64, which int) simd.View {
	return simd.View{Data: pairs[which*simd.Cell:], Stride: simd.Pair}
}

// numbers views a plain array in the same way.
func numbers(values []float64) simd.View { return simd.View{Data: values, Stride: simd.Cell} }

var one = simd.View{Data: []float64{1}}

func (p *pass) copyCells(dst, src simd.View) {
	p.Backend.Binary(simd.Multiply, dst, one, true, src, p.words/simd.Pair, simd.Cell)
}

// set gives a node these numbers as one cell of each pair, and zeros as the other.
func (p *pass) set(node, which int, values []float64) {
	clear(p.row(node))
	p.copyCells(cells(p.row(node), which), numbers(values))
}

func (p *pass) sum(k int, node *Node) {
	for at := range node.Terms {
		term := &node.Terms[at]
		p.lanes.Sums(p.row(k), p.row(term.From), &p.each, &term.Affine, at > 0)
	}
}

// spread is the transpose of sum.
func (p *pass) spread(k int, node *Node) {
	for _, term := range node.Terms {
		p.linear = simd.Affine{term.Affine[0], 0, term.Affine[2]}
		p.lanes.Sums(p.row(term.From), p.row(k), &p.each, &p.linear, p.written[term.From])
		p.written[term.From] = true
	}
}
