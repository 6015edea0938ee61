// Package tape turns formulas into programs.
//
// Arithmetic on a [Value] computes nothing, but records a step. A value is a
// constant, a number for each row, or a number for each pair of rows;
// [Value.Sides] leads from the second kind to the third. [Tape.Compile] makes a
// [Plan] of both parts: code that runs once per set of rows, and an
// [engine.Program] that reads its results.
//
// A repeated step is recorded once, and one that no output needs is dropped, so
// formulas may repeat themselves, and compute more than is used, at no cost.
package tape

import (
	"math"

	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/network/internal/hermite"
)

// Tape records steps. Make one with New.
type Tape struct {
	rows, pairs   steps
	constants     []float64
	constantIndex map[uint64]int32 // by their bits
	checks        []check
	functions     []hermite.Function
	products      []product
}

// check is an upper limit on a per-row value.
type check struct {
	limit   float64
	failure func() error
}

// New returns an empty tape.
func New() *Tape {
	return &Tape{
		constants:     []float64{0},
		constantIndex: map[uint64]int32{0: 0},
	}
}

// sourceOf returns where a value is, giving a constant its position if it is new.
func (t *Tape) sourceOf(v Value) source {
	if v.kind != constant {
		return v.source
	}
	bits := math.Float64bits(v.number)
	index, found := t.constantIndex[bits]
	if !found {
		index = int32(len(t.constants))
		t.constantIndex[bits] = index
		t.constants = append(t.constants, v.number)
	}
	return source{constant, index}
}

func (t *Tape) recordRow(op rowOp, detail int, a, b Value) Value {
	position := t.rows.add(step{int32(op), int32(detail), t.sourceOf(a), t.sourceOf(b)})
	return Value{tape: t, source: source{perRow, position}}
}

func (t *Tape) recordPair(op engine.Op, detail int, a, b Value) Value {
	if a.kind == perRow || b.kind == perRow {
		panic("tape: a per-row value needs a side")
	}
	position := t.pairs.add(step{int32(op), int32(detail), t.sourceOf(a), t.sourceOf(b)})
	return Value{tape: t, source: source{perPair, 2 * position}}
}

// Given returns the per-row value that [Rows.Given] supplies under this index.
func (t *Tape) Given(index int) Value { return t.recordRow(given, index, Value{}, Value{}) }

// Gaps returns the gaps between the rows of one of [Rows.Inputs].
func (t *Tape) Gaps(input int) Value { return t.recordPair(engine.Input, input, Value{}, Value{}) }

// Apply records one of a Program's operations with one result.
func (t *Tape) Apply(op engine.Op, a, b Value) Value { return t.recordPair(op, 0, a, b) }

// LookUp records one of a Program's operations with two results.
func (t *Tape) LookUp(op engine.Op, gap Value, parameter float64) (first, second Value) {
	first = t.recordPair(op, 0, gap, Constant(parameter))
	second = first
	second.index++
	return first, second
}

// Require makes [Plan.Prepare] fail if a per-row value is NaN or above the limit.
func (t *Tape) Require(v Value, limit float64, failure func() error) {
	t.recordRow(require, len(t.checks), v, Value{})
	t.checks = append(t.checks, check{limit, failure})
}
