package conv

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
	"fastntk/ntkcore/network/internal/duals"
)

// Images holds the record of each of some images. A record has scalars: the pixels, the length of
// a series or 0, and the numbers of each map in turn. Another such list follows for each tangent.
type Images struct {
	size    int
	records []float64
	reach   float64 // of any series
}

// Len returns their number.
func (m Images) Len() int { return len(m.records) / m.size }

// Slice returns the images from first up to end.
func (m Images) Slice(first, end int) Images {
	return Images{m.size, m.records[first*m.size : end*m.size], m.reach}
}

func (m Images) record(i int) []float64 { return m.records[i*m.size:][:m.size] }

// panel returns the images that share the lanes, from the first on.
func (m Images) panel(first, lanes int) Images { return m.Slice(first, min(first+lanes, m.Len())) }

// Prepare copies the rows of x, which are flattened images, and fills in their records.
func (k *Kernel) Prepare(job *ntkcore.Job, x ntkcore.Data) (images Images, err error) {
	images = Images{size: k.layers() * k.size, records: job.Floats(x.Len() * k.layers() * k.size), reach: 1}
	if err := k.copyPixels(job, x, images); err != nil || len(k.own) == 0 {
		return images, err
	}
	images.reach, err = duals.Reach(func(reach float64) (float64, error) { return k.observe(job, images, reach) })
	return images, err
}

func (k *Kernel) copyPixels(job *ntkcore.Job, x ntkcore.Data, images Images) error {
	leastPixel := 1e-140
	if k.model.Precision.Single {
		leastPixel = 1e-13
	}
	return job.Parallel(x.Len(), 16, func(first, end int) error {
		for i := first; i < end; i++ {
			record := images.record(i)
			x.Expand(record[:x.Features()], i)
			pixels, length, steps := record[:k.pixels], record[k.pixels], k.pixels/k.model.Channels
			if k.model.Shortest > 0 {
				if !(length >= float64(k.model.Shortest) && length <= float64(steps) && length == math.Floor(length)) {
					return fault.Invalid("sequence %d has a length of %g, but this network takes from %d to %d steps", i, length, k.model.Shortest, steps)
				}
				clear(pixels[int(length)*k.model.Channels:])
			}
			switch largest := floats.Norm(pixels, math.Inf(1)); {
			case floats.HasNaN(pixels) || math.IsInf(largest, 0):
				return fault.Invalid("row %d contains NaN or infinity; impute or drop such values", i)
			case largest > 0 && largest < leastPixel:
				return fault.Invalid("row %d has no value above %g, whose square underflows; scale the pixels to about 1", i, largest)
			}
			floats.Scale(k.pixelScale(), pixels)
			for at, value := range record[:k.pixels+1] {
				record[at] = k.model.Precision.Scalar(value)
			}
		}
		return nil
	})
}

// pixelScale makes Σ start as a mean over the channels.
func (k *Kernel) pixelScale() float64 { return 1 / math.Sqrt(float64(k.model.Channels)) }

// observe runs each image against itself, which fills in each map's numbers just before they are needed.
// It returns the largest variance that enters a series.
func (k *Kernel) observe(job *ntkcore.Job, images Images, reach float64) (float64, error) {
	job = job.Scope()
	defer job.Release()
	l, err := k.newLoading(job, reach)
	if err != nil {
		return 0, err
	}
	lanes := k.model.Precision.Lanes()
	count := tile.Count(images.Len(), lanes)
	threads := count
	if len(k.own) == 1 && len(k.own[0].stages) == 1 && k.own[0].values < 16*k.size { // that is little work
		threads = min(count, l.affordablePanels())
	}
	team, err := l.newTeam(job.Context, job, job.Options, threads, k.own...)
	if err != nil {
		return 0, err
	}
	panels, largest := l.newPanels(job, len(team.members)), make([]float64, len(team.members)+1)
	err = team.run(count, func(member, number int) error {
		panel, own := panels[member], images.panel(number*lanes, lanes)
		k.interleave(panel, own, k.pixels+1)
		for _, w := range team.members[member] {
			if err := w.run(simd.Sides{X: panel, Z: panel, Paired: true}); err != nil {
				return err
			}
			ofSeries, err := w.checkVariances()
			if largest[member] = max(largest[member], ofSeries); err != nil {
				return err
			}
		}
		k.model.Precision.Deinterleave(slices.Collect(slices.Chunk(own.records, own.size)), panel[:own.size*simd.Cell])
		return nil
	})
	return slices.Max(largest), err
}

// checkVariances follows a run that has observed them. It returns the largest that has entered a series.
func (w *worker) checkVariances() (ofSeries float64, err error) {
	for index, variances := range w.variances {
		for _, variance := range variances {
			activation := w.sites[index].(*Activation)
			if err := activation.CheckVariances(variance); err != nil {
				return 0, err
			}
			if activation.Dual.Closed == nil {
				ofSeries = max(ofSeries, variance)
			}
		}
	}
	return ofSeries, nil
}

// interleave puts this many scalars of each image's record in the lanes of a panel.
func (k *Kernel) interleave(panel []float64, images Images, scalars int) {
	k.model.Precision.Interleave(panel[:scalars*simd.Cell], slices.Collect(slices.Chunk(images.records, images.size)))
}
