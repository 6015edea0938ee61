package conv

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/simd"
)

// Attention takes Σ to G·Σ·G′ᵀ, and Θ likewise. An image's weights G, which its record holds,
// are the softmax of each row of Score·(Σ + Positions), where Σ is the image's with itself.
type Attention struct {
	site
	Score float64
	// Positions, unless nil, is the covariance of the places' embeddings. InValues adds it to Σ and Θ too.
	Positions []float64
	InValues  bool
	// AreEqual says that Θ is Σ before it, as after a first layer with weights. That halves its work.
	AreEqual bool
	// Origins, unless nil, has the step of a series that each place needs. A shorter series leaves that place out.
	Origins []int
}

func (a *Attention) numbers() int        { return a.places * a.places }
func (a *Attention) recordWords(int) int { return 4 * matrixWords(a.places) }

func (a *Attention) view(storage []float64) simd.Cells { return matrixOf(storage, a.places) }

func (a *Attention) matrix(w *worker, use int) simd.Cells { return a.view(w.matrices.storage[use]) }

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
		toAllLanes(left.Data[p*left.RowStep:], w.sides.X[layer*w.size+a.table+p*a.places:][:a.places])
	}
	return left, right
}

// multiply sets (or adds to) dst the product of two matrices. It leaves off if the context ends.
func (a *Attention) multiply(w *worker, dst, left, right simd.Cells, accumulate bool) {
	const band = 32 * simd.BlockCells
	for j := 0; j < a.places && w.ctx.Err() == nil; j += band {
		columns := func(m simd.Cells) simd.Cells { m.Data = m.Data[j*m.ColumnStep:]; return m }
		w.lanes.MultiplyCells(columns(dst), left, columns(right), a.places, min(band, a.places-j), a.places, accumulate, w.matrices.work)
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

// distinct returns how many of Σ and Θ it has to work on.
func (a *Attention) distinct(w *worker) int {
	if a.AreEqual {
		return 1
	}
	return w.outputs()
}

// store writes Σ or Θ to a sheet, and if they are equal both.
func (a *Attention) store(s *sheet, output int, src simd.Cells) {
	if a.AreEqual {
		scatter(s, 0, 2, src)
	} else {
		scatter(s, output, 1, src)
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
	a.store(s, output, a.matrix(w, resultMatrix))
}

func (a *Attention) apply(w *worker, s *sheet, _, _ int) {
	left, right := a.weights(w, 0)
	for output := range a.distinct(w) {
		a.mix(w, s, output, left, right, a.matrix(w, valuesMatrix), a.matrix(w, mixedMatrix))
	}
}

func (a *Attention) record(w *worker, s *sheet) {
	left, right := a.weights(w, 0)
	for output := range a.distinct(w) {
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
			a.store(s.layer(layer), output, ofResult)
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
	for pairs := adjoints.buffer[:adjoints.words()]; a.AreEqual && len(pairs) > 0; pairs = pairs[simd.Pair:] {
		pair := (*[simd.Pair]float64)(pairs)
		for lane := range simd.Cell {
			pair[lane], pair[simd.Cell+lane] = 0, pair[lane]+pair[simd.Cell+lane]
		}
	}
	for output := range a.distinct(w.worker) {
		values, mixed := a.recorded(w.worker, output)
		gather(byResult, adjoints, 1-output)
		a.multiply(w.worker, byMixed, byResult, right, false)
		addSlopes(0, byMixed, values.T())
		addSlopes(1, byResult.T(), mixed)
		a.multiply(w.worker, spare, left.T(), byMixed, false)
		scatter(adjoints, 1-output, 1, spare)
	}
}

func (a *Attention) backToVariances(w *walker, adjoints *sheet) {
	byCovariances := a.matrix(w.worker, resultMatrix)
	a.throughSoftmax(byCovariances, a.inPanel(w.worker, w.slopes[0], 0), a.inPanel(w.worker, w.sides.Z, 0))
	for t := range adjoints.stretches(0, adjoints.rows()) {
		for k := range t.words / simd.Pair {
			floats.Add(adjoints.buffer[t.first+k*simd.Pair+simd.Cell:][:simd.Cell], byCovariances.At(t.left+k, t.right+k)[:])
		}
	}
}
