package conv

import (
	"slices"

	"fastntk/ntkcore/internal/simd"
)

// taps says which positions of one layout add up to each position of the next.
type taps struct {
	runs   []run
	across simd.Runs // the same, for the micro-kernel
	isBox  bool      // whether each result sums its own position and those on either side
}

// run is count consecutive results. The k-th sums the positions first + k·step.
type run struct {
	count, step int
	first       []int
}

// extend takes the next result into the run, if it continues it.
func (r *run) extend(positions []int) bool {
	if len(positions) != len(r.first) {
		return false
	}
	step := r.step
	if r.count == 1 && len(positions) > 0 {
		step = positions[0] - r.first[0]
	}
	for k, position := range positions {
		if step < 0 || position != r.first[k]+r.count*step {
			return false
		}
	}
	r.step = step
	r.count++
	return true
}

// each calls visit for each result and each position that it sums.
func (t *taps) each(visit func(to, from int)) {
	first := 0
	for _, r := range t.runs {
		for _, position := range r.first {
			for k := range r.count {
				visit(first+k, position+k*r.step)
			}
		}
		first += r.count
	}
}

// tapsOf collects the positions that sources appends for each pair of a layout.
func tapsOf(out layout, sources func(positions []int, p, q int) []int) *taps {
	t := new(taps)
	var positions []int
	out.pairs(func(p, q int) {
		positions = sources(positions[:0], p, q)
		if len(t.runs) == 0 || !t.runs[len(t.runs)-1].extend(positions) {
			t.runs = append(t.runs, run{count: 1, first: slices.Clone(positions)})
		}
	})
	for _, r := range t.runs {
		t.across.Append(r.count, r.step, r.first, 1)
	}
	return t
}

// convolutionTaps pairs each place of one window with the same place of the other.
func convolutionTaps(w Window, in, out layout) *taps {
	t := tapsOf(out, func(positions []int, p, q int) []int {
		for a := range w.Size {
			left, hasLeft := w.source(p, a)
			right, hasRight := w.source(q, a)
			if hasLeft && hasRight {
				positions = append(positions, in.position(left, right))
			}
		}
		return positions
	})
	t.isBox = w == Window{In: w.In, Out: w.In, Size: 3, Stride: 1, Before: 1} && len(in.diagonals) == 1
	return t
}

// poolTaps pairs all places of the two windows, as far as the layout in holds them.
func poolTaps(w Window, in, out layout) *taps {
	return tapsOf(out, func(positions []int, p, q int) []int {
		for _, d := range in.diagonals {
			shift := d.offset - (q-p)*w.Stride
			for a := max(-shift, 0); a < min(w.Size, w.Size-shift); a++ {
				positions = append(positions, d.start+p*w.Stride+a-d.first)
			}
		}
		return positions
	})
}
