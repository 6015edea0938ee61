package views

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// filter whitens an image by a convolution. All patches share one covariance, so a few images determine it.
type filter struct {
	weights linalg.Matrix // a row for each channel of the centre pixel, and a column for each value of the patch
}

// window returns the side of the patches.
func (s Shape) window() int {
	const mostValues = 400
	side := 3
	if shorter := min(s.Height, s.Width); shorter >= 20 {
		side = 7
	} else if shorter >= 10 {
		side = 5
	}
	for side > 1 && side*side*s.Channels > mostValues {
		side -= 2
	}
	return side
}

func (s Shape) patchSize() int { return s.window() * s.window() * s.Channels }

// reflected takes a position beyond an edge to its mirror image.
func reflected(at, size int) int {
	at = max(at, -at)
	return max(min(at, 2*(size-1)-at), 0)
}

// patch writes the pixels around one. With a direction of -1, it swaps left and right.
func (s Shape) patch(dst, pixels []float64, y, x, direction int) {
	radius := s.window() / 2
	for down := -radius; down <= radius; down++ {
		line := pixels[reflected(y+down, s.Height)*s.Width*s.Channels:]
		if direction == 1 && x >= radius && x+radius < s.Width {
			dst = dst[copy(dst, line[(x-radius)*s.Channels:(x+radius+1)*s.Channels]):]
			continue
		}
		for across := -radius; across <= radius; across++ {
			dst = dst[copy(dst, line[reflected(x+direction*across, s.Width)*s.Channels:][:s.Channels]):]
		}
	}
}

// fitFilter returns (C + 0.1·mean eigenvalue)^-½ at the centre pixel, where C is the covariance of the patches.
func fitFilter(job *ntkcore.Job, shape Shape, images linalg.Matrix, seed gaussian.Seed) (filter, error) {
	const samplePatches = 10_000
	scope := job.Scope()
	defer scope.Release()
	patches, source := linalg.New(scope, 2*samplePatches, shape.patchSize()), seed.Source()
	for k := range samplePatches {
		pixels, y, x := linalg.Row(images, k%images.Rows), source.IntN(shape.Height), source.IntN(shape.Width)
		shape.patch(linalg.Row(patches, 2*k), pixels, y, x, 1)
		shape.patch(linalg.Row(patches, 2*k+1), pixels, y, x, -1)
	}
	moments, err := momentsOf(scope, patches)
	if err != nil {
		return filter{}, err
	}
	centre := (shape.patchSize() - shape.Channels) / 2
	return filter{linalg.Copy(job, linalg.Rows(moments.power(scope, 0.1, -0.5), centre, centre+shape.Channels))}, nil
}

func (f filter) check(shape Shape) error {
	return linalg.CheckShape("a filter", f.weights, shape.Channels, shape.patchSize())
}

func (f filter) apply(dst []float64, shape Shape, pixels []float64) {
	patch := make([]float64, shape.patchSize())
	for y := range shape.Height {
		for x := range shape.Width {
			shape.patch(patch, pixels, y, x, 1)
			for channel := range shape.Channels {
				dst[(y*shape.Width+x)*shape.Channels+channel] = floats.Dot(linalg.Row(f.weights, channel), patch)
			}
		}
	}
}

// evenOutContrast divides each pixel, in place, by the contrast around it plus 0.3 of the mean contrast.
func (s Shape) evenOutContrast(pixels []float64) {
	contrasts := make([]float64, 0, s.Height*s.Width)
	for pixel := range slices.Chunk(pixels, s.Channels) {
		contrasts = append(contrasts, floats.Dot(pixel, pixel)/float64(s.Channels))
	}
	reach := max(math.Sqrt(float64(s.Height*s.Width))*3/32, 1.5)
	contrasts = blurredAndTransposed(blurredAndTransposed(contrasts, s.Width, reach), s.Height, reach)
	for k, variance := range contrasts {
		contrasts[k] = math.Sqrt(variance)
	}
	floor := cmp.Or(0.3*linalg.Mean(contrasts), 1)
	for k, contrast := range contrasts {
		floats.Scale(1/(contrast+floor), pixels[k*s.Channels:][:s.Channels])
	}
}

// blurredAndTransposed averages each line of this length under a Gaussian of this deviation.
func blurredAndTransposed(values []float64, length int, deviation float64) []float64 {
	radius, lines := int(3*deviation), len(values)/length
	bell, result := make([]float64, 2*radius+1), make([]float64, len(values))
	for k := range bell {
		offset := float64(k-radius) / deviation
		bell[k] = math.Exp(-offset * offset / 2)
	}
	for at := range length {
		from, to := max(at-radius, 0), min(at+radius+1, length)
		weights := bell[from-at+radius:][:to-from]
		total := floats.Sum(weights)
		for line := range lines {
			result[at*lines+line] = floats.Dot(weights, values[line*length:][from:to]) / total
		}
	}
	return result
}
