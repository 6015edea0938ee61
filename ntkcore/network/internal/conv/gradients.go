package conv

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
)

// Partials is an activation's dual at a pair of places with the variances p and q and the
// covariance c, and its derivatives. That of the Product in c is the Gain.
type Partials struct {
	Product, ProductByP    float64
	Gain, GainByP, GainByC float64
}

// Times returns them all multiplied by a factor.
func (d Partials) Times(factor float64) Partials {
	return Partials{factor * d.Product, factor * d.ProductByP, factor * d.Gain, factor * d.GainByP, factor * d.GainByC}
}

// Differentiator finds a kernel's gradients in the pixels, by going back through the layers.
// It holds each layer whole, in memory from its Job, and belongs to that Job's goroutine.
type Differentiator struct {
	job       *ntkcore.Job
	record    recordLayout
	channels  int
	output    Output
	entry     *tracing
	variances []*tracing // as in Kernel
}

// NewDifferentiator takes a model in float64.
func NewDifferentiator(job *ntkcore.Job, model Model, output Output) *Differentiator {
	d := &Differentiator{job: job, record: model.layOutRecord(), channels: model.Channels, output: output}
	d.entry = newTracing(job, model.Segments, d.record)
	for s, segment := range model.Segments {
		if segment.hasActivation() {
			d.variances = append(d.variances, newTracing(job, model.Segments[:s+1], d.record))
		}
	}
	return d
}

// A side is laid out as an image's record, with each place's variance as the first of its two numbers.
func (d *Differentiator) sides(x ntkcore.Data) ([][]float64, error) {
	sides := slices.Collect(slices.Chunk(d.job.Floats(x.Len()*d.record.size), d.record.size))
	pixels := x.Dense(d.job)
	for i, side := range sides {
		copy(side, pixels[i*d.record.pixels:][:d.record.pixels])
		for _, t := range d.variances {
			if _, err := t.forward(d.job.Context, d.channels, side, side, true); err != nil {
				return nil, err
			}
		}
	}
	return sides, nil
}

// addPair adds factor times the kernel's derivatives in the left side to slopes, and returns the kernel.
func (d *Differentiator) addPair(slopes, left, right []float64, factor float64) (float64, error) {
	result, err := d.entry.forward(d.job.Context, d.channels, left, right, false)
	if err != nil {
		return 0, err
	}
	var seed [2]float64
	seed[d.output] = factor
	return result[d.output], d.entry.backward(d.job.Context, d.channels, left, right, false, seed, slopes)
}

// finish passes the slopes in a side's variances on to its pixels, and writes those to dst.
func (d *Differentiator) finish(dst, slopes, side []float64) error {
	for _, t := range slices.Backward(d.variances) {
		if _, err := t.forward(d.job.Context, d.channels, side, side, true); err != nil {
			return err
		}
		if err := t.backward(d.job.Context, d.channels, side, side, true, [2]float64{}, slopes); err != nil {
			return err
		}
	}
	copy(dst, slopes[:d.record.pixels])
	clear(slopes)
	if floats.HasNaN(dst) {
		return errOverflow
	}
	return nil
}

// RowGradients is as for [ntkcore.Differentiable]. The coefficients of two rows lie stride apart.
func (d *Differentiator) RowGradients(x, y ntkcore.Data, coefficients []float64, stride int, dst []float64) (sum float64, err error) {
	lefts, err := d.sides(x)
	if err != nil {
		return 0, err
	}
	rights, err := d.sides(y)
	if err != nil {
		return 0, err
	}
	slopes := d.job.Floats(d.record.size)
	for i, left := range lefts {
		for j, right := range rights {
			factor := coefficients[i*stride+j]
			if factor == 0 {
				continue
			}
			value, err := d.addPair(slopes, left, right, factor)
			if err != nil {
				return 0, err
			}
			sum += factor * value
		}
		if err := d.finish(dst[i*d.record.pixels:][:d.record.pixels], slopes, left); err != nil {
			return 0, err
		}
	}
	return sum, nil
}

// DiagonalGradients is as for [ntkcore.Differentiable].
func (d *Differentiator) DiagonalGradients(x ntkcore.Data, dst []float64) error {
	sides, err := d.sides(x)
	if err != nil {
		return err
	}
	slopes := d.job.Floats(d.record.size)
	for i, side := range sides {
		const bothArguments = 2
		if _, err := d.addPair(slopes, side, side, bothArguments); err != nil {
			return err
		}
		if err := d.finish(dst[i*d.record.pixels:][:d.record.pixels], slopes, side); err != nil {
			return err
		}
	}
	return nil
}
