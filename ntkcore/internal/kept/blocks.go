package kept

import (
	"math"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
)

const (
	largestSide = 128  // a convolutional kernel keeps up to 350 kB for each image of a block
	blockCost   = 1e11 // multiply-adds: a few seconds between two reports of progress
)

// Gram writes a kernel's matrix on some rows to dst, by square blocks, and reports its progress.
func Gram(job *ntkcore.Job, kernel ntkcore.Function, entryCost float64, x ntkcore.Data, dst linalg.Matrix) error {
	job = job.Scope()
	defer job.Release()
	n := x.Len()
	progress := ntkcore.Progress{Stage: "Kernel matrix", Unit: "entries", Total: n * (n + 1) / 2}
	job.Report(progress)
	panels := int(min(math.Sqrt(blockCost/entryCost), largestSide)) / simd.Panel
	b := blocks{kernel: kernel, side: simd.Panel * max(panels, 1), dst: dst, mirror: true}
	b.onBlock = func(entries int) {
		progress.Done += entries
		job.Report(progress)
	}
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
