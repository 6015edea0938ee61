package binding

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blended"
	"fastntk/ntkcore/internal/views"
	"fastntk/ntkcore/internal/weightspace"
)

// hostSource is the items of a Dask array, as a blended.Source.
type hostSource struct {
	keys ntkcore.Data
	take hostFunction // positions, the room for a handle from newItems
	send hostFunction // the document of a featurizer
	add  hostFunction // positions, targets, precisions, squares, products; with what was sent last
}

func (h hostSource) Len() int                                { return h.keys.Len() }
func (h hostSource) Keys(*ntkcore.Job) (ntkcore.Data, error) { return h.keys, nil }

func (h hostSource) Take(_ *ntkcore.Job, positions []int) (views.Items, error) {
	handle := make([]int, 1)
	if err := h.take.run(positions, handle); err != nil {
		return nil, err
	}
	return objectOf[views.Items](handle[0]), nil
}

func (h hostSource) AddTo(job *ntkcore.Job, sums weightspace.Sums, f blended.Featurizer, positions []int, observed weightspace.Observed) error {
	job = job.Scope()
	defer job.Release()
	document, err := f.Describe(job)
	if err == nil {
		err = h.send.runOnDocument(document)
	}
	if err != nil {
		return err
	}
	return h.add.run(positions, observed.Y.Data, observed.Precisions, sums.Squares.Data, sums.Products.Data)
}

func (c *call) checkedItems() views.Items {
	items := c.items()
	check(items.Check())
	return items
}

// newItems: items, a new handle.
func newItems(c *call) error {
	c.keep(c.checkedItems())
	return nil
}

// itemKeys: items, room for their keys.
func itemKeys(c *call) error {
	c.reply(must(views.Keys(c.job, c.checkedItems())).Dense(c.job)...)
	return nil
}

// openFeaturizer: document, a new handle.
func openFeaturizer(c *call) error {
	c.keep(must(blended.OpenFeaturizer(c.job, c.document())))
	return nil
}

// addToSums: featurizer, items, positions among those, a matrix of their targets, their precisions, and matrices of squares and of products.
func addToSums(c *call) error {
	f, source, positions := object[blended.Featurizer](c), blended.Local{Items: c.checkedItems()}, c.ints()
	observed := weightspace.Observed{Y: c.matrix(), Precisions: c.floats()}
	return source.AddTo(c.job, weightspace.Sums{Squares: c.matrix(), Products: c.matrix()}, f, positions, observed)
}
