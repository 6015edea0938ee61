package compute

import (
	"runtime"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
)

// Options says how to compute. The zero value uses every core and the fastest
// back end.
type Options struct {
	Threads int    // the most goroutines to use; 0 means GOMAXPROCS
	Backend string // "avx512", "avx2", "neon" or "portable"; "" means the fastest
}

// Threads returns the number of goroutines that the options allow.
func Threads(o Options) int {
	const most = 1024 // each has a workspace
	if o.Threads <= 0 {
		return runtime.GOMAXPROCS(0)
	}
	return min(o.Threads, most)
}

// Backend returns the micro-kernels that the options name.
func Backend(o Options) (*simd.Backend, error) {
	be, err := simd.ByName(o.Backend)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	return be, nil
}
