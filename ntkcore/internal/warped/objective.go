package warped

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/sweep"
	"fastntk/ntkcore/internal/tile"
)

// loss is what a TrainingSet minimises on each of its blocks of rows.
type loss struct {
	Classes
	logLoss    bool
	evidence   float64 // the factor on the negative log evidence
	leastNoise float64
	// areCounts says that the weights count copies. Those share the least noise, and count once in the log loss.
	areCounts bool
	// profiled says that the evidence is taken at the best factor on the whole covariance.
	profiled bool
}

func newLoss(set TrainingSet) loss {
	if set.count() == 0 {
		return loss{evidence: 1, leastNoise: 1e-6, profiled: true, areCounts: set.AreCounts}
	}
	// Left to itself, a kernel would learn the labels by heart.
	l := loss{Classes: set.Classes, logLoss: set.LogLoss, leastNoise: 0.2, areCounts: set.AreCounts}
	if !l.logLoss { // the indicators are no independent observations
		l.evidence = 1 / math.Sqrt(float64(set.Data.Y.Cols))
	}
	return l
}

// noises returns a state's two noises, with the least one in them.
func (l loss) noises(s *state) gaussian.Prior {
	own, shared := s.noise+l.leastNoise, s.sharedNoise
	if l.areCounts && s.hasSharedNoise {
		own, shared = s.noise, s.sharedNoise+l.leastNoise
	}
	return gaussian.Prior{Noise: own + gaussian.LeastOwnShare*shared, Shared: shared}
}

// information returns as how many independent numbers the data count.
func (l loss) information(data gaussian.Observations) float64 {
	if l.logLoss {
		return 0.3 * float64(data.Len())
	}
	return l.evidence * float64(len(data.Y.Data))
}

// workspace is one thread's room for blocks up to some size.
type workspace struct {
	be          *simd.Backend
	inverter    *sweep.Inverter
	contraction contraction

	points, sums []float64
	matrix       simd.View // K, then -K⁻¹, then the loss's slope in K
	other        simd.View // only for the log loss
	// These have a row per target, and are padded with zeros to a multiple of 8 rows.
	targets, alpha, pulls, scaled simd.View

	order int // the current block's rows, padded
}

func newWorkspace(job *ntkcore.Job, be *simd.Backend, k *Kernel, rows, targets int, logLoss bool) *workspace {
	order := tile.Pad(rows, simd.Panel)
	view := func(rows int) simd.View {
		return simd.View{Data: job.Floats(rows * sweep.Stride(order)), Stride: sweep.Stride(order)}
	}
	targets = tile.Pad(targets, 8)
	w := &workspace{
		be:       be,
		inverter: sweep.NewInverter(be, order, job.Floats(sweep.Room(order))),
		points:   job.Floats(pointsSize(k, rows)),
		sums:     job.Floats(contractionSize(k, rows)),
		matrix:   view(order),
		targets:  view(targets),
		alpha:    view(targets),
		pulls:    view(targets),
		scaled:   view(targets),
	}
	if logLoss {
		w.other = view(order + sweep.Pivots)
	}
	return w
}

// evaluate returns the loss of one block, or NaN if the state is out of range, and the best factor
// on its covariance. It adds the loss's derivatives to sum.
func (w *workspace) evaluate(l loss, block gaussian.Observations, s, sum *state) (value, bestScale float64) {
	n, targets := block.Len(), block.Y.Cols
	clear(w.points)
	points := newPoints(&s.Kernel, n, w.points[:pointsSize(&s.Kernel, n)])
	if points.set(block.X, 0, n) != nil {
		return math.NaN(), 0
	}
	entries, noises := pairs{be: w.be, x: points, y: points}, l.noises(s)
	w.fillCovariance(entries, block, noises)
	logDet := w.inverter.Invert(w.matrix, w.order)
	if math.IsNaN(logDet) {
		return math.NaN(), 0
	}
	sweep.Mirror(w.be, w.matrix, w.order)
	quadratic := w.solve(block.Y)

	noise := noises.Noise
	copies, scatter := floats.Sum(block.Copies), floats.Sum(block.Scatter)/noise
	count := (float64(n) + copies) * float64(targets)
	bestScale = (quadratic + scatter) / count
	scale := 1.0
	if l.profiled {
		scale = bestScale
	}
	value = l.evidence / 2 * ((quadratic+scatter)/scale + count*math.Log(scale) + float64(targets)*(logDet+copies*math.Log(noise)))
	byOwn, byShared := l.evidence/2*(float64(targets)*copies-scatter/scale)/noise, 0.0

	if l.logLoss {
		value += w.leaveOneOut(l, block, s, sum)
	}
	w.toSlope(l, targets, scale)
	for i, weight := range block.Weights {
		byOwn += w.matrix.At(i, i).Data[0] / weight
		byShared += w.matrix.At(i, i).Data[0]
	}
	sum.noise += byOwn * s.noise
	sum.sharedNoise += (byShared + gaussian.LeastOwnShare*byOwn) * s.sharedNoise
	w.clearPadding(n)
	w.contraction.start(entries, w.sums)
	w.contraction.add(w.matrix)
	w.contraction.finish(block.X, &sum.Kernel)
	return value, bestScale
}

// fillCovariance writes the lower triangle, with the identity for the padding.
func (w *workspace) fillCovariance(entries pairs, block gaussian.Observations, noises gaussian.Prior) {
	n := block.Len()
	w.order = tile.Pad(n, simd.Panel)
	for b := range (tile.Block{Rows: n, Columns: n}).Split(side, tile.Size) {
		if columns := min(b.Columns, b.I+b.Rows-b.J); columns > 0 {
			entries.FillTile(ntkcore.Tile{
				I: b.I, J: b.J, Rows: b.Rows, Columns: columns,
				Stride: w.matrix.Stride, Outputs: [][]float64{w.matrix.At(b.I, b.J).Data},
			})
		}
	}
	w.clearPadding(n)
	for i := range w.order {
		if diagonal := &w.matrix.At(i, i).Data[0]; i < n {
			*diagonal += noises.NoiseAt(block.Weights[i])
		} else {
			*diagonal = 1
		}
	}
}

func (w *workspace) clearPadding(n int) {
	for i := range w.order {
		if i < n {
			clear(w.matrix.Row(i, w.order)[n:])
		} else {
			clear(w.matrix.Row(i, w.order))
		}
	}
}

// timesInverse sets each row of dst to K⁻¹ times that of src.
func (w *workspace) timesInverse(dst, src simd.View, targets int) {
	for first := 0; first < targets; first += 8 {
		negated := w.scaled
		negated.Stride = 8
		for i := range w.order {
			for k := range 8 {
				negated.Data[8*i+k] = -src.Data[(first+k)*src.Stride+i]
			}
		}
		for i := 0; i < w.order; i += sweep.Pivots {
			w.be.Outer(dst.At(first, 0), negated.At(i, 0), w.matrix.At(i, 0), simd.Panel, w.order/simd.Panel, min(sweep.Pivots, w.order-i), i > 0)
		}
	}
}

// solve finds alpha = K⁻¹y, and returns the sum of yᵀK⁻¹y.
func (w *workspace) solve(y linalg.Matrix) (quadratic float64) {
	clear(w.targets.Data)
	w.be.Transpose(w.targets, simd.View{Data: y.Data, Stride: y.Stride}, y.Rows, y.Cols)
	w.timesInverse(w.alpha, w.targets, y.Cols)
	for target := range y.Cols {
		quadratic += floats.Dot(w.targets.Row(target, y.Rows), w.alpha.Row(target, y.Rows))
	}
	return quadratic
}

// leaveOneOut returns the log loss of a softmax of each row's scores from the other rows, y - alpha/q,
// where q is the diagonal of Q = K⁻¹. With e the loss's derivative in the scores, its slope in K is
//
//	(Q·e/q)·alphaᵀ - Q·diag(e·alpha/q²)·Q.
//
// It leaves Q·e/q in pulls, and the second term in other.
func (w *workspace) leaveOneOut(l loss, block gaussian.Observations, s, sum *state) (value float64) {
	n, targets := block.Len(), block.Y.Cols
	scores, truth, errors := make([]float64, targets), make([]float64, targets), make([]float64, targets)
	curvatures := make([]float64, w.order)
	link := softmax{s, sum, make([]float64, len(s.offsets))}
	for i := range n {
		precision := -w.matrix.At(i, i).Data[0]
		for k := range targets {
			given := &w.targets.At(k, i).Data[0]
			truth[k] = l.Means[k] + l.Scale**given
			scores[k] = truth[k] - l.Scale*w.alpha.At(k, i).Data[0]/precision
		}
		count := 1.0
		if !l.areCounts {
			count = min(block.Weights[i], 1)
		}
		value += link.loss(errors, scores, truth, count)
		for k, slope := range errors {
			pull := l.Scale * slope / precision
			w.targets.At(k, i).Data[0] = pull
			curvatures[i] += pull * w.alpha.At(k, i).Data[0] / precision
		}
	}
	w.timesInverse(w.pulls, w.targets, targets)

	clear(w.other.Data)
	scaledRows := w.other.At(w.order, 0)
	for i := 0; i < w.order; i += sweep.Pivots {
		count := min(sweep.Pivots, w.order-i)
		for r := range count {
			floats.ScaleTo(scaledRows.Row(r, w.order), -curvatures[i+r], w.matrix.Row(i+r, w.order))
		}
		sweep.AddProducts(w.be, w.other, scaledRows, w.matrix.At(i, 0), w.order, count)
	}
	return value
}

// toSlope overwrites -K⁻¹ with the loss's derivative in K. That of the evidence is (targets·K⁻¹ - alpha·alphaᵀ)/2.
func (w *workspace) toSlope(l loss, targets int, scale float64) {
	for i := range w.order {
		row := w.matrix.Row(i, i+1)
		floats.Scale(-l.evidence*float64(targets)/2, row)
		if l.logLoss {
			floats.Add(row, w.other.Row(i, i+1))
		}
	}
	// With v = pulls/2 - evidence·alpha/4, the rest is v·alphaᵀ + alpha·vᵀ.
	for target := range targets {
		v := w.scaled.Row(target, w.order)
		floats.ScaleTo(v, -l.evidence/4/scale, w.alpha.Row(target, w.order))
		if l.logLoss {
			floats.AddScaled(v, 0.5, w.pulls.Row(target, w.order))
		}
	}
	sweep.AddProducts(w.be, w.matrix, w.scaled, w.alpha, w.order, targets)
	sweep.AddProducts(w.be, w.matrix, w.alpha, w.scaled, w.order, targets)
	sweep.Mirror(w.be, w.matrix, w.order)
}
