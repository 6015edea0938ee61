// Package ntkcore computes neural tangent kernels of infinitely wide networks.
//
// [Gram], [GramDerivatives] and [Diagonal] take a [Function] and gonum matrices. The Function
// of a plain ReLU network is [ReLU], and package network makes those of other networks.
// Package gp fits Gaussian processes with any of them, and package tabular fits tables.
//
// Slices hold matrices row by row, without padding. Outputs must not overlap
// inputs. Values are safe for concurrent use once built. Results depend on the
// back end in their last digits, and never on the number of threads. Bad
// arguments give errors, not panics, and a cancelled context ends a call
// within one tile's work.
package ntkcore
