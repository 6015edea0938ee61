package graphs

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/tile"
	"fastntk/ntkcore/network/internal/items"
)

// newPass returns a pass on this many threads; 0 stands for the job's.
func (m Model) newPass(job *ntkcore.Job, threads int) (pass, error) {
	be, err := compute.Backend(job.Options)
	if err != nil {
		return pass{}, err
	}
	p := pass{Model: m, lanes: be.Lanes(m.Precision), relu: relu(m.Precision), job: ntkcore.Job{Context: job.Context, Options: job.Options}}
	if threads > 0 {
		p.job.Options.Threads = threads
	}
	return p, nil
}

// storages returns room for a pass on each of the job's threads, or on this many if those are fewer.
func storages(job *ntkcore.Job, most, size int) chan []float64 {
	free := make(chan []float64, max(min(compute.Threads(job.Options), most), 1))
	for range cap(free) {
		free <- job.Floats(size)
	}
	return free
}

// Set is graphs that a Model has prepared.
type Set struct {
	model   Model
	graphs  []*graph
	largest int // the most nodes of a group
}

// Prepare implements [ntkcore.Function]. It takes each graph through the network with itself.
func (m Model) Prepare(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	all, err := m.readAll(job, x)
	if err != nil {
		return nil, err
	}
	set := &Set{model: m, graphs: all, largest: groupNodes}
	for _, g := range all {
		set.largest = max(set.largest, g.nodes)
	}
	job = job.Scope()
	defer job.Release()
	template, err := m.newPass(job, 1)
	if err != nil {
		return nil, err
	}
	template.records = true
	free := storages(job, x.Len(), m.room(set.largest, set.largest))
	err = job.Parallel(x.Len(), 1, func(i, _ int) error {
		p, g, storage := template, all[i], <-free
		defer func() { free <- storage }()
		alone := m.newGroup(i, g)
		err := p.run(alone, alone, storage, func(first, end int) {
			p.sumByGraphs(func(_, _ int, sum float64) { floats.AddConst(sum, g.own[first:end]) })
		})
		if err == nil && !(floats.Sum(g.own) < 1e300) {
			return fault.Invalid("the kernel of graph %d overflows; scale its features or weights down, or aggregate by means", i)
		}
		return err
	})
	for i := 0; i < len(all) && m.Normalize; i++ {
		scope := job.Scope()
		for output, own := range all[i].own {
			all[i].own[output] = m.beyondRounding(own, floats.Sum(all[i].uncancelled(scope, m.blocksOf(output))))
		}
		scope.Release()
	}
	return set, err
}

// Against implements [ntkcore.Prepared].
func (s *Set) Against(job *ntkcore.Job, other ntkcore.Prepared) (ntkcore.Entries, error) {
	right, ok := other.(*Set)
	switch {
	case other == nil:
		right = s
	case !ok || right.model != s.model:
		return nil, fault.Invalid("the two sets of graphs were prepared by different kernels")
	case len(s.graphs) > 0 && len(right.graphs) > 0 && s.graphs[0].form() != right.graphs[0].form():
		return nil, fault.Invalid("graph 0 has %s, but those that it is compared with have %s", s.graphs[0].form(), right.graphs[0].form())
	}
	template, err := s.model.newPass(job, 1)
	if err != nil {
		return nil, err
	}
	count := len(s.graphs) * tile.Count(len(right.graphs), tile.Size)
	source := tiles{template, s, right, other == nil, storages(job, count, s.model.room(s.largest, right.largest))}
	return engine.NewMatrix(len(s.graphs), len(right.graphs), s.model.outputs(), other == nil, source), nil
}

// tiles implements [engine.TileSource].
type tiles struct {
	template  pass
	x, y      *Set
	symmetric bool
	free      chan []float64
}

func (t tiles) Diagonal(dst []float64) {
	for i, g := range t.x.graphs {
		dst[i] = t.template.finished(g.own[0], g.own[0], g.own[0])
	}
}

// finished normalises an entry, if that is wanted. Where a kernel is 0, so is the result.
func (m Model) finished(entry, own, otherOwn float64) float64 {
	switch {
	case !m.Normalize:
		return entry
	case !(own > 0 && otherOwn > 0):
		return 0
	case own == otherOwn:
		return entry / own
	}
	return entry / (math.Sqrt(own) * math.Sqrt(otherOwn))
}

// FillTile shares its rows out among whatever storage is free, since a few tiles may be all the work there is.
func (t tiles) FillTile(block ntkcore.Tile) {
	m, onDiagonal := t.template.Model, t.symmetric && block.I == block.J
	rows, columns := m.groupsOf(t.x.graphs, block.I, block.I+block.Rows), m.groupsOf(t.y.graphs, block.J, block.J+block.Columns)
	err := tile.Run(t.template.job.Context, cap(t.free), len(rows), func(task int) error {
		if onDiagonal { // the longest first
			own := len(rows) - 1 - task
			return t.fillRows(block, rows[own], columns[:own+1])
		}
		return t.fillRows(block, rows[task], columns)
	})
	if err != nil && t.template.job.Context.Err() == nil {
		panic(err) // the Matrix reports that, as it does the end of the context
	}
	for output := range block.Outputs {
		for i, g := range t.x.graphs[block.I:][:block.Rows] {
			for j, other := range t.y.graphs[block.J:][:block.Columns] {
				entry := &block.Row(output, i)[j]
				if onDiagonal && i == j {
					*entry = g.own[output] // bit for bit as in Diagonal
				}
				*entry = m.finished(*entry, g.own[output], other.own[output])
			}
		}
	}
	if onDiagonal {
		items.MirrorTile(block)
	}
}

// fillRows writes the entries of one group with some others, not normalised.
func (t tiles) fillRows(block ntkcore.Tile, left *group, columns []*group) error {
	p, storage := t.template, <-t.free
	defer func() { t.free <- storage }()
	for output := range block.Outputs {
		for i := range left.graphs {
			clear(block.Row(output, left.first+i-block.I))
		}
	}
	for _, right := range columns {
		err := p.run(left, right, storage, func(first, end int) {
			p.sumByGraphs(func(i, j int, sum float64) {
				if p.down != left {
					i, j = j, i
				}
				for output := first; output < end; output++ {
					block.Row(output, left.first+i-block.I)[right.first+j-block.J] += sum
				}
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Nodes writes the kernel between the nodes of the only graph in x to dst, without the read-out's sum.
// Its work takes four times as much memory as dst, from job.
func (m Model) Nodes(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
	if x.Len() != 1 {
		return fault.Invalid("a kernel between nodes takes one graph, not %d", x.Len())
	}
	job = job.Scope()
	defer job.Release()
	g, err := m.read(job, x, 0)
	if err != nil {
		return err
	}
	n := g.nodes
	p, err := m.newPass(job, 0)
	if err := errors.Join(err, fault.CheckSize("the result", dst, n, n)); err != nil {
		return err
	}
	p.records = true
	clear(dst)
	alone := m.newGroup(0, g)
	err = p.run(alone, alone, job.Floats(m.room(n, n)), func(_, _ int) {
		for i := range n {
			row := p.row(p.state, i)
			for j := range i + 1 {
				dst[i*n+j] += p.output(row, j)
			}
		}
	})
	if err != nil {
		return err
	}
	own := job.Floats(n)
	for i := range own {
		own[i] = dst[i*n+i]
	}
	if !(floats.Sum(own) < 1e300) {
		return fault.Invalid("the kernel overflows; scale the features or the weights down, or aggregate by means")
	}
	for i, size := range g.uncancelled(job, m.Blocks) {
		own[i] = m.beyondRounding(own[i], size)
	}
	for i := range n {
		for j := range i + 1 {
			dst[i*n+j] = m.finished(dst[i*n+j], own[i], own[j])
			dst[j*n+i] = dst[i*n+j]
		}
	}
	return nil
}
