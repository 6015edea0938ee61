// Package testkit holds the data and the independent oracles that tests of several packages share.
package testkit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
)

// Must returns a value, or panics with the error beside it.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// poison is an Allocator that spoils what it gets back, so that a later use shows.
type poison struct{}

func (poison) Allocate(size int) []float64 { return make([]float64, size) }
func (poison) Free(block []float64)        { floats.AddConst(math.NaN(), block) }

// NewJob returns a job whose large arrays are spoilt when they are released.
func NewJob(t testing.TB) *ntkcore.Job { return &ntkcore.Job{Context: t.Context(), Memory: poison{}} }

// Normal returns standard normal numbers.
func Normal(rows, columns int, seed uint64) *mat.Dense {
	source := rand.New(rand.NewPCG(seed, 1))
	m := mat.NewDense(rows, columns, nil)
	m.Apply(func(int, int, float64) float64 { return source.NormFloat64() }, m)
	return m
}

// Wave returns rows of three features, and two noisy targets.
func Wave(n int, seed uint64) (x, y *mat.Dense) {
	x, y = Normal(n, 3, seed), Normal(n, 2, seed+100)
	y.Apply(func(i, target int, noise float64) float64 {
		return math.Sin(2*x.At(i, target)) + x.At(i, 2)/2 + 0.2*noise
	}, y)
	return x, y
}

// Observe returns the rows with unequal weights.
func Observe(x, y *mat.Dense) gaussian.Observations {
	n, _ := x.Dims()
	data := gaussian.Observations{X: Must(dataset.Of(x)), Y: y.RawMatrix(), Weights: make([]float64, n), Copies: make([]float64, n), Scatter: make([]float64, n)}
	for i := range n {
		data.Weights[i] = 1 + 0.5*math.Sin(float64(i))
	}
	return data
}

// Covariance returns the targets' covariance, by its definition.
func Covariance(t testing.TB, prior gaussian.Prior, x mat.Matrix, weights []float64) *mat.SymDense {
	gram := Must(ntkcore.Gram(t.Context(), prior.Kernel, x, nil))
	gram.Scale(prior.Amplitude, gram)
	for i, weight := range weights {
		gram.Set(i, i, gram.At(i, i)+prior.Shared+prior.Noise/weight)
	}
	return mat.NewSymDense(len(weights), gram.RawMatrix().Data)
}

// Posterior returns the means and the variance at one row, by an LU solve.
func Posterior(t testing.TB, prior gaussian.Prior, x, y mat.Matrix, weights, row []float64) (means []float64, variance float64) {
	at := mat.NewDense(1, len(row), row)
	cross := Must(ntkcore.Gram(t.Context(), prior.Kernel, x, at))
	cross.Scale(prior.Amplitude, cross)
	var coefficients, mean mat.Dense
	Must(0, coefficients.Solve(mat.DenseCopyOf(Covariance(t, prior, x, weights)), cross))
	mean.Mul(coefficients.T(), y)
	own := prior.Amplitude * Must(ntkcore.Diagonal(t.Context(), prior.Kernel, at))[0]
	return mean.RawRowView(0), own - mat.Dot(coefficients.ColView(0), cross.ColView(0))
}

// LogDensity returns the Gaussian log density of all columns of y, by an LU solve.
func LogDensity(covariance mat.Matrix, y *mat.Dense) float64 {
	n, targets := y.Dims()
	var alpha mat.Dense
	Must(0, alpha.Solve(mat.DenseCopyOf(covariance), y))
	alpha.MulElem(&alpha, y)
	logDet, _ := mat.LogDet(covariance)
	return -(mat.Sum(&alpha) + float64(targets)*(logDet+float64(n)*math.Log(2*math.Pi))) / 2
}

// RowsAt returns a copy of some rows.
func RowsAt(m *mat.Dense, rows []int) *mat.Dense {
	_, columns := m.Dims()
	taken := mat.NewDense(len(rows), columns, nil)
	for at, i := range rows {
		taken.SetRow(at, m.RawRowView(i))
	}
	return taken
}

// CentralDifferences returns the gradient of f at a point.
func CentralDifferences(f func([]float64) float64, point []float64) []float64 {
	const step = 1e-5
	gradient := make([]float64, len(point))
	for k := range point {
		up, down := slices.Clone(point), slices.Clone(point)
		up[k] += step
		down[k] -= step
		gradient[k] = (f(up) - f(down)) / (2 * step)
	}
	return gradient
}

// CheckClose fails the test unless two vectors agree within a tolerance.
func CheckClose(t testing.TB, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Errorf("%s: got %.8g, want %.8g", what, got, want)
	}
}

// Prior suits a Wave.
var Prior = gaussian.Prior{Amplitude: 0.7, Kernel: ntkcore.ReLU{Depth: 2, Bias: 0.5, InputBias: 1}, Noise: 0.05}

// Opaque hides a kernel's analytic gradients and its embedding.
type Opaque struct{ ntkcore.Function }

// Merged returns the observations with equal rows merged, and where each row went.
func Merged(t testing.TB, given gaussian.Observations) (gaussian.Observations, []int) {
	job := NewJob(t)
	firsts, places := dataset.Distinct(job, given.X)
	return gaussian.Merge(job, given.X.Take(job, firsts), gaussian.Originals{Places: places, Y: given.Y, Weights: given.Weights}), places
}
