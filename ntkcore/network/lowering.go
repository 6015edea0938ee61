package network

import (
	"fmt"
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
	model       conv.Model
	derivatives []Derivatives // one for each of the model's tangents
	image       conv.Places   // of the input
	name        string        // of the current layer
	tables      tables
	outline     outline

	flow
	inBlocks int
	weighted int // how many layers with weights have been met
}

// flow is the state after a layer.
type flow struct {
	// Its value is the sum of some terms that are in no step yet, or else one of the current segment's.
	terms        []conv.Term
	value        int
	ownsLastStep bool // whether that value is the last step's, and no other path reads it
	places       conv.Places

	hasWeights bool // whether the channels are infinitely many yet
	isGaussian bool // whether an activation's dual applies
	// oddSince, unless 0, says that each summand is odd in the weights of a layer with this number or a later one.
	oddSince int
	// ntkIsNNGP says that Θ is Σ, as after a first layer with weights, and after any linear map of that.
	ntkIsNNGP bool
	width     int // of the channels, for the standard parameterisation

	// Of a ragged network: for each place, the step that a series needs to have it; and whether the other places hold zeros.
	origins  []int
	isMasked bool
}

func (s Serial) lower(output conv.Output, derivatives Derivatives) (*lowering, error) {
	if err := s.validateShape(); err != nil {
		return nil, err
	}
	sides, channels := s.Shape[:len(s.Shape)-1], s.Shape[len(s.Shape)-1]
	l := &lowering{Serial: s, image: conv.Places{1, 1, 1}, tables: tables{}}
	copy(l.image[conv.Axes-len(sides):], sides)
	l.flow = flow{places: l.image, width: channels, isMasked: true}
	for step := 0; s.Ragged && step < sides[0]; step++ {
		l.origins = append(l.origins, step)
	}
	var err error
	if l.derivatives, err = derivatives.each(); err != nil {
		return nil, err
	}
	l.model = conv.Model{
		Channels: channels, Precision: simd.Precision{Single: s.Float32}, Output: output,
		Tangents: len(l.derivatives), Segments: []conv.Segment{{Places: l.image}},
	}
	l.outline.doesMore = s.Ragged || s.Width > 0
	if err := l.lowerAll("layer ", s.Layers); err != nil {
		return nil, err
	}
	l.name = "the read-out"
	if l.places.Count() > 1 {
		return nil, l.errorf("needs one place, but gets %s; end the layers with Flatten or GlobalAvgPool", l.show(l.places))
	}
	if s.Ragged {
		l.model.Shortest = l.origins[0] + 1
	}
	if err := (Dense{}).lower(l); err != nil {
		return nil, err
	}
	l.settle()
	return l, nil
}

func (s Serial) validateShape() error {
	if len(s.Shape) < 1 || len(s.Shape) > conv.Axes+1 || slices.Min(s.Shape) < 1 {
		return fault.Invalid("the shape must be up to three sides and then the channels, all positive, not %v", s.Shape)
	}
	places, sides := 1, s.Shape[:len(s.Shape)-1]
	for _, side := range sides {
		if places *= min(side, maxPlaces+1); side > maxSide {
			places = maxPlaces + 1
		}
	}
	switch {
	case places > maxPlaces || s.Shape[len(sides)] > maxChannels:
		return fault.Invalid("the shape %v is too large: at most %d places along a side, and %d places or channels", s.Shape, maxSide, maxPlaces)
	case len(s.Layers) == 0:
		return fault.Invalid("the network has no layers; if it comes from a builder, check the depth")
	case s.Ragged && len(sides) != 1:
		return fault.Invalid("only a sequence can be ragged, with the shape (steps, channels), not %v", s.Shape)
	}
	return validateWidth(s.Width)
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

// firstAxis returns the first of the model's axes that the Shape has.
func (l *lowering) firstAxis() int { return conv.Axes + 1 - len(l.Shape) }

func (l *lowering) show(size conv.Places) string {
	text := fmt.Sprint(size[conv.Axes-1])
	for axis := conv.Axes - 2; axis >= l.firstAxis(); axis-- {
		text = fmt.Sprint(size[axis], " × ", text)
	}
	return text
}

func (l *lowering) segment() *conv.Segment { return &l.model.Segments[len(l.model.Segments)-1] }

// pending returns the terms of the state's value.
func (l *lowering) pending() []conv.Term {
	if len(l.terms) > 0 {
		return l.terms
	}
	return []conv.Term{{From: l.value, Windows: conv.Identity(l.places), Affine: conv.Affine{Weight: 1}}}
}

// settle puts any terms in a step, and returns the state's value.
func (l *lowering) settle() int {
	if len(l.terms) > 0 {
		l.segment().Steps = append(l.segment().Steps, conv.Step{Terms: l.terms})
		l.terms, l.value, l.ownsLastStep = nil, len(l.segment().Steps), true
	}
	return l.value
}

func (l *lowering) addMap(m conv.Map) {
	if !l.ownsLastStep {
		l.terms = l.pending()
	}
	last := l.settle()
	step := &l.segment().Steps[last-1]
	step.Maps = append(step.Maps, m)
	l.isMasked = false
}

// scale multiplies both kernels by a factor.
func (l *lowering) scale(factor float64) {
	if factor == 1 {
		return
	}
	times := func(a conv.Affine) conv.Affine {
		return conv.Affine{Weight: factor * a.Weight, Bias: factor * a.Bias, Tangent: a.Tangent}
	}
	l.terms = slices.Clone(l.pending())
	for k := range l.terms {
		term := &l.terms[k]
		term.Affine, term.Tangents = times(term.Affine), slices.Clone(term.Tangents)
		for at, tangent := range term.Tangents {
			term.Tangents[at] = times(tangent)
		}
	}
}

// mask gives zeros to the places that a series lacks. With toMean, the others grow so that a mean over all places is that over them.
func (l *lowering) mask(toMean bool) {
	origins := l.origins
	if len(origins) == 0 || l.isMasked && !toMean {
		return
	}
	l.addMap(&conv.Scaling{Factors: func(length int) []float64 {
		factors := make([]float64, len(origins))
		present, _ := slices.BinarySearch(origins, length)
		for place := range present {
			factors[place] = 1
			if toMean {
				factors[place] = float64(len(origins)) / float64(present)
			}
		}
		return factors
	}})
	l.isMasked = true
}

func (b Block) lower(l *lowering) error {
	const deepest = 100
	name, first := l.name, l.weighted+1
	switch {
	case l.inBlocks == deepest:
		return l.errorf("lies in over %d residual blocks", deepest)
	case len(b.Layers) == 0:
		return l.errorf("is a residual block without layers")
	}
	l.settle()
	l.ownsLastStep = false
	start := l.flow
	l.outline.doesMore = l.outline.doesMore || len(b.Shortcut) > 0
	l.outline.add(outlineStep{kind: opens})

	l.inBlocks++
	var ends [2]flow
	prefixes := [2]string{name + ".", name + "'s shortcut layer "}
	for k, path := range [][]SerialLayer{b.Layers, b.Shortcut} {
		l.flow = start
		if err := l.lowerAll(prefixes[k], path); err != nil {
			return err
		}
		ends[k] = l.flow
	}
	l.inBlocks--
	l.name = name
	l.outline.add(outlineStep{kind: closes})
	return l.join(ends, first)
}

// join adds the ends of a block's two paths. The layers of the block have numbers from first on.
func (l *lowering) join(ends [2]flow, first int) error {
	main, shortcut := ends[0], ends[1]
	switch {
	case !main.hasWeights || !shortcut.hasWeights:
		return l.errorf("is a residual block on the input's own channels; put a Conv or a Dense before it")
	case max(main.oddSince, shortcut.oddSince) < first:
		return l.errorf("is a residual block whose two paths depend on each other; " +
			"one must end with a Conv, a Dense or an Attention without an activation")
	case main.places != shortcut.places:
		return l.errorf("is a residual block whose layers give %s places, and whose shortcut gives %s; "+
			"give it a shortcut with the same stride", l.show(main.places), l.show(shortcut.places))
	case l.Width > 0 && main.width != shortcut.width:
		return l.errorf("is a residual block whose layers have a width of %d, and whose shortcut has %d; make them equal", main.width, shortcut.width)
	}
	var terms []conv.Term
	for _, end := range ends {
		l.flow, l.ownsLastStep = end, false
		if !slices.Equal(main.origins, shortcut.origins) {
			l.mask(false)
		}
		terms = slices.Concat(terms, l.pending())
	}
	l.terms, l.isMasked, l.ntkIsNNGP = terms, false, main.ntkIsNNGP && shortcut.ntkIsNNGP
	l.isGaussian, l.oddSince = main.isGaussian && shortcut.isGaussian, min(main.oddSince, shortcut.oddSince)
	l.origins = slices.Clone(main.origins)
	for place, origin := range shortcut.origins {
		l.origins[place] = min(l.origins[place], origin)
	}
	return nil
}
