package main

// #include "abi.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp"
)

// A call hands out its arguments in order. Its methods panic with an abort on a
// missing or mistyped one, which serve turns into a status.
type call struct {
	args []C.fastntk_arg
	job  *ntkcore.Job
}

// abort is the panic that ends a call with an error.
type abort struct{ error }

func invalid(format string, args ...any) abort {
	return abort{fmt.Errorf("%w: %s", ntkcore.ErrInvalid, fmt.Sprintf(format, args...))}
}

// must ends the call if err is set.
func must[T any](value T, err error) T {
	if err != nil {
		panic(abort{err})
	}
	return value
}

func serve(args []C.fastntk_arg) (status C.int) {
	var message []byte
	var err error
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = cause.error
		default:
			err = fmt.Errorf("internal error: %v", cause)
		}
		if status = statusOf(err); err != nil {
			copy(message, err.Error())
		}
	}()
	c := &call{args: args}
	message = c.bytes()
	c.job = &ntkcore.Job{
		Context:   flagContext{context.Background(), &c.int64s()[0]},
		Options:   ntkcore.Options{Threads: c.int(), Backend: c.text()},
		Memory:    hostMemory{},
		OnWarning: warnHost,
	}
	name := c.text()
	operation, found := operations[name]
	if !found {
		panic(invalid("unknown operation %q", name))
	}
	err = operation(c)
	return status
}

func statusOf(err error) C.int {
	switch {
	case err == nil:
		return C.FASTNTK_OK
	case errors.Is(err, gp.ErrSingular):
		return C.FASTNTK_SINGULAR
	case errors.Is(err, ntkcore.ErrInvalid):
		return C.FASTNTK_INVALID
	case errors.Is(err, context.Canceled):
		return C.FASTNTK_CANCELLED
	}
	return C.FASTNTK_FAILED
}

// flagContext is cancelled once another thread sets the flag. The core polls
// Err and never waits on Done.
type flagContext struct {
	context.Context
	flag *int64
}

func (c flagContext) Err() error {
	if atomic.LoadInt64(c.flag) != 0 {
		return context.Canceled
	}
	return nil
}

func (c *call) next(kind C.int64_t) C.fastntk_arg {
	if len(c.args) == 0 || c.args[0].kind != kind {
		panic(invalid("a missing or mistyped argument to the native library"))
	}
	arg := c.args[0]
	c.args = c.args[1:]
	return arg
}

func array[T any](arg C.fastntk_arg) []T { return unsafe.Slice((*T)(arg.data), arg.integer) }

func (c *call) int() int          { return int(c.next(C.FASTNTK_INT).integer) }
func (c *call) bool() bool        { return c.int() != 0 }
func (c *call) float() float64    { return float64(c.next(C.FASTNTK_FLOAT).real) }
func (c *call) bytes() []byte     { return array[byte](c.next(C.FASTNTK_TEXT)) }
func (c *call) text() string      { return string(c.bytes()) }
func (c *call) floats() []float64 { return array[float64](c.next(C.FASTNTK_FLOATS)) }
func (c *call) int64s() []int64   { return array[int64](c.next(C.FASTNTK_INTS)) }

// ints takes int64 for int, so the library builds for 64-bit platforms only.
func (c *call) ints() []int { return array[int](c.next(C.FASTNTK_INTS)) }

var _ [unsafe.Sizeof(int(0)) - 8]struct{}

// optionalFloat reads an array of no number, for nil, or of one.
func (c *call) optionalFloat() *float64 {
	if values := c.floats(); len(values) > 0 {
		return &values[0]
	}
	return nil
}

// reply writes some numbers to the next argument, which must have room for exactly those.
func (c *call) reply(values ...float64) {
	dst := c.floats()
	if len(dst) != len(values) {
		panic(invalid("a result has %d entries, but there is room for %d", len(values), len(dst)))
	}
	copy(dst, values)
}
