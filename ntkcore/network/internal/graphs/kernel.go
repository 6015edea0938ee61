package graphs

import (
	"errors"
	"math"
	"runtime"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
	"fastntk/ntkcore/network/internal/items"
)

// newPass returns a pass on this many threads; 0 stands for the job's.
func (m Model) newPass(job *ntkcore.Job, threads int) (pass, error) {
	be, err := simd.ByName(job.Options.Backend)
	if err != nil {
		return pass{}, fault.Invalid("%w", err)
	}
	p := pass{Model: m, be: be, job: ntkcore.Job{Context: job.Context, Options: job.Options}}
	if threads > 0 {
		p.job.Options.Threads = threads
	}
	return p, nil
}

// storages returns room for a pass on each of the job's threads, or on this many if those are fewer.
func storages(job *ntkcore.Job, most, size int) chan []float64 {
	threads := job.Options.Threads
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	free := make(chan []float64, max(min(threads, most), 1))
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
	set := &Set{model: m, largest: groupNodes}
	for i := range x.Len() {
		g, err := m.read(job, x, i)
		if err != nil {
			return nil, err
		}
		set.graphs = append(set.graphs, g)
		set.largest = max(set.largest, g.nodes)
		if first := set.graphs[0].form(); g.form() != first {
			return nil, fault.Invalid("graph %d has %s, but graph 0 has %s", i, g.form(), first)
		}
	}
	job = job.Scope()
	defer job.Release()
	template, err := m.newPass(job, 1)
	if err != nil {
		return nil, err
	}
	template.records = true
	free := storages(job, x.Len(), room(set.largest, set.largest))
	uncancelled := make([]float64, x.Len())
	for i, g := range set.graphs {
		scope := job.Scope()
		uncancelled[i] = floats.Sum(g.uncancelled(scope, m.Blocks))
		scope.Release()
	}
	return set, job.Parallel(x.Len(), 1, func(i, _ int) error {
		p, g, storage := template, set.graphs[i], <-free
		defer func() { free <- storage }()
		alone := m.newGroup(i, g)
		err := p.run(alone, alone, storage, func() { p.sumByGraphs(func(_, _ int, sum float64) { g.own += sum }) })
		if err == nil && !(g.own < 1e300) {
			return fault.Invalid("the kernel of graph %d overflows; scale its features or weights down, or aggregate by means", i)
		}
		if m.Normalize {
			g.own = beyondRounding(g.own, uncancelled[i])
		}
		return err
	})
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
	count := tile.Count(len(s.graphs), tile.Size) * tile.Count(len(right.graphs), tile.Size)
	source := tiles{template, s, right, other == nil, storages(job, count, room(s.largest, right.largest))}
	return engine.NewMatrix(len(s.graphs), len(right.graphs), other == nil, source), nil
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
		dst[i] = t.template.finished(g.own, g.own, g.own)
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

func (t tiles) FillTile(block ntkcore.Tile) {
	p, storage := t.template, <-t.free
	defer func() { t.free <- storage }()
	for i := range block.Rows {
		clear(block.Row(0, i))
	}
	onDiagonal := t.symmetric && block.I == block.J
	columns := p.groupsOf(t.y.graphs, block.J, block.J+block.Columns)
	for _, left := range p.groupsOf(t.x.graphs, block.I, block.I+block.Rows) {
		add := func(right *group) func(down, across int, sum float64) {
			return func(i, j int, sum float64) {
				if p.down != left {
					i, j = j, i
				}
				block.Row(0, left.first+i-block.I)[right.first+j-block.J] += sum
			}
		}
		for _, right := range columns {
			if onDiagonal && right.first > left.first {
				break
			}
			if p.run(left, right, storage, func() { p.sumByGraphs(add(right)) }) != nil {
				return // the context has ended, which the Matrix reports
			}
		}
	}
	for i, g := range t.x.graphs[block.I:][:block.Rows] {
		for j, other := range t.y.graphs[block.J:][:block.Columns] {
			entry := &block.Row(0, i)[j]
			if onDiagonal && i == j {
				*entry = g.own // bit for bit as in Diagonal
			}
			*entry = p.finished(*entry, g.own, other.own)
		}
	}
	if onDiagonal {
		items.MirrorTile(block)
	}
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
	err = p.run(alone, alone, job.Floats(room(n, n)), func() {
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
		own[i] = beyondRounding(own[i], size)
	}
	for i := range n {
		for j := range i + 1 {
			dst[i*n+j] = m.finished(dst[i*n+j], own[i], own[j])
			dst[j*n+i] = dst[i*n+j]
		}
	}
	return nil
}
