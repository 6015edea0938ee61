// Package compute holds the setting of a piece of work: its threads, memory, progress and warnings.
package compute

import (
	"context"
	"fmt"
	"unsafe"

	"fastntk/ntkcore/internal/tile"
)

// Job is the setting of one piece of work: its context, its options, where its
// large arrays come from, and who hears of its progress. Only Context is required.
//
// A Job belongs to one goroutine, which is the only one to call its hooks.
type Job struct {
	Context    context.Context
	Options    Options
	Memory     Allocator // nil means Go's heap
	OnProgress func(Progress)
	OnWarning  func(Warning)

	lent [][]float64
}

// Allocator supplies the arrays that grow with the data. Running out of Go's
// heap ends the process, so a program that must survive that brings its own.
type Allocator interface {
	// Allocate returns size zeros. If it cannot, it panics, as make would.
	Allocate(size int) []float64
	// Free takes back what Allocate returned.
	Free(block []float64)
}

// Progress says how far one stage of a Job has come.
type Progress struct {
	Stage       string // such as "Tuning"
	Unit        string // what Done counts, such as "steps"
	Done, Total int    // Total is 0 if it is unknown, and may be an estimate that changes
	Note        string
}

// Warning reports a result that is usable, but worse than was asked for.
type Warning struct {
	Kind    WarningKind
	Message string // whole sentences, with the remedy
}

// WarningKind says what fell short.
type WarningKind int

const (
	Inaccurate  WarningKind = iota // an approximation missed its goal
	Singular                       // a matrix needed jitter
	Unconverged                    // an iteration stopped early
)

// smallArray is the size up to which arrays come from Go's heap in any case.
const smallArray = 1 << 16

// Floats returns size zeros, which stay valid until Release.
func (j *Job) Floats(size int) []float64 {
	if j.Memory == nil || size <= smallArray {
		return make([]float64, size)
	}
	block := j.Memory.Allocate(size)
	j.lent = append(j.lent, block)
	return block
}

// Ints is Floats for integers.
func (j *Job) Ints(size int) []int { return integers[int](j, size) }

// Int64s is Floats for int64.
func (j *Job) Int64s(size int) []int64 { return integers[int64](j, size) }

func integers[T int | int64](j *Job, size int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(j.Floats(size)))), size)
}

// Scope returns the same Job with no arrays of its own yet, for temporaries.
func (j *Job) Scope() *Job {
	scope := *j
	scope.lent = nil
	return &scope
}

// Release frees the arrays that came from this Job, though not from its scopes.
// Nothing that was built in them may be used afterwards.
func (j *Job) Release() {
	for _, block := range j.lent {
		j.Memory.Free(block)
	}
	j.lent = nil
}

// Adopt makes the arrays of one of its scopes the Job's own.
func (j *Job) Adopt(scope *Job) {
	j.lent = append(j.lent, scope.lent...)
	scope.lent = nil
}

// HoldWarnings keeps the Job's warnings back, and those of its later scopes, until the function that it returns is called.
func (j *Job) HoldWarnings() (release func()) {
	var held []Warning
	original := *j
	j.OnWarning = func(w Warning) { held = append(held, w) }
	return func() {
		for _, w := range held {
			original.Warnf(w.Kind, "%s", w.Message)
		}
	}
}

// Parallel runs do on ranges of at most size that cover 0 to n, on the Job's
// threads. It stops at the first error, panic or cancellation.
func (j *Job) Parallel(n, size int, do func(first, end int) error) error {
	return tile.Run(j.Context, Threads(j.Options), tile.Count(n, size), func(task int) error {
		return do(task*size, min((task+1)*size, n))
	})
}

// Report passes progress to OnProgress, if that is set.
func (j *Job) Report(progress Progress) {
	if j.OnProgress != nil {
		j.OnProgress(progress)
	}
}

// Warnf passes a warning to OnWarning, if that is set.
func (j *Job) Warnf(kind WarningKind, format string, args ...any) {
	if j.OnWarning != nil {
		j.OnWarning(Warning{kind, fmt.Sprintf(format, args...)})
	}
}
