package conv

import (
	"context"
	"math"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Kernel is a Model with its plans. It is safe for concurrent use.
type Kernel struct {
	model        Model
	sites        []Map
	pixels, size int // of a record, without tangents
	entry        *plan
	// An image's numbers in a segment need its own pooled pairs of places, and so its
	// numbers in the segments before. Each of these plans ends at a segment that has some.
	own []*plan
}

// Compile plans the work. The model's maps belong to the kernel from then on.
func Compile(model Model) *Kernel {
	k := &Kernel{model: model, pixels: model.Segments[0].Places.Count() * model.Channels}
	k.size = k.pixels + 1
	for s, segment := range model.Segments {
		before := k.size
		for at, step := range segment.Steps {
			for _, m := range step.Maps {
				*m.at() = site{len(k.sites), k.size, segment.placesOf(at + 1).Count()}
				k.sites, k.size = append(k.sites, m), k.size+m.numbers()
				if scaling, ok := m.(*Scaling); ok {
					scaling.dual = model.Precision.Norm(0)
				}
			}
		}
		if k.size > before {
			k.own = append(k.own, newPlan(model.Segments[:s+1], true))
		}
	}
	k.entry = newPlan(model.Segments, false)
	return k
}

// layers returns the number of its outputs: the kernel, and its tangents.
func (k *Kernel) layers() int { return 1 + k.model.Tangents }

// Values returns how many pairs of places one entry takes, summed over the layers.
func (k *Kernel) Values() int { return k.entry.values }

// Features returns the length of a row.
func (k *Kernel) Features() int { return k.pixels + min(k.model.Shortest, 1) }

var errOverflow = fault.Invalid("the kernel overflows; rescale the pixels, lower weight_std, or use float64")

// value returns one lane of one of a worker's results.
func (w *worker) value(layer, lane int) (float64, error) {
	value := w.lanes.Get(w.result[layer*simd.Pair+int(w.model.Output)*simd.Cell:], lane)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, errOverflow
	}
	return value, nil
}

// fillsLanesBetter reports whether so many rows waste fewer lanes than so many columns.
func fillsLanesBetter(rows, columns, lanes int) bool {
	return rows*tile.Count(columns, lanes) > columns*tile.Count(rows, lanes)
}

// fill writes the kernel between x and z, and any tangents, each as a whole matrix.
// If they are the same images, symmetric halves the work. The job supplies memory.
func (l *loading) fill(ctx context.Context, job *ntkcore.Job, o ntkcore.Options, x, z Images, symmetric bool, dst [][]float64) error {
	if x.Len() == 0 || z.Len() == 0 {
		return nil
	}
	lanes := l.model.Precision.Lanes()
	f := filling{x, z, symmetric, dst, z.Len(), 1}
	if fillsLanesBetter(x.Len(), z.Len(), lanes) {
		f = filling{z, x, symmetric, dst, 1, z.Len()}
	}
	job = job.Scope()
	defer job.Release()
	rows, count := f.x.Len(), tile.Count(f.z.Len(), lanes)
	team, err := l.newTeam(ctx, job, o, rows*count, l.entry)
	if err != nil {
		return err
	}
	// The threads share a few panels at a time, which for large images are most of the memory.
	panels := l.newPanels(job, min(max(l.affordablePanels(), tile.Count(len(team.members), rows)), count))
	for first := 0; first < count; first += len(panels) {
		loaded := min(len(panels), count-first)
		err := team.run(loaded, func(member, at int) error {
			team.members[member][0].load(panels[at], f.z.panel((first+at)*lanes, lanes))
			return nil
		})
		if err != nil {
			return err
		}
		err = team.run(rows*loaded, func(member, task int) error {
			return f.row(team.members[member][0], task%rows, (first+task/rows)*lanes, panels[task/rows])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// filling is a call of fill, in which z is the side that goes into the lanes.
type filling struct {
	x, z                Images
	symmetric           bool
	outputs             [][]float64
	rowStep, columnStep int
}

// row writes the entries of image i of x with the panel of z that starts at image first.
func (f filling) row(w *worker, i, first int, panel []float64) error {
	end := min(first+w.lanes.Lanes(), f.z.Len())
	if f.symmetric {
		end = min(end, i+1)
	}
	if end <= first {
		return nil
	}
	if err := w.run(simd.Sides{X: w.loadOne(f.x.record(i)), Z: panel}); err != nil {
		return err
	}
	for layer, values := range f.outputs {
		for j := first; j < end; j++ {
			value, err := w.value(layer, j-first)
			if err != nil {
				return err
			}
			values[i*f.rowStep+j*f.columnStep] = value
			if f.symmetric {
				values[j*f.rowStep+i*f.columnStep] = value
			}
		}
	}
	return nil
}

// diagonal writes the kernel of each image with itself.
func (l *loading) diagonal(ctx context.Context, job *ntkcore.Job, o ntkcore.Options, x Images, dst []float64) error {
	job = job.Scope()
	defer job.Release()
	lanes := l.model.Precision.Lanes()
	count := tile.Count(x.Len(), lanes)
	team, err := l.newTeam(ctx, job, o, count, l.entry)
	if err != nil {
		return err
	}
	panels := l.newPanels(job, len(team.members))
	return team.run(count, func(member, number int) (err error) {
		panel, w, own := panels[member], team.members[member][0], x.panel(number*lanes, lanes)
		w.load(panel, own)
		err = w.run(simd.Sides{X: panel, Z: panel, Paired: true})
		for lane := 0; lane < own.Len() && err == nil; lane++ {
			dst[number*lanes+lane], err = w.value(0, lane)
		}
		return err
	})
}
