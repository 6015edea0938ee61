package views

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/layerwise"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/robust"
)

// The limits of an image.
const (
	MostPixels   = 64 * 64
	MostChannels = 256
)

// Shape is that of an image.
type Shape struct {
	Height   int `json:"height"`
	Width    int `json:"width"`
	Channels int `json:"channels"`
}

func (s Shape) size() int { return s.Height * s.Width * s.Channels }

func (s Shape) check() error {
	if min(s.Height, s.Width, s.Channels) < 1 || s.Height > MostPixels/s.Width || s.Channels > MostChannels {
		return fault.Invalid("an image needs 1 to %d pixels and 1 to %d channels, not the shape %d × %d × %d; scale it down",
			MostPixels, MostChannels, s.Height, s.Width, s.Channels)
	}
	return nil
}

// Images are images of one shape, each a row with the channels last.
type Images struct {
	Shape
	Pixels ntkcore.Data
}

// Len implements [Items].
func (x Images) Len() int { return x.Pixels.Len() }

// Check implements [Items].
func (x Images) Check() error {
	if err := x.Shape.check(); err != nil {
		return err
	}
	if x.Pixels.Features() != x.size() {
		return fault.Invalid("each row has %d values, but an image of %d × %d × %d has %d", x.Pixels.Features(), x.Height, x.Width, x.Channels, x.size())
	}
	if i := x.Pixels.FirstRowWith(func(value float64) bool { return !(math.Abs(value) <= 1e300) }); i >= 0 {
		return fault.Invalid("image %d contains NaN or infinity; fill those pixels, or drop the image", i)
	}
	return nil
}

func (x Images) at(i int) []float64 {
	pixels := make([]float64, x.size())
	x.Pixels.Expand(pixels, i)
	return pixels
}

// Take implements [Items].
func (x Images) Take(job *ntkcore.Job, positions []int) Items {
	return Images{x.Shape, x.Pixels.Take(job, positions)}
}

func (x Images) hash(i int) uint64 { return mixAll(0, x.at(i)) }

// imageEncoder gives each image its pixels, its colours, and the features of a network.
type imageEncoder struct {
	Shape
	scale     gaussian.Scale // of the channels
	contrast  float64        // of the fitted images, on that scale
	whitening filter
	network   imageNetwork
	scaling   scaling
}

type imageViews struct {
	pixels, colours blend.View
	networkViews
	features int
}

func (e *imageEncoder) views() (v imageViews) {
	var l layout
	v.pixels, v.colours = l.next(e.size()), l.next(colourMeasures*e.Channels)
	v.networkViews = e.network.views(&l)
	v.features = l.features
	return v
}

func (e *imageEncoder) Features() int { return e.views().features }

// Fit implements [Items].
func (x Images) Fit(job, scope *ntkcore.Job, setting Setting) (Fitted, error) {
	const sampleImages = 200
	e := &imageEncoder{Shape: x.Shape, scale: channelScale(job, x.Channels, x.Len(), x.at), network: newImageNetwork(x.Shape)}
	e.contrast = e.contrastOf(x)
	sample := linalg.New(scope, min(x.Len(), sampleImages), x.size())
	for i := range sample.Rows {
		copy(linalg.Row(sample, i), withUnitContrast(e.standardized(x, i)))
	}
	var err error
	if e.whitening, err = fitFilter(job, x.Shape, sample, setting.Seed); err != nil {
		return Fitted{}, err
	}
	whitened, err := e.whitened(scope, x)
	if err == nil {
		err = e.network.fit(job, whitened, setting.Seed)
	}
	if err != nil {
		return Fitted{}, err
	}
	rows, err := e.unscaled(scope, x, whitened)
	if err != nil {
		return Fitted{}, err
	}
	v := e.views()
	e.scaling = fitScaling(job, rows, []block{{View: v.pixels}, {v.colours, true}, {View: v.first}, {View: v.second}, {View: v.regions}, {View: v.global}})
	return Fitted{e, e.scaling.apply(rows), v.kernel(alignment(sample))}, nil
}

// alignment returns the mean correlation of two images of unit contrast: about 0.05 for photographs, and 0.35 for centred objects.
func alignment(images linalg.Matrix) float64 {
	sums, n := linalg.ColumnSums(images), float64(images.Rows)
	return max((floats.Dot(sums, sums)-linalg.Inner(images, images))/(max(n*(n-1), 1)*float64(images.Cols)), 0)
}

// kernel returns the blend. Photographs are likely to want the pool and the mirror, and aligned objects their places.
func (v imageViews) kernel(alignment float64) *blend.Kernel {
	aligned := min(alignment, 0.4)
	return &blend.Kernel{IsOpen: true, Constant: 1, Sources: []blend.Source{
		linearSource("pooled, with mirror images", v.global, 0.3*(1-2*aligned)),
		linearSource("by region, with mirror images", v.regions, 1-2*aligned),
		denseSource("by region", v.second, 0.5, 0.2+aligned),
		denseSource("flattened", v.first, 0.5, 0.05+3*aligned),
		denseSource("dense", v.pixels, 1, 0.04+aligned/2),
		denseSource("colours", v.colours, 1, 0.025),
	}}
}

// standardized returns image i, with each channel on the fitted scale.
func (e *imageEncoder) standardized(x Images, i int) []float64 {
	pixels := x.at(i)
	standardize(e.scale, linalg.Shaped(e.Height*e.Width, e.Channels, pixels))
	return pixels
}

// withUnitContrast gives an image the mean 0 and the deviation 1, in place. A uniform one becomes 0.
func withUnitContrast(pixels []float64) []float64 {
	const rounding = 1e-12
	mean, deviation := stat.PopMeanStdDev(pixels, nil)
	floats.AddConst(-mean, pixels)
	if !(deviation > rounding*math.Abs(mean)) {
		deviation = math.Inf(1)
	}
	floats.Scale(1/deviation, pixels)
	return pixels
}

// whitened returns the network's input, an image in each row.
func (e *imageEncoder) whitened(job *ntkcore.Job, x Images) (linalg.Matrix, error) {
	images := linalg.New(job, x.Len(), e.size())
	return images, job.ForEach(x.Len(), 4, func(i int) {
		e.whitening.apply(linalg.Row(images, i), e.Shape, withUnitContrast(e.standardized(x, i)))
		e.evenOutContrast(linalg.Row(images, i))
	})
}

func (e *imageEncoder) unscaled(job *ntkcore.Job, x Images, whitened linalg.Matrix) (linalg.Matrix, error) {
	v := e.views()
	rows := linalg.New(job, x.Len(), v.features)
	err := job.ForEach(x.Len(), 16, func(i int) {
		row, pixels := linalg.Row(rows, i), e.standardized(x, i)
		copy(in(row, v.pixels), pixels)
		e.writeColours(in(row, v.colours), pixels)
	})
	return rows, cmp.Or(err, e.network.write(job, rows, v.networkViews, whitened))
}

// colourMeasures is how many numbers writeColours gives for a channel.
const colourMeasures = 2

// writeColours writes each channel's mean and deviation, which whitening hides.
func (s Shape) writeColours(dst, pixels []float64) {
	places := mat.NewDense(s.Height*s.Width, s.Channels, pixels)
	for channel := range s.Channels {
		dst[colourMeasures*channel], dst[colourMeasures*channel+1] = stat.PopMeanStdDev(mat.Col(nil, channel, places), nil)
	}
}

func (e *imageEncoder) Encode(job *ntkcore.Job, items Items) (ntkcore.Data, error) {
	x, scope := items.(Images), job.Scope()
	defer scope.Release()
	whitened, err := e.whitened(scope, x)
	if err != nil {
		return ntkcore.Data{}, err
	}
	rows, err := e.unscaled(job, x, whitened)
	return e.scaling.apply(rows), err
}

func (e *imageEncoder) Inspect(job *ntkcore.Job, items Items) error {
	const factor = 40
	x, areImages := items.(Images)
	if !areImages || x.Shape != e.Shape {
		return fault.Invalid("the model was fitted to images of %d × %d pixels with %d channels; pass such images", e.Height, e.Width, e.Channels)
	}
	warnOfOtherUnit(job, "images", e.contrastOf(x), e.contrast, factor)
	return nil
}

// contrastOf returns the mean difference between neighbouring pixels, in a sample of the images.
func (e *imageEncoder) contrastOf(x Images) (contrast float64) {
	const sampleImages = 50
	count := min(x.Len(), sampleImages)
	for k := range count {
		pixels := e.standardized(x, robust.SpreadOut(k, count, x.Len()))
		contrast += floats.Distance(pixels[e.Channels:], pixels[:len(pixels)-e.Channels], 1) / float64(count*len(pixels))
	}
	return contrast
}

type imageRecord struct {
	Shape
	Scale     gaussian.Scale   `json:"scale"`
	Contrast  float64          `json:"contrast"`
	Whitening *modelfile.Ref   `json:"whitening"`
	Network   layerwise.Record `json:"network"`
	Scaling   scalingRecord    `json:"scaling"`
}

func (e *imageEncoder) Describe(w *modelfile.Writer) Record {
	return Record{Images: &imageRecord{e.Shape, e.scale, e.contrast, w.Matrix(e.whitening.weights), e.network.layers.Describe(w), e.scaling.describe(w)}}
}

func (r *imageRecord) open(in *modelfile.Reader) Encoder {
	if in.Keep(r.Shape.check()); in.Err() != nil {
		return nil
	}
	e := &imageEncoder{Shape: r.Shape, scale: r.Scale, contrast: r.Contrast, whitening: filter{in.Matrix(r.Whitening)}, network: newImageNetwork(r.Shape)}
	if e.network.layers.Open(in, r.Network); in.Err() != nil {
		return nil
	}
	e.scaling = r.Scaling.open(in, e.Features())
	in.Keep(cmp.Or(e.scale.Check(e.Channels), e.whitening.check(e.Shape)))
	return e
}
