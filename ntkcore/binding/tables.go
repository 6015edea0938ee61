package binding

import (
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/tabular"
)

// column reads a kind and then, for a number or a time, its values; or, for a category, its levels in JSON and each row's place.
func (c *call) column(name string) columns.Column {
	column := columns.Column{Name: name, Kind: columns.Kind(c.text())}
	switch column.Kind {
	case columns.Number, columns.Time:
		column.Values = c.floats()
	case columns.Category:
		column.Levels = c.texts()
		column.Texts = column.Levels
		column.Places = c.ints()
	}
	return column
}

// table reads the names in JSON, and each column.
func (c *call) table() (table []columns.Column) {
	for _, name := range c.texts() {
		table = append(table, c.column(name))
	}
	return table
}

// fitTable: progress, the config's plain fields in JSON, weights, a table, the target, a function of the document.
func fitTable(c *call) error {
	c.watchProgress()
	var config tabular.Config
	c.json(&config)
	config.Weights = c.floats()
	m := must(tabular.Fit(compute.WithJob(c.job), c.table(), c.column("y"), config))
	return c.sendDocument(must((*ensemble.Handle)(m).Model().Describe(c.job)))
}

// openTable: document, a new handle.
func openTable(c *call) error {
	c.keep(must(ensemble.Open(c.job, c.document())))
	return nil
}

// tableAndRows reads a model and a column for each of its own, which it encodes.
func (c *call) tableAndRows() (*ensemble.Model, linalg.Matrix) {
	m := object[*ensemble.Model](c)
	var table []columns.Column
	for _, source := range m.Encoding.Sources {
		table = append(table, c.column(source.Name))
	}
	return m, must(m.Encoding.Encode(c.job, table))
}

// tableMeans: model and rows, room for the means, and for no deviations or all.
func tableMeans(c *call) error {
	m, x := c.tableAndRows()
	means, deviations := c.floats(), c.floats()
	if len(deviations) == 0 {
		return m.Means(c.job, x, means)
	}
	return m.Deviations(c.job, x, means, deviations)
}

// tableQuantiles: model and rows, probabilities, a matrix for the result.
func tableQuantiles(c *call) error {
	m, x := c.tableAndRows()
	return m.Quantiles(c.job, x, c.floats(), c.matrix())
}

// tableLogProbabilities: model and rows, a matrix for the result.
func tableLogProbabilities(c *call) error {
	m, x := c.tableAndRows()
	return m.LogProbabilities(c.job, x, c.matrix())
}

// tableImportances: model, result.
func tableImportances(c *call) error {
	c.reply(must(object[*ensemble.Model](c).Importances(c.job))...)
	return nil
}
