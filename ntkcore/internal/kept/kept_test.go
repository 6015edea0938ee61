package kept

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestAKeptMatrixServesAnyMixOfKnownAndNewRows(t *testing.T) {
	job, x := testkit.NewJob(t), testkit.Normal(300, 3, 0)
	known := testkit.Must(dataset.Of(x)).Slice(0, 140)
	matrix := linalg.New(job, 140, 140)
	testkit.Must(0, Gram(job, testkit.Prior.Kernel, 1e7, known, matrix))
	matrix.Data[0] += 100 // which shows that this entry is looked up
	kernel := New(job, testkit.Prior.Kernel, known, matrix)

	mixed := testkit.RowsAt(x, rand.New(rand.NewPCG(1, 2)).Perm(300))
	for _, other := range []mat.Matrix{nil, x, known} {
		want := testkit.Must(ntkcore.Gram(t.Context(), testkit.Prior.Kernel, mixed, other))
		want.Sub(testkit.Must(ntkcore.Gram(t.Context(), kernel, mixed, other)), want)
		testkit.CheckClose(t, "the differences' sum and norm", []float64{mat.Sum(want), mat.Norm(want, 2)}, []float64{100, 100}, 1e-12)
	}
}

func TestRepairRaisesTheDiagonalOnlyForRounding(t *testing.T) {
	for _, c := range []struct {
		entry, diagonal float64
		isCovariance    bool
	}{{0.5, 1, true}, {1 + 5e-7, 1 + 2e-6, true}, {1.1, 1, false}} {
		matrix := linalg.Shaped(2, 2, []float64{1, c.entry, c.entry, 1})
		if testkit.Must(Repair(testkit.NewJob(t), matrix)) != c.isCovariance {
			t.Errorf("entry %g: wrong verdict", c.entry)
		}
		testkit.CheckClose(t, "matrix", matrix.Data, []float64{c.diagonal, c.entry, c.entry, c.diagonal}, 1e-15)
	}
}
