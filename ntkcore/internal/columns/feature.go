package columns

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/robust"
)

// Part says what a Feature takes from its column.
type Part string

// The parts of a column, apart from a time's place in each of the cycles.
const (
	Value     Part = "value"
	IsMissing Part = "missing"
	Words     Part = "words"
	LevelOf   Part = "level"
	// GroupOf comes from no column. It is the group of a fitted row, and a new level in every prediction.
	GroupOf Part = "group"
)

const (
	day    = 86_400.0
	monday = 4 * day // after 1 January 1970
	// leastCycles is how often the times must cover a cycle for their place in it to count.
	leastCycles = 1.5
)

type cycle struct {
	part   Part
	length float64
}

var cycles = []cycle{{"time of day", day}, {"day of week", 7 * day}, {"day of year", 365.2425 * day}}

// NewLevel is the value of a level that the fit did not see.
const NewLevel = -1

// NoSource is the Source of the part GroupOf.
const NoSource = -1

// Feature is one column as the kernel sees it. A table's column gives none, one or several.
type Feature struct {
	Source int      `json:"column"` // the position of that column
	Part   Part     `json:"part"`
	Fill   float64  `json:"fill"`             // in the place of a missing number
	Levels []string `json:"levels,omitempty"` // the frequent ones first
	// Component says which of a text's numbers the part Words is.
	Component int `json:"component,omitempty"`
	// IsRarelyMissing says that the fit saw missing cells in the column, but too few to learn what they mean.
	IsRarelyMissing bool `json:"rarely_missing,omitempty"`
}

func (f Feature) isLevel() bool { return f.Part == LevelOf || f.Part == GroupOf }

// ofNumber returns the feature of a number or a time, or NaN if it takes the Fill.
func (f Feature) ofNumber(value float64) float64 {
	switch {
	case f.Part == Value:
		return value
	case f.Part == IsMissing && math.IsNaN(value):
		return 1
	case f.Part == IsMissing:
		return 0
	}
	length := cycles[cycleOf(f.Part)].length
	place := math.Mod(value-monday, length)
	if place < 0 {
		place += length
	}
	return place
}

// cycleOf returns the position of a part among the cycles, or -1.
func cycleOf(part Part) int {
	return slices.IndexFunc(cycles, func(c cycle) bool { return c.part == part })
}

// suits reports whether a column of this kind has the feature's part.
func (f Feature) suits(kind Kind) bool {
	switch f.Part {
	case LevelOf:
		return kind == Category
	case Words:
		return kind == Text
	case Value, IsMissing:
		return kind == Number || kind == Time
	}
	return kind == Time && cycleOf(f.Part) >= 0
}

// featuresOf returns those features of a column that vary among some of its rows.
func featuresOf(job *ntkcore.Job, source int, c Column, rows []int) []Feature {
	if c.Kind == Category {
		return levelFeatures(source, c, rows)
	}
	job = job.Scope()
	defer job.Release()
	scratch := job.Floats(len(rows))
	present := func(f Feature) []float64 {
		values := scratch[:0]
		for _, row := range rows {
			if value := f.ofNumber(c.Values[row]); !math.IsNaN(value) {
				values = append(values, value)
			}
		}
		return values
	}
	parts, covered := []Part{Value, IsMissing}, span(present(Feature{Part: Value}))
	for _, cycle := range cycles {
		if c.Kind == Time && covered >= leastCycles*cycle.length {
			parts = append(parts, cycle.part)
		}
	}
	var features []Feature
	for _, part := range parts {
		if values := present(Feature{Part: part}); span(values) > 0 {
			features = append(features, Feature{Source: source, Part: part, Fill: robust.SortedMedian(values)})
		}
	}
	return features
}

func span(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return floats.Max(values) - floats.Min(values)
}

func levelFeatures(source int, c Column, rows []int) []Feature {
	perText := make([]int, len(c.Levels))
	for _, row := range rows {
		perText[c.Places[row]]++
	}
	counts := map[string]int{}
	for text, count := range perText {
		if count > 0 {
			counts[c.Levels[text]] += count
		}
	}
	if len(counts) < 2 {
		return nil
	}
	levels := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return []Feature{{Source: source, Part: LevelOf, Levels: levels}}
}
