package tabular

import (
	"time"

	"fastntk/ntkcore/internal/columns"
)

// Column is a named column of a table. It comes from [Numbers], [Levels], [Texts] or [Times].
type Column = columns.Column

// Numbers returns a column of quantities, in which NaN is a missing cell. It borrows the values.
func Numbers(name string, values []float64) Column {
	return Column{Name: name, Kind: columns.Number, Values: values}
}

// Levels returns a column of categories, in which the empty text is a level like any other. Letter case,
// needless spaces and the normal form of Unicode do not count, and "1", "1.0", "01" and "true" are one level. As a target, each text is a class.
func Levels(name string, cells []string) Column { return columns.OfTexts(name, cells) }

// Texts returns a column of free text, whose words count. If its cells share no words, a fit takes them for levels or identifiers.
func Texts(name string, cells []string) Column {
	column := columns.OfTexts(name, cells)
	column.Kind = columns.Text
	return column
}

// Times returns a column of instants, in which the zero Time is a missing cell. It borrows them.
//
// A model also sees their local time of day, day of the week and day of the year. If those
// of a fit share one zone, later ones are converted to that. Otherwise each keeps its own hour.
func Times(name string, cells []time.Time) Column { return columns.OfTimes(name, cells) }
