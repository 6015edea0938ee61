package conv

import (
	"maps"
	"slices"
)

// offsets is a sorted set of offsets q-p along one axis.
type offsets []int

func setOf(values []int) offsets {
	slices.Sort(values)
	return slices.Compact(values)
}

// beforeConvolution returns the input offsets that these output offsets read.
func (o offsets) beforeConvolution(w Window) offsets {
	var read []int
	for _, offset := range o {
		offset *= w.Stride
		if !w.Wraps {
			read = append(read, offset)
			continue
		}
		offset = (offset%w.In + w.In) % w.In
		read = append(read, offset)
		if offset > 0 { // q may have wrapped where p has not
			read = append(read, offset-w.In)
		}
	}
	return setOf(read)
}

func (o offsets) beforePool(w Window) offsets {
	var read []int
	for _, offset := range o {
		for shift := 1 - w.Size; shift < w.Size; shift++ {
			read = append(read, offset*w.Stride+shift)
		}
	}
	return setOf(read)
}

// trace returns the offsets before each of the steps and after the last, given those wanted there.
func trace(steps []Step, axis int, wanted offsets) []offsets {
	levels := make([]offsets, len(steps)+1)
	levels[len(steps)] = wanted
	for k, step := range slices.Backward(steps) {
		levels[k] = levels[k+1]
		if step.Kind == Convolve {
			levels[k] = levels[k].beforeConvolution(step.Windows[axis])
		}
	}
	// A residual sum needs one layout on both of its paths. So steps that keep the places
	// keep all offsets too, which differs only before a circular window.
	for k, step := range steps {
		if w := step.Windows[axis]; w.In == w.Out {
			levels[k+1] = levels[k]
		}
	}
	return levels
}

// bundlesOf splits the wanted offsets into the smallest groups that read no input
// offset in common. Without circular padding, each is alone.
func bundlesOf(steps []Step, axis int, wanted offsets) []offsets {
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
		for _, read := range trace(steps, axis, offsets{offset})[0] {
			if other, found := readers[read]; found {
				a, b := leader(offset), leader(other)
				leaders[max(a, b)] = min(a, b)
			}
			readers[read] = offset
		}
	}
	groups := map[int]offsets{}
	for _, offset := range wanted {
		groups[leader(offset)] = append(groups[leader(offset)], offset)
	}
	var bundles []offsets
	for _, first := range slices.Sorted(maps.Keys(groups)) {
		bundles = append(bundles, groups[first])
	}
	return bundles
}

// diagonal is the pairs of places (p, p+offset), for count values of p from first on.
type diagonal struct {
	offset, first, count int
	start                int // its position in its layout
}

// layout is one axis of a slice: some diagonals, one after the other.
type layout struct {
	places    int // along the axis
	diagonals []diagonal
	size      int
}

func layOut(places int, set offsets) layout {
	l := layout{places: places}
	for _, offset := range set {
		d := diagonal{offset: offset, first: max(-offset, 0), count: places - max(offset, -offset), start: l.size}
		l.diagonals = append(l.diagonals, d)
		l.size += d.count
	}
	return l
}

// position returns where the pair (p, q) lies, or -1.
func (l *layout) position(p, q int) int {
	for _, d := range l.diagonals {
		if d.offset == q-p {
			return d.start + p - d.first
		}
	}
	return -1
}

// diagonalAt returns the diagonal that holds a position.
func (l *layout) diagonalAt(position int) *diagonal {
	k := len(l.diagonals) - 1
	for l.diagonals[k].start > position {
		k--
	}
	return &l.diagonals[k]
}

// pairs calls visit for each pair of places, in order.
func (l *layout) pairs(visit func(p, q int)) {
	for _, d := range l.diagonals {
		for p := d.first; p < d.first+d.count; p++ {
			visit(p, p+d.offset)
		}
	}
}
