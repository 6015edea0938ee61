package columns

import (
	"fmt"
	"slices"
	"strings"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/words"
)

// Sample is the rows of a table that a fit uses. Its other fields have an entry or a row for each of those.
type Sample struct {
	Rows    []int
	Weights []float64
	Y       linalg.Matrix // the standardised targets, which only text needs
	Groups  []int         // unless nil, numbered from 0 on without a gap
}

// Learn returns the encoding that suits a sample of checked columns, in memory from lasting, and the sample's features.
func Learn(lasting, job *ntkcore.Job, table []Column, sample Sample) (Encoding, linalg.Matrix, error) {
	l := learner{Encoding{Texts: map[int]*words.Projection{}}, sample, map[int]linalg.Matrix{}}
	table = slices.Clone(table)
	for k := range table {
		if err := job.Context.Err(); err != nil {
			return Encoding{}, linalg.Matrix{}, err
		}
		if table[k].Kind == Text {
			table[k] = table[k].asWordsOrCodes(job, sample.Rows)
		}
		if err := l.add(lasting, job, table[k]); err != nil {
			return Encoding{}, linalg.Matrix{}, err
		}
	}
	if len(l.Features) == 0 {
		return Encoding{}, linalg.Matrix{}, fault.Invalid("with %d sample(s), every column of X is constant or an identifier, as %s is, so there is nothing to learn from. "+
			"If X comes from a file, check its separator", len(sample.Rows), fault.Quoted(table[0].Name))
	}
	numbers := slices.DeleteFunc(slices.Clone(l.Features), Feature.isLevel)
	l.Features = append(numbers, slices.DeleteFunc(l.Features, func(f Feature) bool { return !f.isLevel() })...)
	if sample.Groups != nil {
		l.addGroup(table)
	}
	x, err := l.encodeSample(job, table)
	return l.Encoding, x, err
}

// learner is an Encoding in the making.
type learner struct {
	Encoding
	sample Sample
	// fittedWords holds the numbers of the sample's texts, by their column.
	fittedWords map[int]linalg.Matrix
}

// add takes the next column.
func (l *learner) add(lasting, job *ntkcore.Job, c Column) (err error) {
	position, source := len(l.Sources), Source{c.Name, c.Kind, c.Zone}
	var own []Feature
	switch c.Kind {
	case Identifier:
	case Text:
		own, err = l.wordFeatures(lasting, job, position, c)
	default:
		own = featuresOf(job, position, c, l.sample.Rows)
		isRarelyMissing := c.isRarelyMissing(l.sample.Rows)
		for k := range own {
			own[k].IsRarelyMissing = isRarelyMissing
		}
	}
	if len(own) == 0 && c.Kind != Identifier {
		source.Kind = Constant
		delete(l.Texts, position)
	}
	l.Sources = append(l.Sources, source)
	l.Features = append(l.Features, own...)
	return err
}

// distinctTexts returns those of some rows, folded and sorted, and each row's position among them.
func (c Column) distinctTexts(job *ntkcore.Job, rows []int) (texts []string, places []int) {
	folded := make([]string, len(c.Texts))
	places = linalg.TakeInts(job, c.Places, rows)
	for _, place := range linalg.SortedDistinct(job, places) {
		folded[place] = words.Fold(c.Texts[place])
		texts = append(texts, folded[place])
	}
	slices.Sort(texts)
	texts = slices.Compact(texts)
	for i, place := range places {
		places[i], _ = slices.BinarySearch(texts, folded[place])
	}
	return texts, places
}

// asWordsOrCodes returns a column of text as it is if its cells share words. Otherwise
// they are levels or, if nine in ten of those that are present differ, identifiers.
func (c Column) asWordsOrCodes(job *ntkcore.Job, rows []int) Column {
	texts, places := c.distinctTexts(job, rows)
	present := linalg.Where(job, len(places), func(i int) bool { return texts[places[i]] != "" })
	switch {
	case words.AreShared(texts):
	case len(present) > 0 && 10*len(texts) >= 9*len(present):
		c.Kind = Identifier
	default:
		c.Kind, c.Levels = Category, levelsOf(c.Texts)
	}
	return c
}

func (l *learner) wordFeatures(lasting, job *ntkcore.Job, source int, c Column) (features []Feature, err error) {
	texts, places := c.distinctTexts(job, l.sample.Rows)
	corpus := words.Corpus{Texts: texts, Originals: gaussian.Originals{Places: places, Y: l.sample.Y, Weights: l.sample.Weights}, Groups: l.sample.Groups}
	projection, numbers, err := words.Fit(lasting, job, corpus)
	if err != nil {
		return nil, err
	}
	l.Texts[source], l.fittedWords[source] = projection, numbers
	for component := range numbers.Cols {
		if span(linalg.TakeColumns(job, numbers, component).Data) > 0 {
			features = append(features, Feature{Source: source, Part: Words, Component: component})
		}
	}
	return features, nil
}

// addGroup finds the category whose levels are the groups, or else adds a feature for those.
func (l *learner) addGroup(table []Column) {
	position := slices.IndexFunc(l.Features, func(f Feature) bool {
		if f.Part != LevelOf || len(f.Levels) != slices.Max(l.sample.Groups)+1 {
			return false
		}
		c, levels := table[f.Source], map[int]string{}
		for i, row := range l.sample.Rows {
			level := c.Levels[c.Places[row]]
			if earlier, isSeen := levels[l.sample.Groups[i]]; isSeen && earlier != level {
				return false
			}
			levels[l.sample.Groups[i]] = level
		}
		return true
	})
	if position < 0 {
		position = len(l.Features)
		l.Features = append(l.Features, Feature{Source: NoSource, Part: GroupOf})
	}
	l.Group = &position
}

// encodeSample returns the features of the sample, which have no unknown cell.
func (l *learner) encodeSample(job *ntkcore.Job, table []Column) (linalg.Matrix, error) {
	x, err := l.encodeCells(job, table)
	if err != nil {
		return linalg.Matrix{}, err
	}
	if len(l.sample.Rows) < x.Rows {
		x = linalg.TakeRows(job, x, l.sample.Rows)
	}
	for k, f := range l.Features {
		for i := 0; f.Part == Words && i < x.Rows; i++ {
			linalg.Row(x, i)[k] = linalg.Row(l.fittedWords[f.Source], i)[f.Component]
		}
		for i := 0; f.Part == GroupOf && i < x.Rows; i++ {
			linalg.Row(x, i)[k] = float64(l.sample.Groups[i])
		}
	}
	return x, nil
}

// WarnOfUnused names the columns of the fitted table that the encoding leaves out, with the reasons.
func (e Encoding) WarnOfUnused(job *ntkcore.Job, table []Column) {
	var reasons, clauses []string
	names := map[string][]string{}
	for k, source := range e.Sources {
		if source.Kind.IsUsed() {
			continue
		}
		reason := table[k].whyUnused(source.Kind)
		if names[reason] == nil {
			reasons = append(reasons, reason)
		}
		names[reason] = append(names[reason], fault.Quoted(source.Name))
	}
	for _, reason := range reasons {
		clauses = append(clauses, fmt.Sprintf("%s (%s)", strings.Join(names[reason], ", "), reason))
	}
	if len(clauses) > 0 {
		job.Warnf(compute.Inaccurate, "The fit leaves out these columns: %s. Convert any that should count, and drop the others.", strings.Join(clauses, "; "))
	}
}

func (c Column) whyUnused(kind Kind) string {
	switch {
	case kind == Identifier && c.Kind == Text:
		return "an identifier: nearly every row has its own cell, and no shared word tells them apart"
	case kind == Identifier:
		return "an identifier: it only tells copies of a row apart"
	}
	for row := range c.Len() {
		if !c.isMissing(row) {
			return "constant"
		}
	}
	return "empty"
}
