package nearest

import (
	"math"

	"fastntk/ntkcore"
)

const leafSize = 32

// tree is a balanced k-d tree without pointers. Node 1 holds all points, and
// node k gives the first half of its points to node 2k and the rest to 2k+1.
type tree struct {
	width     int
	points    []float64 // in the order of the leaves, and three more for measure to read
	positions []int     // of those points, as they were given
	axes      []int     // per node: the coordinate that it splits
	cuts      []float64 // per node: no point of its first half lies above, and none of the rest below
}

// span is a node, and the points that it holds.
type span struct{ node, first, end int }

func (s span) isLeaf() bool { return s.end-s.first <= leafSize }

func (s span) halves() (low, high span) {
	middle := (s.first + s.end) / 2
	return span{2 * s.node, s.first, middle}, span{2*s.node + 1, middle, s.end}
}

func newTree(job *ntkcore.Job, points ntkcore.Data) (*tree, error) {
	n := points.Len()
	nodes := 4*n/leafSize + 2
	t := &tree{
		width:     points.Features(),
		points:    job.Floats((n + 3) * points.Features()),
		positions: job.Ints(n),
		axes:      job.Ints(nodes),
		cuts:      job.Floats(nodes),
	}
	for i := range n {
		values, _ := points.Row(i, t.point(i))
		copy(t.point(i), values)
		t.positions[i] = i
	}
	// The first levels go one at a time, until there are subtrees enough for the threads.
	const subtrees = 64
	level := []span{{1, 0, n}}
	for len(level) < subtrees && !level[0].isLeaf() {
		next := make([]span, 2*len(level))
		err := job.Parallel(len(level), 1, func(k, _ int) error {
			next[2*k], next[2*k+1] = t.split(level[k])
			return nil
		})
		if err != nil {
			return nil, err
		}
		level = next
	}
	return t, job.Parallel(len(level), 1, func(k, _ int) error {
		t.build(level[k])
		return nil
	})
}

func (t *tree) point(i int) []float64 { return t.points[i*t.width:][:t.width] }

func (t *tree) build(s span) {
	if !s.isLeaf() {
		low, high := t.split(s)
		t.build(low)
		t.build(high)
	}
}

func (t *tree) split(s span) (low, high span) {
	low, high = s.halves()
	axis := t.widestAxis(s)
	t.partition(s, axis, high.first)
	t.axes[s.node] = axis
	t.cuts[s.node] = t.point(high.first)[axis]
	return low, high
}

// widestAxis returns the coordinate that varies most in a sample of the points.
func (t *tree) widestAxis(s span) (widest int) {
	const sample = 128
	var sums, squares [treeWidth]float64
	origin, count := t.point(s.first), 0.0
	for i := s.first; i < s.end; i += (s.end-s.first)/sample + 1 {
		for axis, value := range t.point(i) {
			offset := value - origin[axis]
			sums[axis] += offset
			squares[axis] += offset * offset
		}
		count++
	}
	largest := 0.0
	for axis := range t.width {
		if spread := squares[axis] - sums[axis]*sums[axis]/count; spread > largest {
			widest = axis
			largest = spread
		}
	}
	return widest
}

// partition moves the point of the given rank along an axis to that place, with
// no larger one before it and no smaller one after (Hoare's selection).
func (t *tree) partition(s span, axis, rank int) {
	value := func(i int) float64 { return t.points[i*t.width+axis] }
	for left, right := s.first, s.end-1; left < right; {
		pivot := median(value(left), value(rank), value(right))
		i, j := left, right
		for i <= j {
			for value(i) < pivot {
				i++
			}
			for value(j) > pivot {
				j--
			}
			if i <= j {
				t.swap(i, j)
				i++
				j--
			}
		}
		if j < rank {
			left = i
		}
		if rank < i {
			right = j
		}
	}
}

func (t *tree) swap(i, j int) {
	t.positions[i], t.positions[j] = t.positions[j], t.positions[i]
	a, b := t.point(i), t.point(j)
	for k := range a {
		a[k], b[k] = b[k], a[k]
	}
}

func (t *tree) search(job *ntkcore.Job, queries ntkcore.Data, best shortlists) error {
	return job.Parallel(queries.Len(), 16, func(first, end int) error {
		scratch := queries.Scratch()
		for i := first; i < end; i++ {
			query, _ := queries.Row(i, scratch)
			d := descent{tree: t, query: query, best: best.of(i)}
			d.visit(span{1, 0, len(t.positions)}, 0)
		}
		return nil
	})
}

// descent is the search for one query's neighbours.
type descent struct {
	*tree
	query   []float64
	best    shortlist
	offsets [treeWidth]float64 // from the query to the current node's box
}

// visit searches a node whose box lies at the given squared distance.
func (d *descent) visit(s span, distance float64) {
	if s.isLeaf() {
		d.scan(s)
		return
	}
	axis := d.axes[s.node]
	offset := d.query[axis] - d.cuts[s.node]
	near, far := s.halves()
	if offset > 0 {
		near, far = far, near
	}
	d.visit(near, distance)
	before := d.offsets[axis]
	distance += offset*offset - before*before
	// The margin keeps rounding from hiding a point that ties with the farthest.
	if distance*(1-1e-12) <= d.best.limit() || math.IsNaN(distance) {
		d.offsets[axis] = offset
		d.visit(far, distance)
		d.offsets[axis] = before
	}
}

func (d *descent) scan(s span) {
	var distances [leafSize + 3]float64
	for i := s.first; i < s.end; i += 4 {
		d.measure((*[4]float64)(distances[i-s.first:]), d.points[i*d.width:])
	}
	limit := d.best.limit()
	for k, distance := range distances[:s.end-s.first] {
		if distance <= limit {
			d.best.offer(distance, d.positions[s.first+k])
			limit = d.best.limit()
		}
	}
}

// measure finds the squared distances of four points at once, so that no sum waits for another.
func (d *descent) measure(distances *[4]float64, points []float64) {
	n := len(d.query)
	first, second, third, fourth := points[:n], points[n:][:n], points[2*n:][:n], points[3*n:][:n]
	var a, b, c, e float64
	for k, value := range d.query {
		a += (first[k] - value) * (first[k] - value)
		b += (second[k] - value) * (second[k] - value)
		c += (third[k] - value) * (third[k] - value)
		e += (fourth[k] - value) * (fourth[k] - value)
	}
	*distances = [4]float64{a, b, c, e}
}
