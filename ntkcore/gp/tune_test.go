package gp

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/optimize"

	"fastntk/ntkcore"
)

func TestTuningReachesTheOptimumOfASimplexSearch(t *testing.T) {
	x, y := wave(40, 0)
	data := observe(x, y)
	tuned := must(Tune(newJob(t), data, Space{Depths: []int{2}, InputBiases: []float64{1}}, Method{}))
	density := func(prior Prior) float64 { return logDensity(covarianceOf(t, prior, x, data.Weights), y) }
	problem := optimize.Problem{Func: func(logs []float64) float64 {
		return -density(Prior{math.Exp(logs[0]), ntkcore.ReLU{Depth: 2, Bias: math.Exp(logs[1]), InputBias: 1}, math.Exp(logs[2])})
	}}
	best := must(optimize.Minimize(problem, []float64{0, 0, -2}, &optimize.Settings{FuncEvaluations: 250}, &optimize.NelderMead{}))
	checkClose(t, "its own claim", []float64{tuned.LogEvidence}, []float64{density(tuned.Prior)}, 1e-9)
	if tuned.LogEvidence < -best.F-1e-3 {
		t.Errorf("tuning reached %g, and the simplex %g", tuned.LogEvidence, -best.F)
	}
}

func TestTheSearchEndsWhereNoNeighbourIsBetter(t *testing.T) {
	data := observe(wave(60, 1))
	tuned := must(Tune(newJob(t), data, Space{}, Method{}))
	chosen := tuned.Prior.Kernel.(ntkcore.ReLU)
	grid := must(Space{}.grid(data.X))
	for _, others := range []Space{
		{Depths: []int{chosen.Depth}, InputBiases: grid.axes[0].values},
		{Depths: []int{1, 2, 3, 5, 8, 13}, InputBiases: []float64{chosen.InputBias}},
	} {
		if best := must(Tune(newJob(t), data, others, Method{})); best.LogEvidence > tuned.LogEvidence+0.15 {
			t.Errorf("%+v beats %+v", best.Prior, tuned.Prior)
		}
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
