package conv

import (
	"context"
	"sync/atomic"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/tile"
)

// team is the threads of one call. Each has a worker for each of some plans.
type team struct {
	ctx     context.Context
	members [][]*worker
}

func (l *loading) newTeam(ctx context.Context, job *ntkcore.Job, o ntkcore.Options, tasks int, plans ...*plan) (team, error) {
	be, err := compute.Backend(o)
	if err != nil {
		return team{}, err
	}
	t := team{ctx, make([][]*worker, min(compute.Threads(o), tasks))}
	for member := range t.members {
		for _, p := range plans {
			t.members[member] = append(t.members[member], newWorker(ctx, job, l, p, be, false))
		}
	}
	return t, nil
}

func (t team) run(tasks int, do func(member, task int) error) error {
	return deal(t.ctx, len(t.members), tasks, do)
}

// deal hands out the tasks in order.
func deal(ctx context.Context, members, tasks int, do func(member, task int) error) error {
	var next atomic.Int64
	return tile.Run(ctx, members, min(members, tasks), func(member int) error {
		for task := int(next.Add(1)) - 1; task < tasks; task = int(next.Add(1)) - 1 {
			if err := do(member, task); err != nil {
				next.Store(int64(tasks))
				return err
			}
		}
		return nil
	})
}
