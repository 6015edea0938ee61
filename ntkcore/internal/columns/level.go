package columns

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/words"
)

// isoLayouts are the ways to write a time in ISO 8601 that a level may have. Seconds may have a fraction.
var isoLayouts = []string{
	time.DateOnly,
	"2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z07:00",
}

// Level returns the name of the level that a text stands for. Letter case, needless spaces and the
// normal form of Unicode do not count; "1", "1.0", "01" and "true" are one level; and a time is one in any zone.
// Python's reader of cells gives the same names, so a model finds its levels in either language.
func Level(text string) string {
	text = words.Fold(text)
	switch {
	case text == "true":
		return "1"
	case text == "false":
		return "0"
	case text != "" && strings.Trim(text, "0123456789") == "":
		return cmp.Or(strings.TrimLeft(text, "0"), "0")
	}
	isDecimal := !strings.ContainsAny(text, "_x") // ParseFloat would also read 1_0 and 0x1p4
	if value, err := strconv.ParseFloat(text, 64); err == nil && isDecimal && linalg.IsFinite(value) {
		return shortest(value)
	}
	for _, layout := range isoLayouts {
		if instant, err := time.Parse(layout, strings.ToUpper(strings.Replace(text, " ", "T", 1))); err == nil {
			return timeLevel(seconds(instant))
		}
	}
	return text
}

// shortest writes a number as Python does, and a whole one without a fraction.
func shortest(value float64) string {
	switch {
	case value == 0:
		return "0"
	case value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 0, 64)
	case math.Abs(value) < 1e-4:
		return strconv.FormatFloat(value, 'e', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

func timeLevel(seconds float64) string {
	if seconds == math.Trunc(seconds) {
		return "time " + shortest(seconds) + ".0"
	}
	return "time " + shortest(seconds)
}

func levelsOf(texts []string) []string {
	levels := make([]string, len(texts))
	for k, text := range texts {
		levels[k] = Level(text)
	}
	return levels
}

// truthSpellings holds pairs of levels, for false and for true.
var truthSpellings = [][2]string{{"0", "1"}, {"no", "yes"}, {"n", "y"}, {"f", "t"}, {"off", "on"}}

// truthPositions returns the positions of every spelling of the truth values, if the levels
// are one such pair and at most two others, such as a missing and an unknown one.
func truthPositions(levels []string) map[string]int {
	for _, pair := range truthSpellings {
		if len(levels) > 4 || !slices.Contains(levels, pair[0]) || !slices.Contains(levels, pair[1]) {
			continue
		}
		positions := map[string]int{}
		for _, other := range truthSpellings {
			positions[other[0]], positions[other[1]] = slices.Index(levels, pair[0]), slices.Index(levels, pair[1])
		}
		return positions
	}
	return nil
}
