package binding

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"fastntk/ntkcore"
)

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
	args := make([]Arg, 1, 1+len(arguments))
	for _, argument := range arguments {
		arg := encode(argument)
		if arg.data != nil {
			pinner.Pin(arg.data)
		}
		args = append(args, arg)
	}
	host(int(f), args)
	if args[0].kind != floatsArg {
		return nil, errHost
	}
	return array[float64](args[0]), nil
}

func encode(argument any) Arg {
	switch value := argument.(type) {
	case int:
		return Arg{kind: intArg, integer: int64(value)}
	case float64:
		return Arg{kind: floatArg, real: value}
	case string:
		return encodeSlice(textArg, []byte(value))
	case []float64:
		return encodeSlice(floatsArg, value)
	case []int64:
		return encodeSlice(intsArg, value)
	case []int:
		return encodeSlice(intsArg, value)
	}
	panic(fmt.Sprintf("the host cannot take a %T", argument))
}

func encodeSlice[T any](kind argKind, values []T) Arg {
	arg := Arg{kind: kind, integer: int64(len(values))}
	if len(values) > 0 {
		arg.data = unsafe.Pointer(&values[0])
	}
	return arg
}

// hostMemory lends the host's arrays. What a call does not free lasts
// as long as the handle that it makes, or works on.
type hostMemory struct{}

func (hostMemory) Allocate(size int) []float64 {
	return must(hostAllocate.result(size))
}

func (hostMemory) Free(block []float64) {
	_ = hostFree.run(block) // failing that, it goes with the call
}

func warnHost(w ntkcore.Warning) {
	must(hostWarn.result(int(w.Kind), w.Message))
}

// watchProgress reads a function, or 0 for none, that takes the fields of each Progress.
func (c *call) watchProgress() {
	if report := c.hostFunction(); report != 0 {
		c.job.OnProgress = func(p ntkcore.Progress) {
			must(report.result(p.Stage, p.Unit, p.Done, p.Total, p.Note))
		}
	}
}

// lend returns a table as the arguments that call.data reads, in memory from job.
func lend(job *ntkcore.Job, x ntkcore.Data) []any {
	if x.IsSparse() {
		pattern, values := x.Sparse(job)
		return []any{"sparse", x.Features(), pattern.Starts, pattern.Columns, values}
	}
	return []any{"dense", x.Len(), x.Features(), x.Dense(job)}
}

// runOn is run with some tables before the other arguments.
func (f hostFunction) runOn(job *ntkcore.Job, tables []ntkcore.Data, more ...any) error {
	if err := job.Context.Err(); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	var arguments []any
	for _, table := range tables {
		arguments = append(arguments, lend(job, table)...)
	}
	return f.run(append(arguments, more...)...)
}
