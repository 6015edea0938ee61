// Package shapley says at which mixtures of a row and a background row to evaluate a
// function, and how its values there add up to each column's Shapley value.
//
// The value of a set of columns is the function's mean over the background rows, with those columns taken from the row.
package shapley

import (
	"math/bits"

	"gonum.org/v1/gonum/stat/combin"

	"fastntk/ntkcore/internal/gaussian"
)

// Share is a factor with which a value of the function counts for a column.
type Share struct {
	Column int
	Factor float64
}

// Mixture is a background row with some columns, but not all, taken from the row.
type Mixture struct {
	Background int
	Columns    []int
	Shares     []Share
}

// Design gives values that add up to the function at the row, less its mean over the background.
type Design struct {
	Mixtures []Mixture
	OfRow    []Share // of the function at the row itself
}

const (
	// MostExact is the most columns whose values are exact.
	MostExact = 6
	// wantedMixtures is about how many a design has, unless the columns or the background rows are many.
	wantedMixtures = 512
)

// Backgrounds returns how many background rows suit this many columns.
func Backgrounds(columns int) int {
	if columns <= MostExact {
		return min(2*wantedMixtures>>columns, 128)
	}
	return max(wantedMixtures/(2*columns), 8)
}

// New returns a design. Beyond MostExact columns it follows random orders of them, each also in
// reverse, which is exact for a function whose columns interact only in pairs.
func New(columns, backgrounds int) (d Design) {
	if columns <= MostExact {
		for background := range backgrounds {
			d.addAllSets(columns, background, 1/float64(backgrounds))
		}
		return d
	}
	source := gaussian.Seed(0).Source()
	pairs := backgrounds * max(Backgrounds(columns)/backgrounds, 1)
	for pair := range pairs {
		forwards, backwards := source.Perm(columns), make([]int, columns)
		for k, column := range forwards {
			backwards[columns-1-k] = column
		}
		d.addOrder(forwards, pair%backgrounds, 0.5/float64(pairs))
		d.addOrder(backwards, pair%backgrounds, 0.5/float64(pairs))
	}
	return d
}

// addOrder credits each column with the change that it makes after those before it.
func (d *Design) addOrder(order []int, background int, weight float64) {
	for size, next := range order {
		shares := []Share{{next, -weight}}
		if size > 0 {
			shares = append(shares, Share{order[size-1], weight})
		}
		d.Mixtures = append(d.Mixtures, Mixture{background, order[:size], shares})
	}
	d.OfRow = append(d.OfRow, Share{order[len(order)-1], weight})
}

func (d *Design) addAllSets(columns, background int, weight float64) {
	// chance is that with which a column comes right after a given set of this size.
	chance := func(size int) float64 { return weight / float64(columns*combin.Binomial(columns-1, size)) }
	for set := range uint(1)<<columns - 1 {
		mixture, size := Mixture{Background: background}, bits.OnesCount(set)
		for column := range columns {
			if set>>column&1 == 1 {
				mixture.Columns = append(mixture.Columns, column)
				mixture.Shares = append(mixture.Shares, Share{column, chance(size - 1)})
			} else {
				mixture.Shares = append(mixture.Shares, Share{column, -chance(size)})
			}
		}
		d.Mixtures = append(d.Mixtures, mixture)
	}
	for column := range columns {
		d.OfRow = append(d.OfRow, Share{column, chance(columns - 1)})
	}
}
