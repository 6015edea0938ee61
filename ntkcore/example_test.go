package ntkcore_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
)

func ExampleKernel_GramGradient() {
	x := mat.NewDense(2, 2, []float64{1, 0, -1, 0})
	gram, gradient, err := ntkcore.Kernel{Depth: 2, Bias: 0.5}.GramGradient(context.Background(), x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.6f %.6f %.6f\n", gram.At(0, 0), gram.At(0, 1), gradient.At(0, 1))
	// Output: 1.000000 0.184883 0.126047
}

// Rows and Matrix reuse prepared data, and write to the caller's memory.
func ExampleMatrix_Fill() {
	ctx, options := context.Background(), ntkcore.Options{Threads: 1, Backend: "portable"}
	rows, err := ntkcore.RowsOf(ctx, options, mat.NewDense(2, 1, []float64{0, 1}), 1)
	if err != nil {
		log.Fatal(err)
	}
	matrix, err := ntkcore.Kernel{Depth: 0}.Matrix(rows, nil, false)
	if err != nil {
		log.Fatal(err)
	}
	result := make([]float64, 4)
	if err := matrix.Fill(ctx, options, result, nil); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", result)
	// Output: [1.000 1.000 1.000 2.000]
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
