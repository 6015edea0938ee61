package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// poison is an Allocator that spoils what it gets back, so that a later use shows.
type poison struct{}

func (poison) Allocate(size int) []float64 { return make([]float64, size) }
func (poison) Free(block []float64)        { floats.AddConst(math.NaN(), block) }

func newJob(t *testing.T) *ntkcore.Job { return &ntkcore.Job{Context: t.Context(), Memory: poison{}} }

func normal(rows, columns int, seed uint64) *mat.Dense {
	source := rand.New(rand.NewPCG(seed, 1))
	m := mat.NewDense(rows, columns, nil)
	m.Apply(func(int, int, float64) float64 { return source.NormFloat64() }, m)
	return m
}

// wave returns rows of three features, and two noisy targets.
func wave(n int, seed uint64) (x, y *mat.Dense) {
	x, y = normal(n, 3, seed), normal(n, 2, seed+100)
	y.Apply(func(i, target int, noise float64) float64 {
		return math.Sin(2*x.At(i, target)) + x.At(i, 2)/2 + 0.2*noise
	}, y)
	return x, y
}

// observe returns the rows with unequal weights.
func observe(x, y *mat.Dense) Observations {
	n, _ := x.Dims()
	data := Observations{must(ntkcore.DataOf(x)), y.RawMatrix(), make([]float64, n), make([]float64, n), make([]float64, n)}
	for i := range n {
		data.Weights[i] = 1 + 0.5*math.Sin(float64(i))
	}
	return data
}

// covarianceOf returns the targets' covariance, by its definition.
func covarianceOf(t *testing.T, prior Prior, x mat.Matrix, weights []float64) *mat.SymDense {
	gram := must(ntkcore.Gram(t.Context(), prior.Kernel, x, nil))
	gram.Scale(prior.Amplitude, gram)
	for i, weight := range weights {
		gram.Set(i, i, gram.At(i, i)+prior.Noise/weight)
	}
	return mat.NewSymDense(len(weights), gram.RawMatrix().Data)
}

// posteriorOf returns the means and the variance at one row, by an LU solve.
func posteriorOf(t *testing.T, prior Prior, x, y mat.Matrix, weights, row []float64) (means []float64, variance float64) {
	at := mat.NewDense(1, len(row), row)
	cross := must(ntkcore.Gram(t.Context(), prior.Kernel, x, at))
	cross.Scale(prior.Amplitude, cross)
	var coefficients, mean mat.Dense
	must(0, coefficients.Solve(mat.DenseCopyOf(covarianceOf(t, prior, x, weights)), cross))
	mean.Mul(coefficients.T(), y)
	own := prior.Amplitude * must(ntkcore.Diagonal(t.Context(), prior.Kernel, at))[0]
	return mean.RawRowView(0), own - mat.Dot(coefficients.ColView(0), cross.ColView(0))
}

// logDensity returns the Gaussian log density of all columns of y, by an LU solve.
func logDensity(covariance mat.Matrix, y *mat.Dense) float64 {
	n, targets := y.Dims()
	var alpha mat.Dense
	must(0, alpha.Solve(mat.DenseCopyOf(covariance), y))
	alpha.MulElem(&alpha, y)
	logDet, _ := mat.LogDet(covariance)
	return -(mat.Sum(&alpha) + float64(targets)*(logDet+float64(n)*math.Log(2*math.Pi))) / 2
}

func rowsAt(m *mat.Dense, rows []int) *mat.Dense {
	_, columns := m.Dims()
	taken := mat.NewDense(len(rows), columns, nil)
	for at, i := range rows {
		taken.SetRow(at, m.RawRowView(i))
	}
	return taken
}

// centralDifferences returns the gradient of f at a point.
func centralDifferences(f func([]float64) float64, point []float64) []float64 {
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

func checkClose(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Errorf("%s: got %.8g, want %.8g", what, got, want)
	}
}

var testPrior = Prior{Amplitude: 0.7, Kernel: ntkcore.ReLU{Depth: 2, Bias: 0.5, InputBias: 1}, Noise: 0.05}
