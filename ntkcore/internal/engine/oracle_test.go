package engine

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/simd"

	"gonum.org/v1/gonum/mat"
)

// The file comes from tests/helpers/oracle.py. It brings the 60-digit oracle to back
// ends that only an emulator can run.
func TestEveryBackendMatchesMpmath(t *testing.T) {
	var cases []struct {
		ReLU
		Rows, Want []float64
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/mpmath.json")), &cases))
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range cases {
		n := len(c.Rows) / 3
		for _, backend := range simd.Names() {
			got := filled(must(c.Matrix(rowsOf(mat.NewDense(n, 3, c.Rows)), nil, true)), compute.Options{Backend: backend})
			for at, want := range c.Want {
				i, j := at/n%n, at%n
				if scale := math.Sqrt(c.Want[i*n+i]) * math.Sqrt(c.Want[j*n+j]); !(math.Abs(got[at]-want) <= 1e-12*scale) {
					t.Fatalf("%s, depth %d: entry %d is %g, want %g", backend, c.Depth, at, got[at], want)
				}
			}
		}
	}
}
