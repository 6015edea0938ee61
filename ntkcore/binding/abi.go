package binding

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"unsafe"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// Arg is one tagged argument. It has the layout of fastntk_arg in cabi/abi.h.
type Arg struct {
	kind    argKind
	integer int64 // an int, or the number of elements at data
	real    float64
	data    unsafe.Pointer
}

type argKind int64

const (
	intArg argKind = iota
	floatArg
	textArg // bytes
	floatsArg
	intsArg
)

// Status is what a call returns. All but the first come with a message.
type Status int

const (
	succeeded Status = iota
	invalidInput
	cancelled
	failed
	singular
	outOfMemory
	fileNotFound
	notPermitted
	fileFailed
)

func statusOf(err error) Status {
	var ofPath *fs.PathError
	var ofRename *os.LinkError
	switch {
	case err == nil:
		return succeeded
	case errors.Is(err, linalg.ErrSingular):
		return singular
	case errors.Is(err, ntkcore.ErrMemory):
		return outOfMemory
	case errors.Is(err, ntkcore.ErrInvalid):
		return invalidInput
	case errors.Is(err, context.Canceled):
		return cancelled
	case errors.Is(err, fs.ErrNotExist):
		return fileNotFound
	case errors.Is(err, fs.ErrPermission):
		return notPermitted
	case errors.As(err, &ofPath) || errors.As(err, &ofRename):
		return fileFailed
	}
	return failed
}

// Host runs a function of the host, on the thread that made the current call. On success,
// and only then, it overwrites args[0] with an array of floats, which may be empty.
type Host func(function int, args []Arg)

var host Host

// Bind must be called once, before any [Serve].
func Bind(functions Host) { host = functions }

// The host's own functions. Any other number is one that it passed as an argument.
const (
	hostAllocate hostFunction = iota + 1
	hostFree
	hostWarn
)
