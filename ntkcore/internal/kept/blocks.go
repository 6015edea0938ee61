package kept

import (
	"math"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
)

// blockCost is the multiply-adds of a block: a few seconds between two reports of progress.
const blockCost = 1e11

// largestSide returns how many rows like x to prepare at a time. A convolutional kernel keeps up to 350 kB
// for each image. Graphs and sequences, which are sparse, take little, and each thread needs tiles of its own.
func largestSide(x ntkcore.Data) int {
	if x.IsSparse() {
		return 512
	}
	return 128
}

// BlockSide returns the side of the blocks in which to compute a matrix on rows like x.
func BlockSide(x ntkcore.Data, entryCost float64) int {
	panels := int(min(math.Sqrt(blockCost/entryCost), float64(largestSide(x)))) / simd.Panel
	return simd.Panel * max(panels, 1)
}

// CountEntries starts the progress of this many entries, and returns the function that adds some.
func CountEntries(job *ntkcore.Job, total int) func(entries int) {
	progress := ntkcore.Progress{Stage: "Kernel matrix", Unit: "entries", Total: total}
	job.Report(progress)
	return func(entries int) {
		progress.Done += entries
		job.Report(progress)
	}
}

// Gram writes a kernel's matrix on some rows to dst, by square blocks, and reports its progress.
func Gram(job *ntkcore.Job, kernel ntkcore.Function, entryCost float64, x ntkcore.Data, dst linalg.Matrix) error {
	job = job.Scope()
	defer job.Release()
	n := x.Len()
	b := blocks{kernel: kernel, side: BlockSide(x, entryCost), dst: dst, mirror: true, onBlock: CountEntries(job, n*(n+1)/2)}
	return b.within(job, selection{x, job.Sequence(n)})
}

// selection is some rows of a table.
type selection struct {
	table ntkcore.Data
	at    []int
}

func (s selection) slice(first, end int) selection { return selection{s.table, s.at[first:end]} }

func (s selection) take(job *ntkcore.Job, first, end int) ntkcore.Data {
	return s.table.Take(job, s.at[first:end])
}

// blocks computes the entries of selected rows and columns, and writes them to their places in dst.
type blocks struct {
	kernel  ntkcore.Function
	side    int
	dst     linalg.Matrix
	mirror  bool // whether each entry goes to its mirror image too
	onBlock func(entries int)
}

// between computes the entries of some rows with some columns.
func (b blocks) between(job *ntkcore.Job, rows, columns selection) error {
	if len(columns.at) == 0 {
		return nil
	}
	return job.InBlocks(len(rows.at), b.side, func(job *ntkcore.Job, first, end int) error {
		left, err := b.kernel.Prepare(job, rows.take(job, first, end))
		if err != nil {
			return err
		}
		return b.band(job, left, rows.at[first:end], columns)
	})
}

// within computes one triangle of the entries among some rows.
func (b blocks) within(job *ntkcore.Job, rows selection) error {
	return job.InBlocks(len(rows.at), b.side, func(job *ntkcore.Job, first, end int) error {
		left, err := b.kernel.Prepare(job, rows.take(job, first, end))
		if err != nil {
			return err
		}
		own := rows.at[first:end]
		if err := b.band(job, left, own, rows.slice(0, first)); err != nil {
			return err
		}
		return b.store(job, left, nil, own, own)
	})
}

func (b blocks) band(job *ntkcore.Job, left ntkcore.Prepared, rows []int, columns selection) error {
	return job.InBlocks(len(columns.at), b.side, func(job *ntkcore.Job, first, end int) error {
		right, err := b.kernel.Prepare(job, columns.take(job, first, end))
		if err != nil {
			return err
		}
		return b.store(job, left, right, rows, columns.at[first:end])
	})
}

// store computes one block. A nil right stands for left.
func (b blocks) store(job *ntkcore.Job, left, right ntkcore.Prepared, rows, columns []int) error {
	block := linalg.New(job, len(rows), len(columns))
	if err := (gaussian.Prior{Amplitude: 1}).Fill(job, left, right, block); err != nil {
		return err
	}
	if !linalg.AllFinite(block.Data) {
		return fault.Invalid("the kernel is not finite; check the kernel, and the rows for NaN")
	}
	for k, i := range rows {
		for l, value := range linalg.Row(block, k) {
			linalg.Row(b.dst, i)[columns[l]] = value
			if b.mirror {
				linalg.Row(b.dst, columns[l])[i] = value
			}
		}
	}
	entries := len(block.Data)
	if right == nil {
		entries = (entries + block.Rows) / 2
	}
	if b.onBlock != nil {
		b.onBlock(entries)
	}
	return nil
}
