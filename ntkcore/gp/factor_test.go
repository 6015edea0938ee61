package gp

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"
)

func TestFactorInBlocksMatchesLU(t *testing.T) {
	defer func(size int) { factorBlock = size }(factorBlock)
	factorBlock = 7
	for _, n := range []int{1, 7, 8, 70} {
		job, root := newJob(t), normal(n, n+3, 1)
		var covariance, inverse mat.Dense
		covariance.Mul(root, root.T())
		must(0, inverse.Inverse(&covariance))
		logDet, _ := mat.LogDet(&covariance)

		factor := must(Factorize(job, covariance.RawMatrix()))
		checkClose(t, "log det", []float64{factor.LogDet()}, []float64{logDet}, 1e-10)
		for i, value := range factor.inverseDiagonal(job) {
			checkClose(t, "inverse diagonal", []float64{value}, []float64{inverse.At(i, i)}, 1e-9)
		}
		must(0, factor.invert(job))
		mirror(factor.U, blas.Upper)
		checkClose(t, "inverse", factor.U.Data, inverse.RawMatrix().Data, 1e-9)
	}
}

func TestJitterIsTheLeastThatServes(t *testing.T) {
	// The eigenvalues are 2 and -1e-8, so the shares 1e-11 and 1e-9 fail.
	k := shaped(2, 2, []float64{1, 1 + 1e-8, 1 + 1e-8, 1})
	factor, jitter, err := FactorizeWithJitter(newJob(t), k)
	if err != nil || jitter != 1e-7 {
		t.Fatalf("jitter %g, error %v", jitter, err)
	}
	checkClose(t, "product", []float64{factor.U.Data[0] * factor.U.Data[1]}, []float64{1 + 1e-8}, 1e-15)
	for _, corner := range []float64{-1, math.NaN()} {
		if _, _, err := FactorizeWithJitter(newJob(t), shaped(2, 2, []float64{1, 0, 0, corner})); !errors.Is(err, ErrSingular) {
			t.Errorf("corner %g: error %v", corner, err)
		}
	}
}
