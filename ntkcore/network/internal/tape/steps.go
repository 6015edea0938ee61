package tape

import "slices"

// kind says what a value varies with.
type kind int32

const (
	constant kind = iota
	perRow
	ofLeft  // a per-row value, at the first row of each pair
	ofRight // and at the second
	perPair
)

// source locates a value: a constant by its position, a per-row value by its
// step, and a per-pair value by twice its step, plus 1 for a second result.
// The zero source is the constant 0, and stands in for an absent operand.
type source struct {
	kind  kind
	index int32
}

// step is one recorded operation.
type step struct {
	op     int32 // a rowOp or an engine.Op
	detail int32 // which input, check, function or product
	a, b   source
}

// steps is a list without repetitions.
//
// It finds a step by the sum of its indices. Few steps share a sum, and recent
// ones have neighbouring sums, so the search stays in cache. With a map, finding
// steps would take half the time of compiling a large network.
type steps struct {
	list []step
	// The steps with one sum form a chain. A link is a position plus 1, and 0 ends it.
	latest  []int32 // per sum
	earlier []int32 // per step
}

// add returns the position of a step, appending it if it is new.
func (s *steps) add(next step) int32 {
	sum := int(next.a.index) + int(next.b.index) + int(next.detail)
	if sum >= len(s.latest) {
		s.latest = append(s.latest, make([]int32, sum+1)...)
	}
	for link := s.latest[sum]; link != 0; link = s.earlier[link-1] {
		if s.list[link-1] == next {
			return link - 1
		}
	}
	position := len(s.list)
	if position == cap(s.list) {
		// Doubling copies far less than append's own growth.
		s.list = slices.Grow(s.list, position)
		s.earlier = slices.Grow(s.earlier, position)
	}
	s.list = append(s.list, next)
	s.earlier = append(s.earlier, s.latest[sum])
	s.latest[sum] = int32(position + 1)
	return int32(position)
}
