package blend

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
)

// Source is a kernel on one view of the rows, and the parts that come from it.
type Source struct {
	Kernel ntkcore.Function `json:"-"`
	View   View             `json:"view,omitzero"`
	// Mirror is needed for the form Mirrored.
	Mirror Mirror `json:"mirror,omitzero"`
	Parts  []Part `json:"parts"`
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

// Mirror is the layout of a view that is an image. The kernel must stay the same if both images are mirrored.
type Mirror struct {
	Width    int `json:"width"`
	Channels int `json:"channels"`
}

// of swaps left and right in each image.
func (m Mirror) of(images ntkcore.Data) ntkcore.Data {
	return dataset.Computed(images.Len(), images.Features(), func(dst []float64, i int) {
		images.Expand(dst, i)
		for line := range slices.Chunk(dst, m.Width*m.Channels) {
			slices.Reverse(line)
			for pixel := range slices.Chunk(line, m.Channels) {
				slices.Reverse(pixel)
			}
		}
	})
}

// Form says how a part comes from its source's kernel k. Below, a is k(x, x) and b is k(y, y).
type Form string

const (
	// Plain is k(x, y).
	Plain Form = "plain"
	// Normalized is k(x, y)/√(ab), or 0 if ab is.
	Normalized Form = "normalized"
	// Sized is Normalized times (1 + (min(a, b)/max(a, b))^¼)/2, so that items of like size are nearer.
	Sized Form = "sized"
	// Mirrored is the mean of Normalized at y and at its mirror image.
	Mirrored Form = "mirrored"
)

// at returns the form's value, given the entry, the entry at the mirror image, a and b.
func (f Form) at(entry, mirrored, a, b float64) float64 {
	if f == Plain {
		return entry
	}
	if !(a > 0 && b > 0) {
		return 0
	}
	switch f {
	case Sized:
		entry *= (1 + math.Sqrt(math.Sqrt(min(a, b)/max(a, b)))) / 2
	case Mirrored:
		entry = (entry + mirrored) / 2
	}
	return entry / (math.Sqrt(a) * math.Sqrt(b))
}

func (s Source) has(form Form) bool {
	return slices.ContainsFunc(s.Parts, func(part Part) bool { return part.Form == form })
}

func (s Source) isPlain() bool { return len(s.Parts) == 1 && s.Parts[0].Form == Plain }

func (s Source) check(x ntkcore.Data) error {
	view, width := s.View, cmp.Or(s.View.Features, x.Features())
	if s.Kernel == nil || view.First < 0 || view.Features < 0 || view.First > x.Features()-view.Features {
		return fault.Invalid("each source of a blend needs a kernel, and a view within the %d features", x.Features())
	}
	for _, part := range s.Parts {
		if !slices.Contains([]Form{Plain, Normalized, Sized, Mirrored}, part.Form) || !(part.Weight >= 0 && linalg.IsFinite(part.Weight)) {
			return fault.Invalid("each part of a blend needs a known form, and a finite weight of at least 0")
		}
	}
	if m := s.Mirror; s.has(Mirrored) && (m.Width < 1 || m.Channels < 1 || width%m.Width != 0 || width/m.Width%m.Channels != 0) {
		return fault.Invalid("a view of %d features holds no image of %d channels that is %d wide", width, m.Channels, m.Width)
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
	mirrored, block := entries, linalg.New(job, entries.Rows, entries.Cols)
	if s.has(Mirrored) {
		var err error
		if mirrored, err = s.atMirrorImages(job, left, right); err != nil {
			return err
		}
	}
	for k, part := range s.Parts {
		for i, a := range left.variances {
			row, entryRow, mirroredRow := linalg.Row(block, i), linalg.Row(entries, i), linalg.Row(mirrored, i)
			for j, b := range right.variances {
				row[j] = part.Form.at(entryRow[j], mirroredRow[j], a, b)
			}
		}
		visit(k, block)
	}
	return nil
}

// atMirrorImages returns the kernel between the left images and the mirror images of the right ones.
func (s Source) atMirrorImages(job *ntkcore.Job, left, right *side) (linalg.Matrix, error) {
	entries := linalg.New(job, left.view.Len(), right.view.Len())
	mirrorImages, err := s.Kernel.Prepare(job, s.Mirror.of(right.view))
	if err != nil {
		return linalg.Matrix{}, err
	}
	err = gaussian.Prior{Amplitude: 1}.Fill(job, left.prepared, mirrorImages, entries)
	if left == right { // the two triangles differ by rounding
		linalg.Mirror(entries, blas.Lower)
	}
	return entries, err
}

// addDiagonal adds the weighted parts of each row of x with itself to dst.
func (s Source) addDiagonal(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
	size := compute.BlockRows(8 * x.Width())
	if s.has(Mirrored) { // it takes a square block, so one as small as the vectors allow
		size = simd.Panel
	}
	return job.InBlocks(x.Len(), size, func(job *ntkcore.Job, first, end int) error {
		own, err := s.prepare(job, x.Slice(first, end))
		if err == nil && s.isPlain() {
			err = gaussian.Prior{Amplitude: 1}.Variances(job, own.prepared, own.variances)
		}
		mirrored := own.variances
		if err == nil && s.has(Mirrored) {
			var block linalg.Matrix
			block, err = s.atMirrorImages(job, &own, &own)
			mirrored = linalg.Diagonal(block)
		}
		if err != nil {
			return err
		}
		for i, variance := range own.variances {
			for _, part := range s.Parts {
				dst[first+i] += part.Weight * part.Form.at(variance, mirrored[i], variance, variance)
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
