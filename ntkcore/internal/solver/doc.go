// Package solver conditions a prior on observations, and predicts from the result.
//
// There are three ways: [Solve] and [Exact], by one dense factorisation; [Iterate] and [Mean], by
// conjugate gradients; and [Neighbors], by a small process on each row's nearest rows.
//
// A set is some neighbours and, last, the row that they predict.
package solver
