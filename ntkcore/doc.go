// Package ntkcore computes neural tangent kernels of infinitely wide networks.
//
// [Gram] and its siblings take a [Function] and gonum matrices. The Function of a
// plain ReLU network is [ReLU]; package network makes those of other networks, and
// package gp fits Gaussian processes with any of them.
//
// Below that, a Function prepares [Data] once, in the memory of a [Job], and gives
// [Entries]: a kernel matrix that can be stored, scanned, or multiplied without
// storing it. Its building blocks are [Rows], the formulas [Kernel], [Chain] and
// [Program], and their [Matrix]. [Batch] does the small solves of
// nearest-neighbour processes.
//
// # Notation
//
// For two rows x and z, cosine is x·z/(|x||z|) and angle is its arc cosine.
// One ReLU layer acts through
//
//	kappa0 = 1 - angle/π        kappa1 = cosine·kappa0 + sin(angle)/π
//
// The kernel of a network with depth hidden layers and bias scale β is
//
//	Θ = |x||z| a(cosine) + β² b(cosine)
//
// where [Recursion] defines a and b. Near cosine ±1 they have square-root
// cusps, so the code works with the gap, (1-|cosine|)/2 with the cosine's sign.
// For unit rows that is |x∓z|²/4, which can be computed to full relative accuracy.
//
// # Memory and concurrency
//
// Slices hold matrices row by row, without padding. Outputs must not overlap
// inputs. Values are safe for concurrent use once built. Results depend on the
// back end in their last digits, and never on the number of threads. Bad
// arguments give errors, not panics, and a cancelled context ends a call
// within one tile's work.
package ntkcore
