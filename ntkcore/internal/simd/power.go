package simd

// Exponent is that of [Lanes.Power].
const Exponent = 16

// Power sets each number v of some pairs to factor·(slope·v + offset)^Exponent.
func (l Lanes) Power(pairs []float64, slope, offset, factor float64) {
	scalars := [...]float64{l.Scalar(slope), l.Scalar(offset), l.Scalar(factor)}
	l.routines.power(start(pairs, Pair), &scalars[0], len(pairs)/Pair)
}

func powerPortable[T float](values, scalars *float64, count int) {
	slope, offset, factor := scalar[T](scalars), scalar[T](wordAt(scalars, 1)), scalar[T](wordAt(scalars, 2))
	all := cells[T](values, 2*count)
	for k, value := range all {
		value = slope*value + offset
		for reached := 1; reached < Exponent; reached *= 2 {
			value *= value
		}
		all[k] = factor * value
	}
}
