package network_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/network"
)

// The NTK of one ReLU layer is 2|x|² on the diagonal here, and |x||z|/π for orthogonal rows.
func Example() {
	x := mat.NewDense(2, 2, []float64{2, 0, 0, 2})
	net := network.FullyConnected(1, network.Activation{Kind: network.ReLU}, math.Sqrt2, 0)
	gram, err := ntkcore.Gram(context.Background(), net.NTK(), x, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", mat.Formatted(gram))
	// Output:
	// ⎡8.0000  1.2732⎤
	// ⎣1.2732  8.0000⎦
}

// Two columns go through a layer each, and the read-out takes their mean.
func ExampleNetwork() {
	abs := network.Activation{Kind: network.Abs}
	net := network.Network{WeightStd: 1, Nodes: []network.Node{
		0: {Kind: network.Input, Columns: []int{0}},
		1: {Kind: network.Layer, Parents: []int{0}, Activation: abs},
		2: {Kind: network.Input, Columns: []int{1}},
		3: {Kind: network.Layer, Parents: []int{2}, Activation: abs},
		4: {Kind: network.Layer, Parents: []int{1, 3}},
	}}
	x := mat.NewDense(2, 2, []float64{1, 3, -2, 4})
	diagonal, err := ntkcore.Diagonal(context.Background(), net.NNGP(), x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", diagonal)
	// Output: [5.0000 10.0000]
}

// Without hidden layers, the kernel is WeightStd²·x·z + BiasStd².
func ExampleKernel_WithDerivatives() {
	net := network.FullyConnected(0, network.Activation{}, 2, 0.5)
	kernel := net.NTK().WithDerivatives(network.BiasStd | network.WeightStd)
	x := mat.NewDense(1, 1, []float64{3})
	gram, derivatives, err := ntkcore.GramDerivatives(context.Background(), kernel, x, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f %.2f %.2f\n", gram.At(0, 0), derivatives[0].At(0, 0), derivatives[1].At(0, 0))
	// Output: 36.25 0.50 72.00
}

// For φ(u) = u², the dual is pq + 2c² and 4c.
func ExampleActivation_Dual() {
	square := network.Activation{Kind: network.Custom, Function: func(dst, src []float64) error {
		for i, u := range src {
			dst[i] = u * u
		}
		return nil
	}}
	job := &ntkcore.Job{Context: context.Background()}
	products := make([]float64, 1)
	gains := make([]float64, 1)
	if err := square.Dual(job, products, gains, []float64{1}, []float64{2}, []float64{0.5}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f %.4f\n", products[0], gains[0])
	// Output: 2.5000 2.0000
}

// With circular padding and a global pool, a series and its shifted copy look the same.
func ExampleSerial() {
	relu := network.Activation{Kind: network.ReLU}
	net := network.Serial{
		Shape:     []int{4, 1},
		WeightStd: 1,
		Layers: []network.SerialLayer{
			network.Conv{Window: network.Square(3), Padding: network.Circular, Activation: relu},
			network.GlobalAvgPool{},
		},
	}
	x := mat.NewDense(2, 4, []float64{1, 2, 0, 0, 0, 0, 1, 2})
	gram, err := ntkcore.Gram(context.Background(), net.NTK(), x, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.6f\n", gram.At(0, 1)/gram.At(0, 0))
	// Output: 1.000000
}
