package gp

import (
	"math"
	"testing"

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
