// Package gaussian holds what a Gaussian process is made of: a [Prior], and [Observations].
//
// A weight belongs to an observation, and divides its noise. An amplitude multiplies a kernel
// or the noise in a covariance. A coefficient multiplies a row's kernel or its target in a prediction.
package gaussian
