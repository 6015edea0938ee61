package hermite

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
)

// smallestDeviation is where the coefficients of φ′ are taken for all rows
// below it. They are √(k+1) bₖ₊₁/σ, which rounding would swamp at a tiny σ.
const smallestDeviation = 1e-5

// Sequence names the numbers that one row brings to a series.
type Sequence struct {
	OfDerivative bool // start from the coefficients cₖ of φ′, not of φ
	Form         Form
}

// Form says what a Sequence makes of the coefficients cₖ.
type Form int

const (
	// Plain is cₖ itself.
	Plain Form = iota
	// ByVariance is ∂cₖ/∂σ² = (k cₖ + √((k+1)(k+2)) cₖ₊₂) / 2σ².
	ByVariance
	// ByCosine is √(k+1) cₖ₊₁. On both sides, it gives the series' derivative in the cosine.
	ByCosine
)

// FirstOrder returns the lowest k at which the sequence does not vanish.
func (f Function) FirstOrder(s Sequence) int {
	// Each differentiation turns an odd function into an even one, and back.
	if f.Odd && s.OfDerivative == (s.Form == ByCosine) {
		return 1
	}
	return 0
}

// Expansion holds a Function's coefficients for a set of rows.
type Expansion struct {
	function     Function
	terms        int
	deviations   []float64
	coefficients coefficients // a column per row, and one for smallestDeviation
}

// Expand returns a series of this many terms for rows with these variances, in memory from job.
func (f Function) Expand(job *ntkcore.Job, variances []float64, terms int) (*Expansion, error) {
	rows := len(variances)
	deviations := job.Floats(rows + 1)
	for i, variance := range variances {
		deviations[i] = math.Sqrt(variance)
	}
	deviations[rows] = smallestDeviation
	coefficients, err := f.integrate(job, deviations, terms+extraOrders)
	if err != nil {
		return nil, err
	}
	return &Expansion{function: f, terms: terms, deviations: deviations[:rows], coefficients: coefficients}, nil
}

// Len returns how many entries of the sequence do not vanish.
func (e *Expansion) Len(s Sequence) int {
	orders := e.terms - e.function.FirstOrder(s)
	if s.Form == ByCosine {
		orders--
	}
	step := e.function.Step()
	return (orders + step - 1) / step
}

// Entry writes one of those entries for every row.
func (e *Expansion) Entry(dst []float64, s Sequence, index int) {
	k := e.function.FirstOrder(s) + index*e.function.Step()
	order := float64(k)
	clear(dst)
	switch s.Form {
	case Plain:
		e.add(dst, 1, s.OfDerivative, k)
	case ByCosine:
		e.add(dst, math.Sqrt(order+1), s.OfDerivative, k+1)
	case ByVariance:
		e.add(dst, order, s.OfDerivative, k)
		e.add(dst, math.Sqrt((order+1)*(order+2)), s.OfDerivative, k+2)
		for i, deviation := range e.deviations {
			dst[i] *= Reciprocal(2 * deviation * deviation)
		}
	}
}

// add adds factor·cₖ to dst.
func (e *Expansion) add(dst []float64, factor float64, ofDerivative bool, k int) {
	rows := len(e.deviations)
	if !ofDerivative {
		floats.AddScaled(dst, factor, e.coefficients.order(k)[:rows])
		return
	}
	factor *= math.Sqrt(float64(k + 1))
	next := e.coefficients.order(k + 1)
	for i, deviation := range e.deviations {
		if deviation < smallestDeviation {
			dst[i] += factor * next[rows] / smallestDeviation
		} else {
			dst[i] += factor * next[i] / deviation
		}
	}
}

// Dot writes Σ aₖ bₖ for every row: the series of that row with itself.
func (e *Expansion) Dot(job *ntkcore.Job, dst []float64, a, b Sequence) error {
	scope := job.Scope()
	defer scope.Release()
	first := scope.Floats(len(dst))
	second := scope.Floats(len(dst))
	clear(dst)
	for index := range e.Len(a) {
		if err := job.Context.Err(); err != nil {
			return err
		}
		e.Entry(first, a, index)
		e.Entry(second, b, index)
		floats.Mul(first, second)
		floats.Add(dst, first)
	}
	return nil
}

// Reciprocal returns 1/x, or 0 where x is too small to have one.
func Reciprocal(x float64) float64 {
	if math.Abs(x) < 1e-300 {
		return 0
	}
	return 1 / x
}
