package warped

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// panels holds rows of one width, as the micro-kernels read them.
type panels struct {
	width int
	data  []float64
}

// from returns the data that starts at row i's first entry. Its next ones follow simd.Panel apart.
func (p panels) from(i int) []float64 {
	lane := i % simd.Panel
	return p.data[(i-lane)*p.width+lane:]
}

func (p panels) setRow(i int, values []float64) {
	row := p.from(i)
	for k, value := range values {
		row[k*simd.Panel] = value
	}
}

func (p panels) row(dst []float64, i int) {
	row := p.from(i)
	for k := range p.width {
		dst[k] = row[k*simd.Panel]
	}
}

// points are rows that a kernel has mapped, padded to whole panels.
type points struct {
	kernel      *Kernel
	n           int
	norms       []float64 // of the coordinates
	directions  panels
	places      panels
	spanWeights []float64
	additive    float64 // that part's variance
}

func pointsSize(k *Kernel, n int) int { return tile.Pad(n, simd.Panel) * (1 + k.width() + k.columns()) }

// newPoints lays n points over storage, which must hold no NaN.
func newPoints(k *Kernel, n int, storage []float64) *points {
	padded, width := tile.Pad(n, simd.Panel), k.width()
	p := &points{
		kernel:     k,
		n:          n,
		norms:      storage[:padded],
		directions: panels{width, storage[padded:][:padded*width]},
		places:     panels{k.columns(), storage[padded*(1+width):]},
	}
	p.spanWeights, p.additive = k.spanWeights()
	return p
}

// set maps the rows of x from first up to end.
func (p *points) set(x ntkcore.Data, first, end int) error {
	scratch, places := x.Scratch(), make([]float64, p.places.width)
	unmixed, coordinates := make([]float64, p.directions.width), make([]float64, p.directions.width)
	for i := first; i < end; i++ {
		row, _ := x.Row(i, scratch)
		p.kernel.mapRow(row, unmixed, places)
		p.kernel.mix(coordinates, unmixed)
		norm := math.Sqrt(floats.Dot(coordinates, coordinates))
		if !(norm > 0) || math.IsInf(norm, 0) || floats.HasNaN(places) {
			return fault.Invalid("row %d contains NaN, or the kernel's scales are out of range", i)
		}
		floats.Scale(1/norm, coordinates)
		p.norms[i] = norm
		p.directions.setRow(i, coordinates)
		p.places.setRow(i, places)
	}
	return nil
}

// Against implements [ntkcore.Prepared].
func (p *points) Against(job *ntkcore.Job, other ntkcore.Prepared) (ntkcore.Entries, error) {
	be, err := simd.ByName(job.Options.Backend)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	if other == nil {
		return engine.NewMatrix(p.n, p.n, 1, true, pairs{be, p, p, p.listNonzeros(job)}), nil
	}
	right, ok := other.(*points)
	if !ok || right.kernel != p.kernel {
		return nil, fault.Invalid("the two sets of rows were prepared by different kernels")
	}
	return engine.NewMatrix(p.n, right.n, 1, false, pairs{be, p, right, p.listNonzeros(job)}), nil
}
