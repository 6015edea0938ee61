package conv

import "fastntk/ntkcore/internal/simd"

// sheet is one value of a slice: a row of pairs for each position along the first two axes. Any tangents follow it in its buffer.
type sheet struct {
	planes, down, across *layout
	buffer               []float64
	width                int // the words of a row
}

func sheetOf(bundles [Axes]*bundle, value int, buffer []float64) sheet {
	s := sheet{buffer: buffer}
	s.setLayouts(&bundles, value)
	return s
}

func (s *sheet) setLayouts(bundles *[Axes]*bundle, value int) {
	s.planes, s.down, s.across = bundles[0].layouts[value], bundles[1].layouts[value], bundles[2].layouts[value]
	s.width = s.across.size * simd.Pair
}

func (s *sheet) rows() int  { return s.planes.size * s.down.size }
func (s *sheet) words() int { return s.rows() * s.width }

func (s *sheet) row(i int) []float64 { return s.buffer[i*s.width:][:s.width] }

// layer returns the sheet itself for 0, and else one of its tangents.
func (s *sheet) layer(k int) *sheet {
	if k == 0 {
		return s
	}
	return &sheet{s.planes, s.down, s.across, s.buffer[k*s.words():], s.width}
}

// stretch is the pairs of one diagonal in one row.
type stretch struct {
	first, words int // in the buffer
	left, right  int // the places in the two images where it starts
}

func (t stretch) of(s *sheet) []float64 { return s.buffer[t.first:][:t.words] }

// stretches returns those of the rows from first up to end.
func (s *sheet) stretches(first, end int) func(yield func(stretch) bool) {
	return func(yield func(stretch) bool) {
		for i := first; i < end; i++ {
			left, right := s.placesOfRow(i)
			for k := range s.across.diagonals {
				d := &s.across.diagonals[k]
				if !yield(stretch{(i*s.across.size + d.start) * simd.Pair, d.count * simd.Pair, left + d.first, right + d.first + d.offset}) {
					return
				}
			}
		}
	}
}

// placesOfRow returns those at which a row of each image starts.
func (s *sheet) placesOfRow(i int) (left, right int) {
	if d := &s.down.diagonals[0]; i < d.count && s.planes.places == 1 { // as is usual
		left = (d.first + i) * s.across.places
		return left, left + d.offset*s.across.places
	}
	return s.placesOfAnyRow(i)
}

func (s *sheet) placesOfAnyRow(i int) (left, right int) {
	if s.planes.places > 1 {
		left, right = s.planes.pairAt(i / s.down.size)
		i %= s.down.size
	}
	p, q := s.down.pairAt(i)
	return (left*s.down.places + p) * s.across.places, (right*s.down.places + q) * s.across.places
}

// samePlaces yields each place that the sheet has paired with itself, and the word at which that pair starts.
func (s *sheet) samePlaces(yield func(place, word int) bool) {
	plane, row, column := s.planes.position(0, 0), s.down.position(0, 0), s.across.position(0, 0)
	if min(plane, row, column) < 0 {
		return
	}
	place := 0
	for i := range s.planes.places {
		for j := range s.down.places {
			first := ((plane+i)*s.down.size+row+j)*s.across.size + column
			for k := range s.across.places {
				if !yield(place, (first+k)*simd.Pair) {
					return
				}
				place++
			}
		}
	}
}
