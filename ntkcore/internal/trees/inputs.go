// Package trees gives a table's classes two further experts, for what kernels on single columns miss:
// boosted trees, and a forest of trees with random thresholds. Both also see differences and ratios of close columns.
package trees

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// Form says how an Input comes from its features.
type Form string

// The forms. The last two take a second feature.
const (
	Number     Form = "number"
	Level      Form = "level"
	Difference Form = "difference"
	Ratio      Form = "ratio"
)

const (
	binCount = 64 // one for each bit of a split's mask
	// Close columns have so many bins, and this correlation of their ranks.
	fewestFineBins, leastCorrelation = 10, 0.5
	mostPairs                        = 100
	mostSampled                      = 5000 // rows, which settle the bins and the pairs
)

// Input is a number or a level of each row, cut into bins.
type Input struct {
	Form    Form `json:"form"`
	Feature int  `json:"feature"`
	Other   int  `json:"other,omitempty"`
	// Edges rise, and a number's bin is how many lie below it. The last bin of a level takes all rare and new ones.
	Edges []float64 `json:"edges,omitempty"`
}

func (in *Input) isPair() bool { return in.Form == Difference || in.Form == Ratio }

func (in *Input) value(row []float64) float64 {
	const largest = 1e300
	value := row[in.Feature]
	switch {
	case in.Form == Difference:
		return value - row[in.Other]
	case in.Form == Ratio && value != 0:
		return min(max(value/row[in.Other], -largest), largest)
	}
	return value
}

func (in *Input) bin(row []float64) uint8 {
	value := in.value(row)
	if in.Form != Level {
		below, _ := slices.BinarySearch(in.Edges, value)
		return uint8(below)
	}
	if value < 0 || value >= binCount {
		return binCount - 1
	}
	return uint8(value)
}

// cut puts the edges halfway between neighbouring values, at about equal shares of some rows.
func (in *Input) cut(rows linalg.Matrix) {
	values := make([]float64, rows.Rows)
	for i := range values {
		values[i] = in.value(linalg.Row(rows, i))
	}
	slices.Sort(values)
	hasRoomForAll := len(slices.Compact(slices.Clone(values))) <= binCount
	next := 0
	for i := 1; i < len(values) && len(in.Edges) < binCount-1; i++ {
		if values[i] > values[i-1] && (hasRoomForAll || i >= next) {
			in.Edges = append(in.Edges, values[i-1]/2+values[i]/2)
			next = i + (len(values)-i)/(binCount-len(in.Edges))
		}
	}
}

// inputsFor returns those of rows in random order, whose first features are numeric. It leaves one feature out, unless that is -1.
func inputsFor(job *ntkcore.Job, x linalg.Matrix, numeric, ignored int) (inputs []Input, err error) {
	sample := linalg.Rows(x, 0, min(x.Rows, mostSampled))
	for feature := range x.Cols {
		if feature < numeric {
			inputs = append(inputs, Input{Form: Number, Feature: feature})
		} else if feature != ignored {
			inputs = append(inputs, Input{Form: Level, Feature: feature})
		}
	}
	if err := job.ForEach(numeric, 4, func(k int) { inputs[k].cut(sample) }); err != nil {
		return nil, err
	}
	var pairs []Input
	for _, pair := range closePairs(job, sample, inputs[:numeric]) {
		pairs = append(pairs, Input{Form: Difference, Feature: pair.first, Other: pair.second}, Input{Form: Ratio, Feature: pair.first, Other: pair.second})
	}
	err = job.ForEach(len(pairs), 4, func(k int) { pairs[k].cut(sample) })
	return append(inputs, pairs...), err
}

type pair struct {
	first, second int
	correlation   float64 // its size
}

// closePairs returns the features whose bins correlate most, up to two pairs for each feature.
func closePairs(job *ntkcore.Job, rows linalg.Matrix, numbers []Input) (pairs []pair) {
	job = job.Scope()
	defer job.Release()
	fine := slices.DeleteFunc(slices.Clone(numbers), func(in Input) bool { return len(in.Edges) < fewestFineBins })
	ranks, correlations := linalg.New(job, len(fine), rows.Rows), linalg.New(job, len(fine), len(fine))
	for k := range fine {
		own := linalg.Row(ranks, k)
		for i := range own {
			own[i] = float64(fine[k].bin(linalg.Row(rows, i)))
		}
		floats.AddConst(-linalg.Mean(own), own)
		floats.Scale(1/cmp.Or(floats.Norm(own, 2), 1), own)
	}
	linalg.AddSquare(correlations, 1, blas.NoTrans, ranks)
	for a := range fine {
		for b := a + 1; b < len(fine); b++ {
			// Rounding, which differs by BLAS, must not reorder equal ones.
			if size := math.Round(1e9*math.Abs(linalg.Row(correlations, a)[b])) / 1e9; size > leastCorrelation {
				pairs = append(pairs, pair{fine[a].Feature, fine[b].Feature, size})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(b.correlation, a.correlation) })
	return pairs[:min(len(pairs), 2*len(fine), mostPairs)]
}

// binned holds the bins of some rows, input by input.
type binned struct {
	inputs []Input
	bins   [][]uint8
	counts []int // of the bins that each input has
}

func binAll(job *ntkcore.Job, inputs []Input, x linalg.Matrix) (binned, error) {
	b := binned{inputs, make([][]uint8, len(inputs)), make([]int, len(inputs))}
	return b, job.ForEach(len(inputs), 4, func(k int) {
		b.bins[k] = make([]uint8, x.Rows)
		for i := range x.Rows {
			b.bins[k][i] = inputs[k].bin(linalg.Row(x, i))
		}
		b.counts[k] = int(slices.Max(b.bins[k])) + 1
	})
}
