package main

import "fastntk/ntkcore/gp"

// factorize: a matrix to overwrite.
func factorize(c *call) error {
	_, jitter, err := gp.FactorizeWithJitter(c.job, c.matrix())
	gp.WarnOfJitter(c.job, jitter)
	return err
}

// solveOnce: a covariance and a right side, both to overwrite.
func solveOnce(c *call) error {
	return must(gp.Factorize(c.job, c.matrix())).Solve(c.matrix())
}

// solve: factor, a matrix to overwrite.
func solve(c *call) error {
	return c.factor().Solve(c.matrix())
}

// whiten: factor, a matrix to overwrite.
func whiten(c *call) error {
	return c.factor().Whiten(c.matrix())
}

// solveExactly: prior, observations, a matrix for the factor, whether to warn of
// jitter; then room for alpha and for the log evidence.
func solveExactly(c *call) error {
	solved := must(gp.Solve(c.job, c.prior(), c.observations(), c.matrix()))
	if c.bool() {
		gp.WarnOfJitter(c.job, solved.Jitter)
	}
	c.reply(solved.Alpha.Data...)
	c.reply(solved.LogEvidence)
	return nil
}

// extendExactly: prior, observations, the earlier weights, a factor to complete; then as solveExactly.
func extendExactly(c *call) error {
	solved := must(gp.Extend(c.job, c.prior(), c.observations(), c.floats(), c.factor()))
	c.reply(solved.Alpha.Data...)
	c.reply(solved.LogEvidence)
	return nil
}

// iterate: progress, prior, observations, tolerance, error share, passes, rank, sampler, and 0 or a
// function of the targets, a factor and its result; then room for alpha and for the passes.
func iterate(c *call) error {
	c.watchProgress()
	prior, data := c.prior(), c.observations()
	how := gp.Iteration{Tolerance: c.float(), ErrorShare: c.float(), MaxPasses: c.int(), Rank: c.int(), Sampler: c.sampler()}
	if product := c.hostFunction(); product != 0 {
		how.Product = func(dst, v gp.Matrix) error { return product.run(v.Cols, v.Data, dst.Data) }
	}
	alpha, passes, err := gp.Iterate(c.job, prior, data, how)
	if err != nil {
		return err
	}
	c.reply(alpha.Data...)
	c.reply(float64(passes))
	return nil
}

// newMean: prior, X, the matrix alpha, a new handle.
func newMean(c *call) error {
	c.keep(must(gp.NewMean(c.job, c.prior(), c.data(), c.matrix())))
	return nil
}

// newExact: the handle of a mean, observations, factor, a new handle.
func newExact(c *call) error {
	c.keep(must(gp.NewExact(kept[*gp.Mean](c), c.observations(), c.factor())))
	return nil
}

// newNeighbors: prior, observations, the number of neighbours, a new handle.
func newNeighbors(c *call) error {
	c.keep(must(gp.NewNeighbors(c.job, c.prior(), c.observations(), c.int())))
	return nil
}

// predict: the handle of a predictor, X, prediction.
func predict(c *call) error { return kept[gp.Predictor](c).Predict(c.job, c.data(), c.prediction()) }

// differentiate: the handle of a predictor, X, room for the means' gradients and for any variances'.
func differentiate(c *call) error {
	return kept[gp.Predictor](c).Differentiate(c.job, c.data(), gp.Gradients{Means: c.floats(), Variances: c.floats()})
}

// covariance: the handle of an exact posterior, X, a matrix for the result.
func covariance(c *call) error { return kept[*gp.Exact](c).Covariance(c.job, c.data(), c.matrix()) }

// leaveOneOut: the handle of a posterior; the originals' places, matrix of targets and weights; prediction.
func leaveOneOut(c *call) error {
	posterior := kept[gp.Posterior](c)
	originals := gp.Originals{Places: c.ints(), Y: c.matrix(), Weights: c.floats()}
	return gp.LeaveOneOut(c.job, posterior, originals, c.prediction())
}
