package weightspace

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// BlockRows is how many rows stream through at a time.
const BlockRows = 512

// Observed is the targets of some rows, standardised, and the inverse of each one's noise.
type Observed struct {
	Y          linalg.Matrix
	Precisions []float64
}

// Take returns a copy of those at some positions.
func (o Observed) Take(job *ntkcore.Job, at []int) Observed {
	return Observed{linalg.TakeRows(job, o.Y, at), linalg.Take(job, o.Precisions, at)}
}

// Sums is all that a posterior needs of its rows: with F for their features and P for their precisions, the upper triangle of FᵀPF, and FᵀPY.
type Sums struct{ Squares, Products linalg.Matrix }

// Add adds some rows, whose features it overwrites.
func (s Sums) Add(job *ntkcore.Job, features linalg.Matrix, observed Observed) {
	y := linalg.Copy(job, observed.Y)
	for i, precision := range observed.Precisions {
		floats.Scale(math.Sqrt(precision), linalg.Row(features, i))
		floats.Scale(math.Sqrt(precision), linalg.Row(y, i))
	}
	linalg.AddSquare(s.Squares, 1, blas.Trans, features)
	linalg.AddProduct(s.Products, 1, blas.Trans, features, blas.NoTrans, y)
}

// Stream is the distinct rows of a training set, which it computes when they are needed.
type Stream interface {
	// Rows returns those at some places.
	Rows(job *ntkcore.Job, places []int) (ntkcore.Data, error)
	// AddTo adds those at some places, with one entry of observed for each, to the sums.
	AddTo(job *ntkcore.Job, sums Sums, features *Features, places []int, observed Observed) error
}
