package main

import (
	"fastntk/ntkcore/tabular"
)

// tableKernel reads the number of numeric columns and of categorical ones; the knots, heights,
// centre and influence of each of the first; the lengths and influence of the rest; the mixing; and the blend.
func (c *call) tableKernel() *tabular.Kernel {
	influence := func() tabular.Influence {
		return tabular.Influence{Scale: c.float(), Rate: c.float(), Weight: c.float()}
	}
	k, numbers, categories := new(tabular.Kernel), c.int(), c.int()
	for range numbers {
		k.Warps = append(k.Warps, tabular.Warp{Knots: c.floats(), Heights: c.floats(), Centre: c.float(), Influence: influence()})
	}
	for range categories {
		k.Categories = append(k.Categories, tabular.Category{Lengths: c.floats(), Influence: influence()})
	}
	k.Mixing = c.floats()
	k.Blend = tabular.Blend{
		InputBias: c.float(), Plain: c.float(), Biased: c.float(), Smooth: c.float(), Curvature: c.float(), Product: c.float(),
	}
	return k
}

// tableKernelArguments is the opposite of tableKernel.
func tableKernelArguments(k *tabular.Kernel) []any {
	arguments := []any{len(k.Warps), len(k.Categories)}
	for _, w := range k.Warps {
		arguments = append(arguments, w.Knots, w.Heights, w.Centre, w.Scale, w.Rate, w.Weight)
	}
	for _, category := range k.Categories {
		arguments = append(arguments, category.Lengths, category.Scale, category.Rate, category.Weight)
	}
	return append(arguments, k.Mixing, k.InputBias, k.Plain, k.Biased, k.Smooth, k.Curvature, k.Product)
}

// lesson reads observations, the rows of a block, steps, the classes' means and scale, and
// whether by the log loss.
func (c *call) lesson() tabular.Lesson {
	return tabular.Lesson{
		Data: c.observations(), BlockRows: c.int(), Steps: c.int(),
		Classes: tabular.Classes{Means: c.floats(), Scale: c.float()},
		LogLoss: c.bool(),
	}
}

// learnTable: progress, X, the number of its numeric columns, a count of lessons, each lesson, and a
// function that takes each one's amplitude, noise and kernel.
func learnTable(c *call) error {
	c.watchProgress()
	layout := must(tabular.NewLayout(c.job, c.data(), c.int()))
	var lessons []tabular.Lesson
	for range c.int() {
		lessons = append(lessons, c.lesson())
	}
	receive := c.hostFunction()
	for _, prior := range must(tabular.Learn(c.job, layout, lessons)) {
		kernel := tableKernelArguments(prior.Kernel.(*tabular.Kernel))
		if err := receive.run(append([]any{prior.Amplitude, prior.Noise}, kernel...)...); err != nil {
			return err
		}
	}
	return nil
}
