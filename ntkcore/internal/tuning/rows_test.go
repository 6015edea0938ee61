package tuning

import (
	"math"
	"testing"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestRowLossGradientsMatchDifferences(t *testing.T) {
	x, y := testkit.Wave(14, 0)
	point := append(x.RawMatrix().Data, -0.3, -2) // the rows, and the logarithms of the amplitude and the noise
	for objective, labelled := range map[Objective]int{Evidence{}: 14, &KernelFlows{[][]int{{0, 3, 5, 9}}}: 14, SemiSupervised{0.7}: 10} {
		for _, kernel := range []ntkcore.Function{testkit.Prior.Kernel, testkit.Opaque{Function: testkit.Prior.Kernel}} {
			gradient := make([]float64, len(point))
			value := func(point []float64) float64 {
				loss := RowLoss{objective, gaussian.Prior{Amplitude: math.Exp(point[42]), Kernel: kernel, Noise: math.Exp(point[43])}, linalg.Rows(y.RawMatrix(), 0, labelled)}
				slopes := testkit.Must(loss.Evaluate(testkit.NewJob(t), testkit.Must(dataset.Dense(14, 3, point[:42])), gradient[:42]))
				gradient[42], gradient[43] = slopes.ByAmplitude, slopes.ByNoise
				return slopes.Value
			}
			want := testkit.CentralDifferences(value, point)
			value(point)
			testkit.CheckClose(t, "gradient", gradient, want, 1e-4)
		}
	}
}
