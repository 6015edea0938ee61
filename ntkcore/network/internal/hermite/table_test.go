package hermite

import (
	"math"
	"testing"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
)

// The derivative of exp(σξ) has the coefficients exp(σ²/2)·σᵏ/√k!.
func TestATableInterpolatesTheExponentialsCoefficients(t *testing.T) {
	table := Table{Function: Function{Apply: func(dst, src []float64) error {
		for i, u := range src {
			dst[i] = math.Exp(u)
		}
		return nil
	}}}
	series, err := table.Upto(&ntkcore.Job{Context: t.Context()}, ReachOf(2))
	if err != nil {
		t.Fatal(err)
	}
	for _, deviation := range []float64{LeastDeviation, 1e-3, 0.5, 0.77, 1, math.Sqrt(series.Reach)} {
		got, want := series.At(simd.Available[0], new([Room]float64), deviation, 3), 3*math.Exp(deviation*deviation/2)
		for k, value := range got {
			if !(math.Abs(value-want) < 1e-9) {
				t.Fatalf("at the deviation %g, number %d is %v, not %v", deviation, k, value, want)
			}
			if k > 0 {
				want *= deviation / math.Sqrt(float64(k))
			}
		}
	}
}
