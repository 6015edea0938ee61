package ntkcore

import (
	"runtime"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
)

// ErrInvalid is matched, through errors.Is, by every error that bad arguments
// or data cause, results too large for float64 included.
var ErrInvalid = fault.ErrInvalid

var errOverflow = fault.Invalid("the kernel overflows float64; rescale the features, or lower the bias or weight_std")

// Options says how to compute. The zero value uses every core and the fastest
// back end.
type Options struct {
	Threads int    // the most goroutines to use; 0 means GOMAXPROCS
	Backend string // one of Backends(); "" means the first
}

// Backends lists the back ends that this processor can run, fastest first.
func Backends() []string { return simd.Names() }

func (o Options) threads() int {
	const most = 1024 // each has a workspace
	if o.Threads <= 0 {
		return runtime.GOMAXPROCS(0)
	}
	return min(o.Threads, most)
}

func (o Options) backend() (*simd.Backend, error) {
	be, err := simd.ByName(o.Backend)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	return be, nil
}
