// Package views turns images, series and graphs into rows, and names the kernels that see them.
//
// A row holds several views of its item side by side, such as an image whitened and as it is.
// Each kernel of the blend takes one of them. Those of the linear kernels come last, since landmarks can do without them.
// docs/methods.md has the networks.
package views

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/modelfile"
)

// Items is [Images], [Series] or [Graphs].
type Items interface {
	Len() int
	// Check reports an error unless all items are usable. The other methods need that.
	Check() error
	// Take returns a copy of the items at some positions.
	Take(job *ntkcore.Job, positions []int) Items
	// Fit learns an encoder from these items, which are distinct and in a random order. Their rows lie in the scope's memory.
	Fit(job, scope *ntkcore.Job, setting Setting) (Fitted, error)
	// hash returns that of one item's content.
	hash(item int) uint64
}

// Setting is what a fit tells Items.
type Setting struct {
	HasClasses bool
	// Items is the number of all distinct ones, of which it may have passed a sample.
	Items int
	Seed  gaussian.Seed
	// Compare reports whether an approximate encoding predicts the items from first on about as well as an exact one.
	Compare func(exact, approximate Fitted, first int) (bool, error)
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
	// Encode returns the rows of the inspected items. Each depends on its own item alone.
	Encode(job *ntkcore.Job, items Items) (ntkcore.Data, error)
	// Features returns the width of those rows.
	Features() int
	// Describe returns the encoder as a model file holds it.
	Describe(w *modelfile.Writer) Record
}

// Record is an Encoder as a document holds it. Exactly one of its fields is set.
type Record struct {
	Images *imageRecord  `json:"images,omitempty"`
	Series *seriesRecord `json:"series,omitempty"`
	Graphs *graphRecord  `json:"graphs,omitempty"`
}

// Open returns the encoder, unless the reader then has an error.
func (r Record) Open(in *modelfile.Reader) Encoder {
	switch {
	case r.Images != nil:
		return r.Images.open(in)
	case r.Series != nil:
		return r.Series.open(in)
	case r.Graphs != nil:
		return r.Graphs.open(in)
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

// linearSource returns the dot product of a view, whose features already hold their network's kernel.
func linearSource(name string, view blend.View, share float64) blend.Source {
	return blend.Source{Kernel: ntkcore.ReLU{}, View: view, Parts: []blend.Part{{Name: name, Form: blend.Plain, Share: share}}}
}

// spans returns the positions from starts[i] up to starts[i+1], for each of some items i.
func spans(job *ntkcore.Job, starts, items []int) []int {
	positions := job.Ints(startsOf(job, starts, items)[len(items)])[:0]
	for _, i := range items {
		for at := starts[i]; at < starts[i+1]; at++ {
			positions = append(positions, at)
		}
	}
	return positions
}

// startsOf returns where each of those items starts among the spans, and then their end.
func startsOf(job *ntkcore.Job, starts, items []int) []int {
	own := job.Ints(len(items) + 1)
	for k, i := range items {
		own[k+1] = own[k] + starts[i+1] - starts[i]
	}
	return own
}
