package engine

import (
	"context"
	"math"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Rows is a data set split into norms and directions, in the layout that the
// micro-kernels read.
//
// Every row has one more coordinate than the data has features. It holds the
// constant given to Set; where that leaves the row zero, it becomes the row's
// direction, so zero rows have cosine 1 with each other and 0 with the rest.
type Rows struct {
	n, features int
	norms       []float64 // padded to whole panels
	panels      []float64 // dense rows only
	sparse      *sparseRows
}

// RowsSize returns the length of the storage for n dense rows.
func RowsSize(n, features int) int { return tile.Pad(n, simd.Panel) * (features + 2) }

// NewRows lays n dense rows over storage, whose length is RowsSize. The rows
// are those that Set last wrote to that storage, through this value or another.
func NewRows(n, features int, storage []float64) (*Rows, error) {
	if n < 0 || features < 0 {
		return nil, fault.Invalid("the data cannot have shape %d × %d", n, features)
	}
	padded := tile.Pad(n, simd.Panel)
	if err := fault.CheckSize("the storage", storage, padded, features+2); err != nil {
		return nil, err
	}
	return &Rows{n: n, features: features, norms: storage[:padded], panels: storage[padded:]}, nil
}

// PrepareRows returns the rows of x, with the constant appended to each, in
// memory from job. It refuses NaN and infinity.
func PrepareRows(job *compute.Job, x dataset.Data, constant float64) (*Rows, error) {
	if x.IsSparse() {
		pattern, values := x.Sparse(job)
		rows, err := NewSparseRows(pattern, job.Floats(SparseRowsSize(x.Len(), len(values))))
		if err != nil {
			return nil, err
		}
		return rows, rows.SetSparse(job.Context, job.Options, values, constant)
	}
	if float64(x.Len()+simd.Panel)*float64(x.Features()+2) > 1<<48 {
		return nil, fault.Invalid("the data cannot have shape %d × %d", x.Len(), x.Features())
	}
	rows, err := NewRows(x.Len(), x.Features(), job.Floats(RowsSize(x.Len(), x.Features())))
	if err != nil {
		return nil, err
	}
	return rows, rows.set(job.Context, job.Options, 0, x, constant)
}

var errOverflow = fault.Invalid("the kernel overflows float64; rescale the features, or lower the bias or weight_std")

// Len returns the number of rows.
func (r *Rows) Len() int { return r.n }

// Norms returns the Euclidean norm of each row, which must not be changed.
func (r *Rows) Norms() []float64 { return r.norms[:r.n] }

func (r *Rows) width() int { return r.features + 1 }

// from returns the packed data that starts at row i's first feature.
func (r *Rows) from(i int) []float64 {
	lane := i % simd.Panel
	return r.panels[(i-lane)*r.width()+lane:]
}

// Set prepares the count rows in data, with the constant appended to each, as
// the rows from first on. It refuses NaN and infinity.
func (r *Rows) Set(ctx context.Context, o compute.Options, first, count int, data []float64, constant float64) error {
	if r.sparse != nil || first < 0 || count < 0 || count > r.n-first {
		return fault.Invalid("cannot set %d dense rows from row %d of %d", count, first, r.n)
	}
	table, err := dataset.Dense(count, r.features, data)
	if err != nil {
		return err
	}
	if first+count == r.n {
		r.clearPadding()
	}
	return r.set(ctx, o, first, table, constant)
}

func (r *Rows) clearPadding() {
	for i := r.n; i < len(r.norms); i++ {
		r.norms[i] = 0
		padding := r.from(i)
		for k := range r.width() {
			padding[k*simd.Panel] = 0
		}
	}
}

func (r *Rows) set(ctx context.Context, o compute.Options, first int, x dataset.Data, constant float64) error {
	batch := simd.Panel * tile.Count(4096, r.width())
	return tile.Run(ctx, compute.Threads(o), tile.Count(x.Len(), batch), func(task int) error {
		scratch := x.Scratch()
		for i := task * batch; i < min((task+1)*batch, x.Len()); i++ {
			values, _ := x.Row(i, scratch)
			norm, err := Normalize(r.from(first+i), simd.Panel, values, constant, first+i)
			if err != nil {
				return err
			}
			r.norms[first+i] = norm
		}
		return nil
	})
}

// Normalize writes the direction of (row, constant) to every stride-th entry
// of unit, and returns its norm. index names the row in errors.
func Normalize(unit []float64, stride int, row []float64, constant float64, index int) (float64, error) {
	scale := 1.0
	squares := sumSquares(row, constant, scale)
	if !(squares > 0x1p-900 && squares < 0x1p900) {
		// Squares leave float64's range long before the entries do.
		scale = 0x1p-600
		if squares < 1 {
			scale = 0x1p600
		}
		squares = sumSquares(row, constant, scale)
	}
	if math.IsNaN(squares) || math.IsInf(squares, 0) {
		return 0, fault.Invalid("row %d contains NaN or infinity; impute or drop such values", index)
	}
	norm := math.Sqrt(squares)
	inverse := 0.0
	last := &unit[len(row)*stride]
	*last = 1
	if norm > 0 {
		inverse = 1 / norm
		*last = constant * scale * inverse
	}
	for k, value := range row {
		unit[k*stride] = value * scale * inverse
	}
	if math.IsInf(norm/scale, 0) {
		return 0, errOverflow
	}
	return norm / scale, nil
}

// sumSquares adds pairwise, so that its error hardly grows with the width.
func sumSquares(row []float64, constant, scale float64) float64 {
	if half := len(row) / 2; half > 64 {
		return sumSquares(row[:half], constant, scale) + sumSquares(row[half:], 0, scale)
	}
	// Two sums take turns, so that an addition need not wait for the last.
	even := (constant * scale) * (constant * scale)
	odd := 0.0
	for _, value := range row {
		even, odd = odd, even+(value*scale)*(value*scale)
	}
	return even + odd
}

func (r *Rows) largestNorm() (largest float64) {
	for _, norm := range r.norms[:r.n] {
		largest = max(largest, norm)
	}
	return largest
}

// checkPair reports an error unless gaps can compare x with y.
func checkPair(x, y *Rows) error {
	switch {
	case x == nil:
		return fault.Invalid("X is nil")
	case x.features != y.features:
		return fault.Invalid("Y has %d features but X has %d", y.features, x.features)
	case (x.sparse == nil) != (y.sparse == nil):
		return fault.Invalid("X and Y must both be dense or both be sparse")
	}
	return nil
}

// termsPerPass is how many features one pass of dot products takes, so that
// its operands stay in cache.
const termsPerPass = 100

// stripRows returns how many rows of a tile to give to gaps at once: few
// enough to stay in the level-1 cache, unless the dot products dominate.
func (r *Rows) stripRows() int {
	if r.sparse != nil || r.width() > termsPerPass {
		return tile.Size
	}
	return 8
}

// alignment divides the first row and column of a tile that is given to gaps in strips.
func (r *Rows) alignment() int {
	if r.sparse != nil {
		return tile.Size
	}
	return simd.Panel
}

// gaps writes the gaps of one strip of a tile to z, padded to 8 rows and whole panels.
func gaps(be *simd.Backend, z simd.View, x, y *Rows, b tile.Block) {
	if x.sparse != nil {
		sparseGaps(z, x, y, b)
		return
	}
	dotProducts(be, z, x, y, b)
	for i := 0; i < b.Rows; i += 2 {
		be.Gaps(z.At(i, 0), x.from(b.I+i), y.from(b.J), x.width(), tile.Count(b.Columns, simd.Panel))
	}
}

// dotProducts is gaps for the cosines of dense rows.
func dotProducts(be *simd.Backend, z simd.View, x, y *Rows, b tile.Block) {
	width := x.width()
	panels := tile.Count(b.Columns, simd.Panel)
	for k := 0; k < width; k += termsPerPass {
		terms := min(termsPerPass, width-k)
		right := simd.View{Data: y.from(b.J)[k*simd.Panel:], Stride: simd.Panel}
		for i := 0; i < b.Rows; i += 8 {
			left := simd.View{Data: x.from(b.I + i)[k*simd.Panel:], Stride: simd.Panel}
			be.Outer(z.At(i, 0), left, right, width*simd.Panel, panels, terms, k > 0)
		}
	}
}
