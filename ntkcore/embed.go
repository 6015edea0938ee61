package ntkcore

import (
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/engine"
)

// Embedder is a Function that knows which rows are near each other. For any
// other, the Euclidean distance of the rows themselves decides.
type Embedder interface {
	// Embed returns points whose Euclidean distance ranks rows as the kernel does.
	Embed(job *Job, x Data) (Data, error)
}

// Embed implements [Embedder]. The kernel's cusp lies between rows of one
// direction, so the points are the unit rows, or zero for a zero row.
func (k ReLU) Embed(job *Job, x Data) (Data, error) {
	x, err := k.mapped(job, x)
	if err != nil {
		return Data{}, err
	}
	var points Data
	if x.IsSparse() {
		points = dataset.NewSparse(job, x.Len(), x.Features()+1, func(i int) int {
			values, _ := x.Row(i, nil)
			return len(values) + 1
		})
	} else {
		points = dataset.NewDense(job, x.Len(), x.Features()+1)
	}
	err = job.Parallel(x.Len(), 1024, func(first, end int) error {
		scratch := x.Scratch()
		for i := first; i < end; i++ {
			values, columns := x.Row(i, scratch)
			unit, unitColumns := points.Row(i, nil)
			norm, err := engine.Normalize(unit, 1, values, k.InputBias, i)
			if err != nil {
				return err
			}
			if norm == 0 {
				clear(unit)
			}
			if x.IsSparse() {
				copy(unitColumns, columns)
				unitColumns[len(columns)] = int64(x.Features())
			}
		}
		return nil
	})
	return points, err
}

// ScaledDistance is the [Embedder] of a kernel of the Euclidean distance between
// rows whose features are multiplied by these scales.
type ScaledDistance []float64

// Embed implements [Embedder].
func (s ScaledDistance) Embed(job *Job, x Data) (Data, error) {
	return ReLU{FeatureScales: s}.mapped(job, x)
}
