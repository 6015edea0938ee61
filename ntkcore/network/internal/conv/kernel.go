package conv

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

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
		if slices.ContainsFunc(segment.Steps, func(step Step) bool { return step.Dual != nil }) {
			k.variances = append(k.variances, newPlan(model.Segments[:s+1], k.record))
		}
	}
	return k
}

// Values returns how many pairs of places one entry takes through a layer.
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

// team is the workers of one call, each with the records of a vector of images.
type team struct {
	ctx     context.Context
	members []*member
}

type member struct {
	workers []*worker // one per plan
	panel   []float64
	holds   int // the number of the panel, or -1
}

func (k *Kernel) newTeam(ctx context.Context, job *ntkcore.Job, o ntkcore.Options, tasks int, plans ...*plan) (team, error) {
	backend, err := simd.ByName(o.Backend)
	if err != nil {
		return team{}, fault.Invalid("%w", err)
	}
	threads := o.Threads
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	t := team{ctx: ctx}
	for range min(threads, tasks) {
		m := &member{panel: job.Floats(k.record.size * simd.Cell), holds: -1}
		for _, p := range plans {
			m.workers = append(m.workers, newWorker(ctx, job, k.model, p, backend))
		}
		t.members = append(t.members, m)
	}
	return t, nil
}

// run deals out the tasks in order.
func (t team) run(tasks int, do func(m *member, task int) error) error {
	var next atomic.Int64
	return tile.Run(t.ctx, len(t.members), len(t.members), func(index int) error {
		for task := int(next.Add(1)) - 1; task < tasks; task = int(next.Add(1)) - 1 {
			if err := do(t.members[index], task); err != nil {
				next.Store(int64(tasks))
				return err
			}
		}
		return nil
	})
}

// load puts the images of one panel in a member's lanes, and returns them. Only so many scalars count.
func (k *Kernel) load(m *member, images Images, panel, scalars int) Images {
	lanes := k.model.Precision.Lanes()
	images = images.Slice(panel*lanes, min((panel+1)*lanes, images.Len()))
	if m.holds != panel {
		k.model.Precision.Interleave(m.panel[:scalars*simd.Cell], slices.Collect(slices.Chunk(images.records, images.size)))
		m.holds = panel
	}
	return images
}

// Prepare copies the rows of x, which are flattened images, and finds their variances.
func (k *Kernel) Prepare(job *ntkcore.Job, x ntkcore.Data) (Images, error) {
	images := Images{k.record.size, job.Floats(x.Len() * k.record.size)}
	if err := k.copyPixels(job, x, images); err != nil || len(k.variances) == 0 {
		return images, err
	}
	job = job.Scope()
	defer job.Release()
	panels := tile.Count(x.Len(), k.model.Precision.Lanes())
	team, err := k.newTeam(job.Context, job, job.Options, panels, k.variances...)
	if err != nil {
		return Images{}, err
	}
	return images, team.run(panels, func(m *member, panel int) error {
		own := k.load(m, images, panel, k.record.pixels)
		for _, w := range m.workers {
			if err := k.recordVariances(w, m.panel, own); err != nil {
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
	lanes := k.model.Precision.Lanes()
	rowStep, columnStep := dst.Stride, 1
	if x.Len()*tile.Count(z.Len(), lanes) > z.Len()*tile.Count(x.Len(), lanes) { // x fills the lanes better
		x, z = z, x
		rowStep, columnStep = columnStep, rowStep
	}
	job = job.Scope()
	defer job.Release()
	tasks := x.Len() * tile.Count(z.Len(), lanes)
	team, err := k.newTeam(ctx, job, o, tasks, k.entry)
	if err != nil {
		return err
	}
	return team.run(tasks, func(m *member, task int) error {
		i, panel := task%x.Len(), task/x.Len()
		count := min(lanes, z.Len()-panel*lanes)
		if symmetric {
			count = min(count, i+1-panel*lanes)
		}
		if count <= 0 {
			return nil
		}
		k.load(m, z, panel, k.record.size)
		w := m.workers[0]
		if err := w.run(simd.Sides{X: x.record(i), Z: m.panel}); err != nil {
			return err
		}
		for lane := range count {
			j := panel*lanes + lane
			value, err := k.value(w, output, lane)
			if err != nil {
				return err
			}
			dst.Values[i*rowStep+j*columnStep] = value
			if symmetric {
				dst.Values[j*rowStep+i*columnStep] = value
			}
		}
		return nil
	})
}

// Diagonal writes the kernel of each image with itself.
func (k *Kernel) Diagonal(ctx context.Context, job *ntkcore.Job, o ntkcore.Options, output Output, x Images, dst []float64) error {
	job = job.Scope()
	defer job.Release()
	lanes := k.model.Precision.Lanes()
	panels := tile.Count(x.Len(), lanes)
	team, err := k.newTeam(ctx, job, o, panels, k.entry)
	if err != nil {
		return err
	}
	return team.run(panels, func(m *member, panel int) (err error) {
		own, w := k.load(m, x, panel, k.record.size), m.workers[0]
		err = w.run(simd.Sides{X: m.panel, Z: m.panel, Paired: true})
		for lane := 0; lane < own.Len() && err == nil; lane++ {
			dst[panel*lanes+lane], err = k.value(w, output, lane)
		}
		return err
	})
}
