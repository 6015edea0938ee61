package tabular

import (
	"time"

	"fastntk/ntkcore/internal/columns"
)

// Column is a named column of a table. It comes from [Numbers], [Levels] or [Times].
type Column = columns.Column

// Numbers returns a column of quantities, in which NaN is a missing cell. It borrows the values.
func Numbers(name string, values []float64) Column {
	return Column{Name: name, Kind: columns.Number, Values: values}
}

// Levels returns a column of categories, in which the empty text is a level like any other. Letter case and
// needless spaces do not count, and "1", "1.0", "01" and "true" are one level. As a target, each text is a class.
func Levels(name string, cells []string) Column { return columns.OfTexts(name, cells) }

// Times returns a column of instants, in which the zero Time is a missing cell.
// A model also sees their time of day, day of the week and day of the year, in UTC.
func Times(name string, cells []time.Time) Column {
	seconds := make([]float64, len(cells))
	for i, cell := range cells {
		seconds[i] = columns.Seconds(cell)
	}
	return Column{Name: name, Kind: columns.Time, Values: seconds}
}
