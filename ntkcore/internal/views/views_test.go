package views

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"fastntk/ntkcore"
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

func TestTheStrongFilterDecorrelatesNeighbours(t *testing.T) {
	job, x := testkit.NewJob(t), smoothImages(10, Shape{24, 24, 1})
	strong, _, err := fitFilters(job, x.Shape, linalg.Shaped(10, x.size(), x.Pixels.Dense(job)), 0)
	neighbours := func(pixels []float64) float64 { return stat.Correlation(pixels[1:], pixels[:len(pixels)-1], nil) }
	before, after := neighbours(x.at(0)), neighbours(testkit.Must(strong, err).apply(x.Shape, x.at(0)))
	if before < 0.55 || math.Abs(after) > 0.35 {
		t.Errorf("neighbours correlate at %g before, and at %g after", before, after)
	}
}

func TestTheMirroredKernelIsACovarianceThatIgnoresMirroring(t *testing.T) {
	for _, shape := range []Shape{{7, 6, 1}, {18, 20, 1}} { // of either stride
		job, x := testkit.NewJob(t), smoothImages(6, shape)
		fitted := testkit.Must(x.Fit(job, job.Sequence(6), Setting{}))
		kernel := fitted.Kernel.Closed([]float64{0, 1, 0, 0, 0}, make([]float64, 5))
		mirrorImages := mat.DenseCopyOf(fitted.Rows)
		for i := range 6 {
			for line := range slices.Chunk(in(mirrorImages.RawRowView(i), kernel.Sources[0].View), shape.padded().Width) {
				slices.Reverse(line)
			}
		}
		want := testkit.Must(ntkcore.Gram(t.Context(), kernel, fitted.Rows, nil))
		for _, got := range []*mat.Dense{
			testkit.Must(ntkcore.Gram(t.Context(), kernel, mirrorImages, fitted.Rows)),
			testkit.Must(ntkcore.Gram(t.Context(), kernel, mirrorImages, nil)),
		} {
			testkit.CheckClose(t, "entries", got.RawMatrix().Data, want.RawMatrix().Data, 1e-4) // float32
		}
	}
}
