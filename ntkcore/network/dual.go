package network

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network/internal/hermite"
	"fastntk/ntkcore/network/internal/tape"
)

// dualBatch is how many pairs Dual takes at once, which bounds its memory and
// the time between checks for cancellation.
const dualBatch = 4096

// The per-row values of a dual's plan.
const (
	givenVariance = iota
	givenNear
	givenFar
)

// Dual writes E[φ(u) φ(v)] to products and E[φ′(u) φ′(v)] to gains, for Gaussian
// pairs with variances p[i] and q[i] and covariance c[i].
//
// All five have the same length, except that gains may be nil. An activation
// with a jump has no gains, and asking for them is an error.
func (a Activation) Dual(job *ntkcore.Job, products, gains, p, q, c []float64) error {
	if err := a.validate(); err != nil {
		return err
	}
	outputs := [][]float64{products}
	if gains != nil {
		outputs = append(outputs, gains)
	}
	for _, array := range append([][]float64{q, c}, outputs...) {
		if len(array) != len(p) {
			return fault.Invalid("p has %d entries, but q, c or a result has %d", len(p), len(array))
		}
	}
	if a.Kind == ByDual {
		return a.givenDual(job, products, gains, gaussians{p, q, c})
	}
	plan, err := a.dualPlan(job, gains != nil)
	if err != nil {
		return err
	}
	var worst hermite.Accuracy
	for first := 0; first < len(p); first += dualBatch {
		end := min(first+dualBatch, len(p))
		batch := gaussians{p[first:end], q[first:end], c[first:end]}
		accuracy, err := batch.run(job, plan, outputs, first)
		if err != nil {
			return err
		}
		worst = worst.Worse(accuracy)
	}
	worst.Warn(job)
	return nil
}

func (a Activation) givenDual(job *ntkcore.Job, products, gains []float64, g gaussians) error {
	if err := g.validate(); err != nil {
		return err
	}
	if gains == nil {
		gains = job.Floats(len(products))
	}
	if err := a.GivenDual(products, gains, g.p, g.q, g.c); err != nil {
		return err
	}
	floats.Scale(a.scale()*a.scale(), products)
	floats.Scale(a.scale()*a.scale(), gains)
	for i, product := range products {
		if math.IsNaN(product+gains[i]) || math.IsInf(product+gains[i], 0) {
			return fault.Invalid("the given dual is not finite at p = %g, q = %g and c = %g", g.p[i], g.q[i], g.c[i])
		}
	}
	return nil
}

// dualPlan compiles the dual as a kernel between the p's and the q's, of which
// only the diagonal is wanted. Each q brings its pair's cosine along.
func (a Activation) dualPlan(job *ntkcore.Job, needsGain bool) (*tape.Plan, error) {
	t := tape.New()
	_, near := tape.Fixed(t.Given(givenNear)).Sides()
	_, far := tape.Fixed(t.Given(givenFar)).Sides()
	in := moments{variance: tape.Fixed(t.Given(givenVariance)), near: near, far: far}
	out := a.respond(t, in, "", needsGain)
	t.Require(out.variance.Value, math.MaxFloat64, func() error {
		return fault.Invalid("the dual overflows; lower the variances or the scale")
	})
	outputs := []tape.Value{out.covariance().Value}
	if needsGain {
		outputs = append(outputs, out.gain.Value)
	}
	return t.Compile(job.Context, outputs)
}

// gaussians lists pairs by their variances and covariance.
type gaussians struct{ p, q, c []float64 }

func (g gaussians) validate() error {
	for i, c := range g.c {
		if !(g.p[i] >= 0 && g.q[i] >= 0) || math.IsInf(g.p[i]+g.q[i], 0) {
			return fault.Invalid("the variances p and q must be finite and at least 0")
		}
		if !(math.Abs(c) <= math.Sqrt(g.p[i])*math.Sqrt(g.q[i])*(1+1e-12)) {
			return fault.Invalid("the covariance c must lie between -√(pq) and √(pq)")
		}
	}
	return nil
}

// cosine is 0 where a variance is. Within rounding of ±1 it is exactly that,
// since a cusp would turn an error of 1e-16 into one of 1e-8.
func (g gaussians) cosine(i int) float64 {
	cosine := g.c[i] * hermite.Reciprocal(math.Sqrt(g.p[i])) * hermite.Reciprocal(math.Sqrt(g.q[i]))
	if math.Abs(cosine) > 1-1e-15 {
		return math.Copysign(1, cosine)
	}
	return cosine
}

// side returns the rows that have these variances.
func (g gaussians) side(variances []float64) tape.Rows {
	given := func(index int, dst []float64) {
		for i := range dst {
			switch index {
			case givenVariance:
				dst[i] = variances[i]
			case givenNear:
				dst[i] = (1 - g.cosine(i)) / 2
			case givenFar:
				dst[i] = (1 + g.cosine(i)) / 2
			}
		}
	}
	return tape.Rows{Len: len(variances), Given: given}
}

// run writes each of the plan's outputs for these pairs, from position first on.
func (g gaussians) run(job *ntkcore.Job, plan *tape.Plan, outputs [][]float64, first int) (hermite.Accuracy, error) {
	if err := g.validate(); err != nil {
		return hermite.Accuracy{}, err
	}
	scope := job.Scope()
	defer scope.Release()
	left, err := plan.Prepare(scope, g.side(g.p))
	if err != nil {
		return hermite.Accuracy{}, err
	}
	right, err := plan.Prepare(scope, g.side(g.q))
	if err != nil {
		return hermite.Accuracy{}, err
	}
	bound, err := plan.Bind(scope, left, right)
	if err != nil {
		return hermite.Accuracy{}, err
	}
	for index, output := range outputs {
		matrix, err := bound.Output(index).Matrix()
		if err != nil {
			return hermite.Accuracy{}, err
		}
		if err := matrix.Diagonal(job.Context, job.Options, output[first:][:len(g.p)]); err != nil {
			return hermite.Accuracy{}, err
		}
	}
	return left.Accuracy.Worse(right.Accuracy), nil
}
