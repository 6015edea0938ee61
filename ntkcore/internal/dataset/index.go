package dataset

import (
	"math"
	"math/bits"
	"slices"

	"fastntk/ntkcore/internal/compute"
)

// Index finds rows by their content. It is safe for concurrent use.
type Index struct {
	rows Data
	// A hash table: each slot holds a row's position plus 1, or 0 if it is free. A map would live on Go's heap.
	slots []int
}

// Missing is the position of a row that an Index does not hold.
const Missing = -1

func emptyIndex(job *compute.Job, rows Data) Index {
	return Index{rows, job.Ints(2 << bits.Len(uint(rows.Len())))}
}

// NewIndex indexes rows, in memory from job. Of equal rows, it finds the first.
func NewIndex(job *compute.Job, rows Data) Index {
	index := emptyIndex(job, rows)
	search := index.searchFor(rows)
	for i := range rows.Len() {
		search.add(i)
	}
	return index
}

// Find returns the position of each row of x, or Missing.
func (index Index) Find(job *compute.Job, x Data) []int {
	positions := job.Ints(x.Len())
	search := index.searchFor(x)
	for i := range positions {
		positions[i] = *search.slot(i) - 1
	}
	return positions
}

// Distinct returns the rows that are first copies, and each row's place among those.
func Distinct(job *compute.Job, x Data) (firsts, places []int) {
	firsts, places = job.Ints(x.Len())[:0], job.Ints(x.Len())
	job = job.Scope()
	defer job.Release()
	search := emptyIndex(job, x).searchFor(x)
	for i := range places {
		if first := search.add(i); first < i {
			places[i] = places[first]
			continue
		}
		places[i] = len(firsts)
		firsts = append(firsts, i)
	}
	return firsts, places
}

// StartsWith reports whether the first rows of d equal those of other.
func (d Data) StartsWith(other Data) bool {
	if d.Len() < other.Len() {
		return false
	}
	own, theirs := nonzeros{table: d, scratch: d.Scratch()}, nonzeros{table: other, scratch: other.Scratch()}
	for i := range other.Len() {
		own.read(i)
		theirs.read(i)
		if !slices.Equal(own.words, theirs.words) {
			return false
		}
	}
	return true
}

// search is one goroutine's look-up of the rows of a table.
type search struct {
	slots        []int
	wanted, held nonzeros
}

func (index Index) searchFor(x Data) *search {
	return &search{index.slots, nonzeros{table: x, scratch: x.Scratch()}, nonzeros{table: index.rows, scratch: index.rows.Scratch()}}
}

// slot returns the slot that holds a copy of row i, or else the free one where that belongs.
func (s *search) slot(i int) *int {
	s.wanted.read(i)
	at := int(s.wanted.hash() % uint64(len(s.slots)))
	for ; s.slots[at] != 0; at = (at + 1) % len(s.slots) {
		s.held.read(s.slots[at] - 1)
		if slices.Equal(s.wanted.words, s.held.words) {
			break
		}
	}
	return &s.slots[at]
}

// add indexes row i unless a copy is there already, and returns the first copy.
func (s *search) add(i int) int {
	slot := s.slot(i)
	if *slot == 0 {
		*slot = i + 1
	}
	return *slot - 1
}

// nonzeros spells a row as its columns and values that are not zero, so that
// neither the sign of a zero nor its being stored makes a difference.
type nonzeros struct {
	table   Data
	scratch []float64
	words   []uint64
}

func (z *nonzeros) read(i int) {
	z.words = z.words[:0]
	values, columns := z.table.Row(i, z.scratch)
	for at, value := range values {
		column := int64(at)
		if z.table.IsSparse() {
			column = columns[at]
		}
		if value != 0 {
			z.words = append(z.words, uint64(column), math.Float64bits(value))
		}
	}
}

func (z *nonzeros) hash() (sum uint64) {
	const golden = 0x9e3779b97f4a7c15
	for _, word := range z.words {
		high, low := bits.Mul64(sum^word^golden, golden)
		sum = high ^ low
	}
	return sum
}
