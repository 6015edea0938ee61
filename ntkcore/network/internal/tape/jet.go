package tape

// Jet is a value with its derivatives, which arithmetic carries forward, so that
// a formula is written once. A derivative that is the constant 0 costs no steps.
type Jet struct {
	Value    Value
	Tangents [2]Value // the derivative in each of two parameters
}

// Fixed returns a value that depends on no parameter.
func Fixed(v Value) Jet { return Jet{Value: v} }

// Number returns a constant that depends on no parameter.
func Number(number float64) Jet { return Fixed(Constant(number)) }

// isFixed reports whether j depends on no parameter.
func (j Jet) isFixed() bool {
	return j.Tangents[0].is(0) && j.Tangents[1].is(0)
}

// Chain returns f(j), given the value and the derivative of f there.
func (j Jet) Chain(value, derivative Value) Jet {
	for i, tangent := range j.Tangents {
		j.Tangents[i] = tangent.Mul(derivative)
	}
	return j.WithValue(value)
}

// WithValue returns the same derivatives with a value that was computed more carefully.
func (j Jet) WithValue(value Value) Jet {
	j.Value = value
	return j
}

// Add returns j + other.
func (j Jet) Add(other Jet) Jet {
	if other.isFixed() {
		return j.WithValue(j.Value.Add(other.Value))
	}
	for i, tangent := range j.Tangents {
		j.Tangents[i] = tangent.Add(other.Tangents[i])
	}
	return j.WithValue(j.Value.Add(other.Value))
}

// Sub returns j - other.
func (j Jet) Sub(other Jet) Jet {
	for i, tangent := range j.Tangents {
		j.Tangents[i] = tangent.Sub(other.Tangents[i])
	}
	return j.WithValue(j.Value.Sub(other.Value))
}

// Mul returns j·other.
func (j Jet) Mul(other Jet) Jet {
	if j.isFixed() && other.isFixed() {
		return Fixed(j.Value.Mul(other.Value))
	}
	for i, tangent := range j.Tangents {
		byFirst := tangent.Mul(other.Value)
		bySecond := other.Tangents[i].Mul(j.Value)
		j.Tangents[i] = byFirst.Add(bySecond)
	}
	return j.WithValue(j.Value.Mul(other.Value))
}

// Square returns j².
func (j Jet) Square() Jet { return j.Mul(j) }

// Scale returns factor·j.
func (j Jet) Scale(factor float64) Jet { return j.Chain(j.Value.Scale(factor), Constant(factor)) }

// Plus returns j + number.
func (j Jet) Plus(number float64) Jet { return j.Add(Number(number)) }

// Over divides per-row values. A divisor of 0, as from a zero row, gives 0.
func (j Jet) Over(divisor Jet) Jet {
	ratio := combine(quotient, j.Value, divisor.Value)
	if j.isFixed() && divisor.isFixed() {
		return Fixed(ratio)
	}
	remainder := j.Sub(divisor.Mul(Fixed(ratio)))
	return remainder.Chain(ratio, combine(reciprocal, divisor.Value, Value{}))
}

// Root returns the square root of a per-row value. Its derivative at 0 is 0,
// since a variance that vanishes does so for all values of the parameters.
func (j Jet) Root() Jet {
	root := combine(sqrt, j.Value, Value{})
	if j.isFixed() {
		return Fixed(root)
	}
	return j.Chain(root, combine(reciprocal, root.Scale(2), Value{}))
}

// Sides is [Value.Sides] with derivatives.
func (j Jet) Sides() (left, right Jet) {
	left.Value, right.Value = j.Value.Sides()
	for i, tangent := range j.Tangents {
		left.Tangents[i], right.Tangents[i] = tangent.Sides()
	}
	return left, right
}

// Outer returns a per-row value at the first row of a pair, times that at the second.
func (j Jet) Outer() Jet {
	left, right := j.Sides()
	return left.Mul(right)
}
