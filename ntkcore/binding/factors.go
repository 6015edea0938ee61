package binding

import "fastntk/ntkcore/internal/linalg"

func (c *call) square() linalg.Matrix {
	m := c.matrix()
	check(linalg.CheckShape("the square matrix", m, m.Rows, m.Rows))
	return m
}

// factorize: a matrix to overwrite.
func factorize(c *call) error {
	_, jitter, err := linalg.FactorizeWithJitter(c.job, c.square())
	linalg.WarnOfJitter(c.job, jitter)
	return err
}

// solveOnce: a covariance and a right side, both to overwrite.
func solveOnce(c *call) error { return c.solveBy(must(linalg.Factorize(c.job, c.square()))) }

// solve: factor, a matrix to overwrite.
func solve(c *call) error { return c.solveBy(linalg.Factor{U: c.square()}) }

// whiten: factor, a matrix to overwrite.
func whiten(c *call) error { return c.whitenBy(linalg.Factor{U: c.square()}) }

func (c *call) solveBy(factor linalg.Factor) error {
	right := c.matrix()
	check(linalg.CheckShape("the right side", right, factor.U.Rows, right.Cols))
	factor.Solve(right)
	return nil
}

func (c *call) whitenBy(factor linalg.Factor) error {
	cross := c.matrix()
	check(linalg.CheckShape("the rows to whiten", cross, cross.Rows, factor.U.Rows))
	factor.Whiten(cross)
	return nil
}
