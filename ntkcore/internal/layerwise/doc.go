// Package layerwise gives features whose dot products approach the kernel of a network that pools over places or nodes.
//
// A pooled kernel is a mean over all pairs of places, and so the dot product of two mean feature vectors, if each
// place has features. A convolution, a pool or a sum over neighbours is linear, and so acts on such features
// exactly. An activation is not. There, Nyström's method takes over: a place's features are its kernel with some
// landmarks, whitened by the landmarks' own kernel matrix. Mairal (2016) does so for the NNGP kernel.
//
// Each place has two streams of features. The products of the first are Σ. Those of the second are Θ or,
// after a layer of weights, Θ - Σ. All arithmetic on them is in float32.
package layerwise
