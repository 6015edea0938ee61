package network

import (
	"cmp"
	"slices"

	"fastntk/ntkcore/network/internal/conv"
)

// axes returns a size along each of the model's.
func (l *lowering) axes(size Size) conv.Places {
	sides := conv.Places{size.Depth, size.Height, size.Width}
	for axis := range l.firstAxis() {
		sides[axis] = 1
	}
	return sides
}

var ones = conv.Places{1, 1, 1}

// geometry is a layer's window along each of the model's axes.
type geometry struct {
	size, stride, dilation conv.Places
	padding                Padding
	pools                  bool
}

// windows checks a geometry against the current places.
func (l *lowering) windows(g geometry) (windows conv.Windows, err error) {
	all := slices.Concat(g.size[:], g.stride[:], g.dilation[:])
	if slices.Min(all) < 1 || slices.Max(all[conv.Axes:]) > maxSide || g.padding < Same || g.padding > Circular {
		return windows, l.errorf("needs a known padding, a positive window, and a stride and a dilation from 1 to %d", maxSide)
	}
	// A padded window may overhang what pools have left, though not the image itself.
	extent, room, what := g.size, l.image, "the image's"
	if g.padding == Valid {
		room, what = l.places, "its"
		for axis, size := range g.size {
			extent[axis] = (min(size, maxPlaces)-1)*g.dilation[axis] + 1
		}
	}
	for axis, in := range l.places {
		if extent[axis] > room[axis] {
			return windows, l.errorf("has a window of %s, larger than %s %s places; use a smaller window or fewer layers, "+
				"and check that the channels come last in the shape %v", l.show(extent), what, l.show(room), l.Shape)
		}
		w := conv.Window{In: in, Size: g.size[axis], Stride: g.stride[axis], Dilation: g.dilation[axis], Pools: g.pools}
		span := (w.Size-1)*w.Dilation + 1
		if w.Out = (in-span)/w.Stride + 1; g.padding != Valid {
			w.Out = (in + w.Stride - 1) / w.Stride
			padded := max((w.Out-1)*w.Stride+span-in, 0)
			w.Before = padded / 2
			w.Wraps = g.padding == Circular && padded > 0
		}
		windows[axis] = w
	}
	return windows, nil
}

// slide returns the value that some windows read, and moves on to the places after them.
func (l *lowering) slide(windows conv.Windows) (from int) {
	if windows.Size() > 1 {
		l.mask(false)
	}
	from = l.settle()
	l.places, l.isMasked = windows.Out(), false
	if origins, w := l.origins, windows[conv.Axes-1]; l.Ragged {
		l.origins = make([]int, w.Out)
		for p := range l.origins {
			l.origins[p] = origins[min(p*w.Stride-w.Before+(w.Size-1)*w.Dilation/2, w.In-1)]
		}
	}
	return from
}

// overAll runs a layer whose window is all places. A series has its result if it has any of those.
func (l *lowering) overAll(pools bool, run func(conv.Windows)) error {
	windows, err := l.windows(geometry{l.places, ones, ones, Valid, pools})
	if err != nil {
		return err
	}
	first := l.origins[:min(len(l.origins), 1)]
	run(windows)
	l.origins = first
	return nil
}

// Flatten's mean over equal places is a convolution without weights whose window is the whole image.
func (Flatten) lower(l *lowering) error {
	area := l.places.Count()
	if l.inBlocks > 0 && area > 1 {
		return l.errorf("is a Flatten, which a residual block cannot hold; put it after the block")
	}
	l.isGaussian, l.width = l.isGaussian && area == 1, l.width*area
	return l.overAll(false, func(windows conv.Windows) {
		term := conv.Term{From: l.slide(windows), Windows: windows, Affine: conv.Affine{Weight: 1 / float64(area)}}
		l.terms = []conv.Term{term}
		l.outline.add(outlineStep{kind: convolves, windows: windows, affine: term.Affine})
	})
}

func (p AvgPool) lower(l *lowering) error {
	windows, err := l.poolWindows(p.Window, p.Stride, p.Padding)
	if err != nil {
		return err
	}
	l.pool(windows, 1/float64(windows.Size()))
	if p.NormalizeEdges {
		factors := edgeFactors(windows)
		l.addMap(&conv.Scaling{Factors: func(int) []float64 { return factors }})
		l.outline.doesMore = true
	}
	return nil
}

// edgeFactors returns the size of each window over the number of its places that lie inside.
func edgeFactors(windows conv.Windows) []float64 {
	factors := make([]float64, windows.Out().Count())
	for place := range factors {
		inside := 0
		for tap := range windows.Size() {
			if _, exists := windows.Source(place, tap); exists {
				inside++
			}
		}
		factors[place] = float64(windows.Size()) / float64(inside)
	}
	return factors
}

func (p SumPool) lower(l *lowering) error {
	windows, err := l.poolWindows(p.Window, p.Stride, p.Padding)
	if err == nil {
		l.pool(windows, 1)
	}
	return err
}

func (GlobalAvgPool) lower(l *lowering) error {
	l.mask(true)
	return l.overAll(true, func(windows conv.Windows) { l.pool(windows, 1/float64(windows.Size())) })
}

func (GlobalSumPool) lower(l *lowering) error {
	return l.overAll(true, func(windows conv.Windows) { l.pool(windows, 1) })
}

func (l *lowering) poolWindows(window, stride Size, padding *Padding) (conv.Windows, error) {
	g := geometry{l.axes(window), l.axes(cmp.Or(stride, window)), ones, valueOr(padding, Valid), true}
	windows, err := l.windows(g)
	for _, w := range windows {
		if err == nil && padding == nil && (w.In-w.Size)%w.Stride != 0 {
			return windows, l.errorf("pools windows of %s at a stride of %s, which do not divide its %s places; "+
				"give the pool a padding, or crop or pad the images of shape %v", l.show(g.size), l.show(g.stride), l.show(l.places), l.Shape)
		}
	}
	return windows, err
}

// pool takes the sum over each window, times a factor. Outside residual blocks, that ends the segment.
func (l *lowering) pool(windows conv.Windows, factor float64) {
	from, weight := l.slide(windows), factor*factor
	isPadded := slices.ContainsFunc(windows[:], func(w conv.Window) bool { return (w.Out-1)*w.Stride+w.Size > w.In })
	l.outline.doesMore = l.outline.doesMore || isPadded || l.inBlocks > 0
	l.outline.add(outlineStep{kind: pools, windows: windows, affine: conv.Affine{Weight: factor}})
	if l.inBlocks > 0 {
		l.terms = []conv.Term{{From: from, Windows: windows, Affine: conv.Affine{Weight: weight}}}
		return
	}
	l.segment().Pool, l.segment().PoolWeight = windows, weight
	l.model.Segments = append(l.model.Segments, conv.Segment{Places: l.places})
	l.value, l.ownsLastStep = 0, false
}
