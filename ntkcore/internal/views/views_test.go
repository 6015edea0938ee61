package views

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

// walks returns random walks of one channel.
func walks(count, steps int) (all []signal) {
	for k := range count {
		changes := testkit.Normal(steps, 1, uint64(k)).RawMatrix().Data
		all = append(all, signal{floats.CumSum(changes, changes)})
	}
	return all
}

func TestWindowFeaturesGiveTheMeanKernelOfAllPairsOfWindows(t *testing.T) {
	job, signals := testkit.NewJob(t), walks(12, 80)
	b := bank{windows: windows{Channels: 1, Dilation: 2}}
	testkit.Must(0, b.fit(job, signals, 0))
	prepared := testkit.Must(prepareBanks(job, []bank{b}))[0]
	var features [][]float64
	var embedded []*mat.Dense
	for _, s := range signals {
		whole, own, window := make([]float64, landmarks), mat.NewDense(80, windowSteps+1, nil), make([]float64, windowSteps)
		testkit.Must(0, prepared.features(job, s, whole, make([]float64, quarters*quarterFeatures)))
		for step := range 80 {
			b.cut(window, s, step)
			b.embed(own.RawRowView(step), window)
		}
		features, embedded = append(features, whole), append(embedded, own)
	}
	var got, want []float64
	for i := range signals {
		for j := range i {
			got = append(got, floats.Dot(features[i], features[j]))
			want = append(want, mat.Sum(testkit.Must(ntkcore.Gram(t.Context(), windowKernel, embedded[i], embedded[j])))/(80*80))
		}
	}
	testkit.CheckClose(t, "kernel", got, want, 0.02) // the error of 128 landmarks
	if correlation := stat.Correlation(got, want, nil); correlation < 0.98 {
		t.Errorf("the two kernels correlate at %g", correlation)
	}
}

func TestSummariesOfAChannel(t *testing.T) {
	nan := math.NaN()
	gappy := []float64{nan, 1, nan, nan, 4, nan}
	fillGaps(gappy)
	testkit.CheckClose(t, "gaps", gappy, []float64{1, 1, 2, 3, 4, 4}, 1e-15)

	resampled := make([]float64, 2)
	writeResampled(resampled, []float64{3, 6, 12})
	testkit.CheckClose(t, "resampled", resampled, []float64{4, 10}, 1e-15)

	quantiles, falling := make([]float64, quantileCount), floats.Span(make([]float64, 33), 32, 0)
	writeQuantiles(quantiles, falling)
	testkit.CheckClose(t, "quantiles", quantiles[:17], floats.Span(make([]float64, 17), 0, 32), 1e-15)
	testkit.CheckClose(t, "those of the last eighth", quantiles[quantileCount-3:], []float64{0, 2, 4}, 1e-15)

	for _, steps := range []int{60, 250} { // a frequency has its bin at any length
		wave, amplitudes := make([]float64, steps), make([]float64, 51)
		for step := range wave {
			wave[step] = math.Sin(2 * math.Pi * 0.2 * float64(step))
		}
		if writeSpectrum(amplitudes, wave); floats.MaxIdx(amplitudes) != 20 {
			t.Errorf("the peak of %d steps is at %d", steps, floats.MaxIdx(amplitudes))
		}
	}
}

// smoothImages returns images whose neighbouring pixels are alike.
func smoothImages(count int, shape Shape) Images {
	pixels := testkit.Normal(count, shape.size(), 0)
	for i := range count {
		row := pixels.RawRowView(i)
		copy(row, blurredAndTransposed(blurredAndTransposed(row, shape.Width, 0.8), shape.Height, 0.8))
	}
	return Images{shape, testkit.Must(dataset.Of(pixels))}
}

func TestTheFilterDecorrelatesNeighbours(t *testing.T) {
	job, x := testkit.NewJob(t), smoothImages(10, Shape{24, 24, 1})
	whitened := make([]float64, x.size())
	testkit.Must(fitFilter(job, x.Shape, linalg.Shaped(10, x.size(), x.Pixels.Dense(job)), 0)).apply(whitened, x.Shape, x.at(0))
	neighbours := func(pixels []float64) float64 { return stat.Correlation(pixels[1:], pixels[:len(pixels)-1], nil) }
	if before, after := neighbours(x.at(0)), neighbours(whitened); before < 0.55 || math.Abs(after) > 0.35 {
		t.Errorf("neighbours correlate at %g before, and at %g after", before, after)
	}
}

func TestOnlyTheViewsWithMirrorImagesIgnoreMirroring(t *testing.T) {
	job, x := testkit.NewJob(t), smoothImages(6, Shape{7, 6, 1})
	fitted := testkit.Must(x.Fit(job, job, Setting{}))
	mirrorImages := mat.DenseCopyOf(x.Pixels)
	for line := range slices.Chunk(mirrorImages.RawMatrix().Data, x.Width) {
		slices.Reverse(line)
	}
	mirrored := testkit.Must(fitted.Encoder.Encode(job, Images{x.Shape, testkit.Must(dataset.Of(mirrorImages))}))
	v, own, other := fitted.Encoder.(*imageEncoder).views(), mat.Row(nil, 0, fitted.Rows), mat.Row(nil, 0, mirrored)
	for view, isAlike := range map[blend.View]bool{v.regions: true, v.global: true, v.first: false, v.second: false} {
		if distance := floats.Distance(in(own, view), in(other, view), 2); distance < 1e-3 != isAlike {
			t.Errorf("in the view %v, an image lies %g from its mirror image", view, distance)
		}
	}
}

func TestEachGridCoarsensToOneWhosePlacesAllHaveSources(t *testing.T) {
	for _, fine := range []grid{{1, 1}, {1, 4096}, {4096, 1}, {2, 3}, {28, 28}, {8, 128}, {64, 64}} {
		coarse := fine.coarsened(8)
		links := fine.poolTo(coarse)
		testkit.CheckClose(t, "the weights' sum", []float64{floats.Sum(links.Weights)}, []float64{float64(coarse.places())}, 1e-9)
		if isUsed := slices.Compact(slices.Sorted(slices.Values(links.Sources))); coarse.places() > 64 || len(isUsed) != fine.places() {
			t.Errorf("%v becomes %v, from %d of its places", fine, coarse, len(isUsed))
		}
	}
}
