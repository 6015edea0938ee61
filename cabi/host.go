package main

/*
#include "abi.h"

static void call_host(fastntk_host host, int64_t function, fastntk_arg *args, int64_t count) {
  host(function, args, count);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"fastntk/ntkcore"
)

var hostFunctions C.fastntk_host

// errHost stands for an exception, which the host keeps and raises when the call returns.
var errHost = errors.New("a function of the host failed")

// hostFunction numbers a function of the host. Only the goroutine of a call may run it.
type hostFunction int

func (c *call) hostFunction() hostFunction { return hostFunction(c.int()) }

// run passes ints, floats, strings and slices, which the host must not keep.
func (f hostFunction) run(arguments ...any) error {
	_, err := f.result(arguments...)
	return err
}

func (f hostFunction) result(arguments ...any) ([]float64, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	args := make([]C.fastntk_arg, 1, 1+len(arguments))
	for _, argument := range arguments {
		arg := encode(argument)
		if arg.data != nil {
			pinner.Pin(arg.data)
		}
		args = append(args, arg)
	}
	C.call_host(hostFunctions, C.int64_t(f), &args[0], C.int64_t(len(args)))
	if args[0].kind != C.FASTNTK_FLOATS {
		return nil, errHost
	}
	return array[float64](args[0]), nil
}

func encode(argument any) C.fastntk_arg {
	switch value := argument.(type) {
	case int:
		return C.fastntk_arg{kind: C.FASTNTK_INT, integer: C.int64_t(value)}
	case float64:
		return C.fastntk_arg{kind: C.FASTNTK_FLOAT, real: C.double(value)}
	case string:
		return encodeSlice(C.FASTNTK_TEXT, []byte(value))
	case []float64:
		return encodeSlice(C.FASTNTK_FLOATS, value)
	case []int64:
		return encodeSlice(C.FASTNTK_INTS, value)
	case []int:
		return encodeSlice(C.FASTNTK_INTS, value)
	}
	panic(fmt.Sprintf("the host cannot take a %T", argument))
}

func encodeSlice[T any](kind C.int64_t, values []T) C.fastntk_arg {
	arg := C.fastntk_arg{kind: kind, integer: C.int64_t(len(values))}
	if len(values) > 0 {
		arg.data = unsafe.Pointer(&values[0])
	}
	return arg
}

// hostMemory lends the host's arrays. What a call does not free lasts until the
// call ends or, if it makes a handle, as long as that.
type hostMemory struct{}

func (hostMemory) Allocate(size int) []float64 {
	return must(hostFunction(C.FASTNTK_ALLOCATE).result(size))
}

func (hostMemory) Free(block []float64) {
	_ = hostFunction(C.FASTNTK_FREE).run(block) // failing that, it goes with the call
}

func warnHost(w ntkcore.Warning) {
	must(hostFunction(C.FASTNTK_WARN).result(int(w.Kind), w.Message))
}

// watchProgress reads a function, or 0 for none, that takes the fields of each Progress.
func (c *call) watchProgress() {
	if report := c.hostFunction(); report != 0 {
		c.job.OnProgress = func(p ntkcore.Progress) {
			must(report.result(p.Stage, p.Unit, p.Done, p.Total, p.Note))
		}
	}
}

// hostSampler draws with the host's generator.
type hostSampler struct{ sample, shuffle hostFunction }

func (c *call) sampler() hostSampler { return hostSampler{c.hostFunction(), c.hostFunction()} }

func (s hostSampler) Sample(n int, rows []int) error   { return s.sample.run(n, rows) }
func (s hostSampler) Shuffle(order, terms []int) error { return s.shuffle.run(order, terms) }
