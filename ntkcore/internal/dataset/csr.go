package dataset

import "fastntk/ntkcore/internal/fault"

// CSR is the pattern of a sparse matrix: row i has its entries in the columns
// Columns[Starts[i]:Starts[i+1]], which increase strictly.
type CSR struct {
	Features        int
	Starts, Columns []int64
}

// CheckShape makes the checks that take constant time.
func (p CSR) CheckShape() error {
	rows := len(p.Starts) - 1
	if rows < 0 || p.Starts[0] != 0 || p.Starts[rows] != int64(len(p.Columns)) {
		return fault.Invalid("the sparse matrix is damaged: its row pointers do not span its entries")
	}
	if p.Features < 0 || int64(p.Features) > maxSparseFeatures {
		return fault.Invalid("a sparse matrix can have at most 2^45 features, not %d", p.Features)
	}
	return nil
}

// CheckEntries checks the rest, and that there is a value for each entry.
func (p CSR) CheckEntries(values []float64) error {
	if len(values) != len(p.Columns) {
		return fault.Invalid("the sparse matrix is damaged: it needs one value per column index")
	}
	for i := range len(p.Starts) - 1 {
		from, to := p.Starts[i], p.Starts[i+1]
		if from < 0 || to < from || to > int64(len(p.Columns)) {
			return fault.Invalid("the sparse matrix is damaged: bad row pointers at row %d", i)
		}
		previous := int64(-1)
		for _, column := range p.Columns[from:to] {
			if column <= previous || column >= int64(p.Features) {
				return fault.Invalid("the sparse matrix is damaged: row %d has columns out of order or range", i)
			}
			previous = column
		}
	}
	return nil
}

// maxSparseFeatures keeps the keys of the engine's sparse rows exact in a float64.
const maxSparseFeatures = 1 << 45
