package gp

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp/internal/nearest"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/small"
)

// On 40,000 protein rows, 7 to 15 neighbours gave faster convergence than 31.
const preconditionerNeighbors = 10

// preconditioner is the inverse of UUᵀ + (BᵀB)⁻¹, with the rows in a random order.
//
// U is a Nyström factor on the first rows, which holds the smooth part of the
// kernel. B is Vecchia's sparse inverse factor of the rest, which holds the cusp.
type preconditioner struct {
	order   []int
	sets    sets   // the columns of B's entries
	entries Matrix // of B
	w       Matrix // BU
	core    Factor // of I + WᵀW
	work    []float64
}

// preconditioning is the state of a preconditioner's set-up.
type preconditioning struct {
	*preconditioner
	prior   Prior
	data    Observations // in the random order
	ridges  []float64    // per row, enough to stand out from the rounding of its variance
	done    int
	backend *simd.Backend
}

func newPreconditioner(job *ntkcore.Job, prior Prior, data Observations, variances []float64, rank int, sampler Sampler) (*preconditioner, error) {
	n := data.Len()
	order, _, err := shuffle(job, n, 0, sampler)
	if err != nil {
		return nil, err
	}
	p := &preconditioner{
		order:   order,
		entries: newMatrix(job, n, preconditionerNeighbors+1),
		w:       newMatrix(job, n, rank),
		work:    job.Floats(n * data.Y.Cols),
	}
	scope := job.Scope()
	defer scope.Release()
	setup := preconditioning{preconditioner: p, prior: prior, data: data.take(scope, order), ridges: scope.Floats(n)}
	if setup.backend, err = simd.ByName(job.Options.Backend); err != nil {
		return nil, err
	}
	typical := typicalSquare(variances)
	for i, row := range order {
		setup.ridges[i] = 1e-8 * typical * excess(variances[row], typical)
	}
	if err := setup.nystrom(scope); err != nil {
		return nil, err
	}
	points, err := embed(scope, prior.Kernel, setup.data.X)
	if err != nil {
		return nil, err
	}
	if p.sets, err = earlierSets(job, points, sequence(scope, n), preconditionerNeighbors); err != nil {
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
	square := newMatrix(job, rank, rank)
	if err := s.prior.fill(job, centres, nil, square); err != nil {
		return err
	}
	addToDiagonal(square, func(i int) float64 { return s.ridges[i] })
	factor, _, err := FactorizeWithJitter(job, square)
	if err != nil {
		return err
	}
	return inBlocks(job, s.data.Len(), blockRows(rank), func(job *ntkcore.Job, first, end int) error {
		rows, err := s.prior.Kernel.Prepare(job, s.data.X.Slice(first, end))
		if err != nil {
			return err
		}
		block := rowsOf(s.w, first, end)
		if err := s.prior.fill(job, rows, centres, block); err != nil {
			return err
		}
		factor.whiten(block)
		s.advance(job, end-first)
		return nil
	})
}

// vecchia finds B, for what U leaves of the covariance.
func (s *preconditioning) vecchia(job *ntkcore.Job) error {
	job = job.Scope()
	defer job.Release()
	block := min(blockSets(s.sets.size, s.data.X.Width()), s.data.Len())
	storage := newConditionals(job, s.sets.slice(0, block))
	return inBlocks(job, s.data.Len(), block, func(job *ntkcore.Job, first, end int) error {
		given := storage.reusedFor(s.sets.slice(first, end))
		if err := given.fill(job, s.prior.Kernel, s.data.X, ntkcore.Data{}, given.factors.Matrices); err != nil {
			return err
		}
		remainder := func(k int, matrix Matrix) { s.subtractSmooth(given.set(k), matrix) }
		noise := func(row int) float64 { return s.prior.Noise/s.data.Weights[row] + s.ridges[row] }
		if err := given.condition(job, remainder, noise); err != nil {
			return err
		}
		for k, variance := range given.variances {
			least := cmp.Or(s.ridges[first+k], 1)
			entries := rowOf(s.entries, first+k)
			entries[preconditionerNeighbors] = 1 / math.Sqrt(max(variance, least))
			floats.ScaleTo(entries[:preconditionerNeighbors], -entries[preconditionerNeighbors], rowOf(given.coefficients, k))
		}
		s.advance(job, end-first)
		return nil
	})
}

// subtractSmooth turns the lower triangle of a set's kernel into its covariance less UUᵀ.
func (s *preconditioning) subtractSmooth(set []int, matrix Matrix) {
	for i, left := range set {
		for j, right := range set[:i+1] {
			if left != nearest.Missing && right != nearest.Missing {
				entry := &rowOf(matrix, i)[j]
				*entry = s.prior.Amplitude**entry - dot(s.backend, rowOf(s.w, left), rowOf(s.w, right))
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
			row, entries := rowOf(s.w, i)[first:end], rowOf(s.entries, i)
			floats.Scale(entries[preconditionerNeighbors], row)
			for k, earlier := range s.sets.neighbors(i) {
				if earlier != nearest.Missing {
					floats.AddScaled(row, entries[k], rowOf(s.w, earlier)[first:end])
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	core := newMatrix(job, s.w.Cols, s.w.Cols)
	addToDiagonal(core, func(int) float64 { return 1 })
	err = inBlocks(job, s.w.Rows, blockRows(s.w.Cols), func(job *ntkcore.Job, first, end int) error {
		addSquare(core, 1, blas.Trans, rowsOf(s.w, first, end))
		s.advance(job, end-first)
		return nil
	})
	if err != nil {
		return err
	}
	mirror(core, blas.Upper)
	s.core, _, err = FactorizeWithJitter(job, core)
	return err
}

// eachEntry calls do for the entries of B, with their columns in the rows' own order.
func (p *preconditioner) eachEntry(do func(row, column int, entry float64)) {
	for i := range p.entries.Rows {
		for k, column := range p.sets.set(i) {
			if column != nearest.Missing {
				do(i, p.order[column], rowOf(p.entries, i)[k])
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
func (p *preconditioner) apply(dst, v Matrix) error {
	z := shaped(v.Rows, v.Cols, p.work[:len(v.Data)])
	clear(z.Data)
	p.eachEntry(func(row, column int, entry float64) { floats.AddScaled(rowOf(z, row), entry, rowOf(v, column)) })
	// dst is free until the last step, and has at least as many rows as W has columns.
	smooth := rowsOf(dst, 0, p.w.Cols)
	clear(smooth.Data)
	addProduct(smooth, 1, blas.Trans, p.w, blas.NoTrans, z)
	p.core.solve(smooth)
	addProduct(z, -1, blas.NoTrans, p.w, blas.NoTrans, smooth)
	clear(dst.Data)
	p.eachEntry(func(row, column int, entry float64) { floats.AddScaled(rowOf(dst, column), entry, rowOf(z, row)) })
	return nil
}
