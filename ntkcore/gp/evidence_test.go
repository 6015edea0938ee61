package gp

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
)

var anyBias = Family{ntkcore.ReLU{Depth: 2, InputBias: 1}, true}

// evidenceOf returns the evidence of anyBias, with Vecchia's terms for all rows if asked.
func evidenceOf(t *testing.T, data Observations, vecchia bool) (evidence, trial) {
	job := newJob(t)
	trial := must(Method{Vecchia: vecchia}.trial(job, "", data, anyBias.Kernel, nil))
	return must(trial.evidence(job, anyBias, []float64{2, 1}, 1)), trial
}

func valueAt(e evidence, amplitudes []float64) float64 {
	value, _, err := e.evaluate(amplitudes)
	return must(value, err)
}

func priorAt(amplitudes []float64) Prior {
	prior := anyBias.member([]float64{amplitudes[0] / 2, amplitudes[1]})
	prior.Noise = amplitudes[2]
	return prior
}

func TestEvidenceIsTheLogDensity(t *testing.T) {
	amplitudes := []float64{0.3, 0.8, 0.2}
	// Vecchia's is exact while every earlier row is a neighbour.
	for n, vecchia := range map[int]bool{150: false, vecchiaNeighbors + 1: true} {
		x, y := wave(n, 0)
		data := observe(x, y)
		evidence, _ := evidenceOf(t, data, vecchia)
		want := logDensity(covarianceOf(t, priorAt(amplitudes), x, data.Weights), y)
		checkClose(t, "value", []float64{valueAt(evidence, amplitudes)}, []float64{want}, 1e-9)
	}
}

func TestScatterMakesUpForMerging(t *testing.T) {
	distinct, _ := wave(20, 0)
	x, y := rowsAt(distinct, append(sequence(newJob(t), 20), 3, 3, 7)), normal(23, 2, 5)
	weights := observe(x, y).Weights
	merged, places, err := Merge(newJob(t), must(ntkcore.DataOf(x)), y.RawMatrix(), weights)
	if err != nil || !slices.Equal(places[19:], []int{19, 3, 3, 7}) {
		t.Fatalf("places %v, error %v", places, err)
	}
	evidence, _ := evidenceOf(t, merged, false)
	// The two differ by a constant, which depends on the weights alone.
	gap := func(amplitudes ...float64) float64 {
		return valueAt(evidence, amplitudes) - logDensity(covarianceOf(t, priorAt(amplitudes), x, weights), y)
	}
	checkClose(t, "gap", []float64{gap(0.3, 0.8, 0.2)}, []float64{gap(1, 0.1, 0.9)}, 1e-9)

	amplitudes := []float64{0.3, 0.8, 0.2}
	solved := must(Solve(newJob(t), priorAt(amplitudes), merged, newMatrix(newJob(t), 20, 20)))
	checkClose(t, "Solve's evidence", []float64{solved.LogEvidence}, []float64{valueAt(evidence, amplitudes)}, 1e-9)
}

func TestEvidenceGradientsMatchDifferences(t *testing.T) {
	data := observe(wave(140, 0))
	data.Copies[3] = 2
	data.Scatter[3] = 0.7
	for _, vecchia := range []bool{false, true} {
		evidence, _ := evidenceOf(t, data, vecchia)
		want := centralDifferences(func(a []float64) float64 { return valueAt(evidence, a) }, []float64{0.3, 0.9, 0.6})
		valueAt(evidence, []float64{0.1, 0.3, 0.2})
		gradient, _, err := evidence.derivatives(3)
		checkClose(t, "gradient", must(gradient, err), want, 1e-6)
	}
}

// With many targets drawn from the prior, the information is the curvature.
func TestInformationIsTheCurvatureOfARightModel(t *testing.T) {
	const n, targets = 30, 1500
	amplitudes := []float64{0.3, 0.9, 0.2}
	x := normal(n, 3, 0)
	var factor mat.Cholesky
	factor.Factorize(covarianceOf(t, priorAt(amplitudes), x, observe(x, x).Weights))
	var y mat.Dense
	y.Mul(factor.RawU().T(), normal(n, targets, 1))
	for _, vecchia := range []bool{false, true} {
		evidence, _ := evidenceOf(t, observe(x, &y), vecchia)
		valueAt(evidence, []float64{0.15, 0.45, 0.1})
		_, information, err := evidence.derivatives(2)
		must(0, err)
		for k := range amplitudes {
			curvature := centralDifferences(func(a []float64) float64 {
				valueAt(evidence, a)
				gradient, _, err := evidence.derivatives(1)
				return -must(gradient, err)[k]
			}, amplitudes)
			checkClose(t, "information", mat.Row(nil, k, information), curvature, 0.07)
		}
	}
}

func TestEarlierSetsHoldOnlyTheNearestEarlierRows(t *testing.T) {
	const n, count = 300, 5
	x := normal(n, 2, 0)
	found := must(earlierSets(newJob(t), must(ntkcore.DataOf(x)), sequence(newJob(t), n), count))
	taken := 0
	for i := range n {
		distances := make([]float64, i)
		for j := range distances {
			distances[j] = floats.Distance(x.RawRowView(i), x.RawRowView(j), 2)
		}
		nearest := make([]int, i)
		floats.Argsort(distances, nearest)
		got := slices.DeleteFunc(slices.Clone(found.neighbors(i)), func(row int) bool { return row < 0 })
		if found.own(i) != i || len(got) > i || !slices.Equal(got, nearest[:len(got)]) {
			t.Fatalf("row %d has the set %v", i, found.set(i))
		}
		taken += len(got)
	}
	if taken < 0.93*n*count {
		t.Errorf("only %d neighbours were found", taken)
	}
}

func TestBestStepBeatsEveryAllowedStep(t *testing.T) {
	for seed := range uint64(50) {
		draws := normal(3, 5, seed)
		information := mat.NewSymDense(3, nil)
		information.SymOuterK(1, draws.Slice(0, 3, 0, 3))
		model := quadraticModel{mat.Col(nil, 3, draws), information}
		room := mat.Col(nil, 4, draws)
		floats.Mul(room, room)
		step := model.bestStep(room)
		slope := centralDifferences(model.gain, step)
		// At the optimum, a step is either free and level, or pushes against its limit.
		for k := range step {
			level := math.Abs(slope[k]) < 1e-4*(1+floats.Norm(step, 2))
			if step[k] < -room[k] || !level && !(step[k] == -room[k] && slope[k] < 0) {
				t.Fatalf("seed %d: step %v with room %v has the slope %v", seed, step, room, slope)
			}
		}
	}
}

func TestProbesEstimateTheTraces(t *testing.T) {
	merged, _ := evidenceOf(t, observe(wave(300, 0)), false)
	exact := merged.(*exactEvidence)
	valueAt(exact, []float64{0.3, 0.8, 0.2})
	ratios := exact.estimatedTraces(newJob(t))
	floats.Div(ratios, must(exact.exactTraces(newJob(t))))
	checkClose(t, "estimated against exact traces", ratios, []float64{1, 1, 1}, 0.03)
}
