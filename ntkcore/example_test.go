package ntkcore_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
)

func ExampleGramDerivatives() {
	x := mat.NewDense(2, 2, []float64{1, 0, -1, 0})
	gram, derivatives, err := ntkcore.GramDerivatives(context.Background(), ntkcore.ReLU{Depth: 2, Bias: 0.5}.WithBiasDerivative(), x, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.6f %.6f %.6f\n", gram.At(0, 0), gram.At(0, 1), derivatives[0].At(0, 1))
	// Output: 1.000000 0.184883 0.126047
}

// An input bias lets the kernel tell apart rows that lie on one ray.
func ExampleReLU() {
	x := mat.NewDense(2, 1, []float64{0, 1})
	gram, err := ntkcore.Gram(context.Background(), ntkcore.ReLU{Depth: 0, InputBias: 2}, x, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", gram.RawMatrix().Data)
	// Output: [4.000 4.000 4.000 5.000]
}
