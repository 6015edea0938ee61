package blended

import (
	"cmp"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/views"
	"fastntk/ntkcore/internal/weightspace"
)

// Source is the items of a fit, which may lie on other machines.
type Source interface {
	Len() int
	// Keys returns all items' [views.Keys].
	Keys(job *ntkcore.Job) (ntkcore.Data, error)
	// Take returns the items at some positions, for as long as the job's memory lasts, or until the next call.
	Take(job *ntkcore.Job, positions []int) (views.Items, error)
	// AddTo adds the items at some positions, with one entry of observed for each, to the sums.
	AddTo(job *ntkcore.Job, sums weightspace.Sums, f Featurizer, positions []int, observed weightspace.Observed) error
}

// Remote passes a Source in the place of items. It has no Items of its own.
type Remote struct {
	views.Items
	Source Source
}

// Local is the Source of checked items in this process.
type Local struct{ Items views.Items }

// Len implements [Source].
func (l Local) Len() int { return l.Items.Len() }

// Keys implements [Source].
func (l Local) Keys(job *ntkcore.Job) (ntkcore.Data, error) {
	return views.Keys(job, l.Items)
}

// Take implements [Source].
func (l Local) Take(job *ntkcore.Job, positions []int) (views.Items, error) {
	return l.Items.Take(job, positions), nil
}

// AddTo implements [Source].
func (l Local) AddTo(job *ntkcore.Job, sums weightspace.Sums, f Featurizer, positions []int, observed weightspace.Observed) error {
	outer, width := job, f.Features.Width()
	err := cmp.Or(
		linalg.CheckShape("the squares", sums.Squares, width, width), linalg.CheckShape("the products", sums.Products, width, observed.Y.Cols),
		linalg.CheckShape("the targets", observed.Y, len(positions), observed.Y.Cols), linalg.CheckPositions(positions, l.Len()),
	)
	if err != nil {
		return err
	}
	return job.InBlocks(len(positions), weightspace.BlockRows, func(job *ntkcore.Job, first, end int) error {
		job.OnProgress = nil
		rows, err := f.Encoder.Encode(job, l.Items.Take(job, positions[first:end]))
		if err != nil {
			return err
		}
		features, err := f.Features.Of(job, rows, nil)
		if err != nil {
			return err
		}
		sums.Add(job, features, weightspace.Observed{Y: linalg.Rows(observed.Y, first, end), Precisions: observed.Precisions[first:end]})
		outer.Report(ntkcore.Progress{Stage: "Streaming", Unit: "items", Done: end, Total: len(positions)})
		return nil
	})
}

// Featurizer takes items to the features of a process.
type Featurizer struct {
	Encoder  views.Encoder
	Features *weightspace.Features
}

type featurizerRecord struct {
	Encoder  views.Record              `json:"encoder"`
	Features weightspace.FeatureRecord `json:"features"`
}

// Describe returns the document by which it travels to other machines.
func (f Featurizer) Describe(job *ntkcore.Job) (modelfile.Document, error) {
	w := &modelfile.Writer{Job: job}
	return w.Document(featurizerRecord{f.Encoder.Describe(w), f.Features.Describe(w)})
}

// OpenFeaturizer undoes [Featurizer.Describe].
func OpenFeaturizer(job *ntkcore.Job, document modelfile.Document) (f Featurizer, err error) {
	var r featurizerRecord
	in := document.Decode(job, &r)
	if f.Encoder = r.Encoder.Open(in); in.Err() == nil {
		f.Features = r.Features.Open(in, f.Encoder.Features())
	}
	return f, in.Err()
}
