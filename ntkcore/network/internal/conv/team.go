package conv

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// panelRoom is the words that a call spends on panels, unless its threads need more to stay busy.
const panelRoom = 1 << 22

// team is the threads of one call. Each has a worker for each of some plans.
type team struct {
	ctx     context.Context
	members [][]*worker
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
	t := team{ctx, make([][]*worker, min(threads, tasks))}
	for member := range t.members {
		for _, p := range plans {
			t.members[member] = append(t.members[member], newWorker(ctx, job, k.model, p, backend))
		}
	}
	return t, nil
}

// run deals out the tasks in order.
func (t team) run(tasks int, do func(member, task int) error) error {
	var next atomic.Int64
	return tile.Run(t.ctx, len(t.members), min(len(t.members), tasks), func(member int) error {
		for task := int(next.Add(1)) - 1; task < tasks; task = int(next.Add(1)) - 1 {
			if err := do(member, task); err != nil {
				next.Store(int64(tasks))
				return err
			}
		}
		return nil
	})
}

// A panel is the records of a vector of images, side by side in the lanes.
func (k *Kernel) newPanels(job *ntkcore.Job, count int) [][]float64 {
	panels := make([][]float64, count)
	for at := range panels {
		panels[at] = job.Floats(k.record.size * simd.Cell)
	}
	return panels
}

// affordablePanels returns how many fit in panelRoom, and at least one.
func (k *Kernel) affordablePanels() int { return max(panelRoom/(k.record.size*simd.Cell), 1) }

// load puts the images of the panel with this number in dst, and returns them. Only this many scalars count.
func (k *Kernel) load(dst []float64, images Images, number, scalars int) Images {
	lanes := k.model.Precision.Lanes()
	images = images.Slice(number*lanes, min((number+1)*lanes, images.Len()))
	k.model.Precision.Interleave(dst[:scalars*simd.Cell], slices.Collect(slices.Chunk(images.records, images.size)))
	return images
}
