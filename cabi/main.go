// Command cabi exports ntkcore as a C shared library, for the Python package.
//
// It holds all the cgo and no mathematics. Package binding has the operations.
package main

// #include "abi.h"
import "C"

import (
	"unsafe"

	"fastntk/ntkcore/binding"
)

func main() {}

// The two have one layout.
var _ [unsafe.Sizeof(C.fastntk_arg{})]byte = [unsafe.Sizeof(binding.Arg{})]byte{}

// fastntk_bind must be called once, before anything else. Without routines, gonum's own serve.
//
//export fastntk_bind
func fastntk_bind(functions C.fastntk_host, routines *C.fastntk_routines) {
	binding.Bind(asHost(functions))
	if routines != nil {
		useRoutines(*routines)
	}
}

// fastntk_call runs one operation, as binding.Serve does.
//
//export fastntk_call
func fastntk_call(args *C.fastntk_arg, count C.int64_t) C.int {
	return C.int(binding.Serve(unsafe.Slice((*binding.Arg)(unsafe.Pointer(args)), count)))
}
