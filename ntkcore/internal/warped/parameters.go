package warped

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// The spreads of the priors, in the logarithms. They were chosen on 41 public tables; see docs/methods.md.
const (
	wholeSpread = 2.0 // of what all columns share
	// Of a column: in all parts together, and in each alone.
	columnSpread, scaleSpread, rateSpread, weightSpread = 0.5, 0.3, 0.4, 0.7
	// Of a warp: the power of the bins' widths, a group of steps, and one step.
	powerSpread, groupSpread, stepSpread = 0.25, 0.25, 0.1
	levelSpread                          = 0.55
	mixingSpread                         = 0.3 // of all that a coordinate takes from the others

	groupVariance = 0.3 // of what the rows of a group share, at the start

	stepGroups = 8
	mostMixed  = 64 // numeric columns
)

// parameters turns a point of the search into a kernel, its noise and a softmax.
//
// The logarithm of each of their numbers is its start plus some multiples of the point's coordinates,
// each of which has a prior about 0. A coordinate that many numbers share costs no more than one of
// a single number, so the columns move together until the data tell them apart.
type parameters struct {
	layout  *Layout
	classes int
	// sharedShare is the part of the noise that copies share, at the start. With 0 they never share any.
	sharedShare float64
	starts      []float64 // the logarithms, in the order of state.numbers
	links       []link

	spreads []float64 // of each coordinate's prior
	reaches []float64 // about the share of the kernel that each moves
}

type link struct {
	number, coordinate int
	factor             float64
}

// state is what a point stands for, or a derivative in that.
type state struct {
	Kernel
	steps [][]float64 // between each warp's heights
	noise float64
	// sharedNoise is one of the numbers only if hasSharedNoise.
	sharedNoise    float64
	hasSharedNoise bool
	slope          float64   // of the softmax
	offsets        []float64 // of the softmax, as factors on the probabilities
}

func (p *parameters) newState() *state {
	s := &state{offsets: make([]float64, p.classes), hasSharedNoise: p.sharedShare > 0}
	for _, b := range p.layout.numbers {
		s.Warps = append(s.Warps, Warp{Knots: b.knots, Heights: make([]float64, len(b.knots))})
		s.steps = append(s.steps, make([]float64, len(b.steps)))
	}
	for _, l := range p.layout.categories {
		s.Categories = append(s.Categories, Category{Lengths: make([]float64, l.coordinates)})
	}
	if numbers := len(s.Warps); numbers > 1 && numbers <= mostMixed {
		s.Mixing = make([]float64, numbers*numbers)
	}
	return s
}

// numbers lists the state's positive numbers.
func (s *state) numbers() []*float64 {
	numbers := []*float64{&s.InputBias, &s.Plain, &s.Biased, &s.Smooth, &s.Curvature, &s.Product, &s.noise, &s.slope}
	add := func(values []float64) {
		for k := range values {
			numbers = append(numbers, &values[k])
		}
	}
	if s.hasSharedNoise {
		numbers = append(numbers, &s.sharedNoise)
	}
	add(s.offsets)
	for column, influence := range s.influences() {
		numbers = append(numbers, &influence.Scale, &influence.Rate, &influence.Weight)
		add(s.details(column))
	}
	return numbers
}

func (s *state) influences() (all []*Influence) {
	for column := range s.Warps {
		all = append(all, &s.Warps[column].Influence)
	}
	for column := range s.Categories {
		all = append(all, &s.Categories[column].Influence)
	}
	return all
}

// details returns a column's steps, or its levels' lengths.
func (s *state) details(column int) []float64 {
	if column < len(s.Warps) {
		return s.steps[column]
	}
	return s.Categories[column-len(s.Warps)].Lengths
}

// start gives every column about the same say, and every part too.
func (p *parameters) start() *state {
	s := p.newState()
	s.Blend = Blend{InputBias: 1, Plain: 0.15, Biased: 0.3, Smooth: 0.3, Curvature: 2, Product: 0.5}
	s.noise = 0.1
	if p.classes > 0 {
		s.noise = 0.2
	}
	s.sharedNoise = p.sharedShare * s.noise
	s.noise -= s.sharedNoise
	s.slope = 5
	floats.AddConst(1, s.offsets)
	squares, spans := 0.0, 0.0 // about their means over the rows
	for column, b := range p.layout.numbers {
		copy(s.steps[column], b.steps)
		// Standardising in full would blow up a rare indicator.
		unit := 1 / min(max(b.deviation, 0.15), 0.3)
		s.Warps[column].Influence = Influence{unit, unit, unit}
		squares += math.Pow(unit*b.deviation, 2)
		spans += unit * b.deviation
	}
	for column, l := range p.layout.categories {
		const span = 1.5 // of unequal levels, in deviations of a number
		floats.AddConst(1, s.Categories[column].Lengths)
		s.Categories[column].Influence = Influence{1, span, span}
		squares += l.unequal
		spans += span * l.unequal
	}
	for _, influence := range s.influences() {
		influence.Scale /= math.Sqrt(max(squares, 0.5))
		influence.Rate /= max(spans, 0.5)
		influence.Weight *= 0.1 / max(spans, 0.5)
	}
	for column, l := range p.layout.categories {
		if l.isGroup {
			s.Categories[column].Weight = groupVariance
		}
	}
	return s
}

func newParameters(layout *Layout, classes int, sharedShare float64) *parameters {
	p := &parameters{layout: layout, classes: classes, sharedShare: sharedShare}
	s := p.start()
	w := wiring{p, map[*float64]int{}}
	for at, number := range s.numbers() {
		w.positions[number] = at
		p.starts = append(p.starts, math.Log(*number))
	}
	const partReach = 0.3
	for _, number := range []*float64{&s.InputBias, &s.Plain, &s.Biased, &s.Smooth, &s.Curvature, &s.Product} {
		w.tie(w.coordinate(wholeSpread, partReach), 1, number)
	}
	allNoise := w.coordinate(2*wholeSpread, 1)
	w.tie(allNoise, 1, &s.noise)
	if s.hasSharedNoise {
		w.tie(allNoise, 1, &s.sharedNoise)
		balance := w.coordinate(wholeSpread, 0.02)
		w.tie(balance, 1-p.sharedShare, &s.sharedNoise)
		w.tie(balance, -p.sharedShare, &s.noise)
	}
	w.tie(w.coordinate(1, 1), 1, &s.slope)
	for class := range s.offsets {
		w.tie(w.coordinate(0.5, 1/float64(classes)), 1, &s.offsets[class])
	}

	allRates, allWeights := w.coordinate(wholeSpread, partReach), w.coordinate(wholeSpread, partReach)
	reach := 1 / float64(s.columns())
	for column, influence := range s.influences() {
		w.tie(allRates, 1, &influence.Rate)
		w.tie(allWeights, 1, &influence.Weight)
		w.tie(w.coordinate(columnSpread, reach), 1, &influence.Scale, &influence.Rate, &influence.Weight)
		w.tie(w.coordinate(scaleSpread, reach/2), 1, &influence.Scale)
		w.tie(w.coordinate(rateSpread, reach/4), 1, &influence.Rate)
		w.tie(w.coordinate(weightSpread, reach/8), 1, &influence.Weight)
		if column >= len(s.Warps) && layout.categories[column-len(s.Warps)].isGroup {
			w.tie(w.coordinate(wholeSpread, partReach/4), 1, &influence.Weight)
		}
		details := s.details(column)
		if column < len(s.Warps) {
			w.tieSteps(details, layout.numbers[column].sparseness, reach)
			continue
		}
		for level := range details {
			w.tie(w.coordinate(levelSpread, reach/float64(len(details))), 1, &details[level])
		}
	}
	for range s.Mixing { // the last coordinates, which add to the identity
		w.coordinate(mixingSpread/math.Sqrt(float64(len(s.Warps))), reach)
	}
	return p
}

// wiring adds coordinates, and links them to the numbers of one state.
type wiring struct {
	*parameters
	positions map[*float64]int
}

func (w wiring) coordinate(spread, reach float64) int {
	w.spreads = append(w.spreads, spread)
	w.reaches = append(w.reaches, reach)
	return len(w.spreads) - 1
}

func (w wiring) tie(coordinate int, factor float64, numbers ...*float64) {
	for _, number := range numbers {
		w.links = append(w.links, link{w.positions[number], coordinate, factor})
	}
}

// tieSteps lets a warp change at three scales. The first leads from the ranks to the values themselves.
func (w wiring) tieSteps(steps, sparseness []float64, reach float64) {
	if len(steps) == 1 {
		return
	}
	power, groups := w.coordinate(powerSpread, reach), make([]int, min(len(steps), stepGroups))
	for k := range groups {
		groups[k] = w.coordinate(groupSpread, reach/float64(len(groups)))
	}
	for bin := range steps {
		w.tie(power, sparseness[bin], &steps[bin])
		w.tie(groups[bin*len(groups)/len(steps)], 1, &steps[bin])
		w.tie(w.coordinate(stepSpread, reach/float64(len(steps))), 1, &steps[bin])
	}
}

// at returns the state at a point.
func (p *parameters) at(point []float64) *state {
	s, logs := p.newState(), slices.Clone(p.starts)
	for _, l := range p.links {
		logs[l.number] += l.factor * point[l.coordinate]
	}
	for at, number := range s.numbers() {
		*number = math.Exp(logs[at])
	}
	for column, steps := range s.steps {
		heights := s.Warps[column].Heights
		for bin, step := range steps { // each must rise, however small it is beside the others
			heights[bin+1] = max(heights[bin]+step, math.Nextafter(heights[bin], math.Inf(1)))
		}
		s.Warps[column].Centre = floats.Dot(steps, p.layout.numbers[column].passed)
	}
	copy(s.Mixing, point[len(point)-len(s.Mixing):])
	for at := 0; at < len(s.Mixing); at += len(s.Warps) + 1 {
		s.Mixing[at]++
	}
	return s
}

// chain writes the gradient in the point at which s lies, given the derivatives that
// contraction.finish has summed, and those in the logarithms of the noise and the softmax.
func (p *parameters) chain(gradient []float64, s, sum *state) {
	for column, steps := range s.steps {
		dw, above := sum.Warps[column], 0.0
		for bin := len(steps) - 1; bin >= 0; bin-- {
			above += dw.Heights[bin+1]
			sum.steps[column][bin] = steps[bin] * (above + dw.Centre*p.layout.numbers[column].passed[bin])
		}
	}
	for column, category := range s.Categories {
		floats.Mul(sum.Categories[column].Lengths, category.Lengths)
	}
	clear(gradient)
	byLogs := sum.numbers()
	for _, l := range p.links {
		gradient[l.coordinate] += l.factor * *byLogs[l.number]
	}
	copy(gradient[len(gradient)-len(sum.Mixing):], sum.Mixing)
}

// addPrior returns the prior's negative log density, and adds its gradient. It is Student's, which
// holds a coordinate near 0 unless the data insist, and then lets it go far.
func (p *parameters) addPrior(point, gradient []float64) (value float64) {
	const degrees = 4.0
	for k, spread := range p.spreads {
		width := degrees * spread * spread
		value += (degrees + 1) / 2 * math.Log1p(point[k]*point[k]/width)
		gradient[k] += (degrees + 1) * point[k] / (width + point[k]*point[k])
	}
	return value
}

// variances estimates the inverse of the loss's curvature in each coordinate, for data that count as this many numbers.
func (p *parameters) variances(observed float64) []float64 {
	variances := make([]float64, len(p.spreads))
	for k, spread := range p.spreads {
		variances[k] = 1 / (1/(spread*spread) + 0.1*observed*p.reaches[k])
	}
	return variances
}
