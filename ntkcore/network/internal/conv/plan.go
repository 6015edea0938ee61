package conv

import (
	"slices"

	"fastntk/ntkcore/internal/simd"
)

// stage is a segment's bundles, and the memory that its slices take.
type stage struct {
	Segment
	bundles [Axes][]*bundle
	isWhole bool // whether any step is

	buffers      []int // of each value; one that is no longer needed leaves its buffer to a later one
	bufferCount  int
	words        []int // of each value in a slice, at most
	inputLengths [Axes]int
	mostOpen     int // input slices that are incomplete at once
}

// plan is the work for the offset 0 at the end of some segments.
type plan struct {
	stages []*stage
	isOwn  bool // whether it takes images with themselves, to fill in their records for its last stage
	widest int  // the pairs in a row of any slice
	values int  // the pairs that go through a step, in all
}

func newPlan(segments []Segment, isOwn bool) *plan {
	p := &plan{isOwn: isOwn}
	for _, segment := range segments {
		p.stages = append(p.stages, &stage{Segment: segment, isWhole: slices.ContainsFunc(segment.Steps, Step.isWhole)})
	}
	for axis := range Axes {
		wanted := offsets{0}
		for s, here := range slices.Backward(p.stages) {
			read := here.makeBundles(axis, wanted)
			if s+1 < len(segments) {
				here.link(axis, p.stages[s+1])
			}
			if s > 0 {
				wanted = read.before(segments[s-1].Pool[axis])
			}
		}
	}
	for s, stage := range p.stages {
		p.measure(stage)
		stage.assignBuffers(s == 0)
	}
	p.countOpenSlices()
	return p
}

// makeBundles returns the offsets that they read.
func (s *stage) makeBundles(axis int, wanted offsets) offsets {
	var read []int
	for _, group := range s.groupsOf(axis, wanted) {
		b := s.newBundle(axis, group)
		b.start = s.inputLengths[axis]
		s.inputLengths[axis] += b.layouts[0].size
		s.bundles[axis] = append(s.bundles[axis], b)
		read = append(read, b.layouts[0].offsets...)
	}
	return setOf(read)
}

func (s *stage) link(axis int, next *stage) {
	owners := map[int]int{} // of each offset that this stage gives
	for index, b := range s.bundles[axis] {
		for _, offset := range b.layouts[len(s.Steps)].offsets {
			owners[offset] = index
		}
	}
	for index, target := range next.bundles[axis] {
		var sources []int
		for _, offset := range target.layouts[0].offsets.before(s.Pool[axis]) {
			sources = append(sources, owners[offset])
		}
		for _, source := range setOf(sources) {
			b, l := s.bundles[axis][source], link{target: index}
			if !s.isGlobal() {
				l.taps = windowTaps(s.Pool[axis], b.layouts[len(s.Steps)], target.layouts[0])
			}
			target.sources++
			b.links = append(b.links, l)
		}
	}
}

func (p *plan) measure(s *stage) {
	for value := range len(s.Steps) + 1 {
		var longest, total Places
		for axis, bundles := range s.bundles {
			for _, b := range bundles {
				longest[axis] = max(longest[axis], b.layouts[value].size)
				total[axis] += b.layouts[value].size
			}
		}
		s.words = append(s.words, longest.Count()*simd.Pair)
		p.widest = max(p.widest, longest[Axes-1])
		p.values += total.Count()
		if value > 0 && s.Steps[value-1].isWhole() {
			const productsPerValue = 8
			p.values += total.Count() * s.placesOf(value).Count() / productsPerValue
		}
	}
}

// assignBuffers gives the input the buffer 0, which later values may take only if the stage owns its input.
func (s *stage) assignBuffers(ownsInput bool) {
	lastReader := make([]int, len(s.Steps)+1)
	for k, step := range s.Steps {
		for _, term := range step.Terms {
			lastReader[term.From] = k
		}
	}
	var free []int
	s.buffers, s.bufferCount = []int{0}, 1
	for k, step := range s.Steps {
		if len(free) == 0 {
			free = append(free, s.bufferCount)
			s.bufferCount++
		}
		s.buffers, free = append(s.buffers, free[len(free)-1]), free[:len(free)-1]
		for _, term := range step.Terms {
			buffer := s.buffers[term.From]
			if lastReader[term.From] == k && (term.From > 0 || ownsInput) && !slices.Contains(free, buffer) {
				free = append(free, buffer)
			}
		}
	}
}

// hasWholeInput reports whether attention has tied all pairs of its input's places into one slice.
func (s *stage) hasWholeInput() bool {
	return s.isWhole && s.words[0] == s.Places.Count()*s.Places.Count()*simd.Pair
}

// slice names a slice of a stage by its bundles.
type slice [Axes]int

func (s *stage) bundlesOf(at slice) [Axes]*bundle {
	return [Axes]*bundle{s.bundles[0][at[0]], s.bundles[1][at[1]], s.bundles[2][at[2]]}
}

// sources returns how many slices of the stage before add to this one.
func (s *stage) sources(at slice) int {
	b := s.bundlesOf(at)
	return b[0].sources * b[1].sources * b[2].sources
}

// slices yields them row by row, an order in which few of the next stage's are open at once.
func (s *stage) slices(yield func(slice) bool) {
	for i := range s.bundles[0] {
		for j := range s.bundles[1] {
			for k := range s.bundles[2] {
				if !yield(slice{i, j, k}) {
					return
				}
			}
		}
	}
}

// eachLink shows visit the slices of the next stage that one adds to, and how.
func (s *stage) eachLink(at slice, visit func(target slice, by stencil)) {
	b := s.bundlesOf(at)
	for _, plane := range b[0].links {
		for _, row := range b[1].links {
			for _, column := range b[2].links {
				visit(slice{plane.target, row.target, column.target}, stencil{plane.taps, row.taps, column.taps})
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
		p.stages[s].eachLink(at, func(target slice, _ stencil) {
			next := p.stages[s+1]
			received[s+1][target]++
			next.mostOpen = max(next.mostOpen, len(received[s+1]))
			if received[s+1][target] == next.sources(target) {
				finish(s+1, target)
				delete(received[s+1], target)
			}
		})
	}
	for at := range p.stages[0].slices {
		finish(0, at)
	}
}
