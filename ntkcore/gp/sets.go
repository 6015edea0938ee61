package gp

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp/internal/nearest"
)

// MaxNeighbors is the most neighbours that a prediction can use.
const MaxNeighbors = ntkcore.GroupSpan - 1

// sets lists rows by position. Each set holds size-1 neighbours, padded with
// nearest.Missing, and last the row that they predict.
type sets struct {
	size int
	rows []int
}

func newSets(job *ntkcore.Job, count, neighbors int) sets {
	s := sets{neighbors + 1, job.Ints(count * (neighbors + 1))}
	for at := range s.rows {
		s.rows[at] = nearest.Missing
	}
	return s
}

func (s sets) len() int                  { return len(s.rows) / s.size }
func (s sets) set(k int) []int           { return s.rows[k*s.size:][:s.size] }
func (s sets) neighbors(k int) []int     { return s.set(k)[:s.size-1] }
func (s sets) own(k int) int             { return s.rows[(k+1)*s.size-1] }
func (s sets) slice(first, end int) sets { return sets{s.size, s.rows[first*s.size : end*s.size]} }

// assign makes set k of a row and the first of the candidates that are allowed.
func (s sets) assign(k, own int, candidates []int, allowed func(candidate int) bool) {
	set := s.set(k)
	set[s.size-1] = own
	taken := 0
	for _, candidate := range candidates {
		if taken < s.size-1 && candidate != nearest.Missing && allowed(candidate) {
			set[taken] = candidate
			taken++
		}
	}
}

// earlierSets returns Vecchia's sets: for each of the sorted rows, its nearest
// among the points before it. The points must come in random order.
func earlierSets(job *ntkcore.Job, points ntkcore.Data, rows []int, neighbors int) (sets, error) {
	result := newSets(job, len(rows), neighbors)
	for k, row := range rows {
		result.assign(k, row, nil, nil)
	}
	// The rows of a level search among the points before its end, of which half
	// or more are earlier than they.
	level := job.Scope()
	defer level.Release()
	for end := points.Len(); end > 1; {
		start := 1
		if end > 2*neighbors {
			start = end / 2
		}
		first, _ := slices.BinarySearch(rows, start)
		last, _ := slices.BinarySearch(rows, end)
		if err := result.slice(first, last).findEarlier(level, points.Slice(0, end)); err != nil {
			return sets{}, err
		}
		level.Release()
		end = start
	}
	return result, nil
}

func (s sets) findEarlier(job *ntkcore.Job, points ntkcore.Data) error {
	if s.len() == 0 {
		return nil
	}
	index, err := nearest.NewIndex(job, points)
	if err != nil {
		return err
	}
	candidates := 2 * (s.size - 1)
	return inBlocks(job, s.len(), blockRows(4*candidates+2*points.Width()), func(job *ntkcore.Job, first, end int) error {
		own := job.Ints(end - first)
		for k := range own {
			own[k] = s.own(first + k)
		}
		found, err := index.Search(job, points.Take(job, own), candidates)
		if err != nil {
			return err
		}
		for k, row := range own {
			s.assign(first+k, row, found[k*candidates:][:candidates], func(candidate int) bool { return candidate < row })
		}
		return nil
	})
}

// blockSets returns how many sets of such rows to treat at once: few enough that
// their matrices, and the rows gathered for them, stay in the cache.
func blockSets(size, width int) int {
	perSpan := ntkcore.GroupSpan / size
	const spansAtLeast, room = 4, 1 << 19
	return perSpan * max(room/(ntkcore.GroupSpan*(size+2*width)), spansAtLeast)
}

// fill writes each set's kernel matrix to dst[output], one after the other, with
// zeros for missing rows. Positions count the rows of x and then those of more.
func (s sets) fill(job *ntkcore.Job, kernel ntkcore.Function, x, more ntkcore.Data, dst ...[]float64) error {
	job = job.Scope()
	defer job.Release()
	perSpan, area := ntkcore.GroupSpan/s.size, s.size*s.size
	spansFor := func(count int) int { return (count + perSpan - 1) / perSpan }
	block := min(blockSets(s.size, x.Width()), s.len())
	storage := job.Floats(len(dst) * spansFor(block) * perSpan * area)
	return inBlocks(job, s.len(), block, func(job *ntkcore.Job, first, end int) error {
		spans := spansFor(end - first)
		// Row 0 stands in for missing rows, and fills up the spans.
		rows := job.Ints(spans * ntkcore.GroupSpan)
		for k := range end - first {
			start := k/perSpan*ntkcore.GroupSpan + k%perSpan*s.size
			for i, row := range s.set(first + k) {
				rows[start+i] = max(row, 0)
			}
		}
		entries, err := ntkcore.Within(job, kernel, x.TakeWith(job, more, rows))
		if err != nil {
			return err
		}
		perOutput := spans * perSpan * area
		if err := entries.FillGroups(job.Context, job.Options, s.size, storage[:len(dst)*perOutput]); err != nil {
			return err
		}
		for output, matrices := range dst {
			copy(matrices[first*area:end*area], storage[output*perOutput:])
			for k := first; k < end; k++ {
				clearMissing(shaped(s.size, s.size, matrices[k*area:][:area]), s.set(k))
			}
		}
		return nil
	})
}

func clearMissing(matrix Matrix, set []int) {
	for i, row := range set {
		if row != nearest.Missing {
			continue
		}
		clear(rowOf(matrix, i))
		for j := range set {
			rowOf(matrix, j)[i] = 0
		}
	}
}

// conditionals holds each set's last row given the rest. Its mean is the sum of
// the neighbours' targets times their coefficients.
type conditionals struct {
	sets
	factors      ntkcore.Batch // before condition, each set's covariance without noise
	coefficients Matrix
	variances    []float64 // NaN if a covariance is not positive definite
}

func newConditionals(job *ntkcore.Job, s sets) conditionals {
	return conditionals{
		sets:         s,
		factors:      ntkcore.Batch{Size: s.size, Matrices: job.Floats(s.len() * s.size * s.size)},
		coefficients: newMatrix(job, s.len(), s.size-1),
		variances:    job.Floats(s.len()),
	}
}

// reusedFor returns c's memory laid out for other sets, of which there are no more.
func (c conditionals) reusedFor(s sets) conditionals {
	c.sets = s
	c.factors.Matrices = c.factors.Matrices[:s.len()*s.size*s.size]
	c.coefficients = rowsOf(c.coefficients, 0, s.len())
	c.variances = c.variances[:s.len()]
	return c
}

func (c conditionals) matrix(k int) Matrix {
	area := c.size * c.size
	return shaped(c.size, c.size, c.factors.Matrices[k*area:][:area])
}

// setsPerTask is how many sets a thread takes at a time.
const setsPerTask = 16

// condition finds the coefficients and the variances. First covariance finishes the
// lower triangle of each set's matrix, and then each row gets its noise.
func (c conditionals) condition(job *ntkcore.Job, covariance func(k int, matrix Matrix), noise func(row int) float64) error {
	last := c.size - 1
	err := forEach(job, c.len(), setsPerTask, func(k int) {
		matrix := c.matrix(k)
		covariance(k, matrix)
		for i, row := range c.set(k) {
			variance := &rowOf(matrix, i)[i]
			*variance = withNoise(row, *variance, noise(max(row, 0)))
		}
		copy(rowOf(c.coefficients, k), rowOf(matrix, last))
	})
	if err != nil {
		return err
	}
	if err := c.factors.Factorize(job.Context, job.Options); err != nil {
		return err
	}
	if err := c.factors.Solve(job.Context, job.Options, 1, c.coefficients.Data); err != nil {
		return err
	}
	for k := range c.variances {
		own := rowOf(c.matrix(k), last)
		c.variances[k] = own[last] - floats.Dot(rowOf(c.coefficients, k), own[:last])
	}
	return nil
}

// withNoise returns a row's entry on the diagonal of its set's covariance.
func withNoise(row int, variance, noise float64) float64 {
	if row == nearest.Missing {
		return 1
	}
	return variance*(1+1e-11) + noise + 1e-300 // the relative jitter keeps equal rows without noise solvable
}

// addTargets adds the targets of some rows, times their coefficients, to sums.
func addTargets(sums []float64, coefficients []float64, y Matrix, rows []int) {
	for i, row := range rows {
		if row == nearest.Missing {
			continue
		}
		coefficient := coefficients[i]
		for target, value := range rowOf(y, row) {
			sums[target] += coefficient * value
		}
	}
}
