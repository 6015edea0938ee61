package calibration

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestFitRecoversTheSoftmaxThatDrewTheLabels(t *testing.T) {
	const n = 20_000
	job, source := testkit.NewJob(t), rand.New(rand.NewPCG(1, 2))
	inputs := []linalg.Matrix{testkit.Normal(n, 3, 0).RawMatrix(), testkit.Normal(n, 3, 1).RawMatrix()}
	truth := Softmax{Slopes: []float64{1.5, 0}, Offsets: []float64{0.4, 0, -0.4}}
	logits, labels := truth.Logits(job, inputs...), make([]int, n)
	for i := range labels {
		row := linalg.Row(logits, i)
		for class := range row {
			row[class] -= math.Log(source.ExpFloat64()) // the largest logit plus Gumbel noise is a draw
		}
		labels[i] = floats.MaxIdx(row)
	}
	prior := Prior{Centre: Softmax{Slopes: []float64{2, 2}, Offsets: make([]float64, 3)}, SlopeDeviation: 2}
	found := testkit.Must(prior.Fit(job, inputs, labels, linalg.Ones(job, n)))
	testkit.CheckClose(t, "slopes and offsets", slices.Concat(found.Slopes, found.Offsets), slices.Concat(truth.Slopes, truth.Offsets), 0.04)
	if found.Slopes[1] < 0 {
		t.Errorf("a slope of %g", found.Slopes[1])
	}
}

func TestBalancedClassWeightsUndoTheFrequencies(t *testing.T) {
	logs := testkit.Must(ClassWeights{Balanced: true}.LogFactors([]int{0, 0, 1, 2}, []float64{1, 3, 2, 1}, 3))
	testkit.CheckClose(t, "factors", linalg.Exponentials(logs), []float64{0.25, 0.5, 1}, 1e-15)
}
