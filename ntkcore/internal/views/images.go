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
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/robust"
	"fastntk/ntkcore/internal/tile"
	"fastntk/ntkcore/network"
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

// stride is that of the first convolution. With 2, an entry is ten times cheaper, and only small images lose by it.
func (s Shape) stride() int {
	if s.Height*s.Width > 16*16 {
		return 2
	}
	return 1
}

// padded returns the shape that the stride and two pools divide.
func (s Shape) padded() Shape {
	return Shape{tile.Pad(s.Height, 4*s.stride()), tile.Pad(s.Width, 4*s.stride()), s.Channels}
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

// imageEncoder gives each image four views: strongly whitened, mildly whitened, as it is, and its colours.
type imageEncoder struct {
	Shape
	scale        gaussian.Scale // of the channels
	contrast     float64        // of the fitted images, on that scale
	strong, mild filter
	scaling      scaling
}

func (e *imageEncoder) views() (strong, mild, plain, colours blend.View) {
	var l layout
	return l.next(e.padded().size()), l.next(e.padded().size()), l.next(e.size()), l.next(colourMeasures * e.Channels)
}

func (e *imageEncoder) Features() int {
	_, _, _, last := e.views()
	return last.First + last.Features
}

// Fit implements [Items].
func (x Images) Fit(job *ntkcore.Job, used []int, setting Setting) (Fitted, error) {
	const sampleImages = 200
	used = distinct(job, used, x.at)
	e := &imageEncoder{Shape: x.Shape, scale: channelScale(job, x.Channels, used, x.at)}
	e.contrast = e.contrastOf(x, used)
	sample := linalg.New(job, min(len(used), sampleImages), x.size())
	for k := range sample.Rows {
		copy(linalg.Row(sample, k), withUnitContrast(e.standardized(x, used[k])))
	}
	var err error
	if e.strong, e.mild, err = fitFilters(job, x.Shape, sample, setting.Seed); err != nil {
		return Fitted{}, err
	}
	rows, err := e.unscaled(job, x, 0, x.Len())
	if err != nil {
		return Fitted{}, err
	}
	_, _, plain, colours := e.views()
	e.scaling = fitScaling(job, rows, used, []block{{View: plain}, {colours, true}})
	return Fitted{e, e.scaling.apply(rows), e.kernel(alignment(sample))}, nil
}

// alignment returns the mean correlation of two images of unit contrast: about 0.05 for photographs, and 0.35 for centred objects.
func alignment(images linalg.Matrix) float64 {
	sums, n := linalg.ColumnSums(images), float64(images.Rows)
	return max((floats.Dot(sums, sums)-linalg.Inner(images, images))/(max(n*(n-1), 1)*float64(images.Cols)), 0)
}

// kernel returns the blend. Photographs are likely to want the pool and the mirror, and aligned objects their places.
func (e *imageEncoder) kernel(alignment float64) *blend.Kernel {
	shape := e.padded()
	// A window of 2 + stride is padded equally on both sides, so mirroring both images changes no entry.
	first := network.Conv{Window: network.Square(2 + e.stride()), Stride: network.Square(e.stride()), Activation: network.Activation{Kind: network.ReLU}}
	conv := network.Conv{Window: network.Square(3), Activation: first.Activation}
	pool := network.AvgPool{Window: network.Square(2)}
	ntk := func(layers ...network.SerialLayer) ntkcore.Function {
		return network.Serial{Shape: []int{shape.Height, shape.Width, shape.Channels}, Layers: layers, WeightStd: math.Sqrt2, Float32: true}.NTK()
	}
	strong, mild, plain, colours := e.views()
	aligned := min(alignment, 0.4)
	return &blend.Kernel{IsOpen: true, Constant: 1, Sources: []blend.Source{
		{
			Kernel: ntk(first, conv, pool, conv, pool, conv, network.GlobalAvgPool{}), View: strong, Mirror: blend.Mirror{Width: shape.Width, Channels: shape.Channels},
			Parts: []blend.Part{{Name: "pooled", Form: blend.Normalized, Share: 0.2}, {Name: "pooled, with mirror images", Form: blend.Mirrored, Share: 1 - 2*aligned}},
		},
		{Kernel: ntk(first, conv, pool, conv, network.Flatten{}), View: mild, Parts: []blend.Part{{Name: "flattened", Form: blend.Normalized, Share: 0.05 + 4*aligned}}},
		denseSource("dense", plain, 1, 0.03+aligned/2),
		denseSource("colours", colours, 1, 0.015),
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

func (e *imageEncoder) unscaled(job *ntkcore.Job, x Images, first, end int) (linalg.Matrix, error) {
	rows := linalg.New(job, end-first, e.Features())
	strong, mild, plain, colours := e.views()
	return rows, job.ForEach(rows.Rows, 4, func(k int) {
		row, pixels := linalg.Row(rows, k), e.standardized(x, first+k)
		copy(in(row, plain), pixels)
		e.writeColours(in(row, colours), pixels)
		withUnitContrast(pixels)
		e.pad(in(row, strong), e.withEvenContrast(e.strong.apply(e.Shape, pixels)))
		e.pad(in(row, mild), e.withEvenContrast(e.mild.apply(e.Shape, pixels)))
	})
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

// pad puts an image in the middle of zeros.
func (s Shape) pad(dst, pixels []float64) {
	padded, line := s.padded(), s.Width*s.Channels
	top, left := (padded.Height-s.Height)/2, (padded.Width-s.Width)/2
	for y := range s.Height {
		copy(dst[((top+y)*padded.Width+left)*s.Channels:], pixels[y*line:][:line])
	}
}

func (e *imageEncoder) Encode(job *ntkcore.Job, items Items, first, end int) (ntkcore.Data, error) {
	rows, err := e.unscaled(job, items.(Images), first, end)
	return e.scaling.apply(rows), err
}

func (e *imageEncoder) Inspect(job *ntkcore.Job, items Items) error {
	const factor = 40
	x, areImages := items.(Images)
	if !areImages || x.Shape != e.Shape {
		return fault.Invalid("the model was fitted to images of %d × %d pixels with %d channels; pass such images", e.Height, e.Width, e.Channels)
	}
	warnOfOtherUnit(job, "images", e.contrastOf(x, job.Sequence(x.Len())), e.contrast, factor)
	return nil
}

// contrastOf returns the mean difference between neighbouring pixels, in a sample of the images at some positions.
func (e *imageEncoder) contrastOf(x Images, positions []int) (contrast float64) {
	const sampleImages = 50
	count := min(len(positions), sampleImages)
	for k := range count {
		pixels := e.standardized(x, positions[robust.SpreadOut(k, count, len(positions))])
		contrast += floats.Distance(pixels[e.Channels:], pixels[:len(pixels)-e.Channels], 1) / float64(count*len(pixels))
	}
	return contrast
}

type imageRecord struct {
	Shape
	Scale    gaussian.Scale `json:"scale"`
	Contrast float64        `json:"contrast"`
	Strong   *modelfile.Ref `json:"strong_filter"`
	Mild     *modelfile.Ref `json:"mild_filter"`
	Scaling  scalingRecord  `json:"scaling"`
}

func (e *imageEncoder) Describe(w *modelfile.Writer) Record {
	return Record{Images: &imageRecord{e.Shape, e.scale, e.contrast, w.Matrix(e.strong.weights), w.Matrix(e.mild.weights), e.scaling.describe(w)}}
}

func (r *imageRecord) open(in *modelfile.Reader) Encoder {
	if in.Keep(r.Shape.check()); in.Err() != nil {
		return nil
	}
	e := &imageEncoder{Shape: r.Shape, scale: r.Scale, contrast: r.Contrast, strong: filter{in.Matrix(r.Strong)}, mild: filter{in.Matrix(r.Mild)}}
	e.scaling = r.Scaling.open(in, e.Features())
	in.Keep(cmp.Or(e.scale.Check(e.Channels), e.strong.check(e.Shape), e.mild.check(e.Shape)))
	return e
}
