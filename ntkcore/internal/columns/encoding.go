package columns

import (
	"maps"
	"math"
	"slices"
	"strings"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/words"
)

// Source is a column of the table that was fitted.
type Source struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	Zone string `json:"zone,omitempty"` // as in a Column
}

// Encoding is what a fit has found out about a table's columns.
type Encoding struct {
	Sources  []Source  `json:"columns"`
	Features []Feature `json:"features"` // the numeric ones first
	// Group, unless nil, is the position of the feature whose levels are the groups of the fit.
	Group *int `json:"group,omitempty"`
	// Texts holds the projection of each column of text, by its position.
	Texts map[int]*words.Projection `json:"-"`
}

// Check reports an error unless the features suit their sources, and the numeric ones come first.
func (e Encoding) Check() error {
	if len(e.Features) == 0 {
		return fault.Invalid("it has no features")
	}
	numeric := e.Numeric()
	for k, f := range e.Features {
		if !e.hasSourceFor(k) || f.isLevel() != (k >= numeric) {
			return fault.Invalid("feature %d suits no column, or is out of order", k)
		}
	}
	if e.Group != nil && (*e.Group < numeric || *e.Group >= len(e.Features)) {
		return fault.Invalid("its group is no category")
	}
	for source, projection := range e.Texts {
		if source < 0 || source >= len(e.Sources) || e.Sources[source].Kind != Text || projection.Check() != nil {
			return fault.Invalid("column %d has no whole text", source)
		}
	}
	return nil
}

func (e Encoding) hasSourceFor(feature int) bool {
	f := e.Features[feature]
	switch {
	case f.Part == GroupOf:
		return f.Source == NoSource && feature > 0 && !f.IsRarelyMissing
	case f.Part == Words && (e.Texts[f.Source] == nil || f.Component < 0 || f.Component >= e.Texts[f.Source].Basis.Cols):
		return false
	}
	return f.Source >= 0 && f.Source < len(e.Sources) && f.suits(e.Sources[f.Source].Kind)
}

// Numeric returns how many of the features are numeric.
func (e Encoding) Numeric() (count int) {
	for _, f := range e.Features {
		if !f.isLevel() {
			count++
		}
	}
	return count
}

// Find returns the position of the feature that is this part of a column, or -1.
func (e Encoding) Find(source int, part Part) int {
	return slices.IndexFunc(e.Features, func(f Feature) bool { return f.Source == source && f.Part == part })
}

// Presence returns the test of whether an encoded row holds its own cell in a numeric feature, and not the fill.
func (e Encoding) Presence(feature int) func(row []float64) bool {
	mark := e.Find(e.Features[feature].Source, IsMissing)
	return func(row []float64) bool { return mark < 0 || row[mark] == 0 }
}

// Used returns the positions of the columns that are in use, and those of each one's features.
func (e Encoding) Used() (sources []int, features [][]int) {
	bySource := map[int][]int{}
	for k, f := range e.Features {
		bySource[f.Source] = append(bySource[f.Source], k)
	}
	for source := range e.Sources {
		if own := bySource[source]; own != nil {
			sources, features = append(sources, source), append(features, own)
		}
	}
	return sources, features
}

// Match returns a column for each source, found by its name, with any times in the fitted zone.
// Those that the model does not use may be lacking.
func (e Encoding) Match(table []Column) ([]Column, error) {
	matched := make([]Column, len(e.Sources))
	for k, source := range e.Sources {
		if !source.Kind.IsUsed() {
			continue
		}
		at := positionOf(source.Name, table)
		if at < 0 {
			return nil, fault.Invalid("the table lacks the column %s, which the model was fitted with. "+
				"Add it, with empty cells if its values are unknown", fault.Quoted(source.Name))
		}
		var err error
		if matched[k], err = table[at].inZone(source.Zone); err != nil {
			return nil, err
		}
		if source.Kind.hasTexts() && matched[k].Kind.hasTexts() { // a fit may take a text for a category
			matched[k].Kind = source.Kind
		}
	}
	return matched, nil
}

// positionOf finds a name, or else the only one that differs from it as two spellings of a level may. Failing that, it returns -1.
func positionOf(name string, table []Column) int {
	if at := slices.IndexFunc(table, func(column Column) bool { return column.Name == name }); at >= 0 {
		return at
	}
	bare := func(name string) string { return words.Fold(strings.TrimLeft(name, "\ufeff")) }
	wanted := bare(name)
	var similar []int
	for k, column := range table {
		if bare(column.Name) == wanted {
			similar = append(similar, k)
		}
	}
	if len(similar) != 1 {
		return -1
	}
	return similar[0]
}

// Encode returns the features of new rows, which have a column for each source. A missing cell
// is unknown, and so NaN, if the fit saw none or few in its column.
func (e Encoding) Encode(job *ntkcore.Job, table []Column) (linalg.Matrix, error) {
	x, err := e.encodeCells(job, table)
	if err != nil {
		return linalg.Matrix{}, err
	}
	numbers := map[int]linalg.Matrix{}
	for source, projection := range e.Texts {
		if numbers[source], err = projection.Project(job, table[source].Texts); err != nil {
			return linalg.Matrix{}, err
		}
	}
	for k, f := range e.Features {
		for i := 0; f.Part == Words && i < x.Rows; i++ {
			linalg.Row(x, i)[k] = linalg.Row(numbers[f.Source], table[f.Source].Places[i])[f.Component]
		}
		for i := 0; f.IsRarelyMissing && i < x.Rows; i++ {
			if table[f.Source].isMissing(i) {
				linalg.Row(x, i)[k] = math.NaN()
			}
		}
	}
	return x, nil
}

// encodeCells returns all features but those of words, and fills each missing cell if the fit saw one in its column.
func (e Encoding) encodeCells(job *ntkcore.Job, table []Column) (linalg.Matrix, error) {
	rows, err := e.RowsOf(table)
	if err != nil {
		return linalg.Matrix{}, err
	}
	x := linalg.New(job, rows, len(e.Features))
	hadMissing := e.hadMissing()
	for k, f := range e.Features {
		if err := job.Context.Err(); err != nil {
			return linalg.Matrix{}, err
		}
		switch dst := linalg.Block(x, 0, k, rows, 1); f.Part {
		case Words, GroupOf:
		case LevelOf:
			f.encodeLevels(job, dst, table[f.Source], e.Group != nil && *e.Group == k)
		default:
			f.encodeNumbers(dst, table[f.Source], hadMissing[f.Source])
		}
	}
	e.ForgetGroups(x)
	return x, nil
}

// ForgetGroups puts encoded rows into a new group, unless a column says which is theirs.
func (e Encoding) ForgetGroups(x linalg.Matrix) {
	if e.Group == nil || e.Features[*e.Group].Part != GroupOf {
		return
	}
	for i := range x.Rows {
		linalg.Row(x, i)[*e.Group] = NewLevel
	}
}

// RowsOf checks the columns that are in use, and returns their length.
func (e Encoding) RowsOf(table []Column) (int, error) {
	if len(table) != len(e.Sources) {
		return 0, fault.Invalid("the table has %d columns, but the model was fitted to %d", len(table), len(e.Sources))
	}
	rows := table[e.Features[0].Source].Len()
	for k, source := range e.Sources {
		if !source.Kind.IsUsed() {
			continue
		}
		if err := table[k].Check(rows); err != nil {
			return 0, err
		}
		if table[k].Kind != source.Kind {
			return 0, fault.Invalid("column %s is a %s, but the model was fitted to it as a %s; build it in that way",
				fault.Quoted(source.Name), table[k].Kind, source.Kind)
		}
	}
	if rows == 0 {
		return 0, fault.Invalid("the table has no rows")
	}
	return rows, nil
}

// hadMissing reports, for each column, whether the fit saw a missing number or time in it.
func (e Encoding) hadMissing() []bool {
	had := make([]bool, len(e.Sources))
	for _, f := range e.Features {
		if f.Part == IsMissing {
			had[f.Source] = true
		}
	}
	return had
}

func (f Feature) encodeNumbers(dst linalg.Matrix, c Column, hadMissing bool) {
	for i, value := range c.Values {
		encoded := f.ofNumber(value)
		if math.IsNaN(encoded) && hadMissing {
			encoded = f.Fill
		}
		dst.Data[i*dst.Stride] = encoded
	}
}

// encodeLevels writes each cell's position among the levels, and warns if many cells are all new, unless they are groups.
func (f Feature) encodeLevels(job *ntkcore.Job, dst linalg.Matrix, c Column, areGroups bool) {
	const fewRows = 20
	positions := make(map[string]int, len(c.Levels)) // a prediction may have far fewer levels than the fit
	for _, level := range c.Levels {
		positions[level] = NewLevel
	}
	maps.Copy(positions, truthPositions(f.Levels))
	for position, level := range slices.Backward(f.Levels) {
		if _, isWanted := positions[level]; isWanted {
			positions[level] = position
		}
	}
	areAllNew, hasLevel := true, false
	for i, place := range c.Places {
		position := positions[c.Levels[place]]
		dst.Data[i*dst.Stride] = float64(position)
		if position == NewLevel && c.Levels[place] == "" {
			dst.Data[i*dst.Stride] = math.NaN()
			continue
		}
		hasLevel = true
		areAllNew = areAllNew && position == NewLevel
	}
	if hasLevel && areAllNew && c.Len() > fewRows && !areGroups {
		job.Warnf(compute.Inaccurate, "Column %s has none of the levels that the model was fitted with. "+
			"If they are not really new, spell them as they were then.", fault.Quoted(c.Name))
	}
}
