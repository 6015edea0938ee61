// Package hermite expands an activation in Hermite polynomials.
//
// Let bₖ(σ) be the coefficients of ξ ↦ φ(σξ) in the polynomials that are
// orthonormal for a standard normal ξ. For a Gaussian pair (u, v), Mehler's formula is
//
//	E[φ(u) φ(v)] = Σ bₖ(σᵤ) bₖ(σᵥ) cosineᵏ
//
// so all the integration is done once per row, and a pair costs one polynomial.
package hermite

import (
	"fmt"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// The integrals use the trapezoid rule on ±12 deviations, which is
// exponentially accurate for a smooth φ. Each polynomial is even or odd, so only
// the nodes from 0 up are stored, and meet the even or the odd part of φ.
const (
	nodes   = 601
	spacing = 0.02

	mostTerms   = 1024
	extraOrders = 3   // beyond the terms: one for φ′, and two for derivatives in σ
	batchRows   = 256 // per call of the activation, and between checks for cancellation
)

// Function is an activation to expand.
type Function struct {
	Name       string                         // for errors, such as "tanh at node 2"
	Apply      func(dst, src []float64) error // called only on the caller's goroutine, unless Concurrent
	Concurrent bool
	Odd        bool // φ(-u) = -φ(u), so the even orders vanish

	// NeedsDerivative says that E[φ′(u) φ′(v)] is wanted, which rules out a jump.
	NeedsDerivative bool
}

// Step returns the distance between the orders that do not vanish.
func (f Function) Step() int {
	if f.Odd {
		return 2
	}
	return 1
}

// evaluate applies the function, which may overwrite points, and checks its values.
func (f Function) evaluate(values, points []float64) error {
	reach := 0.0
	for _, point := range points {
		if size := math.Abs(point); size > reach {
			reach = size
		}
	}
	if err := f.Apply(values, points); err != nil {
		return fmt.Errorf("%s failed: %w", f.Name, err)
	}
	for _, value := range values {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return fault.Invalid("%s must give finite values for inputs up to ±%.3g", f.Name, reach)
		}
	}
	return nil
}

// perParity is how many polynomials of one parity there are, padded for the micro-kernel.
const perParity = (mostTerms+extraOrders)/16*8 + 8

// weightedPolynomials holds the even and the odd polynomials times the nodes' weights, one node per row.
var weightedPolynomials = sync.OnceValue(func() (byParity [2]simd.View) {
	table := make([]float64, 2*perParity*nodes)
	weights := table[:nodes]
	for i := range weights {
		node := float64(i) * spacing
		weights[i] = math.Exp(-node * node / 2)
	}
	weights[0] /= 2 // the node at 0 is counted from both sides
	floats.Scale(1/(2*floats.Sum(weights)), weights)

	// √(k+1) hₖ₊₁(ξ) = ξ hₖ(ξ) - √k hₖ₋₁(ξ)
	previous := make([]float64, nodes)
	for k := range 2*perParity - 1 {
		current := table[k*nodes:][:nodes]
		next := table[(k+1)*nodes:][:nodes]
		root := math.Sqrt(float64(k))
		nextRoot := math.Sqrt(float64(k + 1))
		for i := range next {
			node := float64(i) * spacing
			next[i] = (node*current[i] - root*previous[i]) / nextRoot
		}
		previous = current
	}
	for parity := range byParity {
		byParity[parity] = simd.View{Data: make([]float64, nodes*perParity), Stride: perParity}
		simd.Available[0].Transpose(byParity[parity], simd.View{Data: table[parity*nodes:], Stride: 2 * nodes}, perParity, nodes)
	}
	return byParity
})

// coefficients holds bₖ for some deviations, order by order, without those that vanish.
type coefficients struct {
	values  []float64
	columns int // one per deviation
	orders  int
	step    int
}

// order returns bₖ at each deviation, for a k that does not vanish.
func (c coefficients) order(k int) []float64 {
	return c.values[k/c.step*c.columns:][:c.columns]
}

// integrate returns the first orders of the coefficients, in memory from job.
func (f Function) integrate(job *ntkcore.Job, deviations []float64, orders int) (coefficients, error) {
	result := coefficients{columns: len(deviations), orders: orders, step: f.Step()}
	result.values = job.Floats(orders / result.step * result.columns)

	be, err := simd.ByName(job.Options.Backend)
	if err != nil {
		return coefficients{}, fault.Invalid("%w", err)
	}
	scope := job.Scope()
	if !f.Concurrent {
		scope.Options.Threads = 1 // which is the caller's
	}
	room := 2 * nodes * min(len(deviations), batchRows) / result.step
	buffers := sync.Pool{New: func() any { return &[2][]float64{make([]float64, room), make([]float64, room)} }}
	return result, scope.Parallel(len(deviations), batchRows, func(first, end int) error {
		buffer := buffers.Get().(*[2][]float64)
		defer buffers.Put(buffer)
		even, odd, err := f.parts(deviations[first:end], buffer[0], buffer[1])
		if err != nil {
			return err
		}
		result.project(be, 1, first, odd)
		if !f.Odd {
			result.project(be, 0, first, even)
		}
		return nil
	})
}

// parts returns φ(σξ) ± φ(-σξ) for each deviation σ and then each node ξ, stored
// in values. An odd function has no even part.
func (f Function) parts(deviations, values, points []float64) (even, odd []float64, err error) {
	size := len(deviations) * nodes
	for row, deviation := range deviations {
		for i := range nodes {
			points[row*nodes+i] = float64(i) * spacing * deviation
		}
	}
	if f.Odd {
		odd = values[:size]
		err = f.evaluate(odd, points[:size])
		floats.Scale(2, odd)
		return nil, odd, err
	}
	floats.ScaleTo(points[size:2*size], -1, points[:size])
	err = f.evaluate(values[:2*size], points[:2*size])
	even = values[:size]
	odd = values[size : 2*size]
	for i, above := range even {
		below := odd[i]
		even[i] = above + below
		odd[i] = above - below
	}
	return even, odd, err
}

// project fills the orders of one parity, from column first on, from that part of φ. It uses
// no BLAS, whose threads would go on spinning while the kernel's need the cores.
func (c coefficients) project(be *simd.Backend, parity, first int, part []float64) {
	orders, batch := (c.orders+1-parity)/2, len(part)/nodes
	samples := simd.View{Data: make([]float64, nodes*simd.Panel), Stride: simd.Panel}
	sums := simd.View{Data: make([]float64, 8*simd.Panel), Stride: simd.Panel}
	for b := range (tile.Block{Rows: orders, Columns: batch}).Split(orders, simd.Panel) {
		be.Transpose(samples, simd.View{Data: part[b.J*nodes:], Stride: nodes}, b.Columns, nodes)
		for eight := range b.Split(8, simd.Panel) {
			be.Outer(sums, weightedPolynomials()[parity].At(0, eight.I), samples, simd.Panel, 1, nodes, false)
			for k := range eight.Rows {
				copy(c.order(2*(eight.I+k) + parity)[first+b.J:], sums.Row(k, b.Columns))
			}
		}
	}
}
