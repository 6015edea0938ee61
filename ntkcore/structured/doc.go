// Package structured fits images, series and graphs, with nothing to tune.
//
// [Fit] prepares the items, blends the NTKs of a few networks by what the training set says, and
// calibrates the probabilities or the intervals. The [Model] is saved to a file that [Load] and Python both open.
//
// Up to a few thousand items the process is exact. Beyond, it is one on features: the items stream through in blocks, in linear time.
package structured
