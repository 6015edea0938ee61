package simd

import (
	"math"
	"unsafe"
)

// portable is the plain version of every routine: the fallback, and the
// reference for the assembly.
var portable = &Backend{
	Name:              "portable",
	outer:             outerPortable,
	outerOfPanels:     outerPortable,
	distances:         distancesPortable,
	horner:            hornerPortable,
	gaps:              gapsPortable,
	lookup:            lookupPortable,
	transpose:         transposePortable,
	transposeHalves:   transposeHalvesPortable,
	multiply:          multiplyPortable,
	widen:             widenPortable,
	binary:            binaryPortable,
	eliminate:         eliminatePortable,
	subtractScaled:    subtractScaledPortable,
	spans:             spansPortable,
	signs:             signsPortable,
	decay:             decayPortable,
	kinkPartials:      kinkPartialsPortable,
	erfPartials:       erfPartialsPortable,
	geluPartials:      geluPartialsPortable,
	seriesPartials:    seriesPartialsPortable,
	setTangentsAside:  setTangentsAsidePortable,
	bringTangentsBack: bringTangentsBackPortable,
	pullBack:          pullBackPortable,
	spreadProducts:    spreadProductsPortable,
	double:            portableLanes[float64](),
	single:            portableLanes[float32](),
}

// view undoes View.span.
func view(p *float64, stride, rows, columns int) View {
	return View{unsafe.Slice(p, (rows-1)*stride+columns), stride}
}

func outerPortable(c *float64, ldc int, a *float64, lda int, b *float64, ldb, step, panels, terms, accumulate int) {
	out, left := view(c, ldc, 8, panels*Panel), view(a, lda, terms, 8)
	right := view(b, ldb, terms, (panels-1)*step+Panel)
	for j := range panels * Panel {
		column := right.Data[j/Panel*step+j%Panel:]
		var s0, s1, s2, s3, s4, s5, s6, s7 float64
		for k := range terms {
			x, y := (*[8]float64)(left.Data[k*lda:]), column[k*ldb]
			s0, s1, s2, s3 = s0+x[0]*y, s1+x[1]*y, s2+x[2]*y, s3+x[3]*y
			s4, s5, s6, s7 = s4+x[4]*y, s5+x[5]*y, s6+x[6]*y, s7+x[7]*y
		}
		for i, sum := range [8]float64{s0, s1, s2, s3, s4, s5, s6, s7} {
			if accumulate != 0 {
				sum += out.Data[i*ldc+j]
			}
			out.Data[i*ldc+j] = sum
		}
	}
}

func distancesPortable(c *float64, ldc int, a *float64, lda int, b *float64, ldb, step, panels, terms, accumulate int) {
	out, left := view(c, ldc, 8, panels*Panel), view(a, lda, terms, 8)
	right := view(b, ldb, terms, (panels-1)*step+Panel)
	for i := range 8 {
		row := out.Row(i, panels*Panel)
		if accumulate == 0 {
			clear(row)
		}
		for j := range row {
			sum := 0.0
			for k := range terms {
				difference := left.Data[k*lda+i] - right.Data[k*ldb+j/Panel*step+j%Panel]
				sum += difference * difference
			}
			row[j] += sum
		}
	}
}

func hornerPortable(dst *float64, ldd int, t *float64, ldt int, left *float64, leftStep int, right *float64, rightStep, terms, groups int) {
	n := 8 * groups
	out, variables := view(dst, ldd, 8, n), view(t, ldt, 8, n)
	for i := range 8 {
		var sums [MaxRun]float64
		for k := range terms {
			own, others := *wordAt(left, k*leftStep+i), unsafe.Slice(wordAt(right, k*rightStep), n)
			for j, variable := range variables.Row(i, n) {
				sums[j] = math.FMA(sums[j], variable, float64(own*others[j]))
			}
		}
		copy(out.Row(i, n), sums[:n])
	}
}

func gapsPortable(z *float64, ldz int, x, y *float64, width, step, panels int, near float64) {
	out, left, right := view(z, ldz, 2, panels*Panel), view(x, Panel, width, 2), unsafe.Slice(y, panels*step)
	for i := range 2 {
		row := out.Row(i, panels*Panel)
		for j, cosine := range row {
			gap := Gap(cosine)
			if math.Abs(gap) < near {
				sign, sum := math.Copysign(1, cosine), 0.0
				for k := range width {
					difference := left.Data[k*Panel+i] - sign*right[j/Panel*step+k*Panel+j%Panel]
					sum += difference * difference
				}
				gap = sign * sum / 4
			}
			row[j] = gap
		}
	}
}

func lookupPortable(first, second, table, z, norms *float64, norm float64, weights, _ *float64, groups int) {
	n, t, w := 8*groups, (*Table)(unsafe.Pointer(table)), (*[4]float64)(unsafe.Pointer(weights))
	out, scales := unsafe.Slice(first, n), unsafe.Slice(norms, n)
	for j, gap := range unsafe.Slice(z, n) {
		a, b := t.At(gap)
		a *= norm * scales[j]
		out[j] = w[0]*a + w[1]*b
		if second != nil {
			unsafe.Slice(second, n)[j] = w[2]*a + w[3]*b
		}
	}
}

func transposePortable(dst *float64, ldd int, src *float64, lds, groups int) {
	to, from := view(dst, ldd, 8, 8*groups), view(src, lds, 8*groups, 8)
	for i := range 8 * groups {
		for j, value := range from.Row(i, 8) {
			to.Data[j*ldd+i] = value
		}
	}
}

func transposeHalvesPortable(dst *float64, ldd int, src *float64, lds, groups int) {
	to, from := view(dst, ldd, 16, 8*groups), view(src, lds, 16*groups, 8)
	for i := range 16 * groups {
		for j, value := range Floats(from.Row(i, 8)) {
			Floats(to.Data)[2*j*ldd+i] = value
		}
	}
}

func multiplyPortable(sums, across, k *float64, ldk int, v, u *float64, groups int) {
	n := 8 * groups
	matrix, right, totals := view(k, ldk, 4, n), unsafe.Slice(v, n), unsafe.Slice(across, n)
	for i, factor := range unsafe.Slice(u, 4) {
		sum := 0.0
		for j, entry := range matrix.Row(i, n) {
			sum += entry * right[j]
			totals[j] += entry * factor
		}
		unsafe.Slice(sums, 32)[8*i] = sum
	}
}
