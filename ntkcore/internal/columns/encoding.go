package columns

import (
	"math"
	"strings"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
)

// Source is a column of the table that was fitted.
type Source struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
}

// Encoding is what a fit has found out about a table's columns.
type Encoding struct {
	Sources  []Source  `json:"columns"`
	Features []Feature `json:"features"` // the numeric ones first
}

// Learn returns the encoding that suits some rows of checked columns.
func Learn(job *ntkcore.Job, table []Column, rows []int) (Encoding, error) {
	var e Encoding
	var levels []Feature
	for k, column := range table {
		if err := job.Context.Err(); err != nil {
			return Encoding{}, err
		}
		source := Source{column.Name, column.Kind}
		if column.Kind != Identifier {
			own, isRarelyMissing := featuresOf(job, k, column, rows), column.isRarelyMissing(rows)
			for f := range own {
				own[f].IsRarelyMissing = isRarelyMissing
			}
			switch {
			case len(own) == 0:
				source.Kind = Constant
			case column.Kind == Category:
				levels = append(levels, own...)
			default:
				e.Features = append(e.Features, own...)
			}
		}
		e.Sources = append(e.Sources, source)
	}
	e.Features = append(e.Features, levels...)
	if len(e.Features) == 0 {
		return Encoding{}, fault.Invalid("with %d sample(s), every column of X is constant or an identifier, as %s is, so there is nothing to learn from. "+
			"If X comes from a file, check its separator", len(rows), fault.Quoted(table[0].Name))
	}
	return e, nil
}

// Check reports an error unless the features suit their sources, and the numeric ones come first.
func (e Encoding) Check() error {
	if len(e.Features) == 0 {
		return fault.Invalid("it has no features")
	}
	numeric := e.Numeric()
	for k, f := range e.Features {
		if f.Source < 0 || f.Source >= len(e.Sources) || !f.suits(e.Sources[f.Source].Kind) || (f.Part == LevelOf) != (k >= numeric) {
			return fault.Invalid("feature %d suits no column, or is out of order", k)
		}
	}
	return nil
}

// Numeric returns how many of the features are numeric.
func (e Encoding) Numeric() (count int) {
	for _, f := range e.Features {
		if f.Part != LevelOf {
			count++
		}
	}
	return count
}

// Match returns a column for each source, found by its name. Those that the model does not use may be lacking.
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
		matched[k] = table[at]
	}
	return matched, nil
}

// positionOf finds a name, or else the only one that differs from it in letter case or outer spaces. Failing that, it returns -1.
func positionOf(name string, table []Column) int {
	bare := func(name string) string { return strings.TrimSpace(strings.TrimLeft(name, "\ufeff")) }
	var similar []int
	for k, column := range table {
		if column.Name == name {
			return k
		}
		if strings.EqualFold(bare(column.Name), bare(name)) {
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
	x, err := e.EncodeFitted(job, table)
	for k, f := range e.Features {
		for i := 0; f.IsRarelyMissing && i < x.Rows; i++ {
			if table[f.Source].isMissing(i) {
				linalg.Row(x, i)[k] = math.NaN()
			}
		}
	}
	return x, err
}

// EncodeFitted is Encode for the table of the fit, in which the used rows have no unknown cell.
func (e Encoding) EncodeFitted(job *ntkcore.Job, table []Column) (linalg.Matrix, error) {
	rows, err := e.rowsOf(table)
	if err != nil {
		return linalg.Matrix{}, err
	}
	x := linalg.New(job, rows, len(e.Features))
	hadMissing := e.hadMissing()
	for k, f := range e.Features {
		if err := job.Context.Err(); err != nil {
			return linalg.Matrix{}, err
		}
		dst := linalg.Block(x, 0, k, rows, 1)
		if f.Part == LevelOf {
			f.encodeLevels(job, dst, table[f.Source])
		} else {
			f.encodeNumbers(dst, table[f.Source], hadMissing[f.Source])
		}
	}
	return x, nil
}

// rowsOf checks the columns that are in use, and returns their length.
func (e Encoding) rowsOf(table []Column) (int, error) {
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

// encodeLevels writes each cell's position among the levels, and warns if many cells are all new.
func (f Feature) encodeLevels(job *ntkcore.Job, dst linalg.Matrix, c Column) {
	const fewRows = 20
	positions := make(map[string]int, len(c.Levels)) // a prediction may have far fewer levels than the fit
	for _, level := range c.Levels {
		positions[level] = NewLevel
	}
	for position, level := range f.Levels {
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
	if hasLevel && areAllNew && c.Len() > fewRows {
		job.Warnf(compute.Inaccurate, "Column %s has none of the levels that the model was fitted with. "+
			"If they are not really new, spell them as they were then.", fault.Quoted(c.Name))
	}
}
