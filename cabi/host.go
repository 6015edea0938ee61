package main

/*
#include "abi.h"

static void call_host(fastntk_host host, int64_t function, fastntk_arg *args, int64_t count) {
  host(function, args, count);
}
*/
import "C"

import (
	"unsafe"

	"fastntk/ntkcore/binding"
)

// asHost wraps a function pointer, which Go cannot call itself.
func asHost(functions C.fastntk_host) binding.Host {
	return func(function int, args []binding.Arg) {
		C.call_host(functions, C.int64_t(function), (*C.fastntk_arg)(unsafe.Pointer(&args[0])), C.int64_t(len(args)))
	}
}
