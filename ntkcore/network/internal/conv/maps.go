package conv

import (
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/duals"
)

// Map changes a step's sum in place. It is an [*Activation], a [*Scaling], a [*Dropout] or an [*Attention].
type Map interface {
	at() *site
	// numbers returns how many it needs in each image's record.
	numbers() int
	// observe fills those in, from the sheet of the images with themselves.
	observe(w *worker, s *sheet)
	// apply takes some rows through it.
	apply(w *worker, s *sheet, first, end int)

	// recordWords returns the room that its derivatives need for a sheet of this size. A linear map needs none.
	recordWords(words int) int
	// record is apply on all rows and on any tangents, and keeps what back needs.
	record(w *worker, s *sheet)
	// back takes adjoints back through it, and adds to the slopes in its numbers.
	back(w *walker, adjoints *sheet)
	// backToVariances follows back where the images meet themselves, and passes those slopes on to the adjoints.
	backToVariances(w *walker, adjoints *sheet)
}

// site is where a map lies in its model.
type site struct {
	index  int // among all maps
	table  int // where its numbers start in a record
	places int
}

func (s *site) at() *site { return s }

// Activation is a dual. For each place a record holds its two numbers or, for a series, its variance.
type Activation struct {
	site
	Dual *duals.Dual
	// CheckVariances is told the largest variance that enters it, for each image.
	CheckVariances func(largest float64) error
}

func (a *Activation) numbers() int              { return 2 * a.places }
func (a *Activation) recordWords(words int) int { return 2 * words }

func (a *Activation) observe(w *worker, s *sheet) {
	precision, lanes, rule := w.lanes.Precision, w.lanes.Lanes(), w.rules[a.index]
	largest := make([]float64, lanes)
	w.variances[a.index] = largest
	for place, word := range s.samePlaces {
		numbers, variances := w.sides.Z[(w.starts[a.index]+place*rule.Width())*simd.Cell:], s.buffer[word:]
		for lane := range lanes {
			variance := precision.Get(variances, lane)
			if !(variance <= largest[lane]) {
				largest[lane] = max(largest[lane], variance)
			}
			if rule.Closed == nil {
				w.setNumbers(numbers, lane, 0, w.Place(rule, variance))
				continue
			}
			first, second := rule.Closed.Place(max(variance, 0))
			precision.Set(numbers, lane, first)
			precision.Set(numbers[simd.Cell:], lane, second)
		}
		for k := range w.layers() {
			if k > 0 || rule.Closed == nil {
				copy(w.sides.Z[(k*w.size+a.table+2*place)*simd.Cell:][:simd.Cell], s.layer(k).buffer[word:])
			}
		}
	}
}

// setNumbers writes to one lane of a panel, from its first-th number on.
func (w *worker) setNumbers(panel []float64, lane, first int, numbers []float64) {
	for k, number := range numbers {
		w.lanes.Set(panel[(first+k)*simd.Cell:], lane, number)
	}
}

func (a *Activation) placesOf(w *worker, t stretch) duals.Places {
	start, width := w.starts[a.index], w.rules[a.index].Width()
	return duals.Places{Sides: &w.sides, Left: start + width*t.left, Right: start + width*t.right}
}

func (a *Activation) apply(w *worker, s *sheet, first, end int) {
	for t := range s.stretches(first, end) {
		w.rules[a.index].Apply(w.lanes, t.of(s), a.placesOf(w, t))
	}
}

func (a *Activation) recordOf(w *worker, t stretch) duals.Record {
	own := w.records[a.index][2*t.first:]
	return duals.Record{In: own[:t.words], Out: own[t.words:][:t.words]}
}

func (a *Activation) record(w *worker, s *sheet) {
	rule, tangents := w.rules[a.index], make([]duals.Tangent, w.model.Tangents)
	for t := range s.stretches(0, s.rows()) {
		if w.Record(rule, t.of(s), a.recordOf(w, t), a.placesOf(w, t)); len(tangents) == 0 {
			continue
		}
		for k := range tangents {
			table := (k+1)*w.size + a.table
			tangents[k] = duals.Tangent{Pairs: t.of(s.layer(k + 1)), Places: duals.Places{Sides: &w.sides, Left: table + 2*t.left, Right: table + 2*t.right}}
		}
		w.PushForward(rule, tangents, a.recordOf(w, t), a.placesOf(w, t))
	}
}

func (a *Activation) back(w *walker, adjoints *sheet) {
	for t := range adjoints.stretches(0, adjoints.rows()) {
		byP, byQ := w.slopes[0][(a.table+2*t.left)*simd.Cell:], w.slopes[1][(a.table+2*t.right)*simd.Cell:]
		w.PullBack(w.rules[a.index], t.of(adjoints), a.recordOf(w.worker, t), a.placesOf(w.worker, t), byP, byQ)
	}
}

func (a *Activation) backToVariances(w *walker, adjoints *sheet) {
	for place, word := range adjoints.samePlaces {
		for lane, slope := range w.slopes[0][(a.table+2*place)*simd.Cell:][:simd.Cell] {
			adjoints.buffer[word+simd.Cell+lane] += slope
		}
	}
}

// linearMap has the methods that are the same for all maps that multiply each pair by a number.
type linearMap struct{ site }

func (*linearMap) recordWords(int) int             { return 0 }
func (*linearMap) backToVariances(*walker, *sheet) {}

// applyToLayers takes a sheet and its tangents through a linear map.
func applyToLayers(m Map, w *worker, s *sheet) {
	for k := range w.layers() {
		m.apply(w, s.layer(k), 0, s.rows())
	}
}

// Scaling multiplies each place of an image by a factor.
type Scaling struct {
	linearMap
	// Factors returns those of an image with this many steps, which is 0 unless the model has a Shortest.
	Factors func(length int) []float64

	dual *simd.Dual
}

func (m *Scaling) numbers() int                    { return 2 * m.places }
func (m *Scaling) record(w *worker, s *sheet)      { applyToLayers(m, w, s) }
func (m *Scaling) back(w *walker, adjoints *sheet) { applyToLayers(m, w.worker, adjoints) }

func (m *Scaling) observe(w *worker, _ *sheet) {
	for lane := range w.lanes.Lanes() {
		for place, factor := range m.Factors(w.lengthIn(lane)) {
			w.lanes.Set(w.sides.Z[(m.table+2*place)*simd.Cell:], lane, factor)
		}
	}
}

// lengthIn returns that of the right image in a lane.
func (w *worker) lengthIn(lane int) int {
	return int(w.lanes.Get(w.sides.Z[w.pixels*simd.Cell:], lane))
}

func (m *Scaling) apply(w *worker, s *sheet, first, end int) {
	for t := range s.stretches(first, end) {
		w.lanes.Activate(t.of(s), &w.sides, m.table+2*t.left, m.table+2*t.right, m.dual)
	}
}

// Dropout keeps each unit at each place with the probability Keep, and divides it by that. Only equal images drop the same ones.
type Dropout struct {
	linearMap
	Keep float64
}

func (*Dropout) numbers() int                      { return 0 }
func (*Dropout) observe(*worker, *sheet)           {}
func (m *Dropout) record(w *worker, s *sheet)      { applyToLayers(m, w, s) }
func (m *Dropout) back(w *walker, adjoints *sheet) { applyToLayers(m, w.worker, adjoints) }

func (m *Dropout) apply(w *worker, s *sheet, first, end int) {
	for t := range s.stretches(first, end) {
		for lane := 0; t.left == t.right && lane < w.lanes.Lanes(); lane++ {
			if !w.areEqualIn(lane) {
				continue
			}
			for pairs := t.of(s); len(pairs) > 0; pairs = pairs[simd.Cell:] {
				w.lanes.Set(pairs, lane, w.lanes.Get(pairs, lane)/m.Keep)
			}
		}
	}
}

// areEqualIn reports whether the two images of a lane are.
func (w *worker) areEqualIn(lane int) bool {
	for k := 0; k <= w.pixels && !w.sides.Paired; k++ {
		if w.lanes.Get(w.sides.X[k:], 0) != w.lanes.Get(w.sides.Z[k*simd.Cell:], lane) {
			return false
		}
	}
	return true
}
