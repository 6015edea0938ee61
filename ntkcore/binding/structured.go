package binding

import (
	"fastntk/ntkcore/internal/blended"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/views"
	"fastntk/ntkcore/structured"
)

// items reads "images", height, width, channels, X; or "series", a matrix of steps, starts; or "graphs" and their parts; or "remote", which only a fit takes.
func (c *call) items() views.Items {
	switch kind := c.text(); kind {
	case "images":
		return views.Images{Shape: views.Shape{Height: c.int(), Width: c.int(), Channels: c.int()}, Pixels: c.data()}
	case "series":
		return views.Series{Values: c.matrix(), Starts: c.ints()}
	case "graphs":
		return views.Graphs{
			NodeStarts: c.ints(), EdgeStarts: c.ints(), From: c.ints(), To: c.ints(), Weights: c.floats(),
			NodeAttributes: c.table(), EdgeAttributes: c.table(), Descriptors: c.matrix(), Fragments: c.fragments(),
		}
	case "remote":
		return blended.Remote{Source: hostSource{c.data(), c.hostFunction(), c.hostFunction(), c.hostFunction()}}
	default:
		panic(invalid("unknown kind of items %q", kind))
	}
}

// fragments reads the names in JSON, and the counts of each.
func (c *call) fragments() (all []views.Fragments) {
	for _, name := range c.texts() {
		all = append(all, views.Fragments{Name: name, Counts: c.data()})
	}
	return all
}

// fitStructured: progress, the config's plain fields in JSON, weights, items, targets, a function of the document.
func fitStructured(c *call) error {
	c.watchProgress()
	var config structured.Config
	c.json(&config)
	config.Weights = c.floats()
	m := must(structured.Fit(compute.WithJob(c.job), c.items(), c.floats(), config))
	return c.sendDocument(must((*blended.Handle)(m).Model().Describe(c.job, true)))
}

// openStructured: document, a new handle.
func openStructured(c *call) error {
	c.keep(must(blended.Open(c.job, c.document())))
	return nil
}

// structuredMeans: model, items, room for the means, and for no deviations or all.
func structuredMeans(c *call) error {
	return object[*blended.Model](c).Means(c.job, c.items(), c.floats(), c.floats())
}

// structuredQuantiles: model, items, probabilities, a matrix for the result.
func structuredQuantiles(c *call) error {
	return object[*blended.Model](c).Quantiles(c.job, c.items(), c.floats(), c.matrix())
}

// structuredClasses: model, items, class outputs.
func structuredClasses(c *call) error {
	return object[*blended.Model](c).Logits(c.job, c.items(), c.classOutputs())
}
