package tabular_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp"
	"fastntk/ntkcore/tabular"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The target is 1 where a number exceeds 0.5, unless the category is level 2, and else -1.
func ExampleLearn() {
	const n = 200
	source, x, y := rand.New(rand.NewPCG(0, 0)), mat.NewDense(n, 2, nil), mat.NewDense(n, 1, slices.Repeat([]float64{-1}, n))
	for i := range n {
		x.SetRow(i, []float64{source.Float64(), float64(i % 3)})
		if x.At(i, 0) > 0.5 && i%3 != 2 {
			y.Set(i, 0, 1)
		}
	}
	job, rows := &ntkcore.Job{Context: context.Background()}, must(ntkcore.DataOf(x))
	data, _, err := gp.Merge(job, rows, y.RawMatrix(), slices.Repeat([]float64{1}, n))
	lesson := tabular.Lesson{Data: must(data, err), BlockRows: 700, Steps: 20}
	priors := must(tabular.Learn(job, must(tabular.NewLayout(job, rows, 1)), []tabular.Lesson{lesson}))

	model := must(gp.Fit(job.Context, x, y, gp.Config{Space: gp.Space{Kernel: priors[0].Kernel}}))
	means, _, err := model.Predict(job.Context, mat.NewDense(3, 2, []float64{0.4, 0, 0.6, 0, 0.6, 2}))
	fmt.Printf("%.0f\n", mat.Col(nil, 0, must(means, err)))
	// Output: [-1 1 -1]
}
