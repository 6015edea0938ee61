// Package sequences computes the kernels of recurrent networks, with one sequence of Y in each lane.
//
// The state of a pair of steps is a simd pair: E[φφ], and E[φ′φ′] times the tangent kernel.
package sequences

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/items"
)

// MaxNumbers is the most steps times channels of a sequence. A thread works in some hundred bytes for each.
const MaxNumbers = 1 << 20

// largestKernel leaves room for sums over all pairs of steps.
const largestKernel = 1e290

// Model is a network and a choice of its kernels.
type Model struct {
	Dual                         *simd.Dual
	LargestVariance              float64
	WeightStd, InputStd, BiasStd float64
	Bidirectional, MeanOverTime  bool
	Conjugate                    bool
}

// reading is a sequence in one direction.
type reading struct {
	steps, width int
	// Per step: width inputs, which are the channels and a constant for the bias, so scaled that the
	// product of two steps' is what they add to Σ; and then the two numbers of simd.Dual.Place.
	numbers []float64
}

// step returns those numbers.
func (r reading) step(t int) (inputs []float64, place *[2]float64) {
	numbers := r.numbers[t*(r.width+2):]
	return numbers[:r.width], (*[2]float64)(numbers[r.width:])
}

// Set is sequences that a Model has prepared.
type Set struct {
	model    *Model
	channels int
	readings [][]reading // by direction
}

func (s *Set) len() int { return len(s.readings[0]) }

// A sequence is encoded as its number of steps and of channels, and then its values, step by step.
const counts = 2

func encodedLength(c []float64) float64 { return counts + c[0]*c[1] }

// Prepare implements [ntkcore.Function]. It finds each step's variance.
func (m *Model) Prepare(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	be, err := simd.ByName(job.Options.Backend)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	set := &Set{model: m, readings: make([][]reading, 1, 2)}
	if m.Bidirectional {
		set.readings = set.readings[:2]
	}
	for i := range x.Len() {
		if err := set.add(job, x, i); err != nil {
			return nil, err
		}
	}
	return set, job.Parallel(x.Len(), 16, func(first, end int) error {
		w := newWorker(job.Context, m, be)
		for i := first; i < end; i++ {
			for _, readings := range set.readings {
				variance, tangent := w.findPlaces(readings[i])
				if !(variance <= m.LargestVariance) {
					return fault.Invalid("sequence %d drives the state to a variance of %.3g, above %g; scale it to about 1, or lower weight_std",
						i, variance, m.LargestVariance)
				}
				if m.Conjugate {
					tangent = 0
				}
				if !(max(m.WeightStd*m.WeightStd, 1)*(variance+tangent) <= largestKernel) {
					return fault.Invalid("the kernel of sequence %d overflows; lower weight_std, or cut it into windows", i)
				}
			}
		}
		return nil
	})
}

func (s *Set) add(job *ntkcore.Job, x ntkcore.Data, i int) error {
	scope := job.Scope()
	defer scope.Release()
	spelling, err := items.Read(scope, x, i, counts, encodedLength)
	if err != nil {
		return err
	}
	m, values := s.model, spelling[counts:]
	if len(values) == 0 || len(values) > MaxNumbers {
		return fault.Invalid("sequence %d has %d numbers, but needs from 1 to %d", i, len(values), MaxNumbers)
	}
	steps, channels := int(spelling[0]), int(spelling[1])
	if i > 0 && channels != s.channels {
		return fault.Invalid("sequence %d has %d channels, but sequence 0 has %d", i, channels, s.channels)
	}
	s.channels = channels
	for direction := range s.readings {
		r := reading{steps, channels + 1, job.Floats(steps * (channels + 3))}
		for t := range steps {
			inputs, _ := r.step(t + direction*(steps-1-2*t))
			floats.ScaleTo(inputs[:channels], m.InputStd/math.Sqrt(float64(channels)), values[t*channels:][:channels])
			inputs[channels] = m.BiasStd
		}
		s.readings[direction] = append(s.readings[direction], r)
	}
	return nil
}

// Against implements [ntkcore.Prepared].
func (s *Set) Against(job *ntkcore.Job, other ntkcore.Prepared) (ntkcore.Entries, error) {
	right, ok := other.(*Set)
	switch {
	case other == nil:
		right = s
	case !ok || right.model != s.model:
		return nil, fault.Invalid("the two sets of sequences were prepared by different kernels")
	case s.len() > 0 && right.len() > 0 && s.channels != right.channels:
		return nil, fault.Invalid("sequence 0 has %d channels, but those that it is compared with have %d", s.channels, right.channels)
	}
	be, err := simd.ByName(job.Options.Backend)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	return engine.NewMatrix(s.len(), right.len(), 1, other == nil, tiles{job.Context, be, s, right, other == nil}), nil
}
