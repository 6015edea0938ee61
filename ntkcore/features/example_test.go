package features_test

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/features"
	"fastntk/ntkcore/network"
)

func Example() {
	ctx := context.Background()
	series := mat.NewDense(3, 6, []float64{0, 1, 0, 1, 0, 1, 1, 2, 3, 4, 5, 6, 3, 1, 4, 1, 5, 9})
	net := network.Convolutional([]int{6, 1}, 2, 3, network.Activation{Kind: network.ReLU}, network.GlobalAvgPool{}, 1.4, 0.1)
	m, err := features.Fit(ctx, net.NTK(), series, features.Config{Width: 8})
	if err != nil {
		panic(err)
	}
	f, err := m.Transform(ctx, series)
	fmt.Println(f.Rows, f.Cols, err)
	// Output: 3 9 <nil>
}
