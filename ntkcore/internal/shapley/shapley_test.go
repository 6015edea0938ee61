package shapley

import (
	"slices"
	"testing"

	"fastntk/ntkcore/internal/testkit"
)

// valuesOf returns those of a game whose worth is a sum over sets of columns that are all present.
func valuesOf(columns int, terms map[float64][]int) []float64 {
	values := make([]float64, columns)
	credit := func(shares []Share, present func(column int) bool) {
		for worth, set := range terms {
			if !slices.ContainsFunc(set, func(column int) bool { return !present(column) }) {
				for _, share := range shares {
					values[share.Column] += share.Factor * worth
				}
			}
		}
	}
	design := New(columns, 3)
	credit(design.OfRow, func(int) bool { return true })
	for _, mixture := range design.Mixtures {
		credit(mixture.Shares, func(column int) bool { return slices.Contains(mixture.Columns, column) })
	}
	return values
}

// The columns of each term share its worth equally.
func TestValuesAreExactForFewColumnsAndForPairs(t *testing.T) {
	testkit.CheckClose(t, "few", valuesOf(4, map[float64][]int{9: {}, 6: {0, 1, 2}, 1: {0}}), []float64{3, 2, 2, 0}, 1e-12)
	testkit.CheckClose(t, "many", valuesOf(8, map[float64][]int{9: {}, 6: {0, 7}, 4: {0, 2}, 1: {3}}), []float64{5, 0, 2, 1, 0, 0, 0, 3}, 1e-12)
}
