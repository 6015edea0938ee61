package solver

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// rounded is one triangle of a kernel matrix in float32, tile by tile. A product with it is several
// times faster than one that computes the entries. It implements [engine.TileSource].
type rounded struct {
	backend *simd.Backend
	order   []int // of the rows
	words   []float64
	unit    float64 // the kernel's largest entry, which all are multiples of
}

// from returns the entries of a row, from a column up to the end of its tile.
func (r *rounded) from(row, column int) []float32 {
	return simd.Floats(r.inTile(row, column))[column%tile.Size:]
}

// inTile returns the words of a row, in the tile that has a column.
func (r *rounded) inTile(row, column int) []float64 {
	const words = tile.Size / 2
	band := row / tile.Size
	own := band*(band+1)/2 + column/tile.Size
	return r.words[(own*tile.Size+row%tile.Size)*words:][:words]
}

// newRounded computes the matrix of a prior's kernel on the rows in some order, given their variances.
func newRounded(job *ntkcore.Job, prior gaussian.Prior, x ntkcore.Data, order []int, variances []float64) (*rounded, error) {
	backend, err := compute.Backend(job.Options)
	if err != nil {
		return nil, err
	}
	bands := tile.Count(len(order), tile.Size)
	r := &rounded{backend, order, job.Floats(bands * (bands + 1) / 2 * tile.Size * tile.Size / 2), cmp.Or(floats.Max(variances)/prior.Amplitude, 1)}
	job = job.Scope()
	defer job.Release()
	entries, err := ntkcore.Within(job, prior.Kernel, x.Take(job, order))
	if err == nil {
		err = entries.Scan(job.Context, job.Options, r.store)
	}
	for row := range order {
		for column := row / tile.Size * tile.Size; column < row; column++ {
			r.from(column, row)[0] = r.from(row, column)[0]
		}
	}
	return r, err
}

// times sets dst to the kernel's matrix times v, whose rows are in their own order.
func (r *rounded) times(job *ntkcore.Job, dst, v linalg.Matrix) error {
	job = job.Scope()
	defer job.Release()
	n := len(r.order)
	product := linalg.New(job, n, v.Cols)
	err := engine.NewMatrix(n, n, 1, true, r).Apply(job.Context, job.Options, v.Cols, product.Data, linalg.TakeRows(job, v, r.order).Data)
	for i, row := range r.order {
		floats.ScaleTo(linalg.Row(dst, row), r.unit, linalg.Row(product, i))
	}
	return err
}

// earlierSets is [EarlierSets] for all rows, by their correlations. That spares a search which compares all pairs.
func (r *rounded) earlierSets(job *ntkcore.Job, neighbors int) (Sets, error) {
	n := len(r.order)
	sets, inverses := newSets(job, n, neighbors), simd.Floats(job.Floats(n))[:n]
	for row := range inverses {
		inverses[row] = float32(1 / math.Sqrt(max(float64(r.from(row, row)[0]), 1e-30)))
	}
	return sets, job.ForEach(n, tile.Size, func(row int) {
		var found []int
		var scores []float32 // of those, falling
		least := float32(math.Inf(-1))
		for first, end := range compute.Ranges(row, tile.Size) {
			own := inverses[first:end]
			for j, entry := range r.from(row, first)[:len(own)] {
				if score := entry * own[j]; score > least {
					at := sort.Search(len(scores), func(k int) bool { return scores[k] < score })
					found, scores = slices.Insert(found, at, first+j), slices.Insert(scores, at, score)
					if len(found) > neighbors {
						found, scores, least = found[:neighbors], scores[:neighbors], scores[neighbors-1]
					}
				}
			}
		}
		sets.assign(row, row, found, func(int) bool { return true })
	})
}

// store keeps the entries of a tile, of any size, that do not lie above the diagonal.
func (r *rounded) store(t ntkcore.Tile) {
	scale := 1 / r.unit
	for i := range t.Rows {
		values := t.Row(0, i)[:max(min(t.Columns, t.I+i+1-t.J), 0)]
		for column := t.J; len(values) > 0; {
			dst := r.from(t.I+i, column)
			dst = dst[:min(len(dst), len(values))]
			for j := range dst {
				dst[j] = float32(scale * values[j])
			}
			column, values = column+len(dst), values[len(dst):]
		}
	}
}

// FillTile is for the tiles of a product, which have room for whole rows.
func (r *rounded) FillTile(t ntkcore.Tile) {
	for i := range t.Rows {
		r.backend.Widen(t.Outputs[0][i*t.Stride:], r.inTile(t.I+i, t.J))
	}
}

func (r *rounded) Diagonal(dst []float64) {
	for i := range dst {
		dst[i] = float64(r.from(i, i)[0])
	}
}

// roundingErrors returns, for each column of v, about the norm of the error in the rounded product, where
// each row's square is divided by its excess. The entries' errors are independent, and no entry exceeds its two deviations.
func roundingErrors(v linalg.Matrix, variances, excesses []float64) []float64 {
	const rounding = 0x1p-24
	errors, total := make([]float64, v.Cols), 0.0
	for i, variance := range variances {
		total += variance / excesses[i]
		for target, value := range linalg.Row(v, i) {
			errors[target] += variance * value * value
		}
	}
	for target, squares := range errors {
		errors[target] = rounding * math.Sqrt(total) * math.Sqrt(squares)
	}
	return errors
}
