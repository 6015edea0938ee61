package simd

import "math"

// stepRoutine is Backend.Step on count pairs. The channels of others lie stride apart, and may be 0.
type stepRoutine func(state, x, z, constants *float64, weight float64, own, others *float64, stride, channels, count int)

// Layer is what [Backend.Step] takes a row of pairs through. All of them share their left side.
type Layer struct {
	Dual   *Dual // in float64
	Weight float64

	Place  [2]float64 // of the left side; see [Dual.Place]
	Places []float64  // of the right side, as a row of pairs

	Inputs      []float64 // of the left side, one for each channel; it may be empty
	OtherInputs View      // of the right side: a row for each channel, with a cell for each pair
}

// Step sets Σ = Weight·Σ + Inputs·OtherInputs and Θ = Weight·Θ + Σ in each pair of state, and then applies the dual.
func (be *Backend) Step(state []float64, l *Layer) {
	count, channels := len(state)/Pair, len(l.Inputs)
	z := start(l.Places, count*Pair)
	own, others := z, z // unread without channels
	if channels > 0 {
		own, others = &l.Inputs[0], l.OtherInputs.span(channels, count*Cell)
	}
	routine := be.stepKink
	switch l.Dual.form {
	case erfForm:
		routine = be.stepErf
	case geluForm:
		routine = be.stepGELU
	case sinForm:
		routine = be.stepSin
	}
	routine(&state[0], &l.Place[0], z, &l.Dual.constants[0], l.Weight, own, others, l.OtherInputs.Stride, channels, count)
}

// Variance returns the Σ that [Backend.Step] gives to the dual where both sides are the left one, bit for bit.
func (l *Layer) Variance(previous float64) float64 {
	variance := l.Weight * previous
	for _, input := range l.Inputs {
		variance = math.FMA(input, input, variance)
	}
	return variance
}

func stepPortable(formula func(dualInput) (product, gain float64)) stepRoutine {
	activate := activatePortable[float64](formula)
	return func(state, x, z, constants *float64, weight float64, own, others *float64, stride, channels, count int) {
		for i := range count {
			pair := cells[float64](wordAt(state, i*Pair), 2)
			for lane := range Cell {
				pair[lane] *= weight
				for channel := range channels {
					other := *wordAt(others, channel*stride+i*Cell+lane)
					pair[lane] = math.FMA(*wordAt(own, channel), other, pair[lane])
				}
				pair[Cell+lane] = weight*pair[Cell+lane] + pair[lane]
			}
			activate(&pair[0], x, wordAt(z, i*Pair), constants, 1, 0)
		}
	}
}
