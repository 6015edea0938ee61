// Package conv computes the kernels of convolutional networks.
//
// For two images, Σ and Θ have a value for each pair of places p and q: a million
// for 32 × 32 pixels. But a convolution only mixes values of one offset q-p. So the
// work goes by slices of one offset, each of which stays in the cache through all
// layers up to the next pool, and is then added into the few slices that it feeds.
// A pooled slice goes on as soon as it is complete, so no layer is ever held whole.
// Offsets on which the result does not depend are never visited.
//
// Attention, or a pool inside a residual block, ties the offsets of its segment into one slice.
//
// Different images lie in the lanes of the vectors, so every slice runs at full width.
package conv

import (
	"slices"

	"fastntk/ntkcore/internal/simd"
)

// Axes is the number of a model's axes. An image has one place along the first, and a series along the first two.
const Axes = 3

// Places holds their number along each axis.
type Places [Axes]int

// Count returns that of all.
func (p Places) Count() int { return p[0] * p[1] * p[2] }

// Output chooses a kernel.
type Output int

const (
	NNGP Output = iota
	NTK
)

// Model is a network that has been checked, and lowered to steps.
type Model struct {
	Channels  int
	Precision simd.Precision
	Output    Output
	// Shortest, unless 0, lets series be as short as this. Each row then ends with its number of steps.
	Shortest int
	// Tangents is the number of derivatives that come with the kernel. It is 0 in float32.
	Tangents int
	// The last segment has no pool, and ends with a single place.
	Segments []Segment
}

// Segment is the steps between two pools. Its value 0 is its input, and value k+1 the result of step k. The last one is pooled.
type Segment struct {
	Places Places // of its input
	Steps  []Step

	Pool       Windows
	PoolWeight float64 // on the sum over all pairs of places in two windows
}

// Step is a sum of terms, and then some maps.
type Step struct {
	Terms []Term
	Maps  []Map
}

// Term is an affine map of the sums over the windows of an earlier value.
type Term struct {
	From    int
	Windows Windows
	Affine  Affine
	// Tangents holds, for each of the model's derivatives, the map of those sums that it adds.
	Tangents []Affine
}

// Affine is the map Σ' = Weight·Σ + Bias, Θ' = Weight·Θ + Tangent·Σ'.
type Affine struct{ Weight, Bias, Tangent float64 }

// linear returns the map without its bias.
func (a Affine) linear() Affine { return Affine{a.Weight, 0, a.Tangent} }

// Window is the geometry of a convolution or a pool along one axis. Output place p
// sees Size input places, which lie Dilation apart from p·Stride - Before on.
type Window struct {
	In, Out                        int // places
	Size, Stride, Dilation, Before int
	Wraps                          bool // places outside count round; otherwise they count as 0
	// Pools pairs each place of one window with all of the other, and not just with the same one. Its Dilation is 1.
	Pools bool
}

// Windows has one for each axis.
type Windows [Axes]Window

// Identity returns the windows that leave these places as they are.
func Identity(places Places) (windows Windows) {
	for axis, count := range places {
		windows[axis] = Window{In: count, Out: count, Size: 1, Stride: 1, Dilation: 1}
	}
	return windows
}

// Out returns the places after them.
func (w Windows) Out() Places { return Places{w[0].Out, w[1].Out, w[2].Out} }

// Size returns the number of places in one.
func (w Windows) Size() int { return w[0].Size * w[1].Size * w[2].Size }

// Source returns the input place of one tap of an output place, if there is one. All three count along the last axis first.
func (w Windows) Source(place, tap int) (source int, exists bool) {
	stride := 1
	for _, window := range slices.Backward(w[:]) {
		own, isInside := window.source(place%window.Out, tap%window.Size)
		if !isInside {
			return 0, false
		}
		source += stride * own
		place, tap, stride = place/window.Out, tap/window.Size, stride*window.In
	}
	return source, true
}

// source returns the input place of tap a of output place p, if there is one.
func (w Window) source(p, a int) (place int, exists bool) {
	place = p*w.Stride + a*w.Dilation - w.Before
	if w.Wraps {
		place = (place%w.In + w.In) % w.In
	}
	return place, place >= 0 && place < w.In
}

// placesOf returns those of a value.
func (s Segment) placesOf(value int) Places {
	if value == 0 {
		return s.Places
	}
	return s.Steps[value-1].Terms[0].Windows.Out()
}

// isGlobal reports whether its pool has one window, of all places.
func (s Segment) isGlobal() bool {
	return !slices.ContainsFunc(s.Pool[:], func(w Window) bool { return w.Size != w.In || w.Out != 1 || w.Before != 0 })
}

func (s Segment) hasMap(condition func(Map) bool) bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return slices.ContainsFunc(step.Maps, condition) })
}

// isWhole reports whether its maps need all pairs of places at once.
func (s Step) isWhole() bool {
	return slices.ContainsFunc(s.Maps, func(m Map) bool { _, is := m.(*Attention); return is })
}
