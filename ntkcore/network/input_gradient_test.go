package network_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	. "fastntk/ntkcore/network"
)

func normalMatrix(source *rand.Rand, rows, columns int) *mat.Dense {
	values := make([]float64, rows*columns)
	for at := range values {
		values[at] = source.NormFloat64()
	}
	return mat.NewDense(rows, columns, values)
}

// kernelsOfTwelveFeatures has one kernel for each engine on rows, and every kind of serial step.
func kernelsOfTwelveFeatures() map[string]differentiable {
	serial := func(shape []int, layers ...SerialLayer) differentiable {
		return Serial{Shape: shape, Layers: layers, WeightStd: 1.2, BiasStd: 0.2}.NTK()
	}
	relu, tanh, padding := Activation{Kind: ReLU}, Activation{Kind: Tanh}, Same
	return map[string]differentiable{
		"ReLU":  ntkcore.ReLU{Depth: 3, Bias: 0.1, InputBias: 1},
		"dense": FullyConnected(2, Activation{Kind: GELU}, 1.2, 0.2).NTK(),
		"volume": serial([]int{2, 3, 2, 1},
			Conv{Window: Cube(2), Activation: Activation{Kind: Cos}},
			SumPool{Window: Cube(2), Stride: Cube(1), Padding: &padding},
			Flatten{}),
		"shortcut": serial([]int{4, 3, 1},
			Conv{Window: Square(3)},
			Block{
				Layers:   []SerialLayer{Conv{Window: Square(3), Stride: Square(2), Activation: relu}, Dense{}},
				Shortcut: []SerialLayer{Conv{Window: Square(1), Stride: Square(2)}},
			},
			GlobalAvgPool{}),
		"transformer": serial([]int{4, 3},
			Dense{},
			Block{Layers: []SerialLayer{LayerNorm{}, Attention{PositionStd: 1}}},
			Dense{Activation: tanh},
			Dropout{Keep: 1},
			GlobalAvgPool{}),
	}
}

func TestInputGradientIsTheLimitOfDifferences(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	x, weights := normalMatrix(source, 3, 12), normalMatrix(source, 3, 3)
	for name, kernel := range kernelsOfTwelveFeatures() {
		for sides, y := range map[string]mat.Matrix{"one side": normalMatrix(source, 3, 12), "both sides": nil} {
			t.Run(name+", "+sides, func(t *testing.T) {
				got, err := ntkcore.InputGradient(t.Context(), kernel, x, y, weights)
				if err != nil {
					t.Fatal(err)
				}
				weighted := func(values []float64) float64 {
					gram, err := ntkcore.Gram(t.Context(), kernel, mat.NewDense(3, 12, values), y)
					if err != nil {
						t.Fatal(err)
					}
					return floats.Dot(gram.RawMatrix().Data, weights.RawMatrix().Data)
				}
				want := fd.Gradient(nil, weighted, x.RawMatrix().Data, &fd.Settings{Formula: fd.Central, Step: 1e-4})
				if gap := floats.Distance(got.RawMatrix().Data, want, math.Inf(1)); !(gap < 1e-5*floats.Norm(want, math.Inf(1))) {
					t.Errorf("the gradient is off by %g:\n%v\n%v", gap, got.RawMatrix().Data, want)
				}
			})
		}
	}
}

func TestInputGradientRefusesWeightsOfAnotherShape(t *testing.T) {
	x := mat.NewDense(3, 12, nil)
	_, err := ntkcore.InputGradient(t.Context(), ntkcore.ReLU{Depth: 1}, x, nil, mat.NewDense(3, 2, nil))
	if !errors.Is(err, ntkcore.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
