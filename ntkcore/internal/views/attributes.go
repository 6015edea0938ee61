package views

import (
	"cmp"
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"strings"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// mostLevels is how many of a label's levels get a feature. The others still tell nodes apart in their joint labels.
const mostLevels = 128

// farthestNumber bounds a standardised attribute or descriptor.
const farthestNumber = 4

// attribute turns a label or a number, of nodes or of edges, into features.
type attribute struct {
	Name string       `json:"name"`
	Kind columns.Kind `json:"kind"`
	// Levels are a label's most frequent ones.
	Levels []string `json:"levels,omitempty"`
	// A number's feature is its standardised value, within ±farthestNumber, times Factor.
	Mean      float64 `json:"mean,omitempty"`
	Deviation float64 `json:"deviation,omitempty"`
	Factor    float64 `json:"factor,omitempty"`
}

func (a attribute) features() int {
	if a.Kind == columns.Category {
		return len(a.Levels)
	}
	return 1
}

// fitAttributes measures the columns. Together, k numbers count as √k labels.
func fitAttributes(job *ntkcore.Job, table []columns.Column) []attribute {
	job = job.Scope()
	defer job.Release()
	attributes, numbers := []attribute{}, 0.0
	for _, column := range table {
		a := attribute{Name: column.Name, Kind: column.Kind}
		if column.Kind == columns.Category {
			a.Levels = frequentLevels(column)
		} else {
			a.Mean, a.Deviation = knownMoments(job, linalg.Join(job, column.Values))
			numbers++
		}
		attributes = append(attributes, a)
	}
	for k, a := range attributes {
		if a.Kind != columns.Category {
			attributes[k].Factor = math.Pow(numbers, -0.25)
		}
	}
	return attributes
}

func frequentLevels(column columns.Column) []string {
	counts := map[string]int{}
	for _, place := range column.Places {
		counts[column.Levels[place]]++
	}
	levels := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return levels[:min(len(levels), mostLevels)]
}

// knownMoments returns the mean and the deviation of the finite values, and overwrites them. The deviation is 0 if they do not vary.
func knownMoments(job *ntkcore.Job, values []float64) (mean, deviation float64) {
	values = slices.DeleteFunc(values, func(value float64) bool { return !linalg.IsFinite(value) })
	if len(values) == 0 {
		return 0, 0
	}
	mean, deviation = gaussian.Moments(linalg.Column(values), 0, linalg.Ones(job, len(values)))
	if deviation < 1e-12*math.Abs(mean) {
		return mean, 0
	}
	return mean, deviation
}

// standardized returns a value within ±farthestNumber, or 0 if it is unknown or the deviation is 0.
func standardized(value, mean, deviation float64) float64 {
	if !linalg.IsFinite(value) || deviation == 0 {
		return 0
	}
	return min(max((value-mean)/deviation, -farthestNumber), farthestNumber)
}

// takeCells returns a copy of some rows of a table.
func takeCells(job *ntkcore.Job, table []columns.Column, rows []int) []columns.Column {
	table = slices.Clone(table)
	for k, column := range table {
		if column.Kind == columns.Category {
			table[k].Places = linalg.TakeInts(job, column.Places, rows)
		} else {
			table[k].Values = linalg.Take(job, column.Values, rows)
		}
	}
	return table
}

func hashOf(text string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return hash.Sum64()
}

// hashCells returns a hash of one row of a table, whatever the order of its columns.
func hashCells(table []columns.Column, row int) (sum uint64) {
	for _, column := range table {
		if column.Kind == columns.Category {
			sum += mix(hashOf(column.Name), hashOf(column.Levels[column.Places[row]]))
		} else {
			sum += mixAll(hashOf(column.Name), column.Values[row:row+1])
		}
	}
	return sum
}

// reader reads the fitted attributes from a table.
type reader struct {
	attributes []attribute
	table      []columns.Column // one for each attribute
	features   [][]int          // for each level of a label: its feature among the attribute's, or -1
	hashes     [][]uint64       // for each level of a label
	width      int
}

// newReader finds each attribute by its name and kind. The noun says whose they are.
func newReader(attributes []attribute, table []columns.Column, noun string) (reader, error) {
	r := reader{attributes: attributes}
	for _, a := range attributes {
		at := slices.IndexFunc(table, func(c columns.Column) bool { return c.Name == a.Name && c.Kind == a.Kind })
		if at < 0 {
			return reader{}, fault.Invalid("the %s lack the %s %s, which the model was fitted with; add it", noun, a.Kind, fault.Quoted(a.Name))
		}
		var features []int
		var hashes []uint64
		for _, level := range table[at].Levels {
			features, hashes = append(features, slices.Index(a.Levels, level)), append(hashes, hashOf(level))
		}
		r.table, r.features, r.hashes = append(r.table, table[at]), append(r.features, features), append(r.hashes, hashes)
		r.width += a.features()
	}
	return r, nil
}

// add adds the features of one row to dst, and returns a hash of all its labels.
func (r reader) add(dst []float64, row int) (hash uint64) {
	for k, a := range r.attributes {
		if a.Kind != columns.Category {
			dst[0] += a.Factor * standardized(r.table[k].Values[row], a.Mean, a.Deviation)
		} else {
			place := r.table[k].Places[row]
			if feature := r.features[k][place]; feature >= 0 {
				dst[feature]++
			}
			hash = mix(hash, r.hashes[k][place])
		}
		dst = dst[a.features():]
	}
	return hash
}

// warnOfNewLevels names the labels of which the table has no fitted level. In a few rows that may be chance, unless it holds for all labels.
func (r reader) warnOfNewLevels(job *ntkcore.Job, noun string) {
	const fewRows = 20
	var names []string
	labels, rows := 0, 0
	for k, a := range r.attributes {
		places := r.table[k].Places
		if len(places) == 0 || len(a.Levels) >= mostLevels {
			continue
		}
		labels, rows = labels+1, len(places)
		if !slices.ContainsFunc(places, func(place int) bool { return r.features[k][place] >= 0 }) {
			names = append(names, fault.Quoted(a.Name))
		}
	}
	if len(names) > 0 && (len(names) == labels || rows > fewRows) {
		job.Warnf(compute.Inaccurate, "None of the %s has a level of %s that the model was fitted with. "+
			"If they are not really new, spell them as they were then; letter case counts.", noun, strings.Join(names, " or "))
	}
}
