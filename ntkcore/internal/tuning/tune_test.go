package tuning

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestTuningReachesTheOptimumOfACompassSearch(t *testing.T) {
	x, y := testkit.Wave(40, 0)
	data := testkit.Observe(x, y)
	tuned := testkit.Must(Tune(testkit.NewJob(t), data, Space{Depths: []int{2}, InputBiases: []float64{1}}, Method{}))
	density := func(prior gaussian.Prior) float64 {
		return testkit.LogDensity(testkit.Covariance(t, prior, x, data.Weights), y)
	}
	logs, best := [3]float64{0, 0, -2}, math.Inf(-1)
	for step := 1.0; step > 0.005; {
		before := best
		for move := range 6 {
			next := logs
			next[move/2] += step * float64(1-move%2*2)
			kernel := ntkcore.ReLU{Depth: 2, Bias: math.Exp(next[1]), InputBias: 1}
			if value := density(gaussian.Prior{Amplitude: math.Exp(next[0]), Kernel: kernel, Noise: math.Exp(next[2])}); value > best+1e-5 {
				logs, best = next, value
			}
		}
		if best == before {
			step /= 2
		}
	}
	testkit.CheckClose(t, "its own claim", []float64{tuned.LogEvidence}, []float64{density(tuned.Prior)}, 1e-9)
	if tuned.LogEvidence < best-1e-3 {
		t.Errorf("tuning reached %g, and the compass search %g", tuned.LogEvidence, best)
	}
}

func TestAFixedNoiseIsThatOfWeightOne(t *testing.T) {
	x, y := testkit.Wave(40, 0)
	data := testkit.Observe(x, y)
	floats.Scale(10, data.Weights)
	noise := 0.5
	tuned := testkit.Must(Tune(testkit.NewJob(t), data, Space{Kernel: testkit.Prior.Kernel, Noise: &noise}, Method{}))
	want := testkit.LogDensity(testkit.Covariance(t, tuned.Prior, x, data.Weights), y)
	testkit.CheckClose(t, "noise and evidence", []float64{tuned.Prior.Noise, tuned.LogEvidence}, []float64{noise, want}, 1e-9)
}

func TestTheTunedNoiseOfRepeatsFollowsTheScaleOfTheWeights(t *testing.T) {
	x, y := testkit.Wave(40, 0)
	for i := range 20 {
		x.SetRow(20+i, x.RawRowView(i))
	}
	noisePerWeight := func(factor float64) []float64 {
		given := testkit.Observe(x, y)
		floats.Scale(factor, given.Weights)
		merged, _ := testkit.Merged(t, given)
		tuned := testkit.Must(Tune(testkit.NewJob(t), merged, Space{Kernel: testkit.Prior.Kernel}, Method{}))
		return []float64{tuned.Prior.Noise / factor}
	}
	testkit.CheckClose(t, "noise", noisePerWeight(100), noisePerWeight(1), 1e-8)
}

func TestASampleOfVecchiasTermsEstimatesTheEvidenceOfAllRows(t *testing.T) {
	data := testkit.Observe(testkit.Wave(1000, 0))
	space := Space{Kernel: testkit.Prior.Kernel}
	all := testkit.Must(Tune(testkit.NewJob(t), data, space, Method{Vecchia: true})).LogEvidence
	half := testkit.Must(Tune(testkit.NewJob(t), data, space, Method{Vecchia: true, Bytes: 1})).LogEvidence
	// Each term has a deviation of about 1, so the estimate has one of √1000.
	if half == all || math.Abs(half-all) > 3*math.Sqrt(1000) {
		t.Errorf("500 terms give %g, and all give %g", half, all)
	}
}

func TestTheSearchEndsWhereNoNeighbourIsBetter(t *testing.T) {
	data := testkit.Observe(testkit.Wave(60, 1))
	tuned := testkit.Must(Tune(testkit.NewJob(t), data, Space{}, Method{}))
	chosen := tuned.Prior.Kernel.(ntkcore.ReLU)
	grid := testkit.Must(Space{}.grid(testkit.NewJob(t), data.X))
	for _, others := range []Space{
		{Depths: []int{chosen.Depth}, InputBiases: grid.axes[0].values},
		{Depths: []int{1, 2, 3, 5, 8, 13}, InputBiases: []float64{chosen.InputBias}},
	} {
		if best := testkit.Must(Tune(testkit.NewJob(t), data, others, Method{})); best.LogEvidence > tuned.LogEvidence+0.15 {
			t.Errorf("%+v beats %+v", best.Prior, tuned.Prior)
		}
	}
}

func TestAStartAtTheOptimumSavesSteps(t *testing.T) {
	data := testkit.Observe(testkit.Wave(80, 1))
	tune := func(start *Start) (tuned Tuned, steps int) {
		job := testkit.NewJob(t)
		job.OnProgress = func(ntkcore.Progress) { steps++ }
		return testkit.Must(Tune(job, data, Space{}, Method{Start: start})), steps
	}
	cold, coldSteps := tune(nil)
	kernel := cold.Prior.Kernel.(ntkcore.ReLU)
	warm, warmSteps := tune(&Start{Depth: kernel.Depth, InputBias: kernel.InputBias, Amplitudes: cold.Amplitudes})
	if warm.LogEvidence < cold.LogEvidence-1e-3 || 2*warmSteps > coldSteps {
		t.Errorf("%d steps reach %g, and from there %d reach %g", coldSteps, cold.LogEvidence, warmSteps, warm.LogEvidence)
	}
}

func TestStoppingShortIsReported(t *testing.T) {
	defer func(steps int) { maxNewtonSteps = steps }(maxNewtonSteps)
	x, y := testkit.Wave(40, 0)
	for steps, want := range map[int]int{1: 1, 60: 0} {
		maxNewtonSteps = steps
		var warnings []ntkcore.Warning
		job := compute.JobFor(t.Context(), ntkcore.Options{}, nil, &warnings)
		testkit.Must(Tune(job, testkit.Observe(x, y), Space{Depths: []int{3}, InputBiases: []float64{0}}, Method{}))
		if len(warnings) != want || want > 0 && warnings[0].Kind != compute.Unconverged {
			t.Errorf("%d steps give the warnings %v", steps, warnings)
		}
	}
}

// One scale apart from the rest is a point at some radius in the plane of
// offsets, which has one dimension fewer than there are scales.
func TestTheScalePriorIsStudents(t *testing.T) {
	const degrees, dimensions = 10.0, 2.0
	radius := 0.9 * math.Sqrt(2.0/3) / 0.2 // in units of the spread
	want := (degrees + dimensions) / 2 * math.Log1p(radius*radius/degrees)
	got := addScalePrior([]float64{1, 1, 1.9}, make([]float64, 3)) - addScalePrior([]float64{1, 1, 1}, make([]float64, 3))
	testkit.CheckClose(t, "log density", []float64{got}, []float64{want}, 1e-12)
}

func TestObjectivesMatchTheirDefinitions(t *testing.T) {
	const n, targets = 12, 2
	x, y := testkit.Wave(n, 0)
	weights := testkit.Observe(x, y).Weights
	job := testkit.NewJob(t)
	// The quadratic form is what y takes from the density at zero.
	energy := func(rows []int) float64 {
		covariance := testkit.Covariance(t, testkit.Prior, testkit.RowsAt(x, rows), linalg.Take(job, weights, rows))
		return testkit.LogDensity(covariance, mat.NewDense(len(rows), targets, nil)) - testkit.LogDensity(covariance, testkit.RowsAt(y, rows))
	}
	squares := 0.0
	for i := range n {
		rest := slices.Delete(job.Sequence(n), i, i+1)
		means, _ := testkit.Posterior(t, testkit.Prior, testkit.RowsAt(x, rest), testkit.RowsAt(y, rest), linalg.Take(job, weights, rest), x.RawRowView(i))
		miss := floats.Distance(means, y.RawRowView(i), 2)
		squares += miss * miss
	}
	halves := [][]int{{0, 4, 9}, {1, 2, 3, 4, 11}}
	kept := (energy(halves[0]) + energy(halves[1])) / 2 / energy(job.Sequence(n))
	unlabelled := testkit.Normal(1, 3, 7)
	_, variance := testkit.Posterior(t, testkit.Prior, x, y, weights, unlabelled.RawRowView(0))
	var extended mat.Dense
	extended.Stack(x, unlabelled)
	labelled := testkit.Covariance(t, testkit.Prior, x, weights)
	joint := testkit.Covariance(t, testkit.Prior, &extended, append(slices.Clone(weights), math.Inf(1)))

	for name, c := range map[string]struct {
		objective  Objective
		covariance mat.Matrix
		want       float64
	}{
		"evidence":        {Evidence{}, labelled, -testkit.LogDensity(labelled, y)},
		"leave one out":   {LeaveOneOutError{}, labelled, n * targets * math.Log(squares/(n*targets)) / 2},
		"kernel flows":    {KernelFlows{halves}, labelled, n * targets * (1 - kept)},
		"semi-supervised": {SemiSupervised{0.7}, joint, 0.7*n*targets*variance - testkit.LogDensity(labelled, y)},
	} {
		got, _, err := c.objective.Evaluate(job, mat.DenseCopyOf(c.covariance).RawMatrix(), y.RawMatrix())
		testkit.CheckClose(t, name, []float64{testkit.Must(got, err)}, []float64{c.want}, 1e-9)
	}
}

func TestScaleLossGradientsMatchDifferences(t *testing.T) {
	x, y := testkit.Wave(30, 0)
	x.SetRow(1, x.RawRowView(0))
	data := testkit.Observe(x, y)
	data.Copies[2] = 2
	data.Scatter[2] = 0.7
	unlabelled := testkit.Must(dataset.Of(testkit.Normal(9, 3, 7)))
	for _, loss := range []ScaleLoss{
		{Objective: Evidence{}, FreeSize: true},
		{Objective: Evidence{}, Sample: []int{2, 5, 8, 11, 14, 29}},
		{Objective: LeaveOneOutError{}},
		{Objective: KernelFlows{[][]int{{0, 4, 9, 20}, {1, 2, 3, 4, 28}}}, FreeSize: true},
		{Objective: SemiSupervised{0.7}, Unlabelled: unlabelled},
	} {
		for _, family := range []Family{anyBias, {Kernel: testkit.Prior.Kernel}, {Kernel: testkit.Opaque{Function: testkit.Prior.Kernel}}} {
			loss.Data = data
			loss.Family = family
			point := testkit.Normal(1, 4+family.Parts(), 3).RawRowView(0)
			gradient := make([]float64, len(point))
			value := func(point []float64) float64 { return testkit.Must(loss.Evaluate(testkit.NewJob(t), point, gradient)) }
			want := testkit.CentralDifferences(value, point)
			value(point)
			testkit.CheckClose(t, "gradient", gradient, want, 1e-5)
		}
	}
}

func TestTypicalNormAppliesTheScales(t *testing.T) {
	dense := testkit.Must(dataset.Dense(2, 2, []float64{0, 1, 3, 0}))
	pattern := dataset.CSR{Features: 2, Starts: []int64{0, 1, 2}, Columns: []int64{1, 0}}
	sparse := testkit.Must(dataset.Sparse(pattern, []float64{1, 3}))
	for _, x := range []ntkcore.Data{dense, sparse} {
		got := []float64{testkit.Must(TypicalNorm(testkit.NewJob(t), x, nil, nil)), testkit.Must(TypicalNorm(testkit.NewJob(t), x, nil, []float64{2, 8}))}
		testkit.CheckClose(t, "norms", got, []float64{math.Sqrt(5), math.Sqrt(50)}, 1e-15)
	}
}

func TestParameterLossGradientsMatchDifferences(t *testing.T) {
	const n = 20
	x, y := testkit.Wave(n, 0)
	data := testkit.Observe(x, y)
	data.Copies[2] = 2
	data.Scatter[2] = 0.7
	gradient := make([]float64, 3)
	value := func(point []float64) float64 {
		kernel := ntkcore.ReLU{Depth: 2, Bias: math.Exp(point[0]), InputBias: 1}
		gram, derivatives, err := ntkcore.GramDerivatives(t.Context(), kernel.WithBiasDerivative(), x, nil)
		loss := ParameterLoss{Data: data, Gram: testkit.Must(gram, err).RawMatrix(), Derivatives: linalg.Column(derivatives[0].RawMatrix().Data)}
		return testkit.Must(loss.Evaluate(testkit.NewJob(t), math.Exp(point[1]), math.Exp(point[2]), gradient))
	}
	point := []float64{-0.3, 0.2, -1.5}
	want := testkit.CentralDifferences(value, point)
	value(point)
	testkit.CheckClose(t, "gradient", gradient, want, 1e-6)
}
