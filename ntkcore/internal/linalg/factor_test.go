package linalg_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestFactorInBlocksMatchesLU(t *testing.T) {
	linalg.UseFactorBlock(t, 7)
	for _, n := range []int{1, 7, 8, 70} {
		job, root := testkit.NewJob(t), testkit.Normal(n, n+3, 1)
		var covariance, inverse mat.Dense
		covariance.Mul(root, root.T())
		testkit.Must(0, inverse.Inverse(&covariance))
		logDet, _ := mat.LogDet(&covariance)

		factor := testkit.Must(linalg.Factorize(job, covariance.RawMatrix()))
		testkit.CheckClose(t, "log det", []float64{factor.LogDet()}, []float64{logDet}, 1e-10)
		for i, value := range factor.InverseDiagonal(job) {
			testkit.CheckClose(t, "inverse diagonal", []float64{value}, []float64{inverse.At(i, i)}, 1e-9)
		}
		testkit.Must(0, factor.Invert(job))
		linalg.Mirror(factor.U, blas.Upper)
		testkit.CheckClose(t, "inverse", factor.U.Data, inverse.RawMatrix().Data, 1e-9)
	}
}

func TestJitterIsTheLeastThatServes(t *testing.T) {
	// The eigenvalues are 2 and -1e-8, so the shares 1e-11 and 1e-9 fail.
	k := linalg.Shaped(2, 2, []float64{1, 1 + 1e-8, 1 + 1e-8, 1})
	factor, jitter, err := linalg.FactorizeWithJitter(testkit.NewJob(t), k)
	if err != nil || jitter != 1e-7 {
		t.Fatalf("jitter %g, error %v", jitter, err)
	}
	testkit.CheckClose(t, "product", []float64{factor.U.Data[0] * factor.U.Data[1]}, []float64{1 + 1e-8}, 1e-15)
	for _, corner := range []float64{-1, math.NaN()} {
		if _, _, err := linalg.FactorizeWithJitter(testkit.NewJob(t), linalg.Shaped(2, 2, []float64{1, 0, 0, corner})); !errors.Is(err, linalg.ErrSingular) {
			t.Errorf("corner %g: error %v", corner, err)
		}
	}
}
