package tuning

import (
	"math"
	"testing"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/testkit"
)

// ofColumn returns a source that sees one column.
func ofColumn(column int) blend.Source {
	source := blend.Sum(ntkcore.ReLU{Depth: 2, InputBias: 1}).Sources[0]
	source.View = blend.View{First: column, Features: 1}
	return source
}

// byFirstColumn returns observations whose target depends on the first of three columns alone.
func byFirstColumn(n int, areIndicators bool) gaussian.Observations {
	x, y := testkit.Normal(n, 3, 0), testkit.Normal(n, 1, 1)
	for i := range n {
		y.Set(i, 0, math.Sin(2*x.At(i, 0))+0.1*y.At(i, 0))
		if areIndicators {
			y.Set(i, 0, math.Copysign(1, y.At(i, 0)))
		}
	}
	return testkit.Observe(x, y)
}

func TestTheGradientsOfABlendsLossesMatchDifferences(t *testing.T) {
	open := &blend.Kernel{Sources: []blend.Source{ofColumn(0), ofColumn(1), ofColumn(2)}}
	for _, areIndicators := range []bool{false, true} {
		job, data := testkit.NewJob(t), byFirstColumn(40, areIndicators)
		search := newShareSearch(job, testkit.Must(open.PartMatrices(job, data.X)), 1, []float64{0.2, 0.3, 0.5}, data, areIndicators)
		point, gradient := []float64{0.9, 0.4, 0.2, -1.5}, make([]float64, 4)
		want := testkit.CentralDifferences(func(p []float64) float64 { return testkit.Must(search.loss(p, gradient)) }, point)
		testkit.Must(search.loss(point, gradient))
		testkit.CheckClose(t, "gradient", gradient, want, 1e-6)
	}
}

func TestABlendDropsTheKernelsThatSayNothing(t *testing.T) {
	open := &blend.Kernel{Sources: []blend.Source{ofColumn(1), ofColumn(0), ofColumn(2)}}
	for _, areIndicators := range []bool{false, true} {
		data := byFirstColumn(400, areIndicators)
		closed, matrix, err := Blend(testkit.NewJob(t), open, data, areIndicators)
		parts := testkit.Must(closed, err).Parts()
		if parts[1].Share < 0.9 || !areIndicators && min(parts[0].Weight, parts[2].Weight) > 0 { // chance may leave one a trace
			t.Errorf("parts %v", parts)
		}
		testkit.CheckClose(t, "matrix", matrix.Data, testkit.Must(ntkcore.Gram(t.Context(), closed, data.X, nil)).RawMatrix().Data, 1e-10)
	}
}
