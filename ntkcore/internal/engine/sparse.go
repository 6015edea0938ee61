package engine

import (
	"context"
	"math"
	"sort"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// sparseRows holds the unit rows twice. Each row has one more entry than in
// the pattern, for the appended coordinate.
type sparseRows struct {
	dataset.CSR
	byRow []float64
	// Per tile of rows, the entries sorted by key = column·tile.Size + row. Two
	// tiles multiply by merging these lists, at no cost for empty columns.
	keys, byKey []float64
}

// SparseRowsSize returns the length of the storage for n sparse rows.
func SparseRowsSize(n, entries int) int { return tile.Pad(n, simd.Panel) + 3*(entries+n) }

// NewSparseRows is NewRows for sparse data, which SetSparse writes.
func NewSparseRows(pattern dataset.CSR, storage []float64) (*Rows, error) {
	if err := pattern.CheckShape(); err != nil {
		return nil, err
	}
	n := len(pattern.Starts) - 1
	entries := len(pattern.Columns)
	if err := fault.CheckSize("the storage", storage, 1, SparseRowsSize(n, entries)); err != nil {
		return nil, err
	}
	padded := tile.Pad(n, simd.Panel)
	size := entries + n
	rest := storage[padded:]
	sparse := &sparseRows{CSR: pattern, byRow: rest[:size], keys: rest[size : 2*size], byKey: rest[2*size:]}
	return &Rows{n: n, features: pattern.Features, norms: storage[:padded], sparse: sparse}, nil
}

// offset returns where row i starts in byRow, or its tile in keys and byKey.
func (s *sparseRows) offset(i int) int { return int(s.Starts[i]) + i }

// column returns the column of byRow[at], an entry of row i.
func (s *sparseRows) column(i, at int) int64 {
	if at+1 == s.offset(i+1) {
		return int64(s.Features)
	}
	return s.Columns[at-i]
}

// SetSparse is Set for all the rows of NewSparseRows, from their stored values.
func (r *Rows) SetSparse(ctx context.Context, o compute.Options, values []float64, constant float64) error {
	s := r.sparse
	if s == nil {
		return fault.Invalid("SetSparse needs the rows of NewSparseRows")
	}
	if err := s.CheckEntries(values); err != nil {
		return err
	}
	clear(r.norms)
	return tile.Run(ctx, compute.Threads(o), tile.Count(r.n, tile.Size), func(task int) error {
		first := task * tile.Size
		end := min(first+tile.Size, r.n)
		for i := first; i < end; i++ {
			row := values[s.Starts[i]:s.Starts[i+1]]
			norm, err := Normalize(s.byRow[s.offset(i):], 1, row, constant, i)
			if err != nil {
				return err
			}
			r.norms[i] = norm
			for at := s.offset(i); at < s.offset(i+1); at++ {
				s.keys[at] = float64(s.column(i, at)*tile.Size + int64(i-first))
				s.byKey[at] = s.byRow[at]
			}
		}
		sort.Sort(s.entries(first, end))
		return nil
	})
}

type entryList struct{ keys, values []float64 }

func (s *sparseRows) entries(first, end int) entryList {
	from, to := s.offset(first), s.offset(end)
	return entryList{s.keys[from:to], s.byKey[from:to]}
}

func (e entryList) Len() int           { return len(e.keys) }
func (e entryList) Less(i, j int) bool { return e.keys[i] < e.keys[j] }
func (e entryList) Swap(i, j int) {
	e.keys[i], e.keys[j] = e.keys[j], e.keys[i]
	e.values[i], e.values[j] = e.values[j], e.values[i]
}

func (e entryList) column(at int) int64 { return int64(e.keys[at]) / tile.Size }
func (e entryList) row(at int) int      { return int(int64(e.keys[at]) % tile.Size) }

// sparseGaps is gaps for a whole tile of sparse rows.
func sparseGaps(z simd.View, x, y *Rows, b tile.Block) {
	for i := range tile.Pad(b.Rows, 8) {
		clear(z.Row(i, tile.Pad(b.Columns, simd.Panel)))
	}
	left := x.sparse.entries(b.I, b.I+b.Rows)
	right := y.sparse.entries(b.J, b.J+b.Columns)
	first := 0
	for at, value := range left.values {
		if value == 0 {
			continue
		}
		column := left.column(at)
		row := z.Row(left.row(at), b.Columns)
		for first < right.Len() && right.column(first) < column {
			first++
		}
		for k := first; k < right.Len() && right.column(k) == column; k++ {
			row[right.row(k)] += value * right.values[k]
		}
	}
	for i := range b.Rows {
		row := z.Row(i, b.Columns)
		for j, cosine := range row {
			row[j] = simd.Gap(cosine)
			if math.Abs(row[j]) < simd.Near {
				row[j] = exactGap(x.sparse, y.sparse, b.I+i, b.J+j, math.Copysign(1, cosine))
			}
		}
	}
}

// exactGap returns sign·|x[i] - sign·y[j]|²/4.
func exactGap(x, y *sparseRows, i, j int, sign float64) float64 {
	sum := 0.0
	// Both rows end with the appended coordinate, so they run out together.
	for p, q := x.offset(i), y.offset(j); p < x.offset(i+1); {
		left, right := x.column(i, p), y.column(j, q)
		difference := 0.0
		if left <= right {
			difference = x.byRow[p]
			p++
		}
		if right <= left {
			difference -= sign * y.byRow[q]
			q++
		}
		sum += difference * difference
	}
	return sign * sum / 4
}
