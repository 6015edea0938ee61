package conv

import (
	"slices"

	"fastntk/ntkcore/internal/layerwise"
	"fastntk/ntkcore/internal/simd"
)

// IsPooled reports whether any activation comes before a pool, so that an entry costs the square of its places.
func (m Model) IsPooled() bool {
	return slices.ContainsFunc(m.Segments[:len(m.Segments)-1], Segment.hasActivation)
}

// Layerwise returns the network whose features approach a kernel of the model, which must be in float32.
func (m Model) Layerwise(output Output, width int) *layerwise.Network {
	var all []Step
	for _, segment := range m.Segments {
		all = append(all, segment.Steps...)
	}
	// The steps of the open residual blocks, the outermost first.
	open := [][]layerwise.Step{nil}
	add := func(steps ...layerwise.Step) { open[len(open)-1] = append(open[len(open)-1], steps...) }
	for s, segment := range m.Segments {
		hasPool := s < len(m.Segments)-1
		var afterPool []layerwise.Step
		for k, step := range segment.Steps {
			all = all[1:]
			switch step.Kind {
			case Convolve:
				add(step.convolution())
			case Save:
				open = append(open, nil)
			case Add:
				branch := layerwise.Residual(open[len(open)-1])
				open = open[:len(open)-1]
				add(branch)
			}
			if step.Dual == nil {
				continue
			}
			activation, projection := step.landmarks(width, all)
			if add(activation); hasPool && k == len(segment.Steps)-1 { // fewer places are cheaper to project
				afterPool = append(afterPool, projection)
			} else {
				add(projection)
			}
		}
		if hasPool {
			add(segment.pool())
			add(afterPool...)
		}
	}
	add(layerwise.Emit{})
	places := m.Segments[0].Places
	return &layerwise.Network{Steps: open[0], IsNTK: output == NTK, Channels: m.Channels, Places: places[0] * places[1]}
}

// landmarks returns the two steps of an activation, before these later ones. A hidden layer keeps half as many features as it has landmarks.
func (s Step) landmarks(width int, later []Step) (*layerwise.Activation, *layerwise.Projection) {
	activation := &layerwise.Activation{Dual: s.Dual, Width: width}
	if slices.ContainsFunc(later, func(step Step) bool { return step.Dual != nil || step.Kind == Save || step.Kind == Add }) {
		return activation, &layerwise.Projection{Of: activation, Rank: (width + 1) / 2}
	}
	for _, step := range later {
		if step.Kind == Convolve && step.convolution().HasWeights {
			activation.ReadOuts++
		}
	}
	return activation, &layerwise.Projection{Of: activation}
}

func (s Step) convolution() layerwise.Convolve {
	number := func(k int) float64 { return simd.Precision{Single: true}.Get(s.Affine[k:], 0) }
	return layerwise.Convolve{Taps: placesIn(s.Windows), Size: s.Windows[0].Size * s.Windows[1].Size, Weight: number(0), Bias: number(1), HasWeights: number(2) != 0}
}

func (s Segment) pool() layerwise.Pool {
	var links layerwise.Links
	size := s.Pool[0].Size * s.Pool[1].Size
	for window := range slices.Chunk(placesIn(s.Pool), size) {
		links.Add(window, slices.Repeat([]float64{1 / float64(size)}, size))
	}
	return layerwise.Pool(links)
}

// placesIn returns the input places in the window of each output place.
func placesIn(windows [2]Window) (taps []int) {
	down, across := windows[0], windows[1]
	for place := range down.Out * across.Out {
		for tap := range down.Size * across.Size {
			y, hasRow := down.source(place/across.Out, tap/across.Size)
			x, hasColumn := across.source(place%across.Out, tap%across.Size)
			if taps = append(taps, y*across.In+x); !hasRow || !hasColumn {
				taps[len(taps)-1] = layerwise.Outside
			}
		}
	}
	return taps
}
