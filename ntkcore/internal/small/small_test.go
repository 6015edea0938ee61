package small

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/simd"
)

func normal(n int, source *rand.Rand) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = source.NormFloat64()
	}
	return values
}

func lane(vector []float64, lane int) *mat.VecDense {
	cells := len(vector) / Lanes
	return mat.VecDenseCopyOf(mat.NewDense(cells, Lanes, vector).ColView(lane))
}

func TestEachLaneSolvesItsOwnSystem(t *testing.T) {
	source := rand.New(rand.NewPCG(0, 0))
	for _, be := range simd.Available {
		for order := 1; order < 20; order += 3 {
			count, area := Lanes-order%3, order*order
			matrices := make([]float64, count*area)
			for matrix := range slices.Chunk(matrices, area) {
				root := mat.NewDense(order, 2*order, normal(2*area, source))
				mat.NewDense(order, order, matrix).Mul(root, root.T())
			}
			factor, v := NewFactor(be, order), normal(order*Lanes, source)
			factor.L.Pack(be, order, matrices, order)
			product, solution, dots := make([]float64, len(v)), slices.Clone(v), make([]float64, Lanes)
			factor.L.Multiply(be, product, v)
			factor.Factorize()
			factor.Forward(solution)
			factor.Backward(solution)
			Dot(be, dots, v, solution)
			roots := make([]float64, len(matrices))
			factor.L.Unpack(be, order, roots, order)

			for k := range count {
				matrix, root := mat.NewDense(order, order, matrices[k*area:][:area]), mat.NewDense(order, order, roots[k*area:][:area])
				var image, back mat.VecDense
				var square mat.Dense
				image.MulVec(matrix, lane(v, k))
				image.ScaleVec(-1, &image)
				back.MulVec(matrix, lane(solution, k))
				square.Mul(root, root.T())
				if !mat.EqualApprox(&image, lane(product, k), 1e-10) || !mat.EqualApprox(&back, lane(v, k), 1e-10) ||
					!mat.EqualApprox(&square, matrix, 1e-10) || math.Abs(dots[k]-mat.Dot(lane(v, k), lane(solution, k))) > 1e-10 {
					t.Fatalf("%s, order %d: lane %d is wrong", be.Name, order, k)
				}
			}
		}
	}
}

func TestOnlyTheLanesThatAreNotPositiveEndInNaN(t *testing.T) {
	for _, be := range simd.Available {
		factor := NewFactor(be, 2)
		factor.L.Pack(be, 2, []float64{4, 2, 2, 10, 1, 1, 1, 1, -1, 0, 0, 1, 1, 2, 2, 1}, 2)
		factor.Factorize()
		last := Cell(factor.L.Row(1), 1)
		if last[0] != 3 || floats.Count(math.IsNaN, last[1:4]) != 3 {
			t.Errorf("%s: the last pivots are %v", be.Name, last)
		}
	}
}
