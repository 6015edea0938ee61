package solver

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/nearest"
	"fastntk/ntkcore/internal/robust"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/small"
	"fastntk/ntkcore/internal/tile"
)

// On 40,000 protein rows, 7 to 15 neighbours gave faster convergence than 31.
const preconditionerNeighbors = 10

// preconditioner is the inverse of UUᵀ + (BᵀB)⁻¹, with the rows in a random order.
//
// U is a Nyström factor on the first rows, which holds the smooth part of the
// kernel. B is Vecchia's sparse inverse factor of the rest, which holds the cusp.
type preconditioner struct {
	order   []int
	sets    Sets          // the columns of B's entries
	entries linalg.Matrix // of B
	w       linalg.Matrix // BU
	core    linalg.Factor // of I + WᵀW
	work    []float64
}

// preconditioning is the state of a preconditioner's set-up.
type preconditioning struct {
	*preconditioner
	prior   gaussian.Prior
	data    gaussian.Observations // in the random order
	ridges  []float64             // per row, enough to stand out from the rounding of its variance
	done    int
	backend *simd.Backend
}

// newPreconditioner takes the rows in a random order, which any rounded matrix has too.
func newPreconditioner(job *ntkcore.Job, prior gaussian.Prior, data gaussian.Observations, variances []float64, rank int, order []int, matrix *rounded) (*preconditioner, error) {
	n := data.Len()
	p := &preconditioner{
		order:   order,
		entries: linalg.New(job, n, preconditionerNeighbors+1),
		w:       linalg.New(job, n, rank),
		work:    job.Floats(n * data.Y.Cols),
	}
	scope := job.Scope()
	defer scope.Release()
	setup := preconditioning{preconditioner: p, prior: prior, data: data.Take(scope, order), ridges: scope.Floats(n)}
	var err error
	if setup.backend, err = compute.Backend(job.Options); err != nil {
		return nil, err
	}
	typical := robust.TypicalSquare(variances)
	for i, row := range order {
		setup.ridges[i] = 1e-8 * typical * robust.Excess(variances[row], typical)
	}
	if err := setup.nystrom(scope); err != nil {
		return nil, err
	}
	points, err := gaussian.Embed(scope, prior.Kernel, setup.data.X)
	if err != nil {
		return nil, err
	}
	if matrix != nil && nearest.ComparesAllPairs(points) {
		p.sets, err = matrix.earlierSets(job, preconditionerNeighbors)
	} else {
		p.sets, err = EarlierSets(job, points, scope.Sequence(n), preconditionerNeighbors)
	}
	if err != nil {
		return nil, err
	}
	if err := setup.vecchia(scope); err != nil {
		return nil, err
	}
	return p, setup.combine(job)
}

func (s *preconditioning) advance(job *ntkcore.Job, rows int) {
	s.done += rows
	job.Report(ntkcore.Progress{Stage: "Preconditioning", Unit: "rows", Done: s.done, Total: 3 * s.data.Len()})
}

// nystrom writes U to w.
func (s *preconditioning) nystrom(job *ntkcore.Job) error {
	job = job.Scope()
	defer job.Release()
	rank := s.w.Cols
	centres, err := s.prior.Kernel.Prepare(job, s.data.X.Slice(0, rank))
	if err != nil {
		return err
	}
	square := linalg.New(job, rank, rank)
	if err := s.prior.Fill(job, centres, nil, square); err != nil {
		return err
	}
	linalg.AddToDiagonal(square, func(i int) float64 { return s.ridges[i] })
	factor, _, err := linalg.FactorizeWithJitter(job, square)
	if err != nil {
		return err
	}
	return job.InBlocks(s.data.Len(), compute.BlockRows(rank), func(job *ntkcore.Job, first, end int) error {
		rows, err := s.prior.Kernel.Prepare(job, s.data.X.Slice(first, end))
		if err != nil {
			return err
		}
		block := linalg.Rows(s.w, first, end)
		if err := s.prior.Fill(job, rows, centres, block); err != nil {
			return err
		}
		factor.Whiten(block)
		s.advance(job, end-first)
		return nil
	})
}

// vecchia finds B, for what U leaves of the covariance.
func (s *preconditioning) vecchia(job *ntkcore.Job) error {
	job = job.Scope()
	defer job.Release()
	block := min(BlockSets(s.sets.Size, s.data.X.Width()), s.data.Len())
	storage := newConditionals(job, s.sets.Slice(0, block))
	return job.InBlocks(s.data.Len(), block, func(job *ntkcore.Job, first, end int) error {
		given := storage.reusedFor(s.sets.Slice(first, end))
		if err := given.Fill(job, s.prior.Kernel, s.data.X, ntkcore.Data{}, given.factors.Matrices); err != nil {
			return err
		}
		remainder := func(k int, matrix linalg.Matrix) { s.subtractSmooth(given.Set(k), matrix) }
		noise := func(row int) float64 { return s.prior.NoiseAt(s.data.Weights[row]) + s.ridges[row] }
		if err := given.condition(job, remainder, noise); err != nil {
			return err
		}
		for k, variance := range given.variances {
			least := cmp.Or(s.ridges[first+k], 1)
			entries := linalg.Row(s.entries, first+k)
			entries[preconditionerNeighbors] = 1 / math.Sqrt(max(variance, least))
			floats.ScaleTo(entries[:preconditionerNeighbors], -entries[preconditionerNeighbors], linalg.Row(given.coefficients, k))
		}
		s.advance(job, end-first)
		return nil
	})
}

// subtractSmooth turns the lower triangle of a set's kernel into its covariance less UUᵀ.
func (s *preconditioning) subtractSmooth(set []int, matrix linalg.Matrix) {
	for i, left := range set {
		for j, right := range set[:i+1] {
			if left != nearest.Missing && right != nearest.Missing {
				entry := &linalg.Row(matrix, i)[j]
				*entry = s.prior.Amplitude**entry - dot(s.backend, linalg.Row(s.w, left), linalg.Row(s.w, right))
			}
		}
	}
}

// dot is floats.Dot on the widest vectors.
func dot(be *simd.Backend, a, b []float64) float64 {
	var sums [small.Lanes]float64
	whole := len(a) / small.Lanes * small.Lanes
	small.Dot(be, sums[:], a[:whole], b[:whole])
	return floats.Sum(sums[:]) + floats.Dot(a[whole:], b[whole:])
}

// combine overwrites U with W, and factorises the core in memory from job.
func (s *preconditioning) combine(job *ntkcore.Job) error {
	// B is lower triangular, so going backwards each row needs only rows that are still U's.
	const columnsPerTask = 256
	err := job.Parallel(s.w.Cols, columnsPerTask, func(first, end int) error {
		for i := s.w.Rows - 1; i >= 0; i-- {
			row, entries := linalg.Row(s.w, i)[first:end], linalg.Row(s.entries, i)
			floats.Scale(entries[preconditionerNeighbors], row)
			for k, earlier := range s.sets.Neighbors(i) {
				if earlier != nearest.Missing {
					floats.AddScaled(row, entries[k], linalg.Row(s.w, earlier)[first:end])
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	core := linalg.New(job, s.w.Cols, s.w.Cols)
	linalg.AddToDiagonal(core, func(int) float64 { return 1 })
	err = job.InBlocks(s.w.Rows, compute.BlockRows(s.w.Cols), func(job *ntkcore.Job, first, end int) error {
		linalg.AddSquare(core, 1, blas.Trans, linalg.Rows(s.w, first, end))
		s.advance(job, end-first)
		return nil
	})
	if err != nil {
		return err
	}
	linalg.Mirror(core, blas.Upper)
	s.core, _, err = linalg.FactorizeWithJitter(job, core)
	return err
}

// eachEntry calls do for the entries of B, with their columns in the rows' own order.
func (p *preconditioner) eachEntry(do func(row, column int, entry float64)) {
	for i := range p.entries.Rows {
		for k, column := range p.sets.Set(i) {
			if column != nearest.Missing {
				do(i, p.order[column], linalg.Row(p.entries, i)[k])
			}
		}
	}
}

// precisions returns the diagonal of BᵀB, which is about that of the covariance's inverse.
func (p *preconditioner) precisions(job *ntkcore.Job) []float64 {
	diagonal := job.Floats(len(p.order))
	p.eachEntry(func(_, column int, entry float64) { diagonal[column] += entry * entry })
	return diagonal
}

// apply sets dst to Bᵀ(I + WWᵀ)⁻¹B·v, by Woodbury's identity.
func (p *preconditioner) apply(job *ntkcore.Job, dst, v linalg.Matrix) error {
	z := linalg.Shaped(v.Rows, v.Cols, p.work[:len(v.Data)])
	clear(z.Data)
	p.eachEntry(func(row, column int, entry float64) {
		floats.AddScaled(linalg.Row(z, row), entry, linalg.Row(v, column))
	})
	if err := p.subtractExplained(job, z); err != nil {
		return err
	}
	clear(dst.Data)
	p.eachEntry(func(row, column int, entry float64) {
		floats.AddScaled(linalg.Row(dst, column), entry, linalg.Row(z, row))
	})
	return nil
}

// subtractExplained subtracts W(I + WᵀW)⁻¹Wᵀz from z. A few columns go without BLAS, whose
// threads would go on spinning, and so slow the next product with the kernel by half.
func (p *preconditioner) subtractExplained(job *ntkcore.Job, z linalg.Matrix) error {
	const fewColumns, parts = 3, 16
	job = job.Scope()
	defer job.Release()
	if z.Cols > fewColumns {
		smooth := linalg.New(job, p.w.Cols, z.Cols)
		linalg.AddProduct(smooth, 1, blas.Trans, p.w, blas.NoTrans, z)
		p.core.Solve(smooth)
		linalg.AddProduct(z, -1, blas.NoTrans, p.w, blas.NoTrans, smooth)
		return nil
	}
	rank, size := p.w.Cols, tile.Count(z.Rows, parts)
	sums := linalg.New(job, parts, z.Cols*rank)
	err := job.ForEach(z.Rows, size, func(i int) {
		for column, value := range linalg.Row(z, i) {
			floats.AddScaled(linalg.Row(sums, i/size)[column*rank:][:rank], value, linalg.Row(p.w, i))
		}
	})
	smooth := linalg.Shaped(z.Cols, rank, linalg.ColumnSums(sums))
	for column := range z.Cols {
		p.core.Solve(linalg.Column(linalg.Row(smooth, column)))
	}
	return cmp.Or(err, job.ForEach(z.Rows, size, func(i int) {
		for column := range z.Cols {
			linalg.Row(z, i)[column] -= floats.Dot(linalg.Row(p.w, i), linalg.Row(smooth, column))
		}
	}))
}
