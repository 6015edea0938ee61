package structured_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/structured"
)

func ExampleFit() {
	wave := func(period float64, steps int) mat.Matrix {
		series := mat.NewVecDense(steps, nil)
		for step := range steps {
			series.SetVec(step, math.Sin(2*math.Pi*float64(step)/period))
		}
		return series
	}
	var waves []mat.Matrix
	var periods []float64
	for k := range 30 {
		periods = append(periods, 5+float64(k)/3)
		waves = append(waves, wave(periods[k], 60+k%7))
	}
	model, err := structured.Fit(context.Background(), structured.Series(waves...), periods, structured.Config{})
	if err != nil {
		log.Fatal(err)
	}
	means, _, err := model.Predict(context.Background(), structured.Series(wave(10.1, 64)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f\n", means[0])
	// Output: 10
}
