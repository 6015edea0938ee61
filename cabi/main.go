// Command cabi exports ntkcore as a C shared library, for the Python package.
//
// It holds all the cgo and no mathematics. The host names an operation, and passes
// it a list of tagged arguments (abi.h). The host also allocates everything
// large, because running out of memory is fatal in Go.
package main

// #include "abi.h"
import "C"

import "unsafe"

func main() {}

// operations lists what the host can call. Each one's comment names its arguments.
var operations = map[string]func(*call) error{
	"backends": backends,
	"release":  release,

	"fill":              fill,
	"diagonal":          diagonal,
	"prepare":           prepare,
	"apply":             apply,
	"apply_both":        applyBoth,
	"output_scale":      outputScale,
	"scale_derivatives": scaleDerivatives,

	"new_network_kernel": newNetworkKernel,
	"new_serial_kernel":  newSerialKernel,
	"between_nodes":      betweenNodes,
	"dual":               dual,

	"factorize":  factorize,
	"solve":      solve,
	"solve_once": solveOnce,
	"whiten":     whiten,

	"standardize":     standardize,
	"merge":           merge,
	"inspect_rows":    inspectRows,
	"inspect_targets": inspectTargets,
	"inspect_noise":   inspectNoise,
	"typical_norm":    typicalNorm,
	"tune":            tune,
	"parameter_loss":  parameterLoss,
	"learn_table":     learnTable,
	"row_loss":        rowLoss,
	"scale_loss":      scaleLoss,

	"solve_exactly":  solveExactly,
	"extend_exactly": extendExactly,
	"iterate":        iterate,
	"new_mean":       newMean,
	"new_exact":      newExact,
	"new_neighbors":  newNeighbors,
	"predict":        predict,
	"differentiate":  differentiate,
	"covariance":     covariance,
	"leave_one_out":  leaveOneOut,
}

// fastntk_bind must be called once, before anything else.
//
//export fastntk_bind
func fastntk_bind(functions C.fastntk_host, routines *C.fastntk_routines) {
	hostFunctions = functions
	useRoutines(*routines)
}

// fastntk_call runs one operation. Its arguments follow five others: a buffer for
// the error message, a cancel flag, the threads, the back end and its name.
//
//export fastntk_call
func fastntk_call(args *C.fastntk_arg, count C.int64_t) C.int {
	return serve(unsafe.Slice(args, count))
}
