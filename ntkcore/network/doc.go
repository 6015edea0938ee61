// Package network computes the kernels of infinitely wide networks.
//
// A [Network] is plain data: a list of nodes and two scales. Write one out, or
// take it from [FullyConnected] or [Residual]. Its [Network.NTK] and
// [Network.NNGP] are kernels for [ntkcore.Gram] and its siblings:
//
//	net := network.FullyConnected(3, network.Activation{Kind: network.Erf}, 1.5, 0.1)
//	gram, err := ntkcore.Gram(ctx, net.NTK(), x, nil)
//
// For images, volumes and series, describe a [Serial], or take one from [Convolutional], [Myrtle] or [WideResidual].
// [GraphNetwork] and [Recurrent] give kernels of graphs and of sequences.
//
// # The recursion
//
// For two rows x and z, each node has a covariance Σ and a tangent kernel Θ.
// With σw for WeightStd and σb for BiasStd,
//
//	input, of d columns    Σ = x·z/d                  Θ = 0
//	layer                  Σ = σw² mean(Σ) + σb²      Θ = σw² mean(Θ) + Σ
//	sum                    Σ = sum(Σ)                 Θ = sum(Θ)
//	activation             Σ = E[φ(u) φ(v)]           Θ = E[φ′(u) φ′(v)] Θ
//
// where means and sums run over the parents, and (u, v) is the Gaussian pair
// that enters the activation. The read-out's Σ is the NNGP kernel, and its Θ the
// NTK. This is the parameterisation of neural-tangents.
//
// # Names
//
// The two expectations are the activation's dual; the second is called its gain.
// A variance is Σ of a row with itself, and cosine is Σ over the root of both
// variances. The recursion carries near = (1-cosine)/2 and far = (1+cosine)/2,
// and the gap is the smaller of them, negated if it is far.
//
// # Cost
//
// A kernel compiles its recursion once, on first use, into code for single rows,
// which Prepare runs, and an [engine.Program] for pairs. A chain of layers
// without biases whose activations are linear on each side of zero needs no
// program: it is an [engine.Chain], whose entries cost the same at any depth.
//
// [Tanh], [SiLU] and [Custom] go by a Hermite series of up to 1,024 terms, more for larger
// variances. It is accurate to about 1e-8, and warns above 1e-6. Where two sets of
// rows need different lengths, Against prepares the one with the shorter again.
package network
