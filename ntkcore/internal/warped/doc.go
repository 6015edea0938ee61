// Package warped learns a kernel for a table of numeric and categorical columns.
//
// A numeric column goes through a rising, piecewise linear warp. From the warped columns
// and the levels, each row gets
//
//   - coordinates z: one for each numeric column, which a matrix then mixes; one for each
//     frequent level; and the input bias;
//   - a span with any other row in each column: the difference of the two heights, at most
//     the warp's whole rise; or 1 if the levels differ.
//
// With λ the cosine of two rows' coordinates, the [Kernel] has four parts:
//
//	NTK        (Plain·|z||z′|·a(λ) + Biased·b(λ))/2     of depth 1; see [engine.Recursion]
//	smooth     Smooth·decay(Curvature·(1 - λ))
//	product    Product·decay(Σ Rate·span)
//	additive   Σ Weight·(largest span - span)
//
// where decay(d) = (1 + d/α)^-α. In one dimension the NTK is rough as Brownian motion is. The additive
// part is a sum of such kernels, and the product part nearly their product, which follows the columns' axes as trees do.
//
// [Learn] finds all these numbers by L-BFGS, on the evidence or on the leave-one-out log loss, under priors
// that hold the columns together. A kernel overfits the rows that it was learned on, so learn several, each without
// some of the rows, and judge each on those.
package warped
