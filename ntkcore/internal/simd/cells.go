package simd

// BlockCells is how many columns [Lanes.MultiplyCells] takes at once.
const BlockCells = 6

const cellTermsPerPass = 64

// Cells is a matrix of cells, and so one matrix of numbers in each lane. Its steps count in words.
type Cells struct {
	Data                []float64
	RowStep, ColumnStep int
}

// T returns its transpose.
func (m Cells) T() Cells { return Cells{m.Data, m.ColumnStep, m.RowStep} }

// At returns one cell.
func (m Cells) At(i, j int) *[Cell]float64 {
	return (*[Cell]float64)(m.Data[i*m.RowStep+j*m.ColumnStep:])
}

// CopyCell copies the first cell of src to dst.
func CopyCell(dst, src []float64) {
	cell := *(*[Cell]float64)(src) // by way of a variable, it takes no call
	*(*[Cell]float64)(dst) = cell
}

// CellWork is scratch space for MultiplyCells.
type CellWork [cellTermsPerPass * BlockCells * Cell]float64

// MultiplyCells sets (or adds to) c, which is rows × columns, the product of a and b in each lane.
// The cells of a row of c lie side by side, and it has room for whole blocks, whose spare columns get any numbers.
func (l Lanes) MultiplyCells(c, a, b Cells, rows, columns, terms int, accumulate bool, work *CellWork) {
	if c.ColumnStep != Cell || min(rows, columns, terms) < 1 || min(c.RowStep, a.RowStep, a.ColumnStep) < 0 {
		panic("simd: bad matrices")
	}
	_ = a.At(rows-1, terms-1)
	for k := 0; k < terms; k += cellTermsPerPass {
		count, flag := min(cellTermsPerPass, terms-k), k
		if accumulate {
			flag = 1
		}
		for j := 0; j < columns; j += BlockCells {
			for term := range count {
				packed, from := work[term*BlockCells*Cell:][:BlockCells*Cell], b.Data[(k+term)*b.RowStep+j*b.ColumnStep:]
				if present := min(BlockCells, columns-j); b.ColumnStep == Cell {
					copy(packed, from[:present*Cell])
				} else {
					for column := range present {
						CopyCell(packed[column*Cell:], from[column*b.ColumnStep:])
					}
				}
			}
			_ = c.At(rows-1, j+BlockCells-1)
			l.routines.cellProduct(&c.At(0, j)[0], c.RowStep, &a.At(0, k)[0], a.RowStep, a.ColumnStep, &work[0], count, rows, flag)
		}
	}
}

func cellProductPortable[T float](c *float64, ldc int, a *float64, aRow, aTerm int, b *float64, terms, rows, accumulate int) {
	for i := range rows {
		sums := cells[T](wordAt(c, i*ldc), BlockCells)
		if accumulate == 0 {
			clear(sums)
		}
		for k := range terms {
			left := cells[T](wordAt(a, i*aRow+k*aTerm), 1)
			for at, right := range cells[T](wordAt(b, k*BlockCells*Cell), BlockCells) {
				sums[at] += left[at%len(left)] * right
			}
		}
	}
}

// AddToCell adds a number to all lanes of a cell.
func (p Precision) AddToCell(cell *[Cell]float64, value float64) {
	if !p.Single {
		for lane := range cell {
			cell[lane] += value
		}
		return
	}
	for lane := range Floats(cell[:]) {
		Floats(cell[:])[lane] += float32(value)
	}
}
