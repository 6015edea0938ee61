package conv

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Attention takes Σ to G·Σ·G′ᵀ, and Θ likewise. An image's weights G, which its record holds,
// are the softmax of each row of Score·(Σ + Positions), where Σ is the image's with itself.
type Attention struct {
	site
	Score float64
	// Positions, unless nil, is the covariance of the places' embeddings. InValues adds it to Σ and Θ too.
	Positions []float64
	InValues  bool
	// Origins, unless nil, has the step of a series that each place needs. A shorter series leaves that place out.
	Origins []int
}

// attentionMemory is a worker's matrices of all pairs of places.
type attentionMemory struct {
	matrices [][]float64
	work     *simd.CellWork
}

// Their uses. The last three are for derivatives.
const (
	leftWeights = iota
	valuesMatrix
	mixedMatrix // from the left
	resultMatrix
	leftTangent
	valuesTangent
	mixedTangent
	matrixCount
)

func matrixWords(places int) int { return places * tile.Pad(places, simd.BlockCells) * simd.Cell }

func (m *attentionMemory) allocate(job *ntkcore.Job, places int) {
	if places > 0 {
		m.matrices, m.work = cutSlices(job, matrixCount, matrixWords(places)), new(simd.CellWork)
	}
}

func (a *Attention) numbers() int        { return a.places * a.places }
func (a *Attention) recordWords(int) int { return 4 * matrixWords(a.places) }

func (a *Attention) view(storage []float64) simd.Cells {
	return simd.Cells{Data: storage, RowStep: matrixWords(a.places) / a.places, ColumnStep: simd.Cell}
}

func (a *Attention) matrix(w *worker, use int) simd.Cells { return a.view(w.attention.matrices[use]) }

// recorded returns the values of Σ or Θ, and those mixed from the left.
func (a *Attention) recorded(w *worker, output int) (values, mixed simd.Cells) {
	own := w.records[a.index][2*output*matrixWords(a.places):]
	return a.view(own), a.view(own[matrixWords(a.places):])
}

// inPanel returns the weights in a panel of records or of slopes, or one of their tangents.
func (a *Attention) inPanel(w *worker, panel []float64, layer int) simd.Cells {
	return simd.Cells{Data: panel[(layer*w.size+a.table)*simd.Cell:], RowStep: a.places * simd.Cell, ColumnStep: simd.Cell}
}

// weights returns those of both sides, or one of their tangents.
func (a *Attention) weights(w *worker, layer int) (left, right simd.Cells) {
	if right = a.inPanel(w, w.sides.Z, layer); w.sides.Paired {
		return right, right
	}
	if left = a.matrix(w, leftWeights); layer > 0 {
		left = a.matrix(w, leftTangent)
	}
	for p := range a.places {
		for q, word := range w.sides.X[layer*w.size+a.table+p*a.places:][:a.places] {
			*left.At(p, q) = [simd.Cell]float64{word, word, word, word, word, word, word, word}
		}
	}
	return left, right
}

// eachCell shows visit the first or the second cell of each pair of a sheet, beside its place in a matrix.
func eachCell(s *sheet, which int, matrix simd.Cells, visit func(inSheet, inMatrix *[simd.Cell]float64)) {
	for t := range s.stretches(0, s.rows()) {
		for k := range t.words / simd.Pair {
			visit((*[simd.Cell]float64)(s.buffer[t.first+k*simd.Pair+which*simd.Cell:]), matrix.At(t.left+k, t.right+k))
		}
	}
}

func gather(dst simd.Cells, s *sheet, which int) {
	eachCell(s, which, dst, func(inSheet, inMatrix *[simd.Cell]float64) { *inMatrix = *inSheet })
}

func scatter(s *sheet, which int, src simd.Cells) {
	eachCell(s, which, src, func(inSheet, inMatrix *[simd.Cell]float64) { *inSheet = *inMatrix })
}

// multiply sets (or adds to) dst the product of two matrices. It leaves off if the context ends.
func (a *Attention) multiply(w *worker, dst, left, right simd.Cells, accumulate bool) {
	const band = 32 * simd.BlockCells
	for j := 0; j < a.places && w.ctx.Err() == nil; j += band {
		columns := func(m simd.Cells) simd.Cells { m.Data = m.Data[j*m.ColumnStep:]; return m }
		w.lanes.MultiplyCells(columns(dst), left, columns(right), a.places, min(band, a.places-j), a.places, accumulate, w.attention.work)
	}
}

func (a *Attention) observe(w *worker, s *sheet) {
	covariances, scores := a.matrix(w, valuesMatrix), make([]float64, a.places)
	gather(covariances, s, 0)
	weights := a.inPanel(w, w.sides.Z, 0)
	for lane := range w.lanes.Lanes() {
		for p := 0; p < a.places && w.ctx.Err() == nil; p++ {
			for q := range scores {
				scores[q] = w.lanes.Get(covariances.At(p, q)[:], lane)
			}
			a.softmax(scores, p, w.lengthIn(lane))
			for q, weight := range scores {
				w.lanes.Set(weights.At(p, q)[:], lane, weight)
			}
		}
	}
	for layer := 1; layer < w.layers(); layer++ {
		gather(covariances, s.layer(layer), 0)
		a.throughSoftmax(a.inPanel(w, w.sides.Z, layer), covariances, weights)
	}
}

// softmax turns the covariances of place p into its weights.
func (a *Attention) softmax(scores []float64, p, length int) {
	const negligible = -40 // and smaller weights would make subnormal products, which are slow
	if a.Positions != nil {
		floats.Add(scores, a.Positions[p*a.places:][:a.places])
	}
	floats.Scale(a.Score, scores)
	for q, origin := range a.Origins {
		if origin >= length {
			scores[q] = math.Inf(-1)
		}
	}
	highest := floats.Max(scores)
	for q, score := range scores {
		if scores[q] = 0; !(score-highest < negligible) {
			scores[q] = math.Exp(score - highest)
		}
	}
	floats.Scale(1/floats.Sum(scores), scores)
}

// throughSoftmax sets dst to src times the Jacobian of the weights in the covariances, which is symmetric.
func (a *Attention) throughSoftmax(dst, src, weights simd.Cells) {
	for p := range a.places {
		var means [simd.Cell]float64
		for q := range a.places {
			for lane, weight := range weights.At(p, q) {
				means[lane] += weight * src.At(p, q)[lane]
			}
		}
		for q := range a.places {
			for lane, weight := range weights.At(p, q) {
				dst.At(p, q)[lane] = a.Score * weight * (src.At(p, q)[lane] - means[lane])
			}
		}
	}
}

// mix takes Σ or Θ through both sides' weights, by way of two matrices.
func (a *Attention) mix(w *worker, s *sheet, output int, left, right, values, mixed simd.Cells) {
	gather(values, s, output)
	for p := 0; p < a.places && a.InValues; p++ {
		for q, position := range a.Positions[p*a.places:][:a.places] {
			w.lanes.AddToCell(values.At(p, q), position)
		}
	}
	a.multiply(w, mixed, left, values, false)
	a.multiply(w, a.matrix(w, resultMatrix), mixed, right.T(), false)
	scatter(s, output, a.matrix(w, resultMatrix))
}

func (a *Attention) apply(w *worker, s *sheet, _, _ int) {
	left, right := a.weights(w, 0)
	for output := range w.outputs() {
		a.mix(w, s, output, left, right, a.matrix(w, valuesMatrix), a.matrix(w, mixedMatrix))
	}
}

func (a *Attention) record(w *worker, s *sheet) {
	left, right := a.weights(w, 0)
	for output := range w.outputs() {
		values, mixed := a.recorded(w, output)
		a.mix(w, s, output, left, right, values, mixed)
		for layer := 1; layer < w.layers(); layer++ {
			ofLeft, ofRight := a.weights(w, layer)
			ofValues, ofMixed, ofResult := a.matrix(w, valuesTangent), a.matrix(w, mixedTangent), a.matrix(w, resultMatrix)
			gather(ofValues, s.layer(layer), output)
			a.multiply(w, ofMixed, left, ofValues, false)
			a.multiply(w, ofMixed, ofLeft, values, true)
			a.multiply(w, ofResult, ofMixed, right.T(), false)
			a.multiply(w, ofResult, mixed, ofRight.T(), true)
			scatter(s.layer(layer), output, ofResult)
		}
	}
}

func (a *Attention) back(w *walker, adjoints *sheet) {
	left, right := a.weights(w.worker, 0)
	byResult, byMixed, spare := a.matrix(w.worker, resultMatrix), a.matrix(w.worker, mixedTangent), a.matrix(w.worker, valuesTangent)
	addSlopes := func(side int, first, second simd.Cells) {
		if !w.moves[side] {
			return
		}
		a.multiply(w.worker, spare, first, second, false)
		slopes := a.inPanel(w.worker, w.slopes[side], 0)
		for p := range a.places {
			floats.Add(slopes.Data[p*slopes.RowStep:][:slopes.RowStep], spare.Data[p*spare.RowStep:][:slopes.RowStep])
		}
	}
	for output := range w.outputs() {
		values, mixed := a.recorded(w.worker, output)
		gather(byResult, adjoints, 1-output)
		a.multiply(w.worker, byMixed, byResult, right, false)
		addSlopes(0, byMixed, values.T())
		addSlopes(1, byResult.T(), mixed)
		a.multiply(w.worker, spare, left.T(), byMixed, false)
		scatter(adjoints, 1-output, spare)
	}
}

func (a *Attention) backToVariances(w *walker, adjoints *sheet) {
	byCovariances := a.matrix(w.worker, resultMatrix)
	a.throughSoftmax(byCovariances, a.inPanel(w.worker, w.slopes[0], 0), a.inPanel(w.worker, w.sides.Z, 0))
	eachCell(adjoints, 1, byCovariances, func(inSheet, inMatrix *[simd.Cell]float64) { floats.Add(inSheet[:], inMatrix[:]) })
}
