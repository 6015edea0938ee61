package simd

import "math"

// The routines here run many independent problems side by side, one in each lane.
//
// Memory counts in words of 8 bytes, typed as float64 at either precision. A cell
// holds one number per lane. A pair is a cell of covariances and then one of tangent
// kernels. A scalar is a word that serves all lanes: a float64, or one float32 twice.
const (
	Cell = 8
	Pair = 2 * Cell
)

// laneRoutines holds them at one precision. Counts are at least one. Where paired
// is set, x holds cells as z does; otherwise it holds scalars.
type laneRoutines struct {
	// products is Lanes.Products.
	products func(dst, x, z *float64, channels, count, paired int)
	// sums is Lanes.Sums, for count runs.
	sums func(dst, src *float64, runs *int, count int, affine *float64, accumulate int)
	// boxes is Lanes.Boxes.
	boxes func(dst, above, row, below *float64, count int, affine *float64)
	// These are Lanes.Activate, for each form of dual.
	kink, erf, gelu, wave, sign, scale activateRoutine
	// These are Lanes.Step.
	stepKink, stepErf, stepGELU, stepWave, stepSign, stepScale stepRoutine
	// series is Lanes.Series. The offsets of the last terms and the steps between places count in words.
	series func(state, x, z, weights *float64, xLast, zLast, xStep, zStep, terms, squared, count, paired int)
	// cellProduct is Lanes.MultiplyCells for one block of columns, which b holds term after term.
	cellProduct func(c *float64, ldc int, a *float64, aRow, aTerm int, b *float64, terms, rows, accumulate int)
	// gather is Lanes.Gather on count pairs.
	gather func(dst, src *float64, offsets *int, weights *float64, taps, step, apart, count int)
	// matmul is Lanes.MatMul on two panels, which lie step apart in b and cstep apart in c.
	matmul func(c *float64, ldc, cstep int, a *float64, lda int, b *float64, step, groups, strips, accumulate int)
	// power is Lanes.Power on count pairs; the scalars are its slope, offset and factor.
	power func(values, scalars *float64, count int)
}

type activateRoutine func(state, x, z, constants *float64, count, paired int)

// of returns the two routines of a form of dual.
func (r *laneRoutines) of(form dualForm) (activateRoutine, stepRoutine) {
	switch form {
	case erfForm:
		return r.erf, r.stepErf
	case geluForm:
		return r.gelu, r.stepGELU
	case waveForm:
		return r.wave, r.stepWave
	case signForm:
		return r.sign, r.stepSign
	case scaleForm:
		return r.scale, r.stepScale
	}
	return r.kink, r.stepKink
}

// Precision is float64, or float32 in twice as many lanes.
type Precision struct{ Single bool }

// Lanes returns the number of lanes in a cell.
func (p Precision) Lanes() int {
	if p.Single {
		return 2 * Cell
	}
	return Cell
}

// Scalar returns the word that stands for a value.
func (p Precision) Scalar(value float64) float64 {
	if !p.Single {
		return value
	}
	half := uint64(math.Float32bits(float32(value)))
	return math.Float64frombits(half<<32 | half)
}

// Get returns one lane of the cell at the start of words, or a later number by the same count.
func (p Precision) Get(words []float64, lane int) float64 {
	if p.Single {
		return float64(Floats(words)[lane])
	}
	return words[lane]
}

// Set is the opposite of Get.
func (p Precision) Set(words []float64, lane int, value float64) {
	if p.Single {
		Floats(words)[lane] = float32(value)
		return
	}
	words[lane] = value
}

// Interleave sets lane l of each of dst's cells to the matching scalar of sources[l].
// Further lanes repeat the last source.
func (p Precision) Interleave(dst []float64, sources [][]float64) {
	if p.Single {
		interleave[float32](dst, sources)
	} else {
		interleave[float64](dst, sources)
	}
}

func interleave[T float](dst []float64, sources [][]float64) {
	const chunk = 128 // cells that stay in the cache until all lanes are done
	count, lanes := len(dst)/Cell, lanesOf[T]()
	all := cells[T](&dst[0], count)
	for first := 0; first < count; first += chunk {
		for lane := range lanes {
			source := sources[min(lane, len(sources)-1)][first:min(first+chunk, count)]
			for k := range source {
				all[(first+k)*lanes+lane] = scalar[T](&source[k])
			}
		}
	}
}

// Deinterleave is the opposite of Interleave, for the lanes that have a target.
func (p Precision) Deinterleave(targets [][]float64, src []float64) {
	const chunk = 128
	for first, count := 0, len(src)/Cell; first < count; first += chunk {
		for lane, target := range targets {
			for k := first; k < min(first+chunk, count); k++ {
				if !p.Single {
					target[k] = src[k*Cell+lane]
					continue
				}
				half := math.Float64bits(src[k*Cell+lane/2]) >> (lane % 2 * 32) & math.MaxUint32
				target[k] = math.Float64frombits(half<<32 | half)
			}
		}
	}
}

// Lanes is the routines of one back end at one precision.
type Lanes struct {
	Precision
	routines  *laneRoutines
	transpose func(dst *float64, ldd int, src *float64, lds, groups int)
}

// Lanes returns them.
func (be *Backend) Lanes(p Precision) Lanes {
	if p.Single {
		return Lanes{p, &be.single, be.transposeHalves}
	}
	return Lanes{p, &be.double, be.transpose}
}

// Transpose writes the transpose of src to dst. Its rows and its columns, in numbers, are whole cells.
func (l Lanes) Transpose(dst, src View, rows, columns int) {
	side := l.Lanes()
	for j := 0; j < columns; j += side {
		l.transpose(dst.At(j, 0).span(side, rows/side*Cell), dst.Stride, src.At(0, j/side*Cell).span(rows, Cell), src.Stride, rows/side)
	}
}

// Sides is the numbers of X and of Z.
type Sides struct {
	X, Z   []float64
	Paired bool // whether X holds cells, as Z does, or scalars
}

// At returns the left-th number of X in a lane and the right-th of Z, in float64.
func (s *Sides) At(left, right, lane int) (x, z float64) {
	if s.Paired {
		left = left*Cell + lane
	}
	return s.X[left], s.Z[right*Cell+lane]
}

// span returns the start of this many numbers on each side, from the left-th and the right-th on.
func (s *Sides) span(left, right, numbers int) (x, z *float64, paired int) {
	words := 1
	if s.Paired {
		words, paired = Cell, 1
	}
	_, _ = s.X[(left+numbers)*words-1], s.Z[(right+numbers)*Cell-1]
	return &s.X[left*words], &s.Z[right*Cell], paired
}

// Products sets each pair of dst to a dot product and a tangent kernel of 0. Each
// takes the next channels numbers of the sides, from the left-th and the right-th on.
func (l Lanes) Products(dst []float64, sides *Sides, left, right, channels int) {
	count := len(dst) / Pair
	x, z, paired := sides.span(left, right, count*channels)
	l.routines.products(&dst[0], x, z, channels, count, paired)
}

// Runs says which pairs of a source add up to each pair of a result. A run gives
// some consecutive results, whose taps move through the source at one step.
type Runs struct {
	// Per run: whether it has other than 3 taps, its count, its step, the number of
	// its taps, and their offsets. The step and the offsets count in words.
	words       []int
	runs        int
	results     int
	sourceWords int
}

// Reset empties r, and keeps its memory.
func (r *Runs) Reset() { *r = Runs{words: r.words[:0]} }

// Append adds count results. The k-th sums the pairs stride·tap + k·step, over the taps.
func (r *Runs) Append(count, step int, taps []int, stride int) {
	if count < 1 || step < 0 {
		panic("simd: bad run")
	}
	r.words = append(r.words, len(taps)^3, count, step*Pair, len(taps))
	for _, tap := range taps {
		first := stride * tap
		if first < 0 {
			panic("simd: bad tap")
		}
		r.words = append(r.words, first*Pair)
		r.sourceWords = max(r.sourceWords, (first+(count-1)*step+1)*Pair)
	}
	r.runs++
	r.results += count
}

// Affine holds the scalars w, b and c of the map Σ' = w·Σ + b, Θ' = w·Θ + c·Σ'.
type Affine [3]float64

// Affine returns that map.
func (p Precision) Affine(w, b, c float64) *Affine {
	return &Affine{p.Scalar(w), p.Scalar(b), p.Scalar(c)}
}

// Sums sets (or adds to) the pairs of dst the affine map of the runs' sums over src.
func (l Lanes) Sums(dst, src []float64, runs *Runs, affine *Affine, accumulate bool) {
	flag := 0
	if accumulate {
		flag = 1
	}
	_, _ = dst[runs.results*Pair-1], src[:runs.sourceWords:len(src)]
	l.routines.sums(&dst[0], &src[0], &runs.words[0], runs.runs, &affine[0], flag)
}

// Boxes is Sums for the usual window, in one pass: each pair of dst comes from the
// pairs of three rows at its own place and on either side. Beyond their ends lie zeros.
func (l Lanes) Boxes(dst, above, row, below []float64, affine *Affine) {
	n := len(dst)
	l.routines.boxes(&dst[0], start(above, n), start(row, n), start(below, n), n/Pair, &affine[0])
}

// Activate takes each pair of state through a dual. The sides hold, for each place,
// the two numbers of [Dual.Place], from the left-th and the right-th on.
func (l Lanes) Activate(state []float64, sides *Sides, left, right int, dual *Dual) {
	count := len(state) / Pair
	x, z, paired := sides.span(left, right, 2*count)
	routine, _ := l.routines.of(dual.form)
	routine(&state[0], x, z, &dual.constants[0], count, paired)
}
