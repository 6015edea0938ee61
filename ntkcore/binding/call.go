package binding

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"unsafe"

	"fastntk/ntkcore"
)

// A call hands out its arguments in order. Its methods panic with an abort on a
// missing or mistyped one, which Serve turns into a status.
type call struct {
	args []Arg
	job  *ntkcore.Job
	// keeps says that an object in the job's memory outlives the call.
	keeps bool
}

// abort is the panic that ends a call with an error.
type abort struct{ error }

func invalid(format string, args ...any) abort {
	return abort{fmt.Errorf("%w: %s", ntkcore.ErrInvalid, fmt.Sprintf(format, args...))}
}

// check ends the call if err is set.
func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

// must is check for a function that has a result.
func must[T any](value T, err error) T {
	check(err)
	return value
}

// Serve runs one operation. Its arguments follow five others: a buffer for the
// error message, a cancel flag, the threads, the back end and the operation's name.
func Serve(args []Arg) (status Status) {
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
	defer c.releaseUnlessKept()
	name := c.text()
	operation, found := operations[name]
	if !found {
		panic(invalid("unknown operation %q", name))
	}
	err = operation(c)
	return status
}

func (c *call) releaseUnlessKept() {
	if !c.keeps {
		c.job.Release()
	}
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

func (c *call) next(kind argKind) Arg {
	if len(c.args) == 0 || c.args[0].kind != kind {
		panic(invalid("a missing or mistyped argument to the native library"))
	}
	arg := c.args[0]
	c.args = c.args[1:]
	return arg
}

func array[T any](arg Arg) []T { return unsafe.Slice((*T)(arg.data), arg.integer) }

func (c *call) int() int          { return int(c.next(intArg).integer) }
func (c *call) bool() bool        { return c.int() != 0 }
func (c *call) float() float64    { return c.next(floatArg).real }
func (c *call) bytes() []byte     { return array[byte](c.next(textArg)) }
func (c *call) text() string      { return string(c.bytes()) }
func (c *call) floats() []float64 { return array[float64](c.next(floatsArg)) }
func (c *call) int64s() []int64   { return array[int64](c.next(intsArg)) }

// ints takes int64 for int, so the library builds for 64-bit platforms only.
func (c *call) ints() []int { return array[int](c.next(intsArg)) }

var _ [unsafe.Sizeof(int(0)) - 8]struct{}

// optionalFloat reads an array of no number, for nil, or of one.
func (c *call) optionalFloat() *float64 {
	if values := c.floats(); len(values) > 0 {
		return &values[0]
	}
	return nil
}

// json reads named fields into a value.
func (c *call) json(value any) {
	decoder := json.NewDecoder(bytes.NewReader(c.bytes()))
	decoder.DisallowUnknownFields()
	check(decoder.Decode(value))
}

// texts reads a list in JSON.
func (c *call) texts() (texts []string) {
	c.json(&texts)
	return texts
}

// reply writes some numbers to the next argument, which must have room for exactly those.
func (c *call) reply(values ...float64) {
	dst := c.floats()
	if len(dst) != len(values) {
		panic(invalid("a result has %d entries, but there is room for %d", len(values), len(dst)))
	}
	copy(dst, values)
}
