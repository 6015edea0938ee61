package conv

import (
	"slices"

	"fastntk/ntkcore/internal/simd"
)

// bundle is one axis of a slice, through all steps of a segment. A slice is the
// product of a bundle of each axis.
type bundle struct {
	layouts []layout // before each step, and after the last
	taps    []*taps  // per step that convolves
	links   []link   // to the next segment
	sources int      // how many bundles of the last segment link here
}

// link is what a bundle adds to one of the next segment.
type link struct {
	target int
	taps   *taps // nil for a global pool
}

// stage is a segment's bundles, and the memory that its slices take.
type stage struct {
	Segment
	bundles      [2][]*bundle
	tables       []int // as in recordLayout
	largest      int   // the words of a slice, at most
	largestInput int
	depth        int // of nested blocks
	mostOpen     int // input slices that are incomplete at once
}

// plan is the work for the offset 0 at the end of some segments.
type plan struct {
	stages []*stage
	widest int // the pairs in a row of any slice
	values int // the pairs that go through a step, in all
}

func newPlan(segments []Segment, record recordLayout) *plan {
	p := new(plan)
	for s, segment := range segments {
		p.stages = append(p.stages, &stage{Segment: segment, tables: record.tables[s]})
	}
	for axis := range 2 {
		wanted := offsets{0}
		for s := len(segments) - 1; s >= 0; s-- {
			here := p.stages[s]
			read := here.makeBundles(axis, wanted)
			if s+1 < len(segments) {
				here.link(axis, p.stages[s+1])
			}
			if s > 0 {
				wanted = read.beforePool(segments[s-1].Pool[axis])
			}
		}
	}
	for _, stage := range p.stages {
		p.measure(stage)
	}
	p.countOpenSlices()
	return p
}

// makeBundles returns the offsets that they read.
func (s *stage) makeBundles(axis int, wanted offsets) offsets {
	var read []int
	places := s.placesAt(axis)
	for _, group := range bundlesOf(s.Steps, axis, wanted) {
		b, levels := &bundle{taps: make([]*taps, len(s.Steps))}, trace(s.Steps, axis, group)
		for k, level := range levels {
			b.layouts = append(b.layouts, layOut(places[k], level))
		}
		last := -1 // the last step that convolved: a deep network repeats it
		for k, step := range s.Steps {
			if step.Kind != Convolve {
				continue
			}
			if last >= 0 && step.Windows[axis] == s.Steps[last].Windows[axis] &&
				slices.Equal(levels[k], levels[last]) && slices.Equal(levels[k+1], levels[last+1]) {
				b.taps[k] = b.taps[last]
			} else {
				b.taps[k] = convolutionTaps(step.Windows[axis], b.layouts[k], b.layouts[k+1])
			}
			last = k
		}
		s.bundles[axis] = append(s.bundles[axis], b)
		read = append(read, levels[0]...)
	}
	return setOf(read)
}

func (s *stage) link(axis int, next *stage) {
	owners := map[int]int{} // of each offset that the next stage reads
	for index, b := range next.bundles[axis] {
		for _, d := range b.layouts[0].diagonals {
			owners[d.offset] = index
		}
	}
	pool := s.Pool[axis]
	for _, b := range s.bundles[axis] {
		out := b.layouts[len(s.Steps)]
		var targets []int
		for _, d := range out.diagonals {
			for offset := d.offset - pool.Size + 1; offset < d.offset+pool.Size; offset++ {
				if offset%pool.Stride != 0 {
					continue
				}
				if owner, found := owners[offset/pool.Stride]; found {
					targets = append(targets, owner)
				}
			}
		}
		for _, index := range setOf(targets) {
			target, l := next.bundles[axis][index], link{target: index}
			if !s.isGlobal() {
				l.taps = poolTaps(pool, out, target.layouts[0])
			}
			target.sources++
			b.links = append(b.links, l)
		}
	}
}

func (p *plan) measure(s *stage) {
	for level := range len(s.Steps) + 1 {
		var longest, total [2]int
		for axis, bundles := range s.bundles {
			for _, b := range bundles {
				longest[axis] = max(longest[axis], b.layouts[level].size)
				total[axis] += b.layouts[level].size
			}
		}
		s.largest = max(s.largest, longest[0]*longest[1]*simd.Pair)
		if level == 0 {
			s.largestInput = s.largest
		}
		p.widest = max(p.widest, longest[1])
		p.values += total[0] * total[1]
	}
	depth := 0
	for _, step := range s.Steps {
		switch step.Kind {
		case Save:
			depth++
		case Add:
			depth--
		}
		s.depth = max(s.depth, depth)
	}
}

// slice names a slice of a stage by its two bundles.
type slice [2]int

func (s *stage) bundlesOf(at slice) (down, across *bundle) {
	return s.bundles[0][at[0]], s.bundles[1][at[1]]
}

// sources returns how many slices of the stage before add to this one.
func (s *stage) sources(at slice) int {
	down, across := s.bundlesOf(at)
	return down.sources * across.sources
}

// slices yields those of the first stage row by row, an order in which few later ones are open at once.
func (p *plan) slices(yield func(slice) bool) {
	for i := range p.stages[0].bundles[0] {
		for j := range p.stages[0].bundles[1] {
			if !yield(slice{i, j}) {
				return
			}
		}
	}
}

// countOpenSlices goes through the slices as a worker will, so that its memory can be set aside.
func (p *plan) countOpenSlices() {
	received := make([]map[slice]int, len(p.stages))
	for s := range received {
		received[s] = map[slice]int{}
	}
	var finish func(s int, at slice)
	finish = func(s int, at slice) {
		down, across := p.stages[s].bundlesOf(at)
		for _, row := range down.links {
			for _, column := range across.links {
				next, target := p.stages[s+1], slice{row.target, column.target}
				received[s+1][target]++
				next.mostOpen = max(next.mostOpen, len(received[s+1]))
				if received[s+1][target] == next.sources(target) {
					finish(s+1, target)
					delete(received[s+1], target)
				}
			}
		}
	}
	for at := range p.slices {
		finish(0, at)
	}
}
