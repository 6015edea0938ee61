// Package gp fits Gaussian processes that tune themselves, for regression and for classes.
//
// [Fit] returns a [Model], which predicts, grows by further rows, and is saved to a file that
// [Load] and Python both open. Any [ntkcore.Function] serves as the kernel.
//
// Large products and factorisations go through gonum's blas64 and lapack64.
// Their default is pure Go; blas64.Use and lapack64.Use install a faster one.
package gp
