// Package items lets things of unequal size, such as graphs, pass wherever rows do.
//
// Each item is encoded as a list of numbers, and that list is a sparse row of Width columns.
package items

import (
	"math"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
)

// Width is the most numbers that an item can have.
const Width = 1 << 28

// Rows returns the table of these spellings.
func Rows(spellings [][]float64) (ntkcore.Data, error) {
	pattern := dataset.CSR{Features: Width, Starts: []int64{0}}
	var values []float64
	for _, spelling := range spellings {
		for column, value := range spelling {
			if value != 0 {
				pattern.Columns = append(pattern.Columns, int64(column))
				values = append(values, value)
			}
		}
		pattern.Starts = append(pattern.Starts, int64(len(values)))
	}
	return dataset.Sparse(pattern, values)
}

// Read returns the encoding of item i, in memory from job. It starts with this many whole
// numbers, from which length finds its whole length.
func Read(job *ntkcore.Job, x ntkcore.Data, i, counts int, length func(counts []float64) float64) ([]float64, error) {
	if !x.IsSparse() || x.Features() != Width {
		return nil, fault.Invalid("this kernel takes graphs or sequences, and not plain rows")
	}
	values, columns := x.Row(i, nil)
	header := make([]float64, counts)
	for at, column := range columns[:min(counts, len(columns))] {
		if column < int64(counts) {
			header[column] = values[at]
		}
	}
	size := length(header)
	for _, count := range header {
		if !(count >= 0 && count == math.Floor(count)) {
			size = -1
		}
	}
	if !(size >= float64(counts) && size <= Width) || len(columns) > 0 && float64(columns[len(columns)-1]) >= size {
		return nil, fault.Invalid("item %d is damaged, too large, or of another kind than this kernel takes", i)
	}
	spelling := job.Floats(int(size))
	for at, column := range columns {
		if spelling[column] = values[at]; math.IsNaN(values[at]) || math.IsInf(values[at], 0) {
			return nil, fault.Invalid("item %d contains NaN or infinity; impute or drop such values", i)
		}
	}
	return spelling, nil
}

// MirrorTile fills the upper triangle of a tile on the diagonal from the lower one.
func MirrorTile(t ntkcore.Tile) {
	for output := range t.Outputs {
		for i := range t.Rows {
			for j := range i {
				t.Row(output, j)[i] = t.Row(output, i)[j]
			}
		}
	}
}
