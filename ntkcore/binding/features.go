package binding

import (
	"fastntk/ntkcore/internal/featuremap"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/simd"
)

// fitFeatures: kernel, X, width, seed, a function of the document.
func fitFeatures(c *call) error {
	m := must(featuremap.Fit(c.job, c.kernel(), c.data(), c.int(), gaussian.Seed(c.int())))
	w := &modelfile.Writer{Job: c.job}
	return c.sendDocument(must(w.Document(m.Describe(w))))
}

// openFeatures: document, kernel, a new handle.
func openFeatures(c *call) error {
	var r featuremap.Record
	in := c.document().Decode(c.job, &r)
	m := r.Open(in, c.kernel())
	check(in.Err())
	c.keep(m)
	return nil
}

// transformFeatures: features, X, room for the result in float32, filled up to whole float64s.
func transformFeatures(c *call) error {
	m, x := object[*featuremap.Map](c), c.data()
	return m.InFloat32(c.job, x, simd.Floats(c.floats())[:x.Len()*m.Features()])
}
