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
		if !own.equals(&theirs) {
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
		if s.wanted.equals(&s.held) {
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

// nonzeros is a row's values that are not zero, so that neither the sign of a zero nor its being stored makes a difference.
type nonzeros struct {
	table   Data
	scratch []float64
	values  []float64 // with any zeros
	columns []int64   // of a sparse row
}

func (z *nonzeros) read(i int) { z.values, z.columns = z.table.Row(i, z.scratch) }

func (z *nonzeros) column(at int) int64 {
	if z.columns == nil {
		return int64(at)
	}
	return z.columns[at]
}

// next returns the first entry from this one on that is not zero, or the end.
func (z *nonzeros) next(at int) int {
	for at < len(z.values) && z.values[at] == 0 {
		at++
	}
	return at
}

func (z *nonzeros) equals(other *nonzeros) bool {
	if z.columns == nil && other.columns == nil && slices.Equal(z.values, other.values) { // the usual case
		return true
	}
	i, j := z.next(0), other.next(0)
	for ; i < len(z.values) && j < len(other.values); i, j = z.next(i+1), other.next(j+1) {
		if z.column(i) != other.column(j) || math.Float64bits(z.values[i]) != math.Float64bits(other.values[j]) {
			return false
		}
	}
	return i == len(z.values) && j == len(other.values)
}

// hash is a sum, so that no entry waits for the one before it.
func (z *nonzeros) hash() (sum uint64) {
	const golden, odd = 0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9
	for at, value := range z.values {
		if value != 0 {
			high, low := bits.Mul64(math.Float64bits(value)^golden, uint64(2*z.column(at)+1)*odd)
			high, low = bits.Mul64(high^low, golden)
			sum += high ^ low
		}
	}
	return sum
}
