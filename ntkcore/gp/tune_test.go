package gp

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
)

func TestTuningReachesTheOptimumOfACompassSearch(t *testing.T) {
	x, y := wave(40, 0)
	data := observe(x, y)
	tuned := must(Tune(newJob(t), data, Space{Depths: []int{2}, InputBiases: []float64{1}}, Method{}))
	density := func(prior Prior) float64 { return logDensity(covarianceOf(t, prior, x, data.Weights), y) }
	logs, best := [3]float64{0, 0, -2}, math.Inf(-1)
	for step := 1.0; step > 0.005; {
		before := best
		for move := range 6 {
			next := logs
			next[move/2] += step * float64(1-move%2*2)
			kernel := ntkcore.ReLU{Depth: 2, Bias: math.Exp(next[1]), InputBias: 1}
			if value := density(Prior{math.Exp(next[0]), kernel, math.Exp(next[2])}); value > best+1e-5 {
				logs, best = next, value
			}
		}
		if best == before {
			step /= 2
		}
	}
	checkClose(t, "its own claim", []float64{tuned.LogEvidence}, []float64{density(tuned.Prior)}, 1e-9)
	if tuned.LogEvidence < best-1e-3 {
		t.Errorf("tuning reached %g, and the compass search %g", tuned.LogEvidence, best)
	}
}

func TestAFixedNoiseIsThatOfWeightOne(t *testing.T) {
	x, y := wave(40, 0)
	data := observe(x, y)
	floats.Scale(10, data.Weights)
	noise := 0.5
	tuned := must(Tune(newJob(t), data, Space{Kernel: testPrior.Kernel, Noise: &noise}, Method{}))
	want := logDensity(covarianceOf(t, tuned.Prior, x, data.Weights), y)
	checkClose(t, "noise and evidence", []float64{tuned.Prior.Noise, tuned.LogEvidence}, []float64{noise, want}, 1e-9)
}

func TestTheTunedNoiseOfRepeatsFollowsTheScaleOfTheWeights(t *testing.T) {
	x, y := wave(40, 0)
	for i := range 20 {
		x.SetRow(20+i, x.RawRowView(i))
	}
	noisePerWeight := func(factor float64) []float64 {
		given := observe(x, y)
		floats.Scale(factor, given.Weights)
		merged, _, err := Merge(newJob(t), given.X, given.Y, given.Weights)
		tuned := must(Tune(newJob(t), must(merged, err), Space{Kernel: testPrior.Kernel}, Method{}))
		return []float64{tuned.Prior.Noise / factor}
	}
	checkClose(t, "noise", noisePerWeight(100), noisePerWeight(1), 1e-8)
}

func TestASampleOfVecchiasTermsEstimatesTheEvidenceOfAllRows(t *testing.T) {
	data := observe(wave(1000, 0))
	space := Space{Kernel: testPrior.Kernel}
	all := must(Tune(newJob(t), data, space, Method{Vecchia: true})).LogEvidence
	half := must(Tune(newJob(t), data, space, Method{Vecchia: true, Bytes: 1})).LogEvidence
	// Each term has a deviation of about 1, so the estimate has one of √1000.
	if half == all || math.Abs(half-all) > 3*math.Sqrt(1000) {
		t.Errorf("500 terms give %g, and all give %g", half, all)
	}
}

func TestTheSearchEndsWhereNoNeighbourIsBetter(t *testing.T) {
	data := observe(wave(60, 1))
	tuned := must(Tune(newJob(t), data, Space{}, Method{}))
	chosen := tuned.Prior.Kernel.(ntkcore.ReLU)
	grid := must(Space{}.grid(newJob(t), data.X))
	for _, others := range []Space{
		{Depths: []int{chosen.Depth}, InputBiases: grid.axes[0].values},
		{Depths: []int{1, 2, 3, 5, 8, 13}, InputBiases: []float64{chosen.InputBias}},
	} {
		if best := must(Tune(newJob(t), data, others, Method{})); best.LogEvidence > tuned.LogEvidence+0.15 {
			t.Errorf("%+v beats %+v", best.Prior, tuned.Prior)
		}
	}
}

func TestAStartAtTheOptimumSavesSteps(t *testing.T) {
	data := observe(wave(80, 1))
	tune := func(start *Start) (tuned Tuned, steps int) {
		job := newJob(t)
		job.OnProgress = func(ntkcore.Progress) { steps++ }
		return must(Tune(job, data, Space{}, Method{Start: start})), steps
	}
	cold, coldSteps := tune(nil)
	kernel := cold.Prior.Kernel.(ntkcore.ReLU)
	warm, warmSteps := tune(&Start{kernel.Depth, kernel.InputBias, cold.Amplitudes})
	if warm.LogEvidence < cold.LogEvidence-1e-3 || 2*warmSteps > coldSteps {
		t.Errorf("%d steps reach %g, and from there %d reach %g", coldSteps, cold.LogEvidence, warmSteps, warm.LogEvidence)
	}
}

func TestStoppingShortIsReported(t *testing.T) {
	defer func(steps int) { maxNewtonSteps = steps }(maxNewtonSteps)
	x, y := wave(40, 0)
	for steps, want := range map[int]int{1: 1, 60: 0} {
		maxNewtonSteps = steps
		warnings := must(Fit(t.Context(), x, y, Config{Space: Space{Depths: []int{3}, InputBiases: []float64{0}}})).Warnings
		if len(warnings) != want || want > 0 && warnings[0].Kind != ntkcore.Unconverged {
			t.Errorf("%d steps give the warnings %v", steps, warnings)
		}
	}
}

// opaque hides a kernel's analytic gradients and its embedding.
type opaque struct{ ntkcore.Function }

// One scale apart from the rest is a point at some radius in the plane of
// offsets, which has one dimension fewer than there are scales.
func TestTheScalePriorIsStudents(t *testing.T) {
	const degrees, dimensions = 10.0, 2.0
	radius := 0.9 * math.Sqrt(2.0/3) / 0.2 // in units of the spread
	want := (degrees + dimensions) / 2 * math.Log1p(radius*radius/degrees)
	got := addScalePrior([]float64{1, 1, 1.9}, make([]float64, 3)) - addScalePrior([]float64{1, 1, 1}, make([]float64, 3))
	checkClose(t, "log density", []float64{got}, []float64{want}, 1e-12)
}

func TestObjectivesMatchTheirDefinitions(t *testing.T) {
	const n, targets = 12, 2
	x, y := wave(n, 0)
	weights := observe(x, y).Weights
	job := newJob(t)
	// The quadratic form is what y takes from the density at zero.
	energy := func(rows []int) float64 {
		covariance := covarianceOf(t, testPrior, rowsAt(x, rows), take(job, weights, rows))
		return logDensity(covariance, mat.NewDense(len(rows), targets, nil)) - logDensity(covariance, rowsAt(y, rows))
	}
	squares := 0.0
	for i := range n {
		rest := slices.Delete(sequence(job, n), i, i+1)
		means, _ := posteriorOf(t, testPrior, rowsAt(x, rest), rowsAt(y, rest), take(job, weights, rest), x.RawRowView(i))
		miss := floats.Distance(means, y.RawRowView(i), 2)
		squares += miss * miss
	}
	halves := [][]int{{0, 4, 9}, {1, 2, 3, 4, 11}}
	kept := (energy(halves[0]) + energy(halves[1])) / 2 / energy(sequence(job, n))
	unlabelled := normal(1, 3, 7)
	_, variance := posteriorOf(t, testPrior, x, y, weights, unlabelled.RawRowView(0))
	var extended mat.Dense
	extended.Stack(x, unlabelled)
	labelled := covarianceOf(t, testPrior, x, weights)
	joint := covarianceOf(t, testPrior, &extended, append(slices.Clone(weights), math.Inf(1)))

	for name, c := range map[string]struct {
		objective  Objective
		covariance mat.Matrix
		want       float64
	}{
		"evidence":        {Evidence{}, labelled, -logDensity(labelled, y)},
		"leave one out":   {LeaveOneOutError{}, labelled, n * targets * math.Log(squares/(n*targets)) / 2},
		"kernel flows":    {KernelFlows{halves}, labelled, n * targets * (1 - kept)},
		"semi-supervised": {SemiSupervised{0.7}, joint, 0.7*n*targets*variance - logDensity(labelled, y)},
	} {
		got, _, err := c.objective.Evaluate(job, mat.DenseCopyOf(c.covariance).RawMatrix(), y.RawMatrix())
		checkClose(t, name, []float64{must(got, err)}, []float64{c.want}, 1e-9)
	}
}

func TestScaleLossGradientsMatchDifferences(t *testing.T) {
	x, y := wave(30, 0)
	x.SetRow(1, x.RawRowView(0))
	data := observe(x, y)
	data.Copies[2] = 2
	data.Scatter[2] = 0.7
	unlabelled := must(ntkcore.DataOf(normal(9, 3, 7)))
	for _, loss := range []ScaleLoss{
		{Objective: Evidence{}, FreeSize: true},
		{Objective: Evidence{}, Sample: []int{2, 5, 8, 11, 14, 29}},
		{Objective: LeaveOneOutError{}},
		{Objective: KernelFlows{[][]int{{0, 4, 9, 20}, {1, 2, 3, 4, 28}}}, FreeSize: true},
		{Objective: SemiSupervised{0.7}, Unlabelled: unlabelled},
	} {
		for _, family := range []Family{anyBias, {Kernel: testPrior.Kernel}, {Kernel: opaque{testPrior.Kernel}}} {
			loss.Data = data
			loss.Family = family
			point := normal(1, 4+family.Parts(), 3).RawRowView(0)
			gradient := make([]float64, len(point))
			value := func(point []float64) float64 { return must(loss.Evaluate(newJob(t), point, gradient)) }
			want := centralDifferences(value, point)
			value(point)
			checkClose(t, "gradient", gradient, want, 1e-5)
		}
	}
}
