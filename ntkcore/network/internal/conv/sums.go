package conv

import "fastntk/ntkcore/internal/simd"

// stencil holds the taps along each axis. Those of a global pool are nil.
type stencil [Axes]*taps

func (t stencil) transposed() stencil {
	return stencil{t[0].transposed(), t[1].transposed(), t[2].transposed()}
}

// summer adds up windows on one thread.
type summer struct {
	lanes     simd.Lanes
	identity  *simd.Affine
	row       []float64 // the sums down some rows
	zeros     []float64 // a row
	runs      simd.Runs
	affine    simd.Affine
	positions []int // 0, 1, 2 and so on
	sources   []int // the rows that one row sums
}

// affineOf returns the scalars of a map, which last until the next call.
func (w *summer) affineOf(a Affine) *simd.Affine {
	w.affine = simd.Affine{w.lanes.Scalar(a.Weight), w.lanes.Scalar(a.Bias), w.lanes.Scalar(a.Tangent)}
	return &w.affine
}

// rowVisitor sees each row of a sum while that is in the first-level cache.
type rowVisitor interface{ visitRow(s *sheet, i int) }

// sum sets (or adds to) dst the affine map of the sums over the windows of src. The visitor may be nil.
func (w *summer) sum(dst, src *sheet, by stencil, a Affine, accumulate bool, visitor rowVisitor) {
	affine := w.affineOf(a)
	switch {
	case a.Weight == 0:
		w.runs.Reset()
		w.runs.Append(dst.across.size, 0, nil, 1)
		for i := range dst.rows() {
			if w.lanes.Sums(dst.row(i), w.zeros, &w.runs, affine, accumulate); visitor != nil {
				visitor.visitRow(dst, i)
			}
		}
	case !accumulate && by[1].isBox && by[2].isBox && src.planes.places == 1 && dst.planes.places == 1:
		w.sumBoxes(dst, src, affine, visitor)
	default:
		plane := 0
		for _, r := range by[0].runs {
			for k := range r.count {
				w.sumPlane(dst, plane, src, r.first, k*r.step, by, affine, accumulate, visitor)
				plane++
			}
		}
	}
}

// sumPlane makes one plane of dst, from the planes of src at shift + sources. It sums down and then across, since windows are separable.
func (w *summer) sumPlane(dst *sheet, plane int, src *sheet, planes []int, shift int, by stencil, affine *simd.Affine, accumulate bool, visitor rowVisitor) {
	i, rowWords := plane*dst.down.size, src.width
	for _, r := range by[1].runs {
		w.sources = w.sources[:0]
		for _, source := range planes {
			for _, row := range r.first {
				w.sources = append(w.sources, (shift+source)*src.down.size+row)
			}
		}
		if len(w.sources) == 0 && accumulate && affine[1] == 0 && visitor == nil {
			i += r.count
			continue
		}
		w.runs.Reset()
		w.runs.Append(src.across.size, 1, w.sources, src.across.size)
		for k := range r.count {
			sums := w.row
			switch len(w.sources) {
			case 0:
				sums = w.zeros
			case 1:
				sums = src.row(w.sources[0] + k*r.step)
			default:
				w.lanes.Sums(sums, src.buffer[k*r.step*rowWords:], &w.runs, w.identity, false)
			}
			if w.lanes.Sums(dst.row(i), sums, &by[2].across, affine, accumulate); visitor != nil {
				visitor.visitRow(dst, i)
			}
			i++
		}
	}
}

// sumBoxes is for padded 3 × 3 windows.
func (w *summer) sumBoxes(dst, src *sheet, affine *simd.Affine, visitor rowVisitor) {
	above, row := w.zeros, src.buffer
	for i := range dst.down.size {
		below := w.zeros
		if i+1 < src.down.size {
			below = row[src.width:]
		}
		if w.lanes.Boxes(dst.row(i), above, row, below, affine); visitor != nil {
			visitor.visitRow(dst, i)
		}
		above, row = row, below
	}
}

// firstPositions returns 0, 1, 2 and so on.
func (w *summer) firstPositions(count int) []int {
	for len(w.positions) < count {
		w.positions = append(w.positions, len(w.positions))
	}
	return w.positions[:count]
}

// pool adds to dst the weighted sums over the windows of src.
func (w *summer) pool(dst, src *sheet, by stencil, weight float64) {
	if by[0] != nil {
		w.sum(dst, src, by, Affine{Weight: weight}, true, nil)
		return
	}
	w.runs.Reset()
	w.runs.Append(src.across.size, 1, w.firstPositions(src.rows()), src.across.size)
	w.lanes.Sums(w.row, src.buffer, &w.runs, w.identity, false)
	w.runs.Reset()
	w.runs.Append(1, 0, w.firstPositions(src.across.size), 1)
	w.lanes.Sums(dst.buffer, w.row, &w.runs, w.affineOf(Affine{Weight: weight}), true)
}

// unpool is the transpose of pool.
func (w *summer) unpool(dst, src *sheet, by stencil, weight float64, accumulate bool) {
	if by[0] != nil {
		w.sum(dst, src, by.transposed(), Affine{Weight: weight}, accumulate, nil)
		return
	}
	w.runs.Reset()
	w.runs.Append(dst.words()/simd.Pair, 0, w.firstPositions(1), 1)
	w.lanes.Sums(dst.buffer, src.buffer, &w.runs, w.affineOf(Affine{Weight: weight}), accumulate)
}
