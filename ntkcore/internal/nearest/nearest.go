// Package nearest finds exact nearest neighbours by Euclidean distance.
package nearest

import (
	"math"

	"fastntk/ntkcore"
)

// treeWidth is the most coordinates at which a tree beats comparing all pairs.
const treeWidth = 12

// Index holds points to search among. It is safe for concurrent use.
type Index struct {
	size   int
	method interface {
		search(job *ntkcore.Job, queries ntkcore.Data, best shortlists) error
	}
}

// ComparesAllPairs reports whether a search among such points meets each of them for each query.
func ComparesAllPairs(points ntkcore.Data) bool {
	return points.IsSparse() || points.Features() > treeWidth
}

// NewIndex indexes the points, in memory from job.
func NewIndex(job *ntkcore.Job, points ntkcore.Data) (index *Index, err error) {
	index = &Index{size: points.Len()}
	if ComparesAllPairs(points) {
		index.method, err = newScanner(job, points)
	} else {
		index.method, err = newTree(job, points)
	}
	return index, err
}

// Missing stands for a neighbour that does not exist.
const Missing = -1

// Search returns the positions of count neighbours of each query, nearest first
// and padded with Missing. Of equally near points, the earlier comes first.
func (x *Index) Search(job *ntkcore.Job, queries ntkcore.Data, count int) ([]int, error) {
	positions := job.Ints(queries.Len() * count)
	job = job.Scope()
	defer job.Release()
	best := shortlists{count, job.Floats(len(positions)), positions}
	for at := range positions {
		best.distances[at] = math.Inf(1)
		best.positions[at] = math.MaxInt
	}
	if err := x.method.search(job, queries, best); err != nil {
		return nil, err
	}
	err := job.Parallel(queries.Len(), 256, func(first, end int) error {
		for query := first; query < end; query++ {
			best.of(query).finish()
		}
		return nil
	})
	return positions, err
}

// shortlists holds one shortlist for each query.
type shortlists struct {
	count     int
	distances []float64
	positions []int
}

func (s shortlists) of(query int) shortlist {
	return shortlist{s.distances[query*s.count:][:s.count], s.positions[query*s.count:][:s.count]}
}

// shortlist is a heap of the nearest points so far, with the farthest on top.
type shortlist struct {
	distances []float64
	positions []int
}

// limit returns the distance beyond which no point can enter.
func (s shortlist) limit() float64 { return s.distances[0] }

func (s shortlist) fartherThan(at int, distance float64, position int) bool {
	return s.distances[at] > distance || s.distances[at] == distance && s.positions[at] > position
}

func (s shortlist) offer(distance float64, position int) {
	if s.fartherThan(0, distance, position) {
		s.replaceTop(len(s.distances), distance, position)
	}
}

// replaceTop puts a point in the place of the farthest of the first size.
func (s shortlist) replaceTop(size int, distance float64, position int) {
	at := 0
	for child := 1; child < size; child = 2*at + 1 {
		if child+1 < size && s.fartherThan(child+1, s.distances[child], s.positions[child]) {
			child++
		}
		if !s.fartherThan(child, distance, position) {
			break
		}
		s.distances[at] = s.distances[child]
		s.positions[at] = s.positions[child]
		at = child
	}
	s.distances[at] = distance
	s.positions[at] = position
}

// finish sorts the positions, and marks the places that no point took.
func (s shortlist) finish() {
	for last := len(s.positions) - 1; last >= 0; last-- {
		farthest := s.positions[0]
		s.replaceTop(last, s.distances[last], s.positions[last])
		if farthest == math.MaxInt {
			farthest = Missing
		}
		s.positions[last] = farthest
	}
}
