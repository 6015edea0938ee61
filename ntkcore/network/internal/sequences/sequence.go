// Package sequences computes the kernels of recurrent networks, with one sequence of Y in each lane.
//
// The state of a pair of steps is a simd pair: E[φφ], and E[φ′φ′] times the tangent kernel.
package sequences

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network/internal/duals"
	"fastntk/ntkcore/network/internal/items"
)

// MaxNumbers is the most steps times channels of a sequence. A thread works in some hundred bytes for each.
const MaxNumbers = 1 << 20

// largestKernel leaves room for sums over all pairs of steps.
const largestKernel = 1e290

// Model is a network and a choice of its kernels.
type Model struct {
	Dual                         *duals.Dual
	LargestVariance              float64
	WeightStd, InputStd, BiasStd float64 // of the state
	ReadOutWeight, ReadOutBias   float64 // variances
	Bidirectional, MeanOverTime  bool
	Conjugate                    bool
}

// reading is a sequence in one direction.
type reading struct {
	steps, width int
	// inputs has width numbers for each step, which are the channels and a constant for the bias, so scaled
	// that the product of two steps' is what they add to Σ.
	inputs []float64
	places []float64 // each step's numbers for the dual
}

func (r reading) step(t int) (inputs, place []float64) {
	count := len(r.places) / r.steps
	return r.inputs[t*r.width:][:r.width], r.places[t*count:][:count]
}

// Set is sequences that a Model has prepared.
type Set struct {
	model    *Model
	channels int
	readings [][]reading // by direction
	reach    float64
	rule     *duals.Rule
}

func (s *Set) len() int { return len(s.readings[0]) }

// A sequence is encoded as its number of steps and of channels, and then its values, step by step.
const counts = 2

func encodedLength(c []float64) float64 { return counts + c[0]*c[1] }

// Prepare implements [ntkcore.Function]. It finds each step's variance.
func (m *Model) Prepare(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	set := &Set{model: m, readings: make([][]reading, 1, 2)}
	if m.Bidirectional {
		set.readings = set.readings[:2]
	}
	for i := range x.Len() {
		if err := set.add(job, x, i); err != nil {
			return nil, err
		}
	}
	scope, found := job.Scope(), set
	defer job.Adopt(scope)
	_, err := duals.Reach(func(reach float64) (largest float64, err error) {
		scope.Release()
		found, largest, err = set.withPlaces(scope, reach)
		return largest, err
	})
	return found, err
}

// withPlaces returns a copy with the numbers of a rule that has this reach, and the largest variance that enters a series.
func (s *Set) withPlaces(job *ntkcore.Job, reach float64) (*Set, float64, error) {
	m := s.model
	be, beErr := compute.Backend(job.Options)
	rules, err := duals.Rules(job, []*duals.Dual{m.Dual}, reach)
	if err := cmp.Or(beErr, err); err != nil {
		return nil, 0, err
	}
	set := &Set{model: m, channels: s.channels, reach: reach, rule: rules[0]}
	for _, readings := range s.readings {
		readings = slices.Clone(readings)
		for i := range readings {
			readings[i].places = job.Floats(readings[i].steps * set.rule.Width())
		}
		set.readings = append(set.readings, readings)
	}
	largest := job.Floats(s.len() + 1)
	err = job.Parallel(s.len(), 16, func(first, end int) error {
		w := newWorker(job.Context, set, be)
		for i := first; i < end; i++ {
			for _, readings := range set.readings {
				variance, tangent := w.findPlaces(readings[i])
				if err := m.checkSize(i, variance, tangent); err != nil {
					return err
				}
				if m.Dual.Closed == nil {
					largest[i] = max(largest[i], variance)
				}
			}
		}
		return nil
	})
	return set, slices.Max(largest), err
}

// checkSize takes a sequence's largest variance and tangent kernel.
func (m *Model) checkSize(i int, variance, tangent float64) error {
	if !(variance <= m.LargestVariance) {
		return fault.Invalid("sequence %d drives the state to a variance of %.3g, above %g; scale it to about 1, or lower weight_std",
			i, variance, m.LargestVariance)
	}
	if m.Conjugate {
		tangent = 0
	}
	if !(max(m.ReadOutWeight, 1)*(variance+tangent) <= largestKernel) {
		return fault.Invalid("the kernel of sequence %d overflows; lower weight_std, or cut it into windows", i)
	}
	return nil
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
		r := reading{steps: steps, width: channels + 1, inputs: job.Floats(steps * (channels + 1))}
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
	be, err := compute.Backend(job.Options)
	if err == nil && s.reach < right.reach {
		s, _, err = s.withPlaces(job, right.reach)
	} else if err == nil && right.reach < s.reach {
		right, _, err = right.withPlaces(job, s.reach)
	}
	if err != nil {
		return nil, err
	}
	return engine.NewMatrix(s.len(), right.len(), 1, other == nil, tiles{job.Context, be, s, right, other == nil}), nil
}
