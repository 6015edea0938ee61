// Package tabular fits a table as it comes: numbers of any scale, levels, free text, times and missing cells, with nothing to tune.
//
// [Fit] learns a warp and a weight for each column, inside the kernels of Gaussian processes. Their out-of-fold
// predictions set the stacking weights, and calibrate the probabilities or the intervals.
// The [Model] is saved to a file that [Load] and Python both open.
//
// Large products and factorisations go through gonum's blas64 and lapack64.
// Their default is pure Go; blas64.Use and lapack64.Use install a faster one.
package tabular
