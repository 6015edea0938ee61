package sequences

import (
	"context"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/items"
)

// tiles implements [engine.TileSource]. It stops early once its context ends, which the Matrix reports.
type tiles struct {
	ctx       context.Context
	be        *simd.Backend
	x, y      *Set
	symmetric bool
}

// bundleSize returns how many readings to take together: enough to fill the vectors'
// pipelines, and few enough for the cache.
func (t tiles) bundleSize(readings []reading) int {
	const mostCells, cacheWords = 16, 1 << 16
	if t.x.model.MeanOverTime { // all steps go at once
		return simd.Cell
	}
	longest := 0
	for _, r := range readings {
		longest = max(longest, len(r.inputs)+len(r.places))
	}
	return simd.Cell * min(max(cacheWords/(simd.Cell*longest), 1), mostCells)
}

func (t tiles) FillTile(block ntkcore.Tile) {
	w, share := newWorker(t.ctx, t.x, t.be), 1/float64(len(t.x.readings))
	for i := range block.Rows {
		clear(block.Row(0, i))
	}
	onDiagonal := t.symmetric && block.I == block.J
	for direction, all := range t.x.readings {
		rows, columns := all[block.I:][:block.Rows], t.y.readings[direction][block.J:][:block.Columns]
		size := t.bundleSize(columns)
		for j := 0; j < len(columns); j += size {
			w.bundle.pack(columns[j:min(j+size, len(columns))])
			for i, x := range rows {
				end := j + len(w.bundle.readings)
				if onDiagonal {
					end = min(end, i+1)
				}
				if end > j && t.ctx.Err() == nil {
					w.addReadOuts(block.Row(0, i)[j:end], x, share)
				}
			}
		}
	}
	if onDiagonal {
		items.MirrorTile(block)
	}
}

func (t tiles) Diagonal(dst []float64) {
	w := newWorker(t.ctx, t.x, t.be)
	clear(dst)
	for _, readings := range t.x.readings {
		for i := 0; i < len(readings) && t.ctx.Err() == nil; i++ {
			w.bundle.pack(readings[i : i+1])
			w.addReadOuts(dst[i:i+1], readings[i], 1/float64(len(t.x.readings)))
		}
	}
}
