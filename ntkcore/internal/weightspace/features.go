// Package weightspace is a Gaussian process on explicit features: a Bayesian linear model, whose rows stream through in blocks.
//
// Its cost is linear in the rows, and its memory is a square matrix of the features.
package weightspace

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/kernelspec"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/nystrom"
)

// Features are those of a blend whose weights are chosen: a constant, the views of its linear
// sources as they are, and Nyström's for the sum of all others. They are safe for concurrent use.
type Features struct {
	Blend  *blend.Kernel
	linear []int        // the positions of those sources
	rest   *nystrom.Map // or nil
}

// linearSources returns the linear sources that have weight, the largest shares first, for as long as their views fit in this many columns.
func linearSources(closed *blend.Kernel, most int) (chosen []int) {
	var candidates []int
	for k, source := range closed.Sources {
		if source.IsLinear() && source.Parts[0].Weight > 0 {
			candidates = append(candidates, k)
		}
	}
	slices.SortStableFunc(candidates, func(a, b int) int {
		return cmp.Compare(closed.Sources[b].Parts[0].Share, closed.Sources[a].Parts[0].Share)
	})
	for _, k := range candidates {
		if width := closed.Sources[k].View.Features; width <= most {
			chosen, most = append(chosen, k), most-width
		}
	}
	return chosen
}

// newFeatures returns features that still lack any landmarks.
func newFeatures(closed *blend.Kernel, linear []int) *Features {
	f, rest := &Features{Blend: closed, linear: linear}, new(blend.Kernel)
	for k, source := range closed.Sources {
		if !slices.Contains(linear, k) && slices.ContainsFunc(source.Parts, func(part blend.Part) bool { return part.Weight > 0 }) {
			rest.Sources = append(rest.Sources, source)
		}
	}
	if len(rest.Sources) > 0 {
		f.rest = &nystrom.Map{Kernel: rest, Ridge: nystrom.Ridge}
	}
	return f
}

// forLandmarks returns the leading columns, which are all that the other sources see.
func (f *Features) forLandmarks(job *ntkcore.Job, rows ntkcore.Data) ntkcore.Data {
	end := 0
	for _, source := range f.rest.Kernel.(*blend.Kernel).Sources {
		end = max(end, source.View.First+source.View.Features)
	}
	return rows.Columns(job, 0, end)
}

// Width returns the number of features.
func (f *Features) Width() int {
	width := 1
	for _, k := range f.linear {
		width += f.Blend.Sources[k].View.Features
	}
	if f.rest != nil {
		width += f.rest.Landmarks.Len()
	}
	return width
}

// Of returns the features of some rows. Unless residuals is empty, it gets what they lack of each row's kernel with itself.
func (f *Features) Of(job *ntkcore.Job, rows ntkcore.Data, residuals []float64) (linalg.Matrix, error) {
	features, column := linalg.New(job, rows.Len(), f.Width()), 1
	scope := job.Scope()
	defer scope.Release()
	for i := range features.Rows {
		linalg.Row(features, i)[0] = math.Sqrt(f.Blend.Constant)
	}
	for _, k := range f.linear {
		source := f.Blend.Sources[k]
		view := rows.Columns(scope, source.View.First, source.View.Features)
		for i := range features.Rows {
			own := linalg.Row(features, i)[column:][:view.Features()]
			view.Expand(own, i)
			floats.Scale(math.Sqrt(source.Parts[0].Weight), own)
		}
		column += view.Features()
	}
	if f.rest == nil {
		return features, nil
	}
	dst := linalg.Block(features, 0, column, features.Rows, features.Cols-column)
	return features, f.rest.Transform(scope, f.forLandmarks(scope, rows), dst, residuals)
}

// FeatureRecord is Features as a document holds them.
type FeatureRecord struct {
	Kernel    kernelspec.Spec `json:"kernel"`
	Linear    []int           `json:"linear,omitempty"`
	Landmarks *modelfile.Rows `json:"landmarks,omitempty"`
}

// Describe returns the record.
func (f *Features) Describe(w *modelfile.Writer) FeatureRecord {
	r := FeatureRecord{Kernel: kernelspec.Of(f.Blend), Linear: f.linear}
	if f.rest != nil {
		r.Landmarks = new(w.Rows(f.rest.Landmarks))
	}
	return r
}

// Open returns the features for rows of this width, unless the reader then has an error.
func (r FeatureRecord) Open(in *modelfile.Reader, width int) *Features {
	kernel, err := r.Kernel.Kernel()
	closed, isBlend := kernel.(*blend.Kernel)
	in.Keep(err)
	if in.Require(isBlend, "its features are those of no blend"); in.Err() != nil {
		return nil
	}
	in.Keep(cmp.Or(closed.Check(width), linalg.CheckPositions(r.Linear, len(closed.Sources))))
	if in.Err() != nil {
		return nil
	}
	in.Require(!slices.ContainsFunc(r.Linear, func(k int) bool { return !closed.Sources[k].IsLinear() }), "a source is not linear")
	f := newFeatures(closed, r.Linear)
	if in.Require((f.rest == nil) == (r.Landmarks == nil), "its landmarks do not suit its blend"); in.Err() == nil && f.rest != nil {
		f.rest.Landmarks = in.Rows(*r.Landmarks)
	}
	return f
}
