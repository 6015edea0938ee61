package conv

import (
	"slices"
	"sync"

	"fastntk/ntkcore/internal/simd"
)

// taps says which positions of one layout add up to each position of the next.
type taps struct {
	runs   []run
	across simd.Runs // the same, for the micro-kernel
	isBox  bool      // whether each result sums its own position and those on either side

	// transposed returns the taps that lead back.
	transposed func() *taps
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

// add appends a result.
func (t *taps) add(positions []int) {
	if len(t.runs) == 0 || !t.runs[len(t.runs)-1].extend(positions) {
		t.runs = append(t.runs, run{count: 1, first: slices.Clone(positions)})
	}
}

// finish follows the last add. The taps read a layout of this size.
func (t *taps) finish(size int) *taps {
	for _, r := range t.runs {
		t.across.Append(r.count, r.step, r.first, 1)
	}
	t.transposed = sync.OnceValue(func() *taps { return t.transpose(size) })
	return t
}

func (t *taps) transpose(size int) *taps {
	if t.isBox {
		return t
	}
	readers, to := make([][]int, size), 0
	for _, r := range t.runs {
		for k := range r.count {
			for _, position := range r.first {
				from := position + k*r.step
				readers[from] = append(readers[from], to)
			}
			to++
		}
	}
	back := new(taps)
	for _, positions := range readers {
		back.add(positions)
	}
	return back.finish(to)
}

// windowTaps returns those of a convolution or a pool, as far as the layout in holds its pairs.
func windowTaps(w Window, in, out *layout) *taps {
	sources := w.appendMatching
	if w.Pools {
		sources = w.appendAll
	}
	t := &taps{isBox: in == out && len(in.diagonals) == 1 && w == Window{In: w.In, Out: w.In, Size: 3, Stride: 1, Dilation: 1, Before: 1}}
	var positions []int
	out.pairs(func(p, q int) {
		positions = sources(positions[:0], in, p, q)
		t.add(positions)
	})
	return t.finish(in.size)
}

// appendMatching pairs each place of p's window with the same place of q's.
func (w Window) appendMatching(positions []int, in *layout, p, q int) []int {
	for a := range w.Size {
		left, hasLeft := w.source(p, a)
		right, hasRight := w.source(q, a)
		if hasLeft && hasRight {
			positions = append(positions, in.position(left, right))
		}
	}
	return positions
}

// appendAll pairs all places of the two windows.
func (w Window) appendAll(positions []int, in *layout, p, q int) []int {
	for _, d := range in.diagonals {
		for a := range w.Size {
			left, hasLeft := w.source(p, a)
			if !hasLeft || left < d.first || left >= d.first+d.count {
				continue
			}
			b := left + d.offset - (q*w.Stride - w.Before)
			if w.Wraps {
				b = (b%w.In + w.In) % w.In
			}
			for ; b >= 0 && b < w.Size; b += w.In { // a window that wraps may meet a place again
				if positions = append(positions, d.start+left-d.first); !w.Wraps {
					break
				}
			}
		}
	}
	return positions
}
