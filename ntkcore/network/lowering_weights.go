package network

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network/internal/conv"
	"fastntk/ntkcore/network/internal/duals"
)

func valueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}

// weights describes those of a layer.
type weights struct {
	weightStd, biasStd *float64
	width              int
	// products is how many matrices the layer multiplies, each of which adds to the tangent kernel.
	products        float64
	followsStandard bool
}

// addWeights makes the state that of a layer on these windows.
func (l *lowering) addWeights(windows conv.Windows, w weights) error {
	weightStd, biasStd := valueOr(w.weightStd, l.WeightStd), valueOr(w.biasStd, l.BiasStd)
	switch {
	case !(weightStd > 0 && biasStd >= 0) || math.IsInf(weightStd+biasStd, 0):
		return l.errorf("needs a positive weight_std and a bias_std of at least 0, not %g and %g", weightStd, biasStd)
	case w.width != 0 && l.Width == 0:
		return l.errorf("has a width, which only the standard parameterisation takes; leave it out")
	case validateWidth(w.width) != nil:
		return fault.Invalid("%s: %w", l.name, validateWidth(w.width))
	}
	variance, bias := weightStd*weightStd, biasStd*biasStd
	ofWeights := conv.Affine{Weight: variance / float64(windows.Size()), Tangent: w.products}
	ofBiases := conv.Affine{Bias: bias, Tangent: 1}
	byWeightStd, byBiasStd := conv.Affine{Weight: 2 * ofWeights.Weight, Tangent: w.products}, conv.Affine{Bias: 2 * bias, Tangent: 1}
	if l.Width > 0 && w.followsStandard { // the scales then leave the tangent kernel alone
		ofWeights.Tangent, ofBiases.Tangent = float64(l.width)/ofWeights.Weight, 1/bias
		byWeightStd.Tangent, byBiasStd.Tangent = 0, 0
	}

	term := conv.Term{From: l.slide(windows), Windows: windows, Affine: ofWeights, Tangents: make([]conv.Affine, len(l.derivatives))}
	for k, derivative := range l.derivatives {
		if derivative == WeightStd && w.weightStd == nil {
			term.Tangents[k] = byWeightStd
		} else if derivative == BiasStd && w.biasStd == nil {
			term.Tangents[k] = byBiasStd
		}
	}
	l.terms = []conv.Term{term}
	if ofBiases.Tangent == ofWeights.Tangent {
		l.terms[0].Affine.Bias = bias
	} else if bias > 0 {
		l.terms = append(l.terms, conv.Term{From: term.From, Windows: windows, Affine: ofBiases})
	}
	l.outline.add(outlineStep{kind: convolves, windows: windows, affine: l.terms[0].Affine})
	l.weighted++
	l.ntkIsNNGP = !l.hasWeights && ofWeights.Tangent == 1 && l.Width == 0
	l.hasWeights, l.isGaussian, l.oddSince, l.width = true, true, l.weighted, cmp.Or(w.width, l.Width)
	return nil
}

func (c Conv) lower(l *lowering) error {
	if len(l.Shape) == 1 {
		return l.errorf("is a Conv, but the shape %v has no places; the shape must be (height, width, channels), say, or (steps, channels)", l.Shape)
	}
	windows, err := l.windows(geometry{l.axes(c.Window), l.axes(cmp.Or(c.Stride, Cube(1))), l.axes(cmp.Or(c.Dilation, Cube(1))), c.Padding, false})
	if err != nil {
		return err
	}
	if err := l.addWeights(windows, weights{c.WeightStd, c.BiasStd, c.Width, 1, true}); err != nil {
		return err
	}
	return c.Activation.lower(l)
}

func (d Dense) lower(l *lowering) error {
	if err := l.addWeights(conv.Identity(l.places), weights{d.WeightStd, d.BiasStd, d.Width, 1, true}); err != nil {
		return err
	}
	return d.Activation.lower(l)
}

// maxAttended is the most places of an Attention. An entry costs their cube, and each item keeps their square.
const maxAttended = 2048

func (a Attention) lower(l *lowering) error {
	switch {
	case !(a.ScoreStd >= 0 && a.PositionStd >= 0) || math.IsInf(a.ScoreStd+a.PositionStd, 0):
		return l.errorf("needs a finite score_std above 0, and a finite position_std of at least 0")
	case a.PositionStd == 0 && (a.PositionDecay != nil || a.PositionsInValues):
		return l.errorf("has settings for embeddings of the places, but none of those; give it a position_std")
	case a.PositionStd > 0 && !l.hasWeights:
		return l.errorf("adds embeddings to the input's own channels, which are too few to average out; put a Dense before it")
	case l.places.Count() > maxAttended:
		return l.errorf("attends to %s places, but can take %d; put a pool or a stride before it", l.show(l.places), maxAttended)
	}
	positions, err := a.positions(l)
	if err != nil {
		return err
	}
	l.addMap(&conv.Attention{Score: cmp.Or(a.ScoreStd, 1), Positions: positions, InValues: a.PositionsInValues, AreEqual: l.ntkIsNNGP, Origins: l.origins})
	l.outline.doesMore = true
	if err := l.addWeights(conv.Identity(l.places), weights{a.WeightStd, a.BiasStd, a.Width, 2, false}); err != nil {
		return err
	}
	return a.Activation.lower(l)
}

// positions returns the covariance of the embeddings of the current places, or nil if they have none.
func (a Attention) positions(l *lowering) ([]float64, error) {
	if a.PositionStd == 0 {
		return nil, nil
	}
	decay := a.PositionDecay
	if decay == nil {
		decay = make([]float64, l.image.Count())
		decay[0] = 1
	}
	if len(decay) != l.image.Count() {
		return nil, l.errorf("has a position_decay of %d numbers, but needs one for each of the input's %s places", len(decay), l.show(l.image))
	}
	count := l.places.Count()
	covariance := mat.NewSymDense(count, nil)
	values := covariance.RawSymmetric().Data
	for at := range values {
		p, q, distance, stride := at/count, at%count, 0, 1
		for axis := conv.Axes - 1; axis >= 0; axis-- {
			side := l.places[axis]
			distance += stride * max(p%side-q%side, q%side-p%side)
			p, q, stride = p/side, q/side, stride*l.image[axis]
		}
		values[at] = a.PositionStd * a.PositionStd * decay[distance]
	}
	if a.PositionDecay != nil && !isCovariance(covariance) {
		return nil, l.errorf("has a position_decay that is no covariance; take one such as 1 / (1 + d), of the squared distance d")
	}
	return values, nil
}

func isCovariance(m *mat.SymDense) bool {
	padded := mat.NewSymDense(m.SymmetricDim(), nil)
	padded.CopySym(m)
	for i := range m.SymmetricDim() {
		padded.SetSym(i, i, m.At(i, i)*(1+1e-8))
	}
	sum := mat.Sum(m)
	return !math.IsNaN(sum) && !math.IsInf(sum, 0) && new(mat.Cholesky).Factorize(padded)
}

const needsWeights = "put a Conv or a Dense without an activation before it"

func (a Activation) lower(l *lowering) error {
	if err := a.validate(); err != nil {
		return fault.Invalid("%s: %w", l.name, err)
	}
	switch {
	case a.isNone():
		return nil
	case !l.isGaussian:
		return l.errorf("is an activation whose input is not Gaussian; %s", needsWeights)
	case a.Kind == ByDual:
		return l.errorf("%s", needsFunction)
	}
	dual := l.tables.dualOf(a, l.model.Precision, l.model.Output == conv.NTK)
	l.scale(a.rate() * a.rate())
	l.addMap(&conv.Activation{Dual: dual, CheckVariances: varianceCheck(l.name, a.largestVariance(l.Float32), l.Float32)})
	l.outline.add(outlineStep{kind: activates, dual: dual.Closed})
	l.outline.doesMore = l.outline.doesMore || dual.Closed == nil || a.rate() != 1
	l.isGaussian, l.ntkIsNNGP, l.oddSince = false, false, 0
	return nil
}

func (n LayerNorm) lower(l *lowering) error {
	switch {
	case !(n.Epsilon >= 0) || math.IsInf(n.Epsilon, 0):
		return l.errorf("needs a finite epsilon of at least 0, not %g", n.Epsilon)
	case l.oddSince == 0:
		return l.errorf("is a LayerNorm whose input's channels do not have the mean 0; %s", needsWeights)
	}
	check := varianceCheck(l.name, Activation{}.largestVariance(l.Float32), l.Float32)
	l.addMap(&conv.Activation{Dual: &duals.Dual{Closed: l.model.Precision.Norm(n.Epsilon)}, CheckVariances: check})
	l.outline.doesMore = true
	return nil
}

func (d Dropout) lower(l *lowering) error {
	switch {
	case !(d.Keep > 0 && d.Keep <= 1):
		return l.errorf("must keep a share above 0 and up to 1, not %g", d.Keep)
	case !l.hasWeights:
		return l.errorf("is a Dropout on the input's own channels, which are too few to average out; put a Conv or a Dense before it")
	case d.Keep < 1:
		l.addMap(&conv.Dropout{Keep: d.Keep})
		l.isGaussian, l.outline.doesMore = false, true
	}
	return nil
}

// varianceCheck returns the check of an image's largest variance at a layer.
func varianceCheck(name string, most float64, single bool) func(largest float64) error {
	least, remedy := 1e-280, ""
	if single {
		least, remedy = 1e-26, ", or use float64"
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
