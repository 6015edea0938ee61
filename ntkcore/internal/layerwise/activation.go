package layerwise

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Activation gives each place its kernels with some landmarks, after an activation. A [Projection] must follow,
// though pools may lie between the two.
type Activation struct {
	// Dual is in float32. If it is nil, the network is not for the NTK, and Σ becomes
	// √(pq)·(1 + Sharpness·(cosine - 1)/16)¹⁶. That is about the dual of an exponential on normalised inputs.
	Dual      *simd.Dual
	Sharpness float64
	// Width is the most landmarks.
	Width int
	// ReadOuts, unless 0, says that no activation follows, and only this many layers of weights. The
	// NTK is then linear in Θ + ReadOuts·Σ, for which one stream is enough.
	ReadOuts int

	landmarks [2]linalg.Matrix
	panels    [2]simd.Panels
	places    []float64 // the landmarks' numbers of simd.Dual.Place, as a row of pairs
}

func (a *Activation) count() int { return a.landmarks[covariance].Rows }

func (a *Activation) isHomogeneous() bool { return a.Dual == nil || a.Dual.IsHomogeneous() }

func (a *Activation) matrices() *[2]linalg.Matrix { return &a.landmarks }

func (a *Activation) prepare(job *ntkcore.Job) error {
	if tangents := a.landmarks[tangent]; a.count() == 0 || tangents.Cols > 0 && tangents.Rows != a.count() {
		return errMisfit
	}
	for stream, own := range a.landmarks {
		a.panels[stream] = panelsOf(job, own)
	}
	if a.Dual == nil {
		return nil
	}
	scope := job.Scope()
	defer scope.Release()
	rows := sheetOf(scope, a.landmarks[covariance])
	a.places = job.Floats(2 * wordsFor(a.count()))
	for j := range a.count() {
		first, second := a.Dual.Place(rows.squaredNorm(j))
		pair := a.places[j/cellSize*simd.Pair:]
		single.Set(pair, j%cellSize, first)
		single.Set(pair[simd.Cell:], j%cellSize, second)
	}
	return nil
}

func (a *Activation) apply(p *pass, in state) (state, error) {
	if a.count() == 0 {
		return state{}, p.offer(in)
	}
	out := state{starts: in.starts}
	for stream, own := range in.streams {
		if own.columns != a.landmarks[stream].Cols {
			return state{}, errMisfit
		}
		if a.hasOutput(p, stream) {
			out.streams[stream] = p.storage.take(in.rows(), a.count())
		}
	}
	variances := p.storage.take(1, 2*in.rows()) // as float64
	defer p.storage.give(state{streams: [2]sheet{variances}})
	var err error
	if a.Dual == nil {
		err = p.inBands(in.rows(), func(first, end int) { a.exponentiate(p, out, in, variances.Data, first, end) })
	} else {
		err = a.applyDual(p, out, in, variances.Data)
	}
	if err != nil {
		return state{}, err
	}
	return out, a.checkItems(variances.Data, in.starts, p.batch)
}

func (a *Activation) hasOutput(p *pass, stream int) bool {
	if stream == tangent {
		return p.IsNTK
	}
	return !p.IsNTK || a.ReadOuts == 0
}

// checkItems reports the first of the items at some positions whose largest variance is out of range.
func (a *Activation) checkItems(variances []float64, starts, positions []int) error {
	for k, first := range starts[:len(starts)-1] {
		if err := a.checkRange(floats.Max(variances[first:starts[k+1]])); err != nil {
			return fault.Invalid("in item %d, %w", positions[k], err)
		}
	}
	return nil
}

// checkRange reports a largest variance that float32 cannot hold.
func (a *Activation) checkRange(largest float64) error {
	least, most := 1e-26, 1e30
	if !a.isHomogeneous() { // a smooth activation loses as many digits as its variance has
		most = 1e3
	}
	if !(largest <= most) || largest > 0 && largest < least {
		return fault.Invalid("an activation gets a variance of %.3g, and features need one from %g to %g; "+
			"scale the input to about 1, and keep the layers from magnifying or shrinking it", largest, least, most)
	}
	return nil
}

// exponentiate takes some rows through the activation without a Dual, whose landmarks have the norm 1.
func (a *Activation) exponentiate(p *pass, out, in state, variances []float64, first, end int) {
	const leastNorm = 1e-18
	dst, src, bend := out.streams[covariance], in.streams[covariance], a.Sharpness/simd.Exponent
	p.multiply(dst, src, a.panels[covariance], first, end)
	for i := first; i < end; i++ {
		variances[i] = src.squaredNorm(i)
		norm := math.Sqrt(variances[i])
		p.lanes.Power(dst.words(i), bend/max(norm, leastNorm), 1-bend, norm)
	}
}

// applyDual computes Σ and Θ - Σ with the landmarks in alternate cells, applies the dual, and deals them out again.
func (a *Activation) applyDual(p *pass, out, in state, variances []float64) error {
	free := make(chan sheet, compute.Threads(p.job.Options))
	for range cap(free) {
		pairs := p.storage.take(bandRows, 4*wordsFor(a.count()))
		defer p.storage.give(state{streams: [2]sheet{pairs}})
		free <- pairs
	}
	alternate := simd.PairLayout{Step: 2 * simd.Pair, Apart: simd.Pair}
	cells := [2][]int{{0}, {simd.Cell, 0}}
	weights := [2][]float64{{single.Scalar(1)}, {single.Scalar(1), single.Scalar(float64(a.ReadOuts))}}
	return p.inBands(in.rows(), func(first, end int) {
		pairs := <-free
		defer func() { free <- pairs }()
		if in.streams[tangent].columns == 0 {
			clear(pairs.Data[:bandRows*pairs.Stride])
		}
		for stream, src := range in.streams {
			if src.columns > 0 {
				p.lanes.MatMul(pairs.At(0, stream*simd.Cell), simd.Pair, src.At(first, 0), a.panels[stream], tile.Pad(end-first, simd.StripRows))
			}
		}
		layer := simd.Layer{Dual: a.Dual, Weight: single.Scalar(1), Places: a.places}
		for i := first; i < end; i++ {
			variances[i] = in.streams[covariance].squaredNorm(i)
			inverse, root := a.Dual.Place(variances[i])
			layer.Place = [2]float64{single.Scalar(inverse), single.Scalar(root)}
			p.lanes.Step(pairs.words(i-first), &layer)
			for stream, dst := range out.streams {
				if dst.columns > 0 {
					p.lanes.Gather(dst.words(i), pairs.words(i-first), alternate, cells[stream], weights[stream])
				}
			}
		}
	})
}

// Projection turns the kernels with an Activation's landmarks into features.
type Projection struct {
	Of *Activation
	// Rank, unless 0, keeps at most this many principal components, roughly the strongest first.
	Rank int

	bases  [2]linalg.Matrix // a row for each feature
	panels [2]simd.Panels
}

// Features returns how many the covariances have, once it is fitted.
func (r *Projection) Features() int { return r.bases[covariance].Rows }

func (r *Projection) matrices() *[2]linalg.Matrix { return &r.bases }

func (r *Projection) prepare(job *ntkcore.Job) error {
	for stream, basis := range r.bases {
		r.panels[stream] = panelsOf(job, basis)
	}
	return nil
}

func (r *Projection) apply(p *pass, in state) (state, error) {
	if r.bases[covariance].Rows+r.bases[tangent].Rows == 0 {
		return state{}, p.offer(in)
	}
	out := state{starts: in.starts}
	for stream, basis := range r.bases {
		if in.streams[stream].columns != basis.Cols {
			return state{}, errMisfit
		}
		out.streams[stream] = p.storage.take(in.rows(), basis.Rows)
	}
	return out, p.inBands(in.rows(), func(first, end int) {
		for stream, dst := range out.streams {
			if dst.columns > 0 {
				p.multiply(dst, in.streams[stream], r.panels[stream], first, end)
			}
		}
	})
}
