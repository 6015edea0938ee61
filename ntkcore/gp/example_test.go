package gp_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/gp"
	"fastntk/ntkcore/network"
)

// sine returns n points of sin(x) from -3 to 3.
func sine(n int) (x, y *mat.VecDense) {
	x, y = mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		x.SetVec(i, 6*float64(i)/float64(n-1)-3)
		y.SetVec(i, math.Sin(x.AtVec(i)))
	}
	return x, y
}

func ExampleFit() {
	x, y := sine(60)
	model, err := gp.Fit(context.Background(), x, y, gp.Config{})
	if err != nil {
		log.Fatal(err)
	}
	means, deviations, err := model.Predict(context.Background(), mat.NewDense(2, 1, []float64{1, 6}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("sin 1 = %.2f\n", means.At(0, 0))
	fmt.Println("less sure outside the data:", deviations.At(1, 0) > 3*deviations.At(0, 0))
	// Output:
	// sin 1 = 0.84
	// less sure outside the data: true
}

// Many rows go by their neighbours, and any network can be the kernel.
func ExampleFit_neighbors() {
	x, y := sine(300)
	net := network.FullyConnected(2, network.Activation{Kind: network.Erf}, 1.5, 0.5)
	model, err := gp.Fit(context.Background(), x, y, gp.Config{Neighbors: 20, Space: gp.Space{Kernel: net.NTK()}})
	if err != nil {
		log.Fatal(err)
	}
	means, _, err := model.Predict(context.Background(), mat.NewDense(1, 1, []float64{1}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("sin 1 = %.3f\n", means.At(0, 0))
	// Output: sin 1 = 0.841
}
