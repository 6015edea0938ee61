package tape

import (
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/network/internal/hermite"
)

// Series stands for a function's Hermite coefficients at each row. How many
// there are depends on the rows, and is settled after compilation.
type Series struct {
	tape     *Tape
	function int
}

// block names the vectors that hold one sequence of one function.
type block struct {
	function int
	sequence hermite.Sequence
}

// product names the two factors of a series' terms.
type product struct{ left, right block }

// Expand returns the series of a function whose input has this per-row variance.
func (t *Tape) Expand(f hermite.Function, variance Value) Series {
	index := len(t.functions)
	t.functions = append(t.functions, f)
	t.recordRow(expand, index, variance, Value{})
	return Series{t, index}
}

func (s Series) product(left, right hermite.Sequence) int {
	s.tape.products = append(s.tape.products, product{block{s.function, left}, block{s.function, right}})
	return len(s.tape.products) - 1
}

// Dot returns Σ aₖ bₖ for each row.
func (s Series) Dot(a, b hermite.Sequence) Value {
	return s.tape.recordRow(dot, s.product(a, b), Value{}, Value{})
}

// Sum returns Σ leftₖ rightₖ cosineᵏ for each pair. Where every other order
// vanishes, that is a polynomial in cosine² of half the length.
func (s Series) Sum(left, right hermite.Sequence, cosine Value) Value {
	f := s.tape.functions[s.function]
	variable := cosine
	if f.Odd {
		variable = cosine.Mul(cosine)
	}
	sum := s.tape.recordPair(engine.Series, s.product(left, right), variable, Value{})
	if f.FirstOrder(left) == 1 {
		return sum.Mul(cosine)
	}
	return sum
}
