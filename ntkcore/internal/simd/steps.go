package simd

import "math"

// stepRoutine is Lanes.Step on count pairs. The channels of others lie stride apart, and may be 0.
type stepRoutine func(state, x, z, constants *float64, weight float64, own, others *float64, stride, channels, count int)

// Layer is what [Lanes.Step] takes a row of pairs through. All of them share their left side.
// Its numbers are scalars, and its rows cells, at the Dual's precision.
type Layer struct {
	Dual   *Dual
	Weight float64

	Place  [2]float64 // of the left side; see [Dual.Place]
	Places []float64  // of the right side, as a row of pairs

	Inputs      []float64 // of the left side, one for each channel; it may be empty
	OtherInputs View      // of the right side: a row for each channel, with a cell for each pair
}

// Step sets Σ = Weight·Σ + Inputs·OtherInputs and Θ = Weight·Θ + Σ in each pair of state, and then applies the dual.
func (lanes Lanes) Step(state []float64, l *Layer) {
	count, channels := len(state)/Pair, len(l.Inputs)
	z := start(l.Places, count*Pair)
	own, others := z, z // unread without channels
	if channels > 0 {
		own, others = &l.Inputs[0], l.OtherInputs.span(channels, count*Cell)
	}
	_, routine := lanes.routines.of(l.Dual.form)
	routine(&state[0], &l.Place[0], z, &l.Dual.constants[0], l.Weight, own, others, l.OtherInputs.Stride, channels, count)
}

// Variance returns the Σ that [Lanes.Step] gives in float64 to the dual where both sides are the left one, bit for bit.
func (l *Layer) Variance(previous float64) float64 {
	variance := l.Weight * previous
	for _, input := range l.Inputs {
		variance = math.FMA(input, input, variance)
	}
	return variance
}

func stepPortable[T float](formula func(dualInput) (product, gain float64)) stepRoutine {
	activate, lanes := activatePortable[T](formula), lanesOf[T]()
	return func(state, x, z, constants *float64, weightWord float64, own, others *float64, stride, channels, count int) {
		weight := scalar[T](&weightWord)
		for i := range count {
			pair := cells[T](wordAt(state, i*Pair), 2)
			for lane := range lanes {
				pair[lane] *= weight
				for channel := range channels {
					left, right := sidesAt[T](wordAt(own, channel), wordAt(others, channel*stride+i*Cell), 0, lane, 0)
					pair[lane] = T(math.FMA(float64(left), float64(right), float64(pair[lane])))
				}
				pair[lanes+lane] = weight*pair[lanes+lane] + pair[lane]
			}
			activate(wordAt(state, i*Pair), x, wordAt(z, i*Pair), constants, 1, 0)
		}
	}
}
