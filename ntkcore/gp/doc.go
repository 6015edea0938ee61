// Package gp fits Gaussian processes that tune themselves.
//
// [Fit] and [Regression.Predict] are all that most programs need. Below them,
// each step stands on its own, and takes an [ntkcore.Job]:
//
//  1. [Standardize] and [Merge] turn raw targets into [Observations].
//  2. [Tune] finds the [Prior] of the highest evidence, exact or Vecchia's.
//  3. [NewExact], [NewNeighbors] or [Iterate] condition it on the observations,
//     and give a [Posterior].
//
// Any [ntkcore.Function] serves as the kernel.
//
// # Words
//
// A weight belongs to an observation, and divides its noise. An amplitude
// multiplies a kernel or the noise in the covariance. A coefficient multiplies
// a row's kernel or its target in a prediction. A set is some neighbours and,
// last, the row that they predict.
//
// # Linear algebra
//
// Large products and factorisations go through gonum's blas64 and lapack64.
// Their default is pure Go; blas64.Use and lapack64.Use install a faster one.
package gp
