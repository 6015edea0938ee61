package gp

import (
	"math"
	"testing"

	"fastntk/ntkcore"
)

func TestRowLossGradientsMatchDifferences(t *testing.T) {
	x, y := wave(14, 0)
	point := append(x.RawMatrix().Data, -0.3, -2) // the rows, and the logarithms of the amplitude and the noise
	for objective, labelled := range map[Objective]int{Evidence{}: 14, &KernelFlows{[][]int{{0, 3, 5, 9}}}: 14, SemiSupervised{0.7}: 10} {
		for _, kernel := range []ntkcore.Function{testPrior.Kernel, opaque{testPrior.Kernel}} {
			gradient := make([]float64, len(point))
			value := func(point []float64) float64 {
				loss := RowLoss{objective, Prior{math.Exp(point[42]), kernel, math.Exp(point[43])}, rowsOf(y.RawMatrix(), 0, labelled)}
				slopes := must(loss.Evaluate(newJob(t), must(ntkcore.DenseData(14, 3, point[:42])), gradient[:42]))
				gradient[42], gradient[43] = slopes.ByAmplitude, slopes.ByNoise
				return slopes.Value
			}
			want := centralDifferences(value, point)
			value(point)
			checkClose(t, "gradient", gradient, want, 1e-4)
		}
	}
}
