package conv

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Kernel is a Model with its plans. It is safe for concurrent use.
type Kernel struct {
	model  Model
	record recordLayout
	entry  *plan
	// An image's variances in a segment need its own pooled pairs of places, and so the
	// variances in the segments before. Each of these plans ends at a segment with an activation.
	variances []*plan
}

// Compile plans the work.
func Compile(model Model) *Kernel {
	k := &Kernel{model: model, record: model.layOutRecord()}
	k.entry = newPlan(model.Segments, k.record)
	for s, segment := range model.Segments {
		if segment.hasActivation() {
			k.variances = append(k.variances, newPlan(model.Segments[:s+1], k.record))
		}
	}
	return k
}

// Values returns how many pairs of places one entry takes, summed over the layers.
func (k *Kernel) Values() int { return k.entry.values }

// Features returns the length of a flattened image.
func (k *Kernel) Features() int { return k.record.pixels }

// Images holds the record of each of some images.
type Images struct {
	size    int
	records []float64
}

// Len returns their number.
func (m Images) Len() int { return len(m.records) / m.size }

// Slice returns the images from first up to end.
func (m Images) Slice(first, end int) Images {
	return Images{m.size, m.records[first*m.size : end*m.size]}
}

func (m Images) record(i int) []float64 { return m.records[i*m.size:][:m.size] }

// Prepare copies the rows of x, which are flattened images, and finds their variances.
func (k *Kernel) Prepare(job *ntkcore.Job, x ntkcore.Data) (Images, error) {
	images := Images{k.record.size, job.Floats(x.Len() * k.record.size)}
	if err := k.copyPixels(job, x, images); err != nil || len(k.variances) == 0 {
		return images, err
	}
	job = job.Scope()
	defer job.Release()
	count := tile.Count(x.Len(), k.model.Precision.Lanes())
	threads := count
	if len(k.variances) == 1 && len(k.variances[0].stages) == 1 { // before any pool, variances are little work
		threads = min(count, k.affordablePanels())
	}
	team, err := k.newTeam(job.Context, job, job.Options, threads, k.variances...)
	if err != nil {
		return Images{}, err
	}
	panels := k.newPanels(job, len(team.members))
	return images, team.run(count, func(member, number int) error {
		own := k.load(panels[member], images, number, k.record.pixels)
		for _, w := range team.members[member] {
			if err := k.recordVariances(w, panels[member], own); err != nil {
				return err
			}
		}
		return nil
	})
}

func (k *Kernel) copyPixels(job *ntkcore.Job, x ntkcore.Data, images Images) error {
	scale := 1 / math.Sqrt(float64(k.model.Channels))
	leastPixel := 1e-140
	if k.model.Precision.Single {
		leastPixel = 1e-13
	}
	return job.Parallel(x.Len(), 16, func(first, end int) error {
		scratch := x.Scratch()
		for i := first; i < end; i++ {
			record := images.record(i)
			values, columns := x.Row(i, scratch)
			if largest := floats.Norm(values, math.Inf(1)); largest > 0 && largest < leastPixel {
				return fault.Invalid("row %d has no value above %g, whose square underflows; scale the pixels to about 1", i, largest)
			}
			for at, value := range values {
				if math.IsNaN(value) || math.IsInf(value, 0) {
					return fault.Invalid("row %d contains NaN or infinity; impute or drop such values", i)
				}
				if x.IsSparse() {
					at = int(columns[at])
				}
				record[at] = k.model.Precision.Scalar(value * scale)
			}
		}
		return nil
	})
}

// recordVariances runs each image against itself, and fills in its tables for the
// plan's last stage just before they are needed.
func (k *Kernel) recordVariances(w *worker, panel []float64, images Images) error {
	precision, stage := k.model.Precision, w.stages[len(w.stages)-1]
	largest := make([]float64, len(stage.Steps)*images.Len())
	tables := make([][]float64, images.Len())
	w.onVariances = func(step, row int, pairs []float64) {
		width, dual := len(pairs)/simd.Pair, stage.Steps[step].Dual
		start := stage.tables[step] + 2*row*width
		for lane := range images.Len() {
			table, most := images.record(lane)[start:][:2*width], &largest[step*images.Len()+lane]
			for column := range width {
				variance := precision.Get(pairs[column*simd.Pair:], lane)
				if !(variance <= *most) {
					*most = max(*most, variance)
				}
				first, second := dual.Place(max(variance, 0))
				table[2*column] = precision.Scalar(first)
				table[2*column+1] = precision.Scalar(second)
			}
			tables[lane] = table
		}
		precision.Interleave(panel[start*simd.Cell:][:2*width*simd.Cell], tables)
	}
	if err := w.run(simd.Sides{X: panel, Z: panel, Paired: true}); err != nil {
		return err
	}
	for at, variance := range largest {
		if step := stage.Steps[at/images.Len()]; step.Dual != nil {
			if err := step.CheckVariances(variance); err != nil {
				return err
			}
		}
	}
	return nil
}

// Output chooses a kernel.
type Output int

const (
	NNGP Output = iota
	NTK
)

var errOverflow = fault.Invalid("the kernel overflows; rescale the pixels, lower weight_std, or use float64")

// value returns one lane of a worker's result.
func (k *Kernel) value(w *worker, output Output, lane int) (float64, error) {
	value := k.model.Precision.Get(w.result[int(output)*simd.Cell:], lane)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, errOverflow
	}
	return value, nil
}

// Block is where entries go: (i, j) to Values[i*Stride+j].
type Block struct {
	Values []float64
	Stride int
}

// Fill writes the kernel between x and z. If they are the same images, symmetric halves the work.
// The job supplies memory.
func (k *Kernel) Fill(ctx context.Context, job *ntkcore.Job, o ntkcore.Options, output Output, x, z Images, symmetric bool, dst Block) error {
	if x.Len() == 0 || z.Len() == 0 {
		return nil
	}
	lanes := k.model.Precision.Lanes()
	f := filling{k, output, x, z, symmetric, dst.Values, dst.Stride, 1}
	if x.Len()*tile.Count(z.Len(), lanes) > z.Len()*tile.Count(x.Len(), lanes) { // x fills the lanes better
		f = filling{k, output, z, x, symmetric, dst.Values, 1, dst.Stride}
	}
	job = job.Scope()
	defer job.Release()
	rows, count := f.x.Len(), tile.Count(f.z.Len(), lanes)
	team, err := k.newTeam(ctx, job, o, rows*count, k.entry)
	if err != nil {
		return err
	}
	// The threads share a few panels at a time, which for large images are most of the memory.
	panels := k.newPanels(job, min(max(k.affordablePanels(), tile.Count(len(team.members), rows)), count))
	for first := 0; first < count; first += len(panels) {
		loaded := min(len(panels), count-first)
		err := team.run(loaded, func(_, at int) error {
			k.load(panels[at], f.z, first+at, k.record.size)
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

// filling is a call of Fill, in which z is the side that goes into the lanes.
type filling struct {
	*Kernel
	output              Output
	x, z                Images
	symmetric           bool
	values              []float64
	rowStep, columnStep int
}

// row writes the entries of image i of x with the panel of z that starts at image first.
func (f filling) row(w *worker, i, first int, panel []float64) error {
	end := min(first+f.model.Precision.Lanes(), f.z.Len())
	if f.symmetric {
		end = min(end, i+1)
	}
	if end <= first {
		return nil
	}
	if err := w.run(simd.Sides{X: f.x.record(i), Z: panel}); err != nil {
		return err
	}
	for j := first; j < end; j++ {
		value, err := f.value(w, f.output, j-first)
		if err != nil {
			return err
		}
		f.values[i*f.rowStep+j*f.columnStep] = value
		if f.symmetric {
			f.values[j*f.rowStep+i*f.columnStep] = value
		}
	}
	return nil
}

// Diagonal writes the kernel of each image with itself.
func (k *Kernel) Diagonal(ctx context.Context, job *ntkcore.Job, o ntkcore.Options, output Output, x Images, dst []float64) error {
	job = job.Scope()
	defer job.Release()
	lanes := k.model.Precision.Lanes()
	count := tile.Count(x.Len(), lanes)
	team, err := k.newTeam(ctx, job, o, count, k.entry)
	if err != nil {
		return err
	}
	panels := k.newPanels(job, len(team.members))
	return team.run(count, func(member, number int) (err error) {
		panel, w := panels[member], team.members[member][0]
		own := k.load(panel, x, number, k.record.size)
		err = w.run(simd.Sides{X: panel, Z: panel, Paired: true})
		for lane := 0; lane < own.Len() && err == nil; lane++ {
			dst[number*lanes+lane], err = k.value(w, output, lane)
		}
		return err
	})
}
