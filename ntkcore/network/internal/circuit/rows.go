package circuit

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/adjoint"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
	"fastntk/ntkcore/network/internal/duals"
)

// A row's slopes start with its share of the weighted sum. Its derivatives in each group's columns follow, and then those in each node's variance.
const valueSlot = 0

// group is some columns of all rows.
type group struct {
	features int
	panels   []float64 // for dot products
	vectors  simd.View // for the way back through those
	squares  []float64 // of each row's norm
	slot     int       // where its slopes start
}

// from returns the panels from row i's first feature on.
func (g *group) from(i int) simd.View {
	lane := i % simd.Panel
	return simd.View{Data: g.panels[(i-lane)*g.features+lane:], Stride: simd.Panel}
}

// rows is one side's data.
type rows struct {
	Side
	n      int
	groups []group
	// For each node of the own circuit that has an activation: its rule, and the numbers of the rows' places, as cells.
	rules  []*duals.Rule
	tables [][]float64

	varianceSlots, slopeWidth int
}

func newRows(job *ntkcore.Job, side Side, x ntkcore.Data) *rows {
	r, padded := &rows{Side: side, n: x.Len()}, tile.Pad(x.Len(), simd.Panel)
	size := 0
	for _, columns := range side.Groups {
		size += padded * (len(columns) + adjoint.Stride(len(columns)) + 1)
	}
	storage, slot := job.Floats(size), valueSlot+1
	take := func(perRow int) []float64 {
		front := storage[:padded*perRow]
		storage = storage[len(front):]
		return front
	}
	for _, columns := range side.Groups {
		features, stride := len(columns), adjoint.Stride(len(columns))
		r.groups = append(r.groups, group{features, take(features), simd.View{Data: take(stride), Stride: stride}, take(1), slot})
		slot += features
	}
	r.varianceSlots = slot + simd.Panel // products add whole panels
	r.slopeWidth = r.varianceSlots + len(side.Own)
	row := job.Floats(x.Features())
	for i := range x.Len() {
		x.Expand(row, i)
		for g, columns := range side.Groups {
			own := &r.groups[g]
			vector, packed := own.vectors.Row(i, own.features), own.from(i).Data
			for at, column := range columns {
				vector[at], packed[at*simd.Panel] = row[column], row[column]
			}
			own.squares[i] = floats.Dot(vector, vector)
		}
	}
	return r
}

// table returns a node's numbers from row i's on, which lie a cell apart.
func (r *rows) table(node, i int) []float64 {
	lane := i % simd.Cell
	return r.tables[node][(i-lane)*r.rules[node].Width()+lane:]
}

// findVariances fills in the tables of all sides, by the same rules.
func findVariances(job *ntkcore.Job, be *simd.Backend, sides []*rows) error {
	scope := job.Scope()
	defer job.Adopt(scope)
	_, err := duals.Reach(func(reach float64) (largest float64, err error) {
		scope.Release()
		for _, r := range sides {
			if err := r.allocate(scope, reach); err != nil {
				return 0, err
			}
			p := newPass(scope, be, len(r.Own))
			for first := 0; first < r.n && job.Context.Err() == nil; first += tile.Size {
				largest = max(largest, r.forward(p, first))
			}
		}
		return largest, job.Context.Err()
	})
	return err
}

func (r *rows) allocate(job *ntkcore.Job, reach float64) (err error) {
	var all []*duals.Dual
	for _, node := range r.Own {
		all = append(all, node.Dual)
	}
	if r.rules, err = duals.Rules(job, all, reach); err != nil {
		return err
	}
	starts := []int{0}
	for k, rule := range r.rules {
		if starts = append(starts, starts[k]); rule != nil {
			starts[k+1] += tile.Pad(r.n, simd.Cell) * rule.Width()
		}
	}
	storage := job.Floats(starts[len(r.rules)])
	r.tables = nil
	for k := range r.rules {
		r.tables = append(r.tables, storage[starts[k]:starts[k+1]])
	}
	return nil
}

func (r *rows) ownPlaces(node, first int) duals.Places {
	return duals.Places{Sides: &simd.Sides{X: r.table(node, first), Z: r.table(node, first), Paired: true}}
}

// forward takes a tile of rows through the own circuit, and fills in their tables. It returns the largest variance that enters a series.
func (r *rows) forward(p *pass, first int) (largest float64) {
	count := min(tile.Size, r.n-first)
	p.resize(count)
	for k := range r.Own {
		node := &r.Own[k]
		if node.isInput() {
			p.set(k, 0, r.groups[node.Sides[0]].squares[first:])
		}
		if p.sum(k, node); node.Dual == nil {
			continue
		}
		for i := range tile.Pad(count, simd.Cell) { // spare lanes hold rows of zeros
			variance := cells(p.row(k), 0).At(i/simd.Cell, i%simd.Cell).Data[0]
			if node.Dual.Closed == nil {
				largest = max(largest, variance)
			}
			table := r.table(k, first+i)
			for at, number := range p.Place(r.rules[k], variance) {
				table[at*simd.Cell] = number
			}
		}
		p.Record(r.rules[k], p.row(k), p.record(k), r.ownPlaces(k, first))
	}
	return largest
}

// backThroughVariances passes each row's slopes in its variances on to those in its columns.
func (r *rows) backThroughVariances(job *ntkcore.Job, be *simd.Backend, slopes simd.View) error {
	p, byVariance := newPass(job, be, len(r.Own)), make([]float64, rowWords)
	for first := 0; first < r.n; first += tile.Size {
		if err := job.Context.Err(); err != nil {
			return err
		}
		r.forward(p, first)
		for k := range r.Own {
			clear(p.row(k))
			p.written[k] = true
		}
		for k, node := range slices.Backward(r.Own) {
			if node.Dual != nil {
				clear(byVariance)
				p.PullBack(r.rules[k], p.row(k), p.record(k), r.ownPlaces(k, first), byVariance, byVariance)
			}
			for i := range min(tile.Size, r.n-first) {
				at, own := i/simd.Cell*simd.Pair+i%simd.Cell, slopes.Row(first+i, r.slopeWidth)
				byCovariance := &p.row(k)[at+simd.Cell]
				if node.Dual != nil {
					*byCovariance += byVariance[at] + own[r.varianceSlots+k]
				}
				if node.isInput() {
					g := &r.groups[node.Sides[0]]
					floats.AddScaled(own[g.slot:][:g.features], 2**byCovariance, g.vectors.Row(first+i, g.features))
				}
			}
			p.spread(k, &node)
		}
	}
	return nil
}
