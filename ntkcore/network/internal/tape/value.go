package tape

import (
	"cmp"
	"math"

	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/network/internal/hermite"
)

// Value is a number that a Plan will compute. The zero Value is the constant 0.
type Value struct {
	source
	tape   *Tape   // nil for a constant
	number float64 // of a constant
}

// Constant returns a value that is known now.
func Constant(number float64) Value { return Value{number: number} }

func (v Value) is(number float64) bool { return v.kind == constant && v.number == number }

// rowOp is what a per-row step does.
type rowOp int32

const (
	add rowOp = iota
	subtract
	multiply
	quotient
	reciprocal
	sqrt
	exp
	expm1
	atan2

	given   // copies a vector from the caller
	require // makes a check
	expand  // finds a function's Hermite coefficients
	dot     // sums a series of each row with itself
)

// arithmetic defines the operations that act on each number by itself.
var arithmetic = [...]func(a, b float64) float64{
	add:      func(a, b float64) float64 { return a + b },
	subtract: func(a, b float64) float64 { return a - b },
	multiply: func(a, b float64) float64 { return a * b },
	quotient: func(a, b float64) float64 {
		if b == 0 {
			return 0
		}
		return a / b
	},
	reciprocal: func(a, _ float64) float64 { return hermite.Reciprocal(a) },
	sqrt:       func(a, _ float64) float64 { return math.Sqrt(a) },
	exp:        func(a, _ float64) float64 { return math.Exp(a) },
	expm1:      func(a, _ float64) float64 { return math.Expm1(a) },
	atan2:      math.Atan2,
}

// pairOps holds the arithmetic that a Program has too.
var pairOps = [...]engine.Op{add: engine.Add, subtract: engine.Subtract, multiply: engine.Multiply}

// combine computes an operation on constants, and records any other.
func combine(op rowOp, a, b Value) Value {
	t := cmp.Or(a.tape, b.tape)
	switch max(a.kind, b.kind) {
	case constant:
		return Constant(arithmetic[op](a.number, b.number))
	case perRow:
		return t.recordRow(op, 0, a, b)
	}
	return t.recordPair(pairOps[op], 0, a, b)
}

// commute is combine with the operands in a fixed order, so that a+b and b+a
// are one step. Constants and left values come first, because a Program spreads
// only its first operand along a row for free.
func commute(op rowOp, a, b Value) Value {
	if b.kind < a.kind || b.kind == a.kind && b.index < a.index {
		return combine(op, b, a)
	}
	return combine(op, a, b)
}

// Add returns v + other.
func (v Value) Add(other Value) Value {
	switch {
	case other.is(0):
		return v
	case v.is(0):
		return other
	}
	return commute(add, v, other)
}

// Sub returns v - other.
func (v Value) Sub(other Value) Value {
	if other.kind == constant {
		return v.Add(Constant(-other.number))
	}
	return combine(subtract, v, other)
}

// Mul returns v·other.
func (v Value) Mul(other Value) Value {
	switch {
	case v.is(0) || other.is(0):
		return Value{}
	case other.is(1):
		return v
	case v.is(1):
		return other
	}
	return commute(multiply, v, other)
}

// Scale returns factor·v.
func (v Value) Scale(factor float64) Value { return v.Mul(Constant(factor)) }

// Exp returns exp(v), for a per-row value.
func (v Value) Exp() Value { return combine(exp, v, Value{}) }

// Expm1 returns exp(v) - 1, for a per-row value.
func (v Value) Expm1() Value { return combine(expm1, v, Value{}) }

// Atan2 returns the angle of the point (x, y), for per-row values.
func Atan2(y, x Value) Value { return combine(atan2, y, x) }

// Sides returns a per-row value as seen from the first and the second row of a pair.
func (v Value) Sides() (left, right Value) {
	switch v.kind {
	case constant:
		return v, v
	case perRow:
		left = Value{tape: v.tape, source: source{ofLeft, v.index}}
		right = Value{tape: v.tape, source: source{ofRight, v.index}}
		return left, right
	}
	panic("tape: only a per-row value has sides")
}
