package solver

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/nearest"
	"fastntk/ntkcore/internal/small"
)

// MaxNeighbors is the most neighbours that a prediction can use.
const MaxNeighbors = engine.GroupSpan - 1

// Sets lists rows by position. Each set holds size-1 neighbours, padded with
// nearest.Missing, and last the row that they predict.
type Sets struct {
	Size int
	Rows []int
}

func newSets(job *ntkcore.Job, count, neighbors int) Sets {
	s := Sets{neighbors + 1, job.Ints(count * (neighbors + 1))}
	for at := range s.Rows {
		s.Rows[at] = nearest.Missing
	}
	return s
}

// Len returns the number of sets.
func (s Sets) Len() int { return len(s.Rows) / s.Size }

// Set returns the rows of set k.
func (s Sets) Set(k int) []int { return s.Rows[k*s.Size:][:s.Size] }

// Neighbors returns those but for the last.
func (s Sets) Neighbors(k int) []int { return s.Set(k)[:s.Size-1] }

// Own returns the last.
func (s Sets) Own(k int) int { return s.Rows[(k+1)*s.Size-1] }

// Slice returns the sets from first up to end.
func (s Sets) Slice(first, end int) Sets { return Sets{s.Size, s.Rows[first*s.Size : end*s.Size]} }

// assign makes set k of a row and the first of the candidates that are allowed.
func (s Sets) assign(k, own int, candidates []int, allowed func(candidate int) bool) {
	set := s.Set(k)
	set[s.Size-1] = own
	taken := 0
	for _, candidate := range candidates {
		if taken < s.Size-1 && candidate != nearest.Missing && allowed(candidate) {
			set[taken] = candidate
			taken++
		}
	}
}

// EarlierSets returns Vecchia's sets: for each of the sorted rows, its nearest
// among the points before it. The points must come in random order.
func EarlierSets(job *ntkcore.Job, points ntkcore.Data, rows []int, neighbors int) (Sets, error) {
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
		if err := result.Slice(first, last).findEarlier(level, points.Slice(0, end)); err != nil {
			return Sets{}, err
		}
		level.Release()
		end = start
	}
	return result, nil
}

func (s Sets) findEarlier(job *ntkcore.Job, points ntkcore.Data) error {
	if s.Len() == 0 {
		return nil
	}
	index, err := nearest.NewIndex(job, points)
	if err != nil {
		return err
	}
	candidates := 2 * (s.Size - 1)
	return job.InBlocks(s.Len(), compute.BlockRows(4*candidates+2*points.Width()), func(job *ntkcore.Job, first, end int) error {
		own := job.Ints(end - first)
		for k := range own {
			own[k] = s.Own(first + k)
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

// BlockSets returns how many sets of such rows to treat at once: few enough that
// their matrices, and the rows gathered for them, stay in the cache.
func BlockSets(size, width int) int {
	perSpan := engine.GroupSpan / size
	const spansAtLeast, room = 4, 1 << 19
	return perSpan * max(room/(engine.GroupSpan*(size+2*width)), spansAtLeast)
}

// Fill writes each set's kernel matrix to dst[output], one after the other, with
// zeros for missing rows. Positions count the rows of x and then those of more.
func (s Sets) Fill(job *ntkcore.Job, kernel ntkcore.Function, x, more ntkcore.Data, dst ...[]float64) error {
	job = job.Scope()
	defer job.Release()
	perSpan, area := engine.GroupSpan/s.Size, s.Size*s.Size
	spansFor := func(count int) int { return (count + perSpan - 1) / perSpan }
	block := min(BlockSets(s.Size, x.Width()), s.Len())
	storage := job.Floats(len(dst) * spansFor(block) * perSpan * area)
	return job.InBlocks(s.Len(), block, func(job *ntkcore.Job, first, end int) error {
		spans := spansFor(end - first)
		// Row 0 stands in for missing rows, and fills up the spans.
		rows := job.Ints(spans * engine.GroupSpan)
		for k := range end - first {
			start := k/perSpan*engine.GroupSpan + k%perSpan*s.Size
			for i, row := range s.Set(first + k) {
				rows[start+i] = max(row, 0)
			}
		}
		entries, err := ntkcore.Within(job, kernel, x.TakeWith(job, more, rows))
		if err != nil {
			return err
		}
		perOutput := spans * perSpan * area
		if err := entries.FillGroups(job.Context, job.Options, s.Size, storage[:len(dst)*perOutput]); err != nil {
			return err
		}
		for output, matrices := range dst {
			copy(matrices[first*area:end*area], storage[output*perOutput:])
			for k := first; k < end; k++ {
				clearMissing(linalg.Shaped(s.Size, s.Size, matrices[k*area:][:area]), s.Set(k))
			}
		}
		return nil
	})
}

func clearMissing(matrix linalg.Matrix, set []int) {
	for i, row := range set {
		if row != nearest.Missing {
			continue
		}
		clear(linalg.Row(matrix, i))
		for j := range set {
			linalg.Row(matrix, j)[i] = 0
		}
	}
}

// conditionals holds each set's last row given the rest. Its mean is the sum of
// the neighbours' targets times their coefficients.
type conditionals struct {
	Sets
	factors      small.Batch // before condition, each set's covariance without noise
	coefficients linalg.Matrix
	variances    []float64 // NaN if a covariance is not positive definite
}

func newConditionals(job *ntkcore.Job, s Sets) conditionals {
	return conditionals{
		Sets:         s,
		factors:      small.Batch{Size: s.Size, Matrices: job.Floats(s.Len() * s.Size * s.Size)},
		coefficients: linalg.New(job, s.Len(), s.Size-1),
		variances:    job.Floats(s.Len()),
	}
}

// reusedFor returns c's memory laid out for other sets, of which there are no more.
func (c conditionals) reusedFor(s Sets) conditionals {
	c.Sets = s
	c.factors.Matrices = c.factors.Matrices[:s.Len()*s.Size*s.Size]
	c.coefficients = linalg.Rows(c.coefficients, 0, s.Len())
	c.variances = c.variances[:s.Len()]
	return c
}

func (c conditionals) matrix(k int) linalg.Matrix {
	area := c.Size * c.Size
	return linalg.Shaped(c.Size, c.Size, c.factors.Matrices[k*area:][:area])
}

// setsPerTask is how many sets a thread takes at a time.
const setsPerTask = 16

// condition finds the coefficients and the variances. First covariance finishes the
// lower triangle of each set's matrix, and then each row gets its noise.
func (c conditionals) condition(job *ntkcore.Job, covariance func(k int, matrix linalg.Matrix), noise func(row int) float64) error {
	last := c.Size - 1
	err := job.ForEach(c.Len(), setsPerTask, func(k int) {
		matrix := c.matrix(k)
		covariance(k, matrix)
		for i, row := range c.Set(k) {
			variance := &linalg.Row(matrix, i)[i]
			*variance = WithNoise(row, *variance, noise(max(row, 0)))
		}
		copy(linalg.Row(c.coefficients, k), linalg.Row(matrix, last))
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
		own := linalg.Row(c.matrix(k), last)
		c.variances[k] = own[last] - floats.Dot(linalg.Row(c.coefficients, k), own[:last])
	}
	return nil
}

// WithNoise returns a row's entry on the diagonal of its set's covariance.
func WithNoise(row int, variance, noise float64) float64 {
	if row == nearest.Missing {
		return 1
	}
	return variance*(1+1e-11) + noise + 1e-300 // the relative jitter keeps equal rows without noise solvable
}

// AddTargets adds the targets of some rows, times their coefficients, to sums.
func AddTargets(sums []float64, coefficients []float64, y linalg.Matrix, rows []int) {
	for i, row := range rows {
		if row == nearest.Missing {
			continue
		}
		coefficient := coefficients[i]
		for target, value := range linalg.Row(y, row) {
			sums[target] += coefficient * value
		}
	}
}
