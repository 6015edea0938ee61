package simd

import "math"

// Outer sets (or adds to) 8 rows and panels*Panel columns of c the sum of
// outer products
//
//	c[i][p*Panel+j] = Σ_k a[k][i] · b[k][p*step+j],  k < terms.
func (be *Backend) Outer(c, a, b View, step, panels, terms int, accumulate bool) {
	flag := 0
	if accumulate {
		flag = 1
	}
	routine := be.outer
	if a.Stride == Panel && b.Stride == Panel {
		routine = be.outerOfPanels
	}
	routine(c.span(8, panels*Panel), c.Stride, a.span(terms, 8), a.Stride,
		b.span(terms, (panels-1)*step+Panel), b.Stride, step, panels, terms, flag)
}

// Near is the gap below which a dot product has lost too many digits: the
// kernels have a square-root cusp at gap 0, which magnifies its rounding.
const Near = 5e-4

// Gap converts a cosine to its gap: (1-|cosine|)/2, with the cosine's sign.
func Gap(cosine float64) float64 { return math.Copysign(0.5-0.5*math.Abs(cosine), cosine) }

// Gaps converts two rows and panels*Panel columns of cosines to gaps, in place.
// A gap below Near is recomputed as |x∓y|²/4 from the unit rows: x starts at
// the first of two rows of a panel, y at a panel, and both have width features.
func (be *Backend) Gaps(z View, x, y []float64, width, panels int) {
	step := width * Panel
	be.gaps(z.span(2, panels*Panel), z.Stride, start(x, step-Panel+2), start(y, panels*step),
		width, step, panels, Near)
}

// SquaredDistances sets 8 rows and panels*Panel columns of z to |x-y|², summed as Gaps
// does it. x starts at the first of 8 rows of a panel, and y at a panel.
func (be *Backend) SquaredDistances(z View, x, y []float64, width, panels int) {
	step := width * Panel
	be.distances(z.span(8, panels*Panel), z.Stride, start(x, step-Panel+8), Panel, start(y, panels*step), Panel, step, panels, width, 0)
}

// Horner sets 8 rows and n columns, a multiple of 8 up to MaxRun, to
//
//	dst[i][j] = Σ_k left[k][i] · right[k][j] · t[i][j]ᵏ,  k < terms.
//
// Each step is one fused multiply-add.
func (be *Backend) Horner(dst, t, left, right View, n, terms int) {
	if n%8 != 0 || n > MaxRun {
		panic("simd: bad block size")
	}
	be.horner(dst.span(8, n), dst.Stride, t.span(8, n), t.Stride,
		left.At(terms-1, 0).span(1, 8), -left.Stride, right.At(terms-1, 0).span(1, n), -right.Stride, terms, n/8)
}

// Transpose writes the transpose of src, which is rows × columns, to dst.
func (be *Backend) Transpose(dst, src View, rows, columns int) {
	tall, wide := rows&^7, columns&^7
	for j := 0; j < wide && tall > 0; j += 8 {
		be.transpose(dst.At(j, 0).span(8, tall), dst.Stride, src.At(0, j).span(tall, 8), src.Stride, tall/8)
	}
	for j := range columns {
		i := 0
		if j < wide {
			i = tall
		}
		for ; i < rows; i++ {
			dst.Data[j*dst.Stride+i] = src.Data[i*src.Stride+j]
		}
	}
}

// Multiply sets down = k·v and adds kᵀ·u to across, in one pass. k has a
// multiple of 4 rows, one per entry of u, and of 8 columns, one per entry of v.
func (be *Backend) Multiply(down, across []float64, k View, v, u []float64, work *Work) {
	if len(u)%4 != 0 || len(v)%8 != 0 {
		panic("simd: bad block size")
	}
	sums := work[:32]
	clear(sums)
	for i := 0; i < len(u); i += 4 {
		be.multiply(&sums[0], start(across, len(v)), k.At(i, 0).span(4, len(v)), k.Stride, &v[0], &u[i], len(v)/8)
		for r := range 4 {
			s := (*[8]float64)(sums[8*r:])
			down[i+r] = (s[0] + s[1] + (s[2] + s[3])) + (s[4] + s[5] + (s[6] + s[7]))
		}
	}
}
