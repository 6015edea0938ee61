package binding

import (
	"slices"

	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/inspect"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/tuning"
)

// The operations here serve the analysis of kernels, which takes single steps of a fit.

// prior reads amplitude, kernel, noise, shared noise.
func (c *call) prior() gaussian.Prior {
	return gaussian.Prior{Amplitude: c.float(), Kernel: c.kernel(), Noise: c.float(), Shared: c.float()}
}

// observations reads data, a matrix of targets, weights, copies, scatter.
func (c *call) observations() gaussian.Observations {
	data := gaussian.Observations{X: c.data(), Y: c.matrix(), Weights: c.floats(), Copies: c.floats(), Scatter: c.floats()}
	check(data.Check())
	return data
}

// standardize: a matrix of targets, their rows' weights, whether to use one deviation; room for the means and for the deviations.
func standardize(c *call) error {
	y, weights := c.matrix(), c.floats()
	check(fault.CheckSize("the weights", weights, y.Rows, 1))
	scale := gaussian.ScaleOf(y, weights, c.bool())
	c.reply(scale.Means...)
	c.reply(scale.Deviations...)
	return nil
}

// merge: X, a matrix of targets; then room, as for rows that all differ,
// for the places and for the merged targets, weights, copies and scatter.
func merge(c *call) error {
	x, y := c.data(), c.matrix()
	check(linalg.CheckShape("the targets", y, x.Len(), y.Cols))
	firsts, places := dataset.Distinct(c.job, x)
	merged := gaussian.Merge(c.job, x.Take(c.job, firsts), gaussian.Originals{Places: places, Y: y, Weights: linalg.Ones(c.job, y.Rows)})
	copy(c.ints(), places)
	for _, values := range [][]float64{merged.Y.Data, merged.Weights, merged.Copies, merged.Scatter} {
		copy(c.floats(), values)
	}
	return nil
}

// inspectRows: X, the geometry and the features' names in JSON; and no room, or room
// for a better origin that then stays as it is if there is none.
func inspectRows(c *call) error {
	x := c.data()
	var geometry inspect.Geometry
	c.json(&geometry)
	names, origin := c.texts(), c.floats()
	copy(origin, must(geometry.Rows(c.job, x, names, len(origin) > 0)))
	return nil
}

// inspectTargets: a matrix of standardised targets, their names in JSON.
func inspectTargets(c *call) error {
	y := c.matrix()
	return inspect.Targets(c.job, y, c.texts())
}

// needsFloat64: a kernel in float32, X, room for 1 or 0.
func needsFloat64(c *call) error {
	answer := 0.0
	if must(inspect.NeedsFloat64(c.job, c.kernel(), c.data())) {
		answer = 1
	}
	c.reply(answer)
	return nil
}

// typicalNorm: X, result.
func typicalNorm(c *call) error {
	c.reply(must(tuning.TypicalNorm(c.job, c.data(), nil, nil)))
	return nil
}

// tune: observations, kernel; room for the prior's amplitude, its two noises, and the signal's share of the variance.
func tune(c *call) error {
	tuned := must(tuning.Tune(c.job, c.observations(), tuning.Space{Kernel: c.kernel()}, tuning.Method{}))
	c.reply(tuned.Prior.Amplitude, tuned.Prior.Noise, tuned.Prior.Shared, tuned.Amplitudes[0])
	return nil
}

// objective reads "evidence"; "loo"; "kernel_flows", the size of a half, all halves or none;
// or "semi_supervised", penalty.
func (c *call) objective() tuning.Objective {
	switch kind := c.text(); kind {
	case "evidence":
		return tuning.Evidence{}
	case "loo":
		return tuning.LeaveOneOutError{}
	case "kernel_flows":
		size := c.int()
		return tuning.KernelFlows{Halves: slices.Collect(slices.Chunk(c.ints(), size))}
	case "semi_supervised":
		return tuning.SemiSupervised{Penalty: c.float()}
	default:
		panic(invalid("unknown objective %q", kind))
	}
}

// learnScales: progress, objective, observations, unlabelled rows, origin, bytes, seed,
// whether there is a kernel, any kernel; room for the scales.
func learnScales(c *call) error {
	c.watchProgress()
	search := tuning.ScaleSearch{
		Objective: c.objective(), Data: c.observations(), Unlabelled: c.data(), Origin: c.floats(),
		Budget: plan.Budget(c.float()), Seed: gaussian.Seed(c.int()),
	}
	if c.bool() {
		search.Kernel = c.kernel()
	}
	c.reply(must(search.Run(c.job))...)
	return nil
}

// rowLoss: objective, prior, a matrix of targets, X; then room for the gradient in X, and for the
// value with its derivatives in the amplitude and the noise.
func rowLoss(c *call) error {
	loss := tuning.RowLoss{Objective: c.objective(), Prior: c.prior(), Y: c.matrix()}
	slopes := must(loss.Evaluate(c.job, c.data(), c.floats()))
	c.reply(slopes.Value, slopes.ByAmplitude, slopes.ByNoise)
	return nil
}

// newExact: prior, observations; room for alpha and for the log evidence; a new handle.
func newExact(c *call) error {
	prior, data := c.prior(), c.observations()
	solved := must(solver.Solve(c.job, prior, data))
	linalg.WarnOfJitter(c.job, solved.Jitter)
	c.reply(solved.Alpha.Data...)
	c.reply(solved.LogEvidence)
	c.keep(must(solved.Posterior(c.job, prior, data)))
	return nil
}

// moments reads a matrix for the means, and room for no variances or for all.
func (c *call) moments() solver.Prediction {
	return solver.Prediction{Means: c.matrix(), Variances: c.floats()}
}

// exactPredict: the handle of an exact posterior, X, moments.
func exactPredict(c *call) error {
	return object[*solver.Exact](c).Predict(c.job, c.data(), c.moments())
}

// exactLeaveOneOut: the handle of an exact posterior; the originals' places, matrix of targets and weights; moments.
func exactLeaveOneOut(c *call) error {
	posterior := object[*solver.Exact](c)
	originals := gaussian.Originals{Places: c.ints(), Y: c.matrix(), Weights: c.floats()}
	return solver.LeaveOneOut(c.job, posterior, originals, c.moments())
}
