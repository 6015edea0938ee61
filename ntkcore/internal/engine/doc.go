// Package engine computes kernel matrices, tile by tile, on the micro-kernels of package simd.
//
// [Rows] holds a data set as norms and directions. The formulas [ReLU], [Chain] and [Program]
// turn two of those into a [Matrix], which can be stored, scanned, or multiplied without storing it.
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
package engine
