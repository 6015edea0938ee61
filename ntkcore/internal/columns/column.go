// Package columns turns a table's named, typed columns into the finite numbers and the levels that its kernel takes.
package columns

import (
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
)

// Kind says what a column holds.
type Kind string

// The kinds of column. A model makes no use of the last two.
const (
	Number     Kind = "number"
	Time       Kind = "time"
	Category   Kind = "category"
	Text       Kind = "text"
	Constant   Kind = "constant"
	Identifier Kind = "identifier"
)

// IsUsed reports whether a model reads columns of this kind.
func (k Kind) IsUsed() bool { return k == Number || k == Time || k.hasTexts() }

func (k Kind) hasTexts() bool { return k == Category || k == Text }

// Column is one column of a table.
type Column struct {
	Name string
	Kind Kind
	// Values holds numbers, or times in seconds since 1970 on the local clock. NaN is a missing cell.
	Values []float64
	// Zone names that clock, as "Asia/Tokyo" or "+09:00" do. It is "" if the times have no zone, or several.
	Zone     string
	Instants []time.Time // unless nil, the times as they were given
	// The cell of a category or a text in row i is Texts[Places[i]], and counts as the level Levels[Places[i]].
	Texts, Levels []string
	Places        []int
}

// Len returns the number of cells.
func (c Column) Len() int {
	if c.Kind.hasTexts() {
		return len(c.Places)
	}
	return len(c.Values)
}

func (c Column) isMissing(row int) bool {
	if c.Kind.hasTexts() {
		return c.Levels[c.Places[row]] == ""
	}
	return math.IsNaN(c.Values[row])
}

// isRarelyMissing reports whether some of these rows lack a cell, but under 10, and under one in 10.
func (c Column) isRarelyMissing(rows []int) bool {
	count := 0
	for _, row := range rows {
		if c.isMissing(row) {
			count++
		}
	}
	return count > 0 && count < min(10, len(rows)/10)
}

// largest keeps the differences of numbers finite.
const largest = 1e300

// Check reports an error unless the column has this many cells, all usable.
func (c Column) Check(rows int) error {
	name := fault.Quoted(c.Name)
	if !c.Kind.IsUsed() {
		return fault.Invalid("column %s comes from none of Numbers, Levels, Texts and Times", name)
	}
	if c.Len() != rows {
		return fault.Invalid("column %s has %d cells, but the table has %d rows", name, c.Len(), rows)
	}
	for row, value := range c.Values {
		if math.Abs(value) > largest {
			return fault.Invalid("column %s has %g, in row %d. Replace an infinity, or a number beyond 1e300, with a smaller one or with NaN", name, value, row)
		}
	}
	if slices.ContainsFunc(c.Texts, func(text string) bool { return !utf8.ValidString(text) }) {
		return fault.Invalid("column %s has text that is not UTF-8; decode it first", name)
	}
	return linalg.CheckPositions(c.Places, len(c.Levels))
}

// OfTexts returns the category with these cells. Its distinct texts are sorted.
func OfTexts(name string, cells []string) Column {
	c := Column{Name: name, Kind: Category, Places: make([]int, len(cells))}
	c.Texts = slices.Compact(slices.Sorted(slices.Values(cells)))
	c.Levels = levelsOf(c.Texts)
	for i, cell := range cells {
		c.Places[i], _ = slices.BinarySearch(c.Texts, cell)
	}
	return c
}
