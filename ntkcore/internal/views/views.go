// Package views turns images, series and graphs into rows, and names the kernels that see them.
//
// A row holds several views of its item side by side, such as an image whitened and as it is.
// Each kernel of the blend takes one of them. docs/blends.md has the networks.
package views

import (
	"cmp"
	"math"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/modelfile"
)

// Items is [Images], [Series] or [Graphs].
type Items interface {
	Len() int
	// Check reports an error unless all items are usable.
	Check() error
	// Fit learns an encoder from the items at some positions.
	Fit(job *ntkcore.Job, used []int, setting Setting) (Fitted, error)
}

// Setting is what a fit tells Items.
type Setting struct {
	HasClasses bool
	Seed       gaussian.Seed
}

// Fitted is an encoder, the rows of all items that it was fitted to, and the open blend for such rows.
type Fitted struct {
	Encoder Encoder
	Rows    ntkcore.Data
	Kernel  *blend.Kernel
}

// Encoder turns one kind of items into rows. It is safe for concurrent use.
type Encoder interface {
	// Inspect reports an error unless checked items are like the fitted ones, and warns of any that it would misread.
	Inspect(job *ntkcore.Job, items Items) error
	// Encode returns the rows of the inspected items from first up to end. Each depends on its own item alone.
	Encode(job *ntkcore.Job, items Items, first, end int) (ntkcore.Data, error)
	// Features returns the width of those rows.
	Features() int
	// Describe returns the encoder as a model file holds it.
	Describe(w *modelfile.Writer) Record
}

// Record is an Encoder as a document holds it. Exactly one of its fields is set.
type Record struct {
	Images *imageRecord  `json:"images,omitempty"`
	Series *seriesRecord `json:"series,omitempty"`
	Graphs *graphEncoder `json:"graphs,omitempty"`
}

// Open returns the encoder, unless the reader then has an error.
func (r Record) Open(in *modelfile.Reader) Encoder {
	switch {
	case r.Images != nil:
		return r.Images.open(in)
	case r.Series != nil:
		return r.Series.open(in)
	case r.Graphs != nil:
		in.Keep(r.Graphs.check())
		return r.Graphs
	}
	in.Require(false, "its encoder is of no known kind")
	return nil
}

// layout hands out the columns of a row.
type layout struct{ features int }

func (l *layout) next(features int) blend.View {
	l.features += features
	return blend.View{First: l.features - features, Features: features}
}

func in(row []float64, view blend.View) []float64 { return row[view.First:][:view.Features] }

// denseSource returns the NTK of two hidden layers on a view whose rows have about this norm.
func denseSource(name string, view blend.View, norm, share float64) blend.Source {
	return blend.Source{Kernel: ntkcore.ReLU{Depth: 2, InputBias: norm}, View: view, Parts: []blend.Part{{Name: name, Form: blend.Plain, Share: share}}}
}

// distinct returns one of each set of equal items among the used, in an order that depends on their content alone.
// So neither copies nor the order of the items change an encoder.
func distinct(job *ntkcore.Job, used []int, content func(i int) []float64) []int {
	hashes, kept := job.Ints(slices.Max(used)+1), append(job.Ints(len(used))[:0], used...)
	for _, i := range used {
		hash := uint64(0)
		for _, value := range content(i) {
			hash = mix(hash, math.Float64bits(value))
		}
		hashes[i] = int(hash >> 1)
	}
	slices.SortFunc(kept, func(a, b int) int { return cmp.Compare(hashes[a], hashes[b]) })
	return slices.CompactFunc(kept, func(a, b int) bool { return hashes[a] == hashes[b] })
}

// mix adds a word to a hash, which is the same in every process and release.
func mix(hash, word uint64) uint64 {
	hash = (hash ^ word ^ 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	hash = (hash ^ hash>>32) * 0x94d049bb133111eb
	return hash ^ hash>>29
}
