package blend

import (
	"math"
	"reflect"

	"gonum.org/v1/gonum/blas"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
)

// Source is a kernel on one view of the rows, and the parts that come from it.
type Source struct {
	Kernel ntkcore.Function `json:"-"`
	View   View             `json:"view,omitzero"`
	Parts  []Part           `json:"parts"`
}

// View is some consecutive columns. Its zero value is all of them.
type View struct {
	First    int `json:"first"`
	Features int `json:"features"`
}

// A view of sparse rows that is no wider than this is made dense.
const widestDense = 1 << 16

func (v View) of(job *ntkcore.Job, x ntkcore.Data) ntkcore.Data {
	switch {
	case v.Features == 0:
		return x
	case x.IsSparse() && v.Features <= widestDense:
		return x.Columns(job, v.First, v.Features).AsDense(job)
	}
	return x.Columns(job, v.First, v.Features)
}

// Form says how a part comes from its source's kernel k. Below, a is k(x, x) and b is k(y, y).
type Form string

const (
	// Plain is k(x, y).
	Plain Form = "plain"
	// Sized is k(x, y)/√(ab) times (1 + (min(a, b)/max(a, b))^¼)/2, so that items of like size are nearer; or 0 if ab is.
	Sized Form = "sized"
)

// at returns the form's value, given the entry, a and b.
func (f Form) at(entry, a, b float64) float64 {
	if f == Plain {
		return entry
	}
	if !(a > 0 && b > 0) {
		return 0
	}
	return entry * (1 + math.Sqrt(math.Sqrt(min(a, b)/max(a, b)))) / 2 / (math.Sqrt(a) * math.Sqrt(b))
}

func (s Source) isPlain() bool { return len(s.Parts) == 1 && s.Parts[0].Form == Plain }

// IsLinear reports whether the source's only part is the dot product of a view.
func (s Source) IsLinear() bool {
	relu, isReLU := s.Kernel.(ntkcore.ReLU)
	return isReLU && s.isPlain() && s.View.Features > 0 && reflect.ValueOf(relu).IsZero()
}

func (s Source) check(features int) error {
	view := s.View
	if s.Kernel == nil || view.First < 0 || view.Features < 0 || view.First > features-view.Features {
		return fault.Invalid("each source of a blend needs a kernel, and a view within the %d features", features)
	}
	for _, part := range s.Parts {
		if part.Form != Plain && part.Form != Sized || !(part.Weight >= 0 && linalg.IsFinite(part.Weight)) {
			return fault.Invalid("each part of a blend needs a known form, and a finite weight of at least 0")
		}
	}
	return nil
}

// side is a block's rows or columns.
type side struct {
	view      ntkcore.Data
	prepared  ntkcore.Prepared
	variances []float64
}

func (s Source) prepare(job *ntkcore.Job, x ntkcore.Data) (prepared side, err error) {
	prepared.view, prepared.variances = s.View.of(job, x), job.Floats(x.Len())
	if prepared.prepared, err = s.Kernel.Prepare(job, prepared.view); err != nil || s.isPlain() {
		return prepared, err
	}
	return prepared, gaussian.Prior{Amplitude: 1}.Variances(job, prepared.prepared, prepared.variances)
}

// eachPart shows visit the block of each part between two sides. A nil right stands for left.
func (s Source) eachPart(job *ntkcore.Job, left, right *side, visit func(part int, block linalg.Matrix)) error {
	job = job.Scope()
	defer job.Release()
	var others ntkcore.Prepared
	if right == nil {
		right = left
	} else {
		others = right.prepared
	}
	entries := linalg.New(job, left.view.Len(), right.view.Len())
	if err := (gaussian.Prior{Amplitude: 1}).Fill(job, left.prepared, others, entries); err != nil {
		return err
	}
	if s.isPlain() {
		visit(0, entries)
		return nil
	}
	block := linalg.New(job, entries.Rows, entries.Cols)
	for k, part := range s.Parts {
		for i, a := range left.variances {
			row, entryRow := linalg.Row(block, i), linalg.Row(entries, i)
			for j, b := range right.variances {
				row[j] = part.Form.at(entryRow[j], a, b)
			}
		}
		visit(k, block)
	}
	return nil
}

// addDiagonal adds the weighted parts of each row of x with itself to dst.
func (s Source) addDiagonal(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
	return job.InBlocks(x.Len(), compute.BlockRows(8*x.Width()), func(job *ntkcore.Job, first, end int) error {
		own, err := s.prepare(job, x.Slice(first, end))
		if err == nil && s.isPlain() {
			err = gaussian.Prior{Amplitude: 1}.Variances(job, own.prepared, own.variances)
		}
		if err != nil {
			return err
		}
		for i, variance := range own.variances {
			for _, part := range s.Parts {
				dst[first+i] += part.Weight * part.Form.at(variance, variance, variance)
			}
		}
		return nil
	})
}

// partMatrices computes one triangle of each part's matrix on x by blocks, and counts their entries.
func (s Source) partMatrices(job *ntkcore.Job, x ntkcore.Data, count func(entries int)) ([]linalg.Matrix, error) {
	n := x.Len()
	matrices := make([]linalg.Matrix, len(s.Parts))
	for k := range matrices {
		matrices[k] = linalg.New(job, n, n)
	}
	size := kept.BlockSide(x, Sum(s.Kernel).EntryCost())
	store := func(i, j int) func(part int, block linalg.Matrix) {
		return func(part int, block linalg.Matrix) {
			linalg.Assign(linalg.Block(matrices[part], i, j, block.Rows, block.Cols), block)
		}
	}
	err := job.InBlocks(n, size, func(job *ntkcore.Job, first, end int) error {
		left, err := s.prepare(job, x.Slice(first, end))
		if err == nil {
			err = s.eachPart(job, &left, nil, store(first, first))
			count((end - first) * (end - first + 1) / 2)
		}
		if err != nil {
			return err
		}
		return job.InBlocks(first, size, func(job *ntkcore.Job, from, to int) error {
			right, err := s.prepare(job, x.Slice(from, to))
			if err != nil {
				return err
			}
			defer count((end - first) * (to - from))
			return s.eachPart(job, &left, &right, store(first, from))
		})
	})
	for _, matrix := range matrices {
		if err == nil && !linalg.AllFinite(matrix.Data) {
			err = fault.Invalid("a part of the kernel is not finite; check the kernel, and the rows for NaN")
		}
		linalg.Mirror(matrix, blas.Lower)
	}
	return matrices, err
}
