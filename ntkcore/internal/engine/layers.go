package engine

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Layers is a single line of dense layers with closed-form duals, and then a read-out.
//
// Its recursion on plain covariances is several times faster than a Program, but loses digits where two
// rows are nearly parallel, at the input or at the end. The Program still computes those entries.
type Layers struct {
	Hidden    []Layer
	ReadOut   Layer // without a Dual
	Conjugate bool  // compute the NNGP kernel instead of the NTK
}

// Layer has the variances of its weights and biases, and its activation.
type Layer struct {
	Weight, Bias float64
	Dual         *simd.Dual
}

// nearlyOne is the size of a cosine from which rounding could cost more than 5e-13.
const nearlyOne = 1 - 4e-6

// LayerRows is what Layers need to know of some dense rows.
type LayerRows struct {
	rows       *Rows
	deviations []float64 // of each row at the input
	inverses   []float64 // 1 over that after the last activation, or 0 if the row needs the Program
	places     []float64 // for each layer, a row of pairs
}

func (r *LayerRows) placesAt(layer, row int) []float64 {
	return r.places[2*layer*len(r.deviations)+row+row&^(simd.Cell-1):]
}

// Prepare follows each row's variance through the layers, in memory from job. It returns nil for sparse rows.
func (l *Layers) Prepare(job *compute.Job, rows *Rows) *LayerRows {
	if rows.sparse != nil {
		return nil
	}
	n := len(rows.norms)
	r := &LayerRows{rows, job.Floats(n), job.Floats(n), job.Floats(2 * n * len(l.Hidden))}
	for i, norm := range rows.Norms() {
		deviation := norm / math.Sqrt(float64(rows.features))
		variance, isSafe := deviation*deviation, true
		for k, layer := range l.Hidden {
			variance = layer.Weight*variance + layer.Bias
			// A smooth activation loses as many digits as its variance has.
			isSafe = isSafe && variance > 1e-100 && (variance < 100 || variance < 1e100 && layer.Dual.IsHomogeneous())
			place := r.placesAt(k, i)
			place[0], place[simd.Cell] = layer.Dual.Place(variance)
			variance = layer.Dual.Variance(variance)
		}
		if r.deviations[i] = deviation; isSafe && variance > 1e-100 {
			r.inverses[i] = 1 / math.Sqrt(variance)
		}
	}
	return r
}

// Hasten returns the matrix of the layers' Program between x and y, with most of its entries from the plain recursion.
func (l *Layers) Hasten(exact *Matrix, x, y *LayerRows) *Matrix {
	hastened := *exact
	hastened.formula = &layered{exact.formula, l, x, y}
	return &hastened
}

// layered is the formula of Layers. Which way an entry takes depends on its own two rows alone.
type layered struct {
	formula // the Program's
	*Layers
	x, y *LayerRows
}

const stripRows = 8

// layerMemory is a workspace's room for them.
type layerMemory struct {
	cosines simd.View // of a tile
	// Rows of a strip. The inputs have a row of ones after theirs.
	inputs            [(stripRows + 1) * tile.Size]float64
	last, spare, fast [stripRows * tile.Size]float64
	// pairs has a row of those, and then a pair of ones for each.
	pairs [4 * tile.Size]float64
}

func newLayerMemory() *layerMemory {
	m := &layerMemory{cosines: newTile()}
	floats.AddConst(1, m.inputs[stripRows*tile.Size:])
	floats.AddConst(1, m.pairs[2*tile.Size:])
	return m
}

func stripView(values []float64) simd.View { return simd.View{Data: values, Stride: tile.Size} }

func (f *layered) tile(w *workspace, b tile.Block, dst []simd.View) {
	if w.layers == nil {
		w.layers = newLayerMemory()
	}
	cosines := w.layers.cosines
	dotProducts(w.Backend, cosines, f.x.rows, f.y.rows, b)
	for strip := range b.Split(stripRows, tile.Size) {
		if w.ctx.Err() != nil {
			return
		}
		f.strip(w, strip, cosines.At(strip.I-b.I, 0), dst[0].At(strip.I-b.I, 0))
	}
}

func (f *layered) strip(w *workspace, b tile.Block, cosines, dst simd.View) {
	if areAllNear(b, cosines) {
		f.formula.tile(w, b, []simd.View{dst})
		return
	}
	n, last := tile.Pad(b.Columns, simd.Cell), stripView(w.layers.last[:])
	if n%simd.Pair == 0 {
		f.recurse(w, b, cosines, dst)
	} else {
		fast := stripView(w.layers.fast[:])
		f.recurse(w, b, cosines, fast)
		w.Binary(simd.Multiply, dst, simd.View{Data: ones[:]}, false, fast, b.Rows, n)
	}
	first, end := f.doubtfulColumns(w, b, cosines)
	if end == 0 {
		return
	}
	exact := stripView(w.layers.spare[:])
	f.formula.tile(w, b.Part(0, first, b.Rows, end-first), []simd.View{exact})
	for i := range b.Rows {
		for j := first; j < end; j++ {
			isSafe := f.x.inverses[b.I+i] > 0 && f.y.inverses[b.J+j] > 0
			if !(isSafe && math.Abs(cosines.Row(i, n)[j]) < nearlyOne && -last.Row(i, n)[j] < nearlyOne) {
				dst.Row(i, n)[j] = exact.Row(i, n)[j-first]
			}
		}
	}
}

func areAllNear(b tile.Block, cosines simd.View) bool {
	for i := range b.Rows {
		for _, cosine := range cosines.Row(i, b.Columns) {
			if math.Abs(cosine) < nearlyOne {
				return false
			}
		}
	}
	return true
}

// recurse writes the kernel to dst, in whole pairs of cells. It leaves the covariances after the last activation in the memory.
func (f *layered) recurse(w *workspace, b tile.Block, cosines, dst simd.View) {
	m, n, lanes := w.layers, tile.Pad(b.Columns, simd.Cell), w.Lanes(simd.Precision{})
	inputs, last := stripView(m.inputs[:]), stripView(m.last[:])
	w.Binary(simd.Multiply, inputs, simd.View{Data: f.x.deviations[b.I:], Stride: 1}, true, simd.View{Data: f.y.deviations[b.J:]}, b.Rows, n)
	w.Binary(simd.Multiply, inputs, inputs, false, cosines, b.Rows, n)

	state, whole := m.pairs[:2*n], tile.Pad(n, simd.Pair)
	everyOtherCell := simd.PairLayout{Step: 2 * simd.Pair, Apart: simd.Pair}
	offsets, weights := []int{0, 2 * tile.Size, simd.Cell}, []float64{f.ReadOut.Weight, f.ReadOut.Bias, f.ReadOut.Weight}
	if f.Conjugate {
		offsets = offsets[:2]
	}
	step := new(simd.Layer)
	for i := range b.Rows {
		clear(state)
		for k, layer := range f.Hidden {
			w.spare[0], w.spare[1] = layer.Weight, layer.Bias
			step.Inputs, step.OtherInputs = w.spare[1:2], inputs.At(stripRows, 0)
			if k == 0 {
				step.Inputs, step.OtherInputs = w.spare[:2], simd.View{Data: inputs.At(i, 0).Data, Stride: (stripRows - i) * tile.Size}
			}
			own := f.x.placesAt(k, b.I+i)
			step.Dual, step.Weight = layer.Dual, layer.Weight
			step.Place, step.Places = [2]float64{own[0], own[simd.Cell]}, f.y.placesAt(k, b.J)
			lanes.Step(state, step)
		}
		lanes.Gather(dst.Row(i, whole), m.pairs[:], everyOtherCell, offsets, weights)
		lanes.Gather(last.Row(i, whole), m.pairs[:], everyOtherCell, offsets[:1], ones[:])
	}
}

// doubtfulColumns returns a range, from the start of a panel, that has all entries for the Program.
// It turns the last covariances into minus their cosines.
func (f *layered) doubtfulColumns(w *workspace, b tile.Block, cosines simd.View) (first, end int) {
	n, last, spare := tile.Pad(b.Columns, simd.Cell), stripView(w.layers.last[:]), stripView(w.layers.spare[:])
	for i, inverse := range f.x.inverses[b.I:][:b.Rows] {
		w.spare[i] = -inverse
	}
	isAnyRowUnsafe := slices.Contains(w.spare[:b.Rows], 0)
	w.Binary(simd.Multiply, spare, simd.View{Data: w.spare[:], Stride: 1}, true, simd.View{Data: f.y.inverses[b.J:]}, b.Rows, n)
	w.Binary(simd.Multiply, last, last, false, spare, b.Rows, n)
	if isAnyRowUnsafe {
		return 0, b.Columns
	}
	w.Binary(simd.Multiply, spare, minusOne, true, cosines, b.Rows, n)
	w.Binary(simd.Minimum, spare, spare, false, cosines, b.Rows, n)
	w.Binary(simd.Minimum, spare, spare, false, last, b.Rows, n)
	least := simd.View{Data: spare.Data}
	w.Binary(simd.Minimum, least, least, false, spare, b.Rows, n)
	first = b.Columns
	for j, inverse := range f.y.inverses[b.J:][:b.Columns] {
		if !(least.Data[j] > -nearlyOne) || inverse == 0 {
			first, end = min(first, j), j+1
		}
	}
	return first / simd.Panel * simd.Panel, end
}
