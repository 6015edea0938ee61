package network

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/conv"
)

// The largest images: the plan of a pooled network grows with their sides.
const (
	maxSide     = 1 << 14
	maxPlaces   = 1 << 20
	maxChannels = 1 << 20
)

// lowering turns the layers of a Serial into steps, and checks each against the state before it.
type lowering struct {
	Serial
	model  conv.Model
	image  [2]int // the input's places; a series has one row
	places [2]int
	name   string // of the current layer

	hasWeights bool // whether the channels are infinitely many yet
	isGaussian bool // whether an activation's dual applies
	inBlocks   int
}

func (s Serial) lower() (conv.Model, error) {
	if len(s.Shape) < 2 || len(s.Shape) > 3 || slices.Min(s.Shape) < 1 {
		return conv.Model{}, fault.Invalid("the shape must be (height, width, channels) or (steps, channels), all positive, not %v", s.Shape)
	}
	l := &lowering{Serial: s, image: [2]int{1, s.Shape[0]}}
	if len(s.Shape) == 3 {
		l.image = [2]int(s.Shape)
	}
	channels := s.Shape[len(s.Shape)-1]
	if max(l.image[0], l.image[1]) > maxSide || l.image[0]*l.image[1] > maxPlaces || channels > maxChannels {
		return conv.Model{}, fault.Invalid("the shape %v is too large: at most %d places along a side, and %d places or channels",
			s.Shape, maxSide, maxPlaces)
	}
	if len(s.Layers) == 0 {
		return conv.Model{}, fault.Invalid("the network has no layers; if it comes from a builder, check the depth")
	}
	l.places = l.image
	l.model = conv.Model{Channels: channels, Precision: simd.Precision{Single: s.Float32}, Segments: []conv.Segment{{Places: l.image}}}
	if err := l.lowerAll("layer ", s.Layers); err != nil {
		return conv.Model{}, err
	}
	l.name = "the read-out"
	if l.places != [2]int{1, 1} {
		return conv.Model{}, l.errorf("needs one place, but gets %s; end the layers with Flatten or GlobalAvgPool", l.show(l.places))
	}
	err := Dense{}.lower(l)
	return l.model, err
}

func (l *lowering) lowerAll(prefix string, layers []SerialLayer) error {
	for k, layer := range layers {
		l.name = fmt.Sprint(prefix, k+1)
		if layer == nil {
			return l.errorf("is nil")
		}
		if err := layer.lower(l); err != nil {
			return err
		}
	}
	return nil
}

func (l *lowering) errorf(format string, args ...any) error {
	return fault.Invalid("%s %s", l.name, fmt.Sprintf(format, args...))
}

func (l *lowering) isSeries() bool { return len(l.Shape) == 2 }

func (l *lowering) show(size [2]int) string {
	if l.isSeries() {
		return fmt.Sprint(size[1])
	}
	return fmt.Sprintf("%d × %d", size[0], size[1])
}

func (l *lowering) axes(size Size) [2]int {
	if l.isSeries() {
		return [2]int{1, size.Width}
	}
	return [2]int{size.Height, size.Width}
}

func (l *lowering) segment() *conv.Segment { return &l.model.Segments[len(l.model.Segments)-1] }

func (l *lowering) add(step conv.Step) { l.segment().Steps = append(l.segment().Steps, step) }

// windows moves on to the places after a window.
func (l *lowering) windows(size, stride [2]int, padding Padding) (windows [2]conv.Window, err error) {
	// A padded window may overhang what pools have left, though not the image itself.
	room, what := l.image, "the image's"
	if padding == Valid {
		room, what = l.places, "its"
	}
	switch {
	case min(size[0], size[1], stride[0], stride[1]) < 1 || max(stride[0], stride[1]) > maxSide || padding < Same || padding > Circular:
		return windows, l.errorf("needs a known padding, a positive window, and a stride from 1 to %d", maxSide)
	case size[0] > room[0] || size[1] > room[1]:
		return windows, l.errorf("has a window of %s, larger than %s %s places; use a smaller window or fewer layers, "+
			"and check that the channels come last in the shape %v", l.show(size), what, l.show(room), l.Shape)
	}
	for axis, in := range l.places {
		w := conv.Window{In: in, Out: (in-size[axis])/stride[axis] + 1, Size: size[axis], Stride: stride[axis]}
		if padding != Valid {
			w.Out = (in + w.Stride - 1) / w.Stride
			padded := max((w.Out-1)*w.Stride+w.Size-in, 0)
			w.Before = padded / 2
			w.Wraps = padding == Circular && padded > 0
		}
		if l.inBlocks > 0 && w.Out != in {
			return windows, l.errorf("lies in a residual block, and so must keep its %s places", l.show(l.places))
		}
		windows[axis] = w
	}
	l.places = [2]int{windows[0].Out, windows[1].Out}
	return windows, nil
}

func valueOr(value *float64, otherwise float64) float64 {
	if value == nil {
		return otherwise
	}
	return *value
}

func (c Conv) lower(l *lowering) error {
	weightStd, biasStd := valueOr(c.WeightStd, l.WeightStd), valueOr(c.BiasStd, l.BiasStd)
	if !(weightStd > 0 && biasStd >= 0) || math.IsInf(weightStd+biasStd, 0) {
		return l.errorf("needs a positive weight_std and a bias_std of at least 0, not %g and %g", weightStd, biasStd)
	}
	size := l.axes(c.Window)
	windows, err := l.windows(size, l.axes(cmp.Or(c.Stride, Square(1))), c.Padding)
	if err != nil {
		return err
	}
	affine := l.model.Precision.Affine(weightStd*weightStd/float64(size[0]*size[1]), biasStd*biasStd, 1)
	l.add(conv.Step{Kind: conv.Convolve, Windows: windows, Affine: affine})
	l.hasWeights = true
	l.isGaussian = true
	return c.Activation.lower(l)
}

func (d Dense) lower(l *lowering) error {
	return Conv{Window: Square(1), Activation: d.Activation, WeightStd: d.WeightStd, BiasStd: d.BiasStd}.lower(l)
}

// Flatten's mean over equal places is a convolution without weights whose window is the whole image.
func (Flatten) lower(l *lowering) error {
	area := l.places[0] * l.places[1]
	windows, err := l.windows(l.places, [2]int{1, 1}, Valid)
	l.add(conv.Step{Kind: conv.Convolve, Windows: windows, Affine: l.model.Precision.Affine(1/float64(area), 0, 0)})
	l.isGaussian = l.isGaussian && area == 1
	return err
}

func (p AvgPool) lower(l *lowering) error {
	return l.pool(l.axes(p.Window), l.axes(cmp.Or(p.Stride, p.Window)))
}

func (GlobalAvgPool) lower(l *lowering) error { return l.pool(l.places, l.places) }

func (l *lowering) pool(size, stride [2]int) error {
	if l.inBlocks > 0 {
		return l.errorf("is a pool, which a residual block cannot hold; put it after the block")
	}
	before := l.places
	windows, err := l.windows(size, stride, Valid)
	if err != nil {
		return err
	}
	if (before[0]-size[0])%stride[0] != 0 || (before[1]-size[1])%stride[1] != 0 {
		return l.errorf("pools windows of %s at a stride of %s, which do not divide its %s places; "+
			"change the pool, or crop or pad the images of shape %v", l.show(size), l.show(stride), l.show(before), l.Shape)
	}
	l.segment().Pool = windows
	l.model.Segments = append(l.model.Segments, conv.Segment{Places: l.places})
	return nil
}

func (b Block) lower(l *lowering) error {
	const deepest = 100
	name, wasGaussian := l.name, l.isGaussian
	switch {
	case !l.hasWeights:
		return l.errorf("is a residual block on the image's own channels; put a Conv before it")
	case l.inBlocks == deepest:
		return l.errorf("lies in over %d residual blocks", deepest)
	case len(b.Layers) == 0 || !endsWithWeights(b.Layers[len(b.Layers)-1]):
		return l.errorf("is a residual block, which must end with a Conv or a Dense without an activation")
	}
	l.add(conv.Step{Kind: conv.Save})
	l.inBlocks++
	if err := l.lowerAll(name+".", b.Layers); err != nil {
		return err
	}
	l.inBlocks--
	l.add(conv.Step{Kind: conv.Add})
	l.isGaussian = wasGaussian
	return nil
}

// endsWithWeights reports whether a layer's output is uncorrelated with all before it.
func endsWithWeights(layer SerialLayer) bool {
	switch last := layer.(type) {
	case Conv:
		return last.Activation.isNone()
	case Dense:
		return last.Activation.isNone()
	}
	return false
}

func (a Activation) lower(l *lowering) error {
	if err := a.validate(); err != nil {
		return fault.Invalid("%s: %w", l.name, err)
	}
	if a.isNone() {
		return nil
	}
	if !l.isGaussian {
		return l.errorf("is an activation whose input is not Gaussian; put a Conv or a Dense without an activation before it")
	}
	precision := l.model.Precision
	dual, hasClosedForm := a.laneDual(precision)
	if !hasClosedForm {
		return l.errorf("%s", needsClosedForm)
	}
	_, isKinked := a.kink()
	if steps := l.segment().Steps; len(steps) == 0 { // otherwise the last step applies it, row by row
		l.add(conv.Step{Kind: conv.Keep})
	}
	step := &l.segment().Steps[len(l.segment().Steps)-1]
	step.Dual = dual
	step.Partials = a.partials()
	step.CheckVariances = varianceCheck(l.name, isKinked, precision.Single)
	l.isGaussian = false
	return nil
}

const needsClosedForm = "has an activation without a closed form; use relu, leaky_relu, abs, erf, sin or gelu"

// laneDual returns the activation's dual for the micro-kernels, if it has a closed form.
func (a Activation) laneDual(precision simd.Precision) (dual *simd.Dual, hasClosedForm bool) {
	if slope, isKinked := a.kink(); isKinked {
		return precision.Kink(slope, a.scale()), true
	}
	switch a.Kind {
	case Erf:
		return precision.Erf(a.scale()), true
	case GELU:
		return precision.GELU(a.scale()), true
	case Sin:
		return precision.Sin(a.scale()), true
	}
	return nil, false
}

// varianceCheck returns the check of an image's largest variance at an activation.
func varianceCheck(name string, isKinked, single bool) func(largest float64) error {
	least, most, smoothest, remedy := 1e-280, 1e300, 1e8, ""
	if single {
		least, most, smoothest, remedy = 1e-26, 1e36, 1e3, ", or use float64"
	}
	if !isKinked { // a smooth activation loses as many digits as its variance has
		most = smoothest
	}
	return func(largest float64) error {
		switch {
		case !(largest <= most):
			return fault.Invalid("%s gets a variance of %.3g, above %g; scale the pixels to about 1, lower weight_std%s", name, largest, most, remedy)
		case largest > 0 && largest < least:
			return fault.Invalid("%s gets a variance of %.3g, below %g; scale the pixels to about 1, raise weight_std%s", name, largest, least, remedy)
		}
		return nil
	}
}
