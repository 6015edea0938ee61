package ensemble

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/linalg"
)

// A row with unknown cells is predicted as the mixture of its completions, each with those cells of another training
// row, its donor. The donors are the training rows that are nearest in the known cells.
const (
	donors         = 32
	mostCandidates = 2000
	levelDistance  = 1.5 // between unequal levels, in mean deviations of a number
	mostDistance   = 2.0 // in one feature
)

// completions holds complete rows. Those of row i of a prediction lie from starts[i] up to starts[i+1].
type completions struct {
	x      linalg.Matrix
	starts []int
}

// of returns the values of row i's completions.
func (c completions) of(values []float64, i int) []float64 { return values[c.starts[i]:c.starts[i+1]] }

// eachCompleted shows visit the completions of a few encoded rows at a time.
func (m *Model) eachCompleted(job *ntkcore.Job, x linalg.Matrix, visit func(job *ntkcore.Job, first, end int, c completions) error) error {
	size := compute.BlockRows(24*max(len(m.Classes), 1) + x.Cols)
	if floats.HasNaN(x.Data) {
		size = max(size/donors, 1)
	}
	return job.InBlocks(x.Rows, size, func(job *ntkcore.Job, first, end int) error {
		c, err := m.complete(job, linalg.Rows(x, first, end))
		if err != nil {
			return err
		}
		return visit(job, first, end, c)
	})
}

func (m *Model) complete(job *ntkcore.Job, x linalg.Matrix) (completions, error) {
	if !floats.HasNaN(x.Data) {
		return completions{x, job.Sequence(x.Rows + 1)}, nil
	}
	rows := m.Rows.Slice(0, min(m.Rows.Len(), mostCandidates)) // they are in random order
	candidates := linalg.Shaped(rows.Len(), x.Cols, rows.Dense(job))
	c := completions{starts: job.Ints(x.Rows + 1)}
	for i := range x.Rows {
		c.starts[i+1] = c.starts[i] + 1
		if floats.HasNaN(linalg.Row(x, i)) {
			c.starts[i+1] = c.starts[i] + min(candidates.Rows, donors)
		}
	}
	c.x = linalg.New(job, c.starts[x.Rows], x.Cols)
	units := meanDeviations(candidates, m.Encoding.Numeric())
	return c, job.ForEach(x.Rows, 16, func(i int) {
		row, own := linalg.Row(x, i), linalg.Rows(c.x, c.starts[i], c.starts[i+1])
		if !floats.HasNaN(row) {
			copy(own.Data, row)
			return
		}
		for k, donor := range nearestFirst(candidates, row, units)[:own.Rows] {
			for feature, value := range row {
				if math.IsNaN(value) {
					value = linalg.Row(candidates, donor)[feature]
				}
				linalg.Row(own, k)[feature] = value
			}
		}
	})
}

// meanDeviations returns the mean absolute deviation of each of the first features, which are numeric.
func meanDeviations(rows linalg.Matrix, numeric int) []float64 {
	means, deviations := linalg.ColumnSums(rows), make([]float64, numeric)
	for i := range rows.Rows {
		for feature, value := range linalg.Row(rows, i)[:numeric] {
			deviations[feature] += math.Abs(value-means[feature]/float64(rows.Rows)) / float64(rows.Rows)
		}
	}
	return deviations
}

// nearestFirst orders the candidates by their distance from a row's known cells. Units has one for each numeric feature.
func nearestFirst(candidates linalg.Matrix, row, units []float64) []int {
	distances, order := make([]float64, candidates.Rows), make([]int, candidates.Rows)
	for i := range distances {
		order[i] = i
		for feature, other := range linalg.Row(candidates, i) {
			switch difference := math.Abs(row[feature] - other); {
			case !(difference > 0): // equal, or unknown
			case feature < len(units):
				distances[i] += min(difference/units[feature], mostDistance)
			default:
				distances[i] += levelDistance
			}
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(distances[a], distances[b]), a-b) })
	return order
}
