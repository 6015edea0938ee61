package solver

import (
	"math"
	"sync/atomic"
	"unsafe"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
)

// Room is a square array in whose corner a factor grows, while its earlier sizes stay in use.
type Room struct {
	Side int
	// Storage holds the square and then, as its last number, the order of the largest factor in it.
	Storage []float64
}

func newRoom(job *ntkcore.Job, side, order int) Room {
	room := Room{side, job.Floats(side*side + 1)}
	room.Storage[side*side] = float64(order)
	return room
}

// Check reports an error unless the room can hold a factor of this order.
func (r Room) Check(order int) error {
	if r.Side < order || len(r.Storage) == 0 {
		return fault.Invalid("a room of side %d cannot hold a factor of order %d", r.Side, order)
	}
	return fault.CheckSize("the factor's room", r.Storage[1:], r.Side, r.Side)
}

// Factor returns the factor of the first rows.
func (r Room) Factor(order int) linalg.Factor {
	return linalg.Factor{U: linalg.Matrix{Rows: order, Cols: order, Stride: r.Side, Data: r.Storage[:r.Side*r.Side]}}
}

// claim lets the first who asks grow the factor of the known rows in place.
func (r Room) claim(known, order int) bool {
	largest := (*uint64)(unsafe.Pointer(&r.Storage[r.Side*r.Side]))
	return order <= r.Side && atomic.CompareAndSwapUint64(largest, math.Float64bits(float64(known)), math.Float64bits(float64(order)))
}

// enlarged returns a room for a factor of this order, with that of the known rows in its
// corner. It is a copy if the corner is going to change.
func (r Room) enlarged(job *ntkcore.Job, known, order int, cornerChanges bool) Room {
	if !cornerChanges && (order == known || r.claim(known, order)) {
		return r
	}
	side := (order + max(order/8, 64)) | 8 // no power of two, which caches take badly
	larger := newRoom(job, side, order)
	linalg.Assign(larger.Factor(known).U, r.Factor(known).U)
	return larger
}
