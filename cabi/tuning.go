package main

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp"
)

// standardize: a matrix of targets, weights, whether to use one scale, means, scales.
func standardize(c *call) error {
	means, scales, err := gp.Standardize(c.matrix(), c.floats(), c.bool())
	if err != nil {
		return err
	}
	c.reply(means...)
	c.reply(scales...)
	return nil
}

// merge: X, a matrix of targets, weights; then room, as for rows that all differ,
// for the places and for the merged targets, weights, copies and scatter.
func merge(c *call) error {
	merged, places, err := gp.Merge(c.job, c.data(), c.matrix(), c.floats())
	if err != nil {
		return err
	}
	copy(c.ints(), places)
	for _, values := range [][]float64{merged.Y.Data, merged.Weights, merged.Copies, merged.Scatter} {
		copy(c.floats(), values)
	}
	return nil
}

// typicalNorm: X, result.
func typicalNorm(c *call) error {
	c.reply(must(gp.TypicalNorm(c.job, c.data(), nil, nil)))
	return nil
}

// space reads any noise and then "given", kernel; or "any relu", depths, input
// biases, any bias, feature scales, origin.
func (c *call) space() gp.Space {
	noise := c.optionalFloat()
	switch kind := c.text(); kind {
	case "given":
		return gp.Space{Noise: noise, Kernel: c.kernel()}
	case "any relu":
		return gp.Space{
			Noise: noise, Depths: c.ints(), InputBiases: c.floats(), Bias: c.optionalFloat(),
			FeatureScales: c.floats(), Origin: c.floats(),
		}
	default:
		panic(invalid("unknown kind of space %q", kind))
	}
}

// start reads whether there is one, and then any depth, input bias and amplitudes.
func (c *call) start() *gp.Start {
	if !c.bool() {
		return nil
	}
	return &gp.Start{Depth: c.int(), InputBias: c.float(), Amplitudes: c.floats()}
}

// tune: progress, observations, space, whether by Vecchia's evidence, bytes, whether
// roughly, whether to keep the signal, start, sampler; then room for the amplitudes, for the prior's amplitude, its
// noise and the log evidence, and for the depth, bias and input bias of a chosen ReLU.
func tune(c *call) error {
	c.watchProgress()
	data, space := c.observations(), c.space()
	method := gp.Method{Vecchia: c.bool(), Bytes: c.float(), Rough: c.bool(), KeepSignal: c.bool(), Start: c.start(), Sampler: c.sampler()}
	tuned := must(gp.Tune(c.job, data, space, method))
	c.reply(tuned.Amplitudes...)
	c.reply(tuned.Prior.Amplitude, tuned.Prior.Noise, tuned.LogEvidence)
	if space.Kernel == nil {
		chosen := tuned.Prior.Kernel.(ntkcore.ReLU)
		c.reply(float64(chosen.Depth), chosen.Bias, chosen.InputBias)
	}
	return nil
}

// objective reads "evidence"; "loo"; "kernel_flows", the size of a half, all halves;
// or "semi_supervised", penalty.
func (c *call) objective() gp.Objective {
	switch kind := c.text(); kind {
	case "evidence":
		return gp.Evidence{}
	case "loo":
		return gp.LeaveOneOutError{}
	case "kernel_flows":
		size := c.int()
		return gp.KernelFlows{Halves: slices.Collect(slices.Chunk(c.ints(), size))}
	case "semi_supervised":
		return gp.SemiSupervised{Penalty: c.float()}
	default:
		panic(invalid("unknown objective %q", kind))
	}
}

// scaleLoss: objective, kernel, whether of any bias, observations, sample, unlabelled
// rows, whether the size is free and the noise fixed, point; then room for the gradient and the value.
func scaleLoss(c *call) error {
	loss := gp.ScaleLoss{
		Objective:  c.objective(),
		Family:     gp.Family{Kernel: c.kernel(), AnyBias: c.bool()},
		Data:       c.observations(),
		Sample:     c.ints(),
		Unlabelled: c.data(),
		FreeSize:   c.bool(),
		FixedNoise: c.bool(),
	}
	c.reply(must(loss.Evaluate(c.job, c.floats(), c.floats())))
	return nil
}

// parameterLoss: observations, the kernel's matrix and that of its derivatives, whether
// the noise is fixed, amplitude, noise; then room for the gradient and the value.
func parameterLoss(c *call) error {
	loss := gp.ParameterLoss{Data: c.observations(), Gram: c.matrix(), Derivatives: c.matrix(), FixedNoise: c.bool()}
	c.reply(must(loss.Evaluate(c.job, c.float(), c.float(), c.floats())))
	return nil
}

// rowLoss: objective, prior, a matrix of targets, X; then room for the gradient in X, and for the
// value with its derivatives in the amplitude and the noise.
func rowLoss(c *call) error {
	loss := gp.RowLoss{Objective: c.objective(), Prior: c.prior(), Y: c.matrix()}
	slopes := must(loss.Evaluate(c.job, c.data(), c.floats()))
	c.reply(slopes.Value, slopes.ByAmplitude, slopes.ByNoise)
	return nil
}
