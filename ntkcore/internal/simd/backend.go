// Package simd holds the micro-kernels: one table of routines per instruction
// set, and a plain Go version of each that builds everywhere.
//
// The methods of Backend check lengths, so a wrong call panics instead of
// touching foreign memory. No routine needs aligned data. The assembly is
// generated from _gen.
package simd

import (
	"fmt"
	"strings"
)

// Panel is the number of rows in a packed panel. A panel stores its rows
// feature by feature: Panel first features, then Panel second ones, and so on.
const Panel = 16

// Backend is one implementation of every routine. Strides count elements, and
// every count is at least one.
type Backend struct {
	Name string

	// outer is Outer on panels*Panel columns.
	outer func(c *float64, ldc int, a *float64, lda int, b *float64, ldb, step, panels, terms, accumulate int)
	// outerOfPanels is outer where lda and ldb are Panel.
	outerOfPanels func(c *float64, ldc int, a *float64, lda int, b *float64, ldb, step, panels, terms, accumulate int)
	// distances is outerOfPanels with the squares of differences in the place of products.
	distances func(c *float64, ldc int, a *float64, lda int, b *float64, ldb, step, panels, terms, accumulate int)
	// horner is Horner on 8*groups columns. left and right point to their last terms, and their steps lead back.
	horner func(dst *float64, ldd int, t *float64, ldt int, left *float64, leftStep int, right *float64, rightStep, terms, groups int)
	// gaps is Gaps on panels*Panel columns; y's panels lie step apart.
	gaps func(z *float64, ldz int, x, y *float64, width, step, panels int, near float64)
	// lookup is Lookup on 8*groups entries, at most MaxRun; second may be nil.
	lookup func(first, second, table, z, norms *float64, norm float64, weights, work *float64, groups int)
	// transpose turns 8*groups rows of 8 entries into 8 rows.
	transpose func(dst *float64, ldd int, src *float64, lds, groups int)
	// transposeHalves turns 16*groups rows of 16 float32s into 16 rows.
	transposeHalves func(dst *float64, ldd int, src *float64, lds, groups int)
	// multiply is Multiply on 8*groups columns. It leaves row i's product as
	// partial sums in sums[8i:8i+8], of which it may write only the first few.
	multiply func(sums, across, k *float64, ldk int, v, u *float64, groups int)
	// widen is Widen on 16*groups numbers.
	widen func(dst, src *float64, groups int)
	// binary is Binary on 8*groups columns; variant is 2*op + 1, plus 1 if scalar.
	binary func(variant int, dst *float64, ldd int, a *float64, lda int, b *float64, ldb, rows, groups int)
	// eliminate is EliminateColumn; the second row lies step words after the first, in dst as in rows. terms may be 0.
	eliminate func(dst, rows *float64, step int, known, factor *float64, terms, count int)
	// subtractScaled is SubtractScaled on this many cells.
	subtractScaled func(dst, factor, src *float64, terms int)
	// spans is Spans, for this many features.
	spans func(first, second, x, y, weights *float64, terms, panels int)
	// signs is Signs; the bits of mask are those of a sign that stay.
	signs func(first, second, a, b *float64, stride int, x *float64, ldx int, y *float64, mask float64, rows, terms int)
	// decay is Decay on 8*groups entries, with the rate divided by α.
	decay func(value, slope, src *float64, rate float64, squarings, groups int)
	// kinkPartials is Partials for a kink whose c₁² is square. It takes a pair for the cusp if Σ' - Σ·gain ≤ cusp·|Σ|.
	kinkPartials func(dst, in, out, x, z *float64, square, cusp float64, count, paired int)
	// erfPartials is Partials for an erf whose 1/c₀² is perSquare.
	erfPartials func(dst, in, out, x, z *float64, perSquare float64, count, paired int)
	// geluPartials is Partials for a GELU whose c₁ is factor. No squared cosine counts as less than least.
	geluPartials func(dst, in, out, x, z *float64, factor, least float64, count, paired int)
	// seriesPartials is SeriesPartials, with the offsets and steps of laneRoutines.series.
	seriesPartials func(dst, in, out, x, z, weights *float64, xLast, zLast, xStep, zStep, terms, squared, count, paired int)
	// These are SetTangentsAside and BringTangentsBack on count pairs.
	setTangentsAside  func(in, state *float64, count int)
	bringTangentsBack func(out, state, in *float64, count int)
	// pullBack is PullBack on count pairs.
	pullBack func(adjoint, in, out, partials, byP, byQ *float64, count int)
	// spreadProducts is SpreadProducts on count pairs. Where paired is set, x holds cells, and else scalars.
	spreadProducts func(dst, adjoint, x *float64, channels, count, paired int)

	double, single laneRoutines
}

// Available lists the back ends that this processor can run, fastest first.
var Available = append(detect(), portable)

// ByName finds an available back end. The empty name gives the fastest.
func ByName(name string) (*Backend, error) {
	for _, b := range Available {
		if name == "" || b.Name == name {
			return b, nil
		}
	}
	return nil, fmt.Errorf("back end %q is not available on this processor; choose from: %s",
		name, strings.Join(Names(), ", "))
}

// Names lists the names of the available back ends, fastest first.
func Names() []string {
	names := make([]string, len(Available))
	for i, b := range Available {
		names[i] = b.Name
	}
	return names
}

// View is a row-major matrix whose size is given where it is used.
type View struct {
	Data   []float64
	Stride int
}

// At returns the view that starts at row i and column j.
func (v View) At(i, j int) View { return View{v.Data[i*v.Stride+j:], v.Stride} }

// Row returns the first n entries of row i.
func (v View) Row(i, n int) []float64 { return v.Data[i*v.Stride:][:n] }

// span returns the start of v, and panics unless it holds rows × columns.
func (v View) span(rows, columns int) *float64 {
	if rows < 1 || columns < 1 || v.Stride < 0 {
		panic("simd: empty block")
	}
	_ = v.Data[(rows-1)*v.Stride+columns-1]
	return &v.Data[0]
}

// start is span for one row.
func start(v []float64, n int) *float64 {
	_ = v[n-1]
	return &v[0]
}
