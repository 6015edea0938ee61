// Package conv computes the kernels of convolutional networks.
//
// For two images, Σ and Θ have a value for each pair of places p and q: a million
// for 32 × 32 pixels. But a convolution only mixes values of one offset q-p. So the
// work goes by slices of one offset, each of which stays in the cache through all
// layers up to the next pool, and is then added into the few slices that it feeds.
// A pooled slice goes on as soon as it is complete, so no layer is ever held whole.
// Offsets on which the result does not depend are never visited.
//
// Different images lie in the lanes of the vectors, so every slice runs at full width.
package conv

import (
	"slices"

	"fastntk/ntkcore/internal/simd"
)

// Model is a network that has been checked, and lowered to steps on two axes.
type Model struct {
	Channels  int
	Precision simd.Precision
	// The last segment has no pool, and ends with a single place.
	Segments []Segment
}

// Segment is the steps between two pools.
type Segment struct {
	Places [2]int // of its input, along each axis
	Steps  []Step
	Pool   [2]Window // averages over all pairs of places in two windows
}

// StepKind says what a Step does before any activation.
type StepKind int

const (
	Keep     StepKind = iota // nothing
	Convolve                 // sum over the windows, and apply the affine map
	Save                     // remember the state, for the matching Add
	Add                      // add the remembered state; the steps between keep the places
)

// Step is one operation on a slice.
type Step struct {
	Kind    StepKind
	Windows [2]Window
	Affine  *simd.Affine

	Dual *simd.Dual // nil for no activation
	// Partials is the same dual for one pair, with its derivatives.
	Partials func(p, q, c float64) Partials
	// CheckVariances is told the largest variance that enters the activation, for each image.
	CheckVariances func(largest float64) error
}

// Window is the geometry of a convolution or a pool along one axis. Output place p
// sees Size input places from p·Stride - Before on.
type Window struct {
	In, Out              int // places
	Size, Stride, Before int
	Wraps                bool // places outside count round; otherwise they count as 0
}

// source returns the input place of tap a of output place p, if there is one.
func (w Window) source(p, a int) (place int, exists bool) {
	place = p*w.Stride + a - w.Before
	if w.Wraps {
		place = (place%w.In + w.In) % w.In
	}
	return place, place >= 0 && place < w.In
}

func (s Segment) hasActivation() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Dual != nil })
}

func (s Segment) isGlobal() bool {
	return s.Pool[0].Size == s.Pool[0].In && s.Pool[1].Size == s.Pool[1].In
}

// placesAt returns the number of places along an axis before each step, and after the last.
func (s Segment) placesAt(axis int) []int {
	places := []int{s.Places[axis]}
	for k, step := range s.Steps {
		places = append(places, places[k])
		if step.Kind == Convolve {
			places[k+1] = step.Windows[axis].Out
		}
	}
	return places
}

// An image's record holds scalars: its pixels, and then, for each activation in
// turn, two numbers for each place.
type recordLayout struct {
	pixels, size int
	tables       [][]int // per segment and step: where its numbers start
}

func (m Model) layOutRecord() recordLayout {
	first := m.Segments[0].Places
	layout := recordLayout{pixels: first[0] * first[1] * m.Channels}
	layout.size = layout.pixels
	for _, segment := range m.Segments {
		rows, columns := segment.placesAt(0), segment.placesAt(1)
		starts := make([]int, len(segment.Steps))
		for k, step := range segment.Steps {
			starts[k] = layout.size
			if step.Dual != nil {
				layout.size += 2 * rows[k+1] * columns[k+1]
			}
		}
		layout.tables = append(layout.tables, starts)
	}
	return layout
}
