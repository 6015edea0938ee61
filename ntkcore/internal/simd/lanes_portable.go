package simd

import (
	"math"
	"unsafe"
)

type float interface{ float32 | float64 }

func lanesOf[T float]() int { return 8 * Cell / int(unsafe.Sizeof(T(0))) }

// cells returns the lanes of count cells.
func cells[T float](words *float64, count int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(words)), count*lanesOf[T]())
}

func scalar[T float](word *float64) T { return *(*T)(unsafe.Pointer(word)) }

func wordAt(words *float64, at int) *float64 {
	return (*float64)(unsafe.Add(unsafe.Pointer(words), 8*at))
}

// sidesAt returns the k-th numbers of x and of z in one lane.
func sidesAt[T float](x, z *float64, k, lane, paired int) (left, right T) {
	right = cells[T](wordAt(z, k*Cell), 1)[lane]
	if paired != 0 {
		return cells[T](wordAt(x, k*Cell), 1)[lane], right
	}
	return scalar[T](wordAt(x, k)), right
}

func portableLanes[T float]() laneRoutines {
	return laneRoutines{
		products:    productsPortable[T],
		sums:        sumsPortable[T],
		boxes:       boxesPortable[T],
		kink:        activatePortable[T](kinkPortable),
		erf:         activatePortable[T](erfPortable),
		gelu:        activatePortable[T](geluPortable),
		wave:        activatePortable[T](wavePortable),
		sign:        activatePortable[T](signPortable),
		scale:       activatePortable[T](scalePortable),
		stepKink:    stepPortable[T](kinkPortable),
		stepErf:     stepPortable[T](erfPortable),
		stepGELU:    stepPortable[T](geluPortable),
		stepWave:    stepPortable[T](wavePortable),
		stepSign:    stepPortable[T](signPortable),
		stepScale:   stepPortable[T](scalePortable),
		series:      seriesPortable[T],
		cellProduct: cellProductPortable[T],
		gather:      gatherPortable[T],
		matmul:      matmulPortable[T],
		power:       powerPortable[T],
	}
}

func productsPortable[T float](dst, x, z *float64, channels, count, paired int) {
	for i := range count {
		pair := cells[T](wordAt(dst, i*Pair), 2)
		clear(pair)
		for k := i * channels; k < (i+1)*channels; k++ {
			for lane := range lanesOf[T]() {
				left, right := sidesAt[T](x, z, k, lane, paired)
				pair[lane] += left * right
			}
		}
	}
}

func sumsPortable[T float](dst, src *float64, runs *int, count int, affine *float64, accumulate int) {
	const header = 4
	read, written := 0, 0
	for range count {
		run := unsafe.Slice(runs, read+header)[read:]
		results, step, taps := run[1], run[2], run[3]
		offsets := unsafe.Slice(runs, read+header+taps)[read+header:]
		read += header + taps
		for k := range results {
			var totals [2 * Pair]T
			for _, offset := range offsets {
				for at, value := range cells[T](wordAt(src, offset+k*step), 2) {
					totals[at] += value
				}
			}
			pair := cells[T](wordAt(dst, written*Pair), 2)
			written++
			if accumulate == 0 {
				clear(pair)
			}
			addAffine(pair, totals[:], affine)
		}
	}
}

func boxesPortable[T float](dst, above, row, below *float64, count int, affine *float64) {
	for k := range count {
		var totals [2 * Pair]T
		for column := max(k-1, 0); column < min(k+2, count); column++ {
			for _, source := range [...]*float64{above, row, below} {
				for at, value := range cells[T](wordAt(source, column*Pair), 2) {
					totals[at] += value
				}
			}
		}
		pair := cells[T](wordAt(dst, k*Pair), 2)
		clear(pair)
		addAffine(pair, totals[:], affine)
	}
}

// addAffine adds to a pair the affine map of another.
func addAffine[T float](pair, totals []T, affine *float64) {
	weight, bias, tangent := scalar[T](affine), scalar[T](wordAt(affine, 1)), scalar[T](wordAt(affine, 2))
	lanes := lanesOf[T]()
	for lane := range lanes {
		covariance := weight*totals[lane] + bias
		pair[lane] += covariance
		pair[lanes+lane] += weight*totals[lanes+lane] + tangent*covariance
	}
}

// dualInput is what the formulas of Dual take.
type dualInput struct {
	covariance, first, second, firstsSum float64
	c0, c1, limit, mirror                float64
}

func (in dualInput) arcs() (x, root, arc float64) {
	x = min(max(in.covariance*in.first, -in.limit), in.limit)
	root = math.Sqrt((1 - x) * (1 + x))
	return x, root, math.Atan2(x, root)
}

func activatePortable[T float](formula func(dualInput) (product, gain float64)) activateRoutine {
	return func(state, x, z, constants *float64, count, paired int) {
		constant := func(k int) float64 { return float64(scalar[T](wordAt(constants, k))) }
		in, lanes := dualInput{c0: constant(0), c1: constant(1), limit: constant(limitAt), mirror: constant(mirrorAt)}, lanesOf[T]()
		for i := range count {
			pair := cells[T](wordAt(state, i*Pair), 2)
			for lane := range lanes {
				left, right := sidesAt[T](x, z, 2*i, lane, paired)
				in.first = float64(left * right)
				in.firstsSum = float64(left + right)
				left, right = sidesAt[T](x, z, 2*i+1, lane, paired)
				in.second = float64(left * right)
				in.covariance = float64(pair[lane])
				product, gain := formula(in)
				pair[lane] = T(product)
				pair[lanes+lane] *= T(gain)
			}
		}
	}
}

func kinkPortable(in dualInput) (product, gain float64) {
	x, root, arc := in.arcs()
	gain = in.c0 + in.c1*arc
	return in.second * (x*gain + in.c1*root), gain
}

func erfPortable(in dualInput) (product, gain float64) {
	_, root, arc := in.arcs()
	return in.c0 * arc, in.c0 * in.first / root
}

func geluPortable(in dualInput) (product, gain float64) {
	x, root, arc := in.arcs()
	tangent := x / root
	product = in.c0*in.covariance + in.c1*(in.first*x*tangent+in.second*root+in.covariance*arc)
	bracket := 1 - in.second*in.first + (2+tangent*tangent)*in.first*in.first
	return product, in.c0 + in.c1*(arc+tangent*bracket)
}

func wavePortable(in dualInput) (product, gain float64) {
	rising, falling := math.Expm1(in.covariance-in.firstsSum), in.mirror*math.Expm1(-in.covariance-in.firstsSum)
	return in.second * (rising - falling + (1 - in.mirror)), in.second * (rising + falling + (1 + in.mirror))
}

func signPortable(in dualInput) (product, gain float64) {
	_, _, arc := in.arcs()
	return in.c1 * arc, 0
}

func scalePortable(in dualInput) (product, gain float64) { return in.first * in.covariance, in.first }
