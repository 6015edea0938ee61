package binding

import (
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/tabular"
)

// column reads a kind and then a number's values; a time's zone and values; or the distinct cells of a category or a text in JSON, and each row's place.
func (c *call) column(name string) columns.Column {
	column := columns.Column{Name: name, Kind: columns.Kind(c.text())}
	switch column.Kind {
	case columns.Number:
		column.Values = c.floats()
	case columns.Time:
		column.Zone = c.text()
		column.Values = c.floats()
	case columns.Category, columns.Text:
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

// fitTable: progress, the config's plain fields in JSON, weights, a table, one of the targets, a function of the document.
func fitTable(c *call) error {
	c.watchProgress()
	var config tabular.Config
	c.json(&config)
	config.Weights = c.floats()
	table, m := c.table(), new(ensemble.Model)
	for _, target := range c.table() {
		fitted := must(tabular.Fit(compute.WithJob(c.job), table, target, config))
		m.Targets = append(m.Targets, (*ensemble.Handle)(fitted).Model())
	}
	if len(m.Targets) == 1 {
		m = m.Targets[0]
	}
	return c.sendDocument(must(m.Describe(c.job)))
}

// openTable: document, a new handle.
func openTable(c *call) error {
	c.keep(must(ensemble.Open(c.job, c.document())))
	return nil
}

// tableTarget reads a model and the position of one of its targets.
func (c *call) tableTarget() *ensemble.Model {
	models, target := object[*ensemble.Model](c).Each(), c.int()
	must(0, linalg.CheckPositions([]int{target}, len(models)))
	return models[target]
}

// columnsOf reads a column for each of a model's own.
func (c *call) columnsOf(m *ensemble.Model) (table []columns.Column) {
	for _, source := range m.Encoding.Sources {
		table = append(table, c.column(source.Name))
	}
	return table
}

// tableAndRows reads a target and its columns, which it encodes.
func (c *call) tableAndRows() (*ensemble.Model, linalg.Matrix) {
	m := c.tableTarget()
	return m, must(m.Encoding.Encode(c.job, c.columnsOf(m)))
}

// tableMeans: target and rows, room for the means, and for no deviations or all.
func tableMeans(c *call) error {
	m, x := c.tableAndRows()
	means, deviations := c.floats(), c.floats()
	if len(deviations) == 0 {
		return m.Means(c.job, x, means)
	}
	return m.Deviations(c.job, x, means, deviations)
}

// tableQuantiles: target and rows, probabilities, a matrix for the result.
func tableQuantiles(c *call) error {
	m, x := c.tableAndRows()
	return m.Quantiles(c.job, x, c.floats(), c.matrix())
}

// tableLogProbabilities: target and rows, a matrix for the result.
func tableLogProbabilities(c *call) error {
	m, x := c.tableAndRows()
	return m.LogProbabilities(c.job, x, c.matrix())
}

// tableImportances: target, result.
func tableImportances(c *call) error {
	c.reply(must(c.tableTarget().Importances(c.job))...)
	return nil
}

// tableExplain: target and rows, whether the columns of a background follow, a matrix for the values, room for the base.
func tableExplain(c *call) error {
	m, x := c.tableAndRows()
	var background linalg.Matrix
	if c.bool() {
		background = must(m.Encoding.Encode(c.job, c.columnsOf(m)))
	}
	return m.Explain(c.job, x, background, c.matrix(), c.floats())
}

// tableSimilarRows: model, its columns, room for the positions, a matrix for the similarities.
func tableSimilarRows(c *call) error {
	m := object[*ensemble.Model](c)
	return m.SimilarRows(c.job, c.columnsOf(m.Each()[0]), c.ints(), c.matrix())
}

// tableEffect: target, a feature's position, its values, a matrix for the means, room for the deviations.
func tableEffect(c *call) error {
	return c.tableTarget().Effect(c.job, c.int(), c.floats(), c.matrix(), c.floats())
}
