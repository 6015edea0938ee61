package ntkcore

import (
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
)

// ErrInvalid is matched, through errors.Is, by every error that bad arguments
// or data cause, results too large for float64 included.
var ErrInvalid = fault.ErrInvalid

// ErrMemory is matched by the error of a fit that would exceed its memory budget.
var ErrMemory = fault.ErrMemory

// Data is a table of rows, dense or sparse, that serves wherever a gonum matrix does.
type Data = dataset.Data

// Options says how to compute. Threads, unless 0, limits the goroutines. Backend, unless
// empty, is "avx512", "avx2", "neon" or "portable". The zero value is the fastest.
type Options = compute.Options

// Job is the setting in which a [Function] works. &Job{Context: ctx} is enough.
type Job = compute.Job

// Tile is a block of a kernel matrix, as the Scan of [Entries] shows it.
type Tile = engine.Tile

// Progress says how far a fit has come: in its Stage, Done of Total units. A Total of 0 is unknown.
type Progress = compute.Progress

// Warning reports a result that is usable, but worse than was asked for. Its Message names the remedy.
type Warning = compute.Warning
