package binding

import (
	"context"
	"strings"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/solver"
)

// backends: a buffer for the available names, fastest first.
func backends(c *call) error {
	copy(c.bytes(), strings.Join(simd.Names(), " "))
	return nil
}

// newKernel: kernel, a new handle.
func newKernel(c *call) error {
	c.keep(c.kernel())
	return nil
}

// fill: kernel, X, whether there is a Y, any Y, result, derivatives.
func fill(c *call) error {
	var entries ntkcore.Entries
	if kernel, x := c.kernel(), c.data(); c.bool() {
		entries = must(ntkcore.Between(c.job, kernel, x, c.data()))
	} else {
		entries = must(ntkcore.Within(c.job, kernel, x))
	}
	return entries.Fill(c.job.Context, c.job.Options, c.floats(), c.floats())
}

// diagonal: kernel, X, result.
func diagonal(c *call) error {
	return must(ntkcore.Within(c.job, c.kernel(), c.data())).Diagonal(c.job.Context, c.job.Options, c.floats())
}

// prepare: kernel, X, a new handle.
func prepare(c *call) error {
	c.keep(must(c.kernel().Prepare(c.job, c.data())))
	return nil
}

// entries reads the handles of two sets of prepared rows; 0 for the second stands for the first.
func (c *call) entries() ntkcore.Entries {
	left := object[ntkcore.Prepared](c)
	var right ntkcore.Prepared
	if number := c.int(); number != 0 {
		right = objectOf[ntkcore.Prepared](number)
	}
	return must(left.Against(c.job, right))
}

// apply: entries, targets, result, factor.
func apply(c *call) error {
	return c.entries().Apply(c.job.Context, c.job.Options, c.int(), c.floats(), c.floats())
}

// twoSided is the Entries of any of the core's own kernels.
type twoSided interface {
	ApplyBoth(ctx context.Context, o ntkcore.Options, t int, dst, v, transposed, u []float64) error
}

// applyBoth: entries, targets, result, factor, transposed result, its factor.
func applyBoth(c *call) error {
	matrix := c.entries().(twoSided)
	return matrix.ApplyBoth(c.job.Context, c.job.Options, c.int(), c.floats(), c.floats(), c.floats(), c.floats())
}

// outputScale: relu, result.
func outputScale(c *call) error {
	c.reply(c.relu().OutputScale())
	return nil
}

// scaleDerivatives: relu, X, result.
func scaleDerivatives(c *call) error {
	return c.relu().ScaleDerivatives(c.job, c.data(), c.floats())
}

// inputBiasDerivative: relu, X, result.
func inputBiasDerivative(c *call) error {
	return c.relu().InputBiasDerivative(c.job, c.data(), c.floats())
}

// inputGradient: kernel, X, whether there is a Y, any Y, the weights, result.
func inputGradient(c *call) error {
	kernel, x := c.kernel(), c.data()
	return c.writeGradient(solver.Differentiable(c.job, kernel, x), x)
}

// writeGradient reads the rest of that.
func (c *call) writeGradient(kernel ntkcore.Differentiable, x ntkcore.Data) (err error) {
	if c.bool() {
		_, err = kernel.RowGradients(c.job, x, c.data(), c.floats(), c.floats())
	} else {
		_, err = kernel.GramGradients(c.job, x, c.floats(), c.floats())
	}
	return err
}
