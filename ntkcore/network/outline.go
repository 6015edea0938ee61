package network

import (
	"slices"

	"fastntk/ntkcore/internal/layerwise"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/conv"
)

// outline lists what a Serial does, as far as package layerwise can follow it.
type outline struct {
	steps    []outlineStep
	doesMore bool // whether it does anything else
}

type outlineKind int

const (
	convolves outlineKind = iota
	pools
	activates
	opens // a residual block
	closes
)

type outlineStep struct {
	kind    outlineKind
	windows conv.Windows
	affine  conv.Affine // a pool's Weight is its factor on each place
	dual    *simd.Dual
}

func (o *outline) add(step outlineStep) { o.steps = append(o.steps, step) }

// isPooled reports whether any activation comes before a pool, so that an entry costs the square of its places.
func (o outline) isPooled() bool {
	first := slices.IndexFunc(o.steps, func(step outlineStep) bool { return step.kind == activates })
	return first >= 0 && slices.ContainsFunc(o.steps[first:], func(step outlineStep) bool { return step.kind == pools })
}

// layerwise returns the steps of the network whose features approach the kernel. The duals must be in float32.
func (o outline) layerwise(width int) []layerwise.Step {
	// The steps of the open residual blocks, the outermost first.
	open := [][]layerwise.Step{nil}
	add := func(steps ...layerwise.Step) { open[len(open)-1] = append(open[len(open)-1], steps...) }
	var afterPool []layerwise.Step
	for k, step := range o.steps {
		switch later := o.steps[k+1:]; step.kind {
		case convolves:
			add(step.convolution())
		case pools:
			add(step.pool())
			add(afterPool...)
			afterPool = nil
		case opens:
			open = append(open, nil)
		case closes:
			branch := layerwise.Residual(open[len(open)-1])
			open = open[:len(open)-1]
			add(branch)
		case activates:
			activation, projection := step.landmarks(width, later)
			if add(activation); later[0].kind == pools { // fewer places are cheaper to project
				afterPool = append(afterPool, projection)
			} else {
				add(projection)
			}
		}
	}
	add(layerwise.Emit{})
	return open[0]
}

// landmarks returns the two steps of an activation, before these later ones. A hidden layer keeps half as many features as it has landmarks.
func (s outlineStep) landmarks(width int, later []outlineStep) (*layerwise.Activation, *layerwise.Projection) {
	activation := &layerwise.Activation{Dual: s.dual, Width: width}
	if slices.ContainsFunc(later, func(step outlineStep) bool { return step.kind != convolves && step.kind != pools }) {
		return activation, &layerwise.Projection{Of: activation, Rank: (width + 1) / 2}
	}
	for _, step := range later {
		if step.affine.Tangent != 0 {
			activation.ReadOuts++
		}
	}
	return activation, &layerwise.Projection{Of: activation}
}

func (s outlineStep) convolution() layerwise.Convolve {
	weight, bias := float64(float32(s.affine.Weight)), float64(float32(s.affine.Bias))
	return layerwise.Convolve{Taps: placesIn(s.windows), Size: s.windows.Size(), Weight: weight, Bias: bias, HasWeights: s.affine.Tangent != 0}
}

func (s outlineStep) pool() layerwise.Pool {
	var links layerwise.Links
	for window := range slices.Chunk(placesIn(s.windows), s.windows.Size()) {
		links.Add(window, slices.Repeat([]float64{s.affine.Weight}, len(window)))
	}
	return layerwise.Pool(links)
}

// placesIn returns the input places in the window of each output place.
func placesIn(windows conv.Windows) (taps []int) {
	for place := range windows.Out().Count() {
		for tap := range windows.Size() {
			source, exists := windows.Source(place, tap)
			if !exists {
				source = layerwise.Outside
			}
			taps = append(taps, source)
		}
	}
	return taps
}
