// Package structured fits images, series and graphs, with nothing to tune.
//
// [Fit] prepares the items, blends the NTKs of a few networks by what the training set says, and
// calibrates the probabilities or the intervals. The [Model] is saved to a file that [Load] and Python both open.
//
// A fit is exact, so it takes the square of the items' number in entries of the kernels, and in memory.
package structured
