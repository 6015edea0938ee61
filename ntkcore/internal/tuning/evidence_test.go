package tuning

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/testkit"
)

var anyBias = Family{ntkcore.ReLU{Depth: 2, InputBias: 1}, true}

// evidenceOf returns the evidence of anyBias, with Vecchia's terms for all rows if asked.
func evidenceOf(t *testing.T, data gaussian.Observations, vecchia bool) (evidence, trial) {
	job := testkit.NewJob(t)
	trial := testkit.Must(Method{Vecchia: vecchia}.trial(job, "", data, anyBias.Kernel, nil))
	return testkit.Must(trial.evidence(job, anyBias, []float64{2, 1}, 1)), trial
}

func valueAt(e evidence, amplitudes []float64) float64 {
	value, _, err := e.evaluate(amplitudes)
	return testkit.Must(value, err)
}

func priorAt(amplitudes []float64) gaussian.Prior {
	prior := anyBias.member([]float64{amplitudes[0] / 2, amplitudes[1]})
	prior.Shared = amplitudes[2]
	prior.Noise = amplitudes[3] + gaussian.LeastOwnShare*prior.Shared
	return prior
}

func TestEvidenceIsTheLogDensity(t *testing.T) {
	amplitudes := []float64{0.3, 0.8, 0.1, 0.2}
	// Vecchia's is exact while every earlier row is a neighbour.
	for n, vecchia := range map[int]bool{150: false, vecchiaNeighbors + 1: true} {
		x, y := testkit.Wave(n, 0)
		data := testkit.Observe(x, y)
		evidence, _ := evidenceOf(t, data, vecchia)
		want := testkit.LogDensity(testkit.Covariance(t, priorAt(amplitudes), x, data.Weights), y)
		testkit.CheckClose(t, "value", []float64{valueAt(evidence, amplitudes)}, []float64{want}, 1e-9)
	}
}

func TestScatterMakesUpForMerging(t *testing.T) {
	distinct, _ := testkit.Wave(20, 0)
	x, y := testkit.RowsAt(distinct, append(testkit.NewJob(t).Sequence(20), 3, 3, 7)), testkit.Normal(23, 2, 5)
	weights := testkit.Observe(x, y).Weights
	merged, places := testkit.Merged(t, testkit.Observe(x, y))
	if !slices.Equal(places[19:], []int{19, 3, 3, 7}) {
		t.Fatalf("places %v", places)
	}
	evidence, _ := evidenceOf(t, merged, false)
	// The two differ by a constant, which depends on the weights alone.
	gap := func(amplitudes ...float64) float64 {
		return valueAt(evidence, amplitudes) - testkit.LogDensity(testkit.Covariance(t, priorAt(amplitudes), x, weights), y)
	}
	testkit.CheckClose(t, "gap", []float64{gap(0.3, 0.8, 0, 0.2)}, []float64{gap(1, 0.1, 0, 0.9)}, 1e-9)

	amplitudes := []float64{0.3, 0.8, 0, 0.2}
	solved := testkit.Must(solver.Solve(testkit.NewJob(t), priorAt(amplitudes), merged))
	testkit.CheckClose(t, "Solve's evidence", []float64{solved.LogEvidence}, []float64{valueAt(evidence, amplitudes)}, 1e-9)
}

func TestEvidenceGradientsMatchDifferences(t *testing.T) {
	data := testkit.Observe(testkit.Wave(140, 0))
	data.Copies[3] = 2
	data.Scatter[3] = 0.7
	for _, vecchia := range []bool{false, true} {
		evidence, _ := evidenceOf(t, data, vecchia)
		want := testkit.CentralDifferences(func(a []float64) float64 { return valueAt(evidence, a) }, []float64{0.3, 0.9, 0.3, 0.6})
		valueAt(evidence, []float64{0.1, 0.3, 0.1, 0.2})
		gradient, _, err := evidence.derivatives(3)
		testkit.CheckClose(t, "gradient", testkit.Must(gradient, err), want, 1e-6)
	}
}

// With many targets drawn from the prior, the information is the curvature.
func TestInformationIsTheCurvatureOfARightModel(t *testing.T) {
	const n, targets = 30, 1500
	amplitudes := []float64{0.3, 0.9, 0.1, 0.2}
	x := testkit.Normal(n, 3, 0)
	var factor mat.Cholesky
	factor.Factorize(testkit.Covariance(t, priorAt(amplitudes), x, testkit.Observe(x, x).Weights))
	var y mat.Dense
	y.Mul(factor.RawU().T(), testkit.Normal(n, targets, 1))
	for _, vecchia := range []bool{false, true} {
		evidence, _ := evidenceOf(t, testkit.Observe(x, &y), vecchia)
		valueAt(evidence, []float64{0.15, 0.45, 0.05, 0.1})
		_, information, err := evidence.derivatives(2)
		testkit.Must(0, err)
		for k := range amplitudes {
			curvature := testkit.CentralDifferences(func(a []float64) float64 {
				valueAt(evidence, a)
				gradient, _, err := evidence.derivatives(1)
				return -testkit.Must(gradient, err)[k]
			}, amplitudes)
			testkit.CheckClose(t, "information", mat.Row(nil, k, information), curvature, 0.07)
		}
	}
}

func TestProbesEstimateTheTraces(t *testing.T) {
	merged, _ := evidenceOf(t, testkit.Observe(testkit.Wave(300, 0)), false)
	exact := merged.(*exactEvidence)
	valueAt(exact, []float64{0.3, 0.8, 0.1, 0.2})
	ratios := exact.estimatedTraces(testkit.NewJob(t))
	floats.Div(ratios, testkit.Must(exact.exactTraces(testkit.NewJob(t))))
	testkit.CheckClose(t, "estimated against exact traces", ratios, []float64{1, 1, 1, 1}, 0.03)
}
