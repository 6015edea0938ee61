// Package duals takes rows of pairs through any activation, in the lanes of package simd: forward, back, and with tangents.
package duals

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/hermite"
)

// Dual is an activation with a closed form, or else with a Hermite series.
type Dual struct {
	Closed *simd.Dual

	Table     *hermite.Table
	Scale     float64 // of the Table's function
	Precision simd.Precision
}

// Rule is a Dual that is ready for some range of variances.
type Rule struct {
	*Dual
	series hermite.Series
	// The polynomials of the dual itself, and of its partials.
	values, slopes simd.Series
}

// upto returns the rule that reaches this variance. It belongs on the job's goroutine.
func (d *Dual) upto(job *ntkcore.Job, variance float64) (*Rule, error) {
	r := &Rule{Dual: d}
	if d.Closed != nil {
		return r, nil
	}
	var err error
	if r.series, err = d.Table.Upto(job, variance); err != nil {
		return nil, err
	}
	// With dₖ the coefficients of φ′, and ρ the cosine, the gain is Σ dₖ d′ₖ ρᵏ, and the product is its integral in c.
	r.values = r.polynomials(func(k float64) []float64 { return []float64{1 / (k + 1), 1} })
	r.slopes = r.polynomials(func(k float64) []float64 {
		return []float64{k + float64(r.series.Step), math.Sqrt((k + 2) / (k + 1)), math.Sqrt((k + 1) * (k + 2))}
	})
	return r, nil
}

func (r *Rule) polynomials(weights func(order float64) []float64) simd.Series {
	s := simd.Series{Width: r.Width(), Squared: r.series.Step == 2}
	for term := r.series.Terms - 1; term >= 0; term-- {
		for _, weight := range weights(float64(term * r.series.Step)) {
			s.Weights = append(s.Weights, r.Precision.Scalar(weight))
		}
	}
	return s
}

// Width returns how many numbers each place brings.
func (r *Rule) Width() int {
	if r.Closed != nil {
		return 2
	}
	return 2 + r.series.Terms + hermite.Spare
}

// Work is one thread's back end and scratch memory.
type Work struct {
	Backend *simd.Backend

	numbers  [1 + hermite.Room]float64
	partials [chunk * simd.PartialWords]float64
}

// chunk is how many pairs have their partials in the first-level cache at once.
const chunk = 32

// Place returns the numbers of a place with this variance, which last until the next call.
// Beyond its reach, a series gives the products that it would give at the largest variance within that.
func (w *Work) Place(r *Rule, variance float64) []float64 {
	if !(variance > 0) {
		variance = 0
	}
	if r.Closed != nil {
		w.numbers[0], w.numbers[1] = r.Closed.Place(variance)
		return w.numbers[:2]
	}
	deviation := max(math.Sqrt(variance), hermite.LeastDeviation)
	reached := min(deviation, math.Sqrt(r.series.Reach))
	w.numbers[0] = 1 / deviation
	coefficients := r.series.At(w.Backend, (*[hermite.Room]float64)(w.numbers[1:]), reached, r.Scale)
	if reached < deviation {
		floats.Scale(reached/deviation, coefficients[1:])
	}
	return w.numbers[:r.Width()]
}

// Places says where the numbers of some pairs' places start, on both sides.
type Places struct {
	Sides       *simd.Sides
	Left, Right int
	// OneLeft says that all pairs share the left side's place, which only a series allows.
	OneLeft bool
}

func (at Places) after(numbers int) Places {
	if at.Right += numbers; !at.OneLeft {
		at.Left += numbers
	}
	return at
}

func (at Places) of(series simd.Series) simd.Series {
	series.Shared = at.OneLeft
	return series
}

// Apply takes pairs through the dual.
func (r *Rule) Apply(lanes simd.Lanes, pairs []float64, at Places) {
	if r.Closed != nil {
		lanes.Activate(pairs, at.Sides, at.Left, at.Right, r.Closed)
	} else {
		lanes.Series(pairs, at.Sides, at.Left, at.Right, at.of(r.values))
	}
}
