package columns

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/cases"

	"fastntk/ntkcore/internal/linalg"
)

// isoLayouts are the ways to write a time in ISO 8601 that a level may have. Seconds may have a fraction.
var isoLayouts = []string{
	time.DateOnly,
	"2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z07:00",
}

// Level returns the name of the level that a text stands for. Letter case and needless spaces
// do not count; "1", "1.0", "01" and "true" are one level; and a time is one in any zone.
// Python's reader of cells gives the same names, so a model finds its levels in either language.
func Level(text string) string {
	text = cases.Fold().String(strings.Join(strings.Fields(text), " "))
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
			return timeLevel(Seconds(instant))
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
