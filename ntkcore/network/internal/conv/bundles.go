package conv

import (
	"maps"
	"slices"
	"sort"
)

// offsets is a sorted set of offsets q-p along one axis.
type offsets []int

func setOf(values []int) offsets {
	slices.Sort(values)
	return slices.Compact(values)
}

func allOffsets(places int) (all offsets) {
	for offset := 1 - places; offset < places; offset++ {
		all = append(all, offset)
	}
	return all
}

// before returns the input offsets that these output offsets read.
func (o offsets) before(w Window) offsets {
	var read []int
	reach := 0
	if w.Pools {
		reach = w.Size - 1
	}
	for _, output := range o {
		for offset := output*w.Stride - reach; offset <= output*w.Stride+reach; offset++ {
			if !w.Wraps {
				read = append(read, offset)
				continue
			}
			wrapped := (offset%w.In + w.In) % w.In
			read = append(read, wrapped, wrapped-w.In) // q may have wrapped where p has not
		}
	}
	return setOf(slices.DeleteFunc(read, func(offset int) bool { return max(offset, -offset) >= w.In }))
}

// trace returns the offsets of each value, given those that are wanted of the last.
func (s Segment) trace(axis int, wanted offsets) []offsets {
	levels := make([]offsets, len(s.Steps)+1)
	levels[len(s.Steps)] = wanted
	for k, step := range slices.Backward(s.Steps) {
		if step.isWhole() {
			levels[k+1] = allOffsets(s.placesOf(k + 1)[axis])
		}
		for _, term := range step.Terms {
			levels[term.From] = setOf(slices.Concat(levels[term.From], levels[k+1].before(term.Windows[axis])))
		}
	}
	return levels
}

// groupsOf splits the wanted offsets into the smallest groups that read no input offset in common. Mostly each is alone.
func (s Segment) groupsOf(axis int, wanted offsets) []offsets {
	if slices.ContainsFunc(s.Steps, Step.isWhole) {
		return []offsets{wanted}
	}
	readers := map[int]int{} // of each input offset: a wanted one
	leaders := map[int]int{}
	leader := func(offset int) int {
		for leaders[offset] != offset {
			offset = leaders[offset]
		}
		return offset
	}
	for _, offset := range wanted {
		leaders[offset] = offset
		for _, read := range s.trace(axis, offsets{offset})[0] {
			if other, found := readers[read]; found {
				a, b := leader(offset), leader(other)
				leaders[max(a, b)] = min(a, b)
			}
			readers[read] = offset
		}
	}
	byLeader := map[int]offsets{}
	for _, offset := range wanted {
		byLeader[leader(offset)] = append(byLeader[leader(offset)], offset)
	}
	var groups []offsets
	for _, first := range slices.Sorted(maps.Keys(byLeader)) {
		groups = append(groups, byLeader[first])
	}
	return groups
}

// diagonal is the pairs of places (p, p+offset), for count values of p from first on.
type diagonal struct {
	offset, first, count int
	start                int // its position in its layout
}

// layout is one axis of a slice: some diagonals, one after the other.
type layout struct {
	places    int // along the axis
	offsets   offsets
	diagonals []diagonal
	size      int
}

func layOut(places int, set offsets) *layout {
	l := &layout{places: places, offsets: set}
	for _, offset := range set {
		d := diagonal{offset: offset, first: max(-offset, 0), count: places - max(offset, -offset), start: l.size}
		l.diagonals = append(l.diagonals, d)
		l.size += d.count
	}
	return l
}

// position returns where the pair (p, q) lies, or -1.
func (l *layout) position(p, q int) int {
	k, found := slices.BinarySearch(l.offsets, q-p)
	if !found {
		return -1
	}
	return l.diagonals[k].start + p - l.diagonals[k].first
}

// pairAt is the opposite of position.
func (l *layout) pairAt(position int) (p, q int) {
	d := &l.diagonals[0]
	if position >= d.count {
		d = &l.diagonals[sort.Search(len(l.diagonals), func(k int) bool { return l.diagonals[k].start > position })-1]
	}
	p = d.first + position - d.start
	return p, p + d.offset
}

// pairs calls visit for each pair of places, in order.
func (l *layout) pairs(visit func(p, q int)) {
	for _, d := range l.diagonals {
		for p := d.first; p < d.first+d.count; p++ {
			visit(p, p+d.offset)
		}
	}
}

// bundle is one axis of a slice, through all steps of a segment. A slice is the product of a bundle of each axis.
type bundle struct {
	layouts []*layout // of each value
	taps    [][]*taps // of each step's terms
	links   []link    // to the next segment
	sources int       // how many bundles of the last segment link here
	start   int       // the size of the input layouts of the bundles before it
}

// link is what a bundle adds to one of the next segment.
type link struct {
	target int
	taps   *taps // nil for a global pool
}

// newBundle returns the one that ends with these offsets. A deep network repeats its layouts and its taps, which it then shares.
func (s Segment) newBundle(axis int, wanted offsets) *bundle {
	b := new(bundle)
	var distinct []*layout
	for value, set := range s.trace(axis, wanted) {
		places := s.placesOf(value)[axis]
		k := slices.IndexFunc(distinct, func(l *layout) bool { return l.places == places && slices.Equal(l.offsets, set) })
		if k < 0 {
			k, distinct = len(distinct), append(distinct, layOut(places, set))
		}
		b.layouts = append(b.layouts, distinct[k])
	}
	type key struct {
		Window
		in, out *layout
	}
	known := map[key]*taps{}
	for k, step := range s.Steps {
		b.taps = append(b.taps, nil)
		for _, term := range step.Terms {
			own := key{term.Windows[axis], b.layouts[term.From], b.layouts[k+1]}
			if known[own] == nil {
				known[own] = windowTaps(own.Window, own.in, own.out)
			}
			b.taps[k] = append(b.taps[k], known[own])
		}
	}
	return b
}
