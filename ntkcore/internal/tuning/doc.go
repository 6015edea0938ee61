// Package tuning finds the prior of the highest evidence, exact or Vecchia's.
//
// [Tune] searches the depths and input biases of a [Space], and for each finds the amplitudes
// and the noise by Newton's method. [ScaleLoss.Learn] and [Tunable.Tune] learn what that
// cannot, by L-BFGS on a sample: feature scales, and a kernel's own hyperparameters.
package tuning
