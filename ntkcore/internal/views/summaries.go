package views

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/linalg"
)

// mostSamples limits the values and the frequencies that stand for one channel.
const mostSamples = 512

// quantileCount is how many writeQuantiles gives: 17 of the whole, 9 of each half, 5 of each quarter and 3 of each eighth.
const quantileCount = 17 + 2*9 + 4*5 + 8*3

// writeQuantiles writes evenly spaced quantiles of a channel, and of its pieces.
func writeQuantiles(dst, channel []float64) {
	sorted, n := make([]float64, len(channel)), len(channel)
	for pieces := 1; pieces <= 8; pieces *= 2 {
		for piece := range pieces {
			first := piece * n / pieces
			own := append(sorted[:0], channel[first:max((piece+1)*n/pieces, first+1)]...)
			slices.Sort(own)
			gaps := 16 / pieces
			for k := range gaps + 1 {
				position, share := math.Modf(float64(k*(len(own)-1)) / float64(gaps))
				below, above := own[int(position)], own[min(int(position)+1, len(own)-1)]
				dst[k] = below + share*(above-below)
			}
			dst = dst[gaps+1:]
		}
	}
}

// writeSpectrum writes the root of the amplitude at evenly spaced frequencies, from 0 to one cycle in two steps.
func writeSpectrum(dst, channel []float64) {
	padded := make([]float64, 1<<bits.Len(uint(max(len(channel), 2*len(dst))-1)))
	floats.AddConst(-linalg.Mean(channel), padded[:copy(padded, channel)])
	coefficients, counts := fourier.NewFFT(len(padded)).Coefficients(nil, padded), make([]float64, len(dst))
	for k, c := range coefficients {
		bin := int(math.Round(float64(k*(len(dst)-1)) / float64(len(coefficients)-1)))
		dst[bin] += real(c)*real(c) + imag(c)*imag(c)
		counts[bin]++
	}
	for bin, power := range dst {
		dst[bin] = math.Sqrt(math.Sqrt(power / counts[bin] / float64(len(channel))))
	}
}

// writeResampled writes the channel's mean over each of len(dst) equal stretches.
func writeResampled(dst, channel []float64) {
	n, m := len(channel), len(dst)
	for k := range dst {
		for step := k * n / m; step*m < (k+1)*n; step++ {
			overlap := min((step+1)*m, (k+1)*n) - max(step*m, k*n)
			dst[k] += channel[step] * float64(overlap) / float64(n)
		}
	}
}
