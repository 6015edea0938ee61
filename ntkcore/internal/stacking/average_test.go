package stacking

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestTheAverageFindsTheSharesAndNoneBelowZero(t *testing.T) {
	const n = 2000
	draws, y := testkit.Normal(4, n, 0), make([]float64, n)
	predictions := [][]float64{draws.RawRowView(0), draws.RawRowView(1), draws.RawRowView(2)}
	for i := range y {
		y[i] = 0.7*draws.At(0, i) + 0.2*draws.At(1, i) - 0.3*draws.At(2, i) + 0.1*draws.At(3, i)
	}
	average := FitAverage(predictions, y, linalg.Ones(testkit.NewJob(t), n), false)
	testkit.CheckClose(t, "shares", average.Shares[:2], []float64{0.7, 0.2}, 0.03)
	if average.Shares[2] != 0 {
		t.Errorf("a harmful prediction has the share %g", average.Shares[2])
	}
}

func TestOnlyASkewedTargetWithoutNegativesGetsALogarithm(t *testing.T) {
	job, draws := testkit.NewJob(t), testkit.Normal(1, 500, 0).RawRowView(0)
	weights, skewed := linalg.Ones(job, 500), linalg.Exponentials(draws)
	logarithm := LogarithmIfSkewed(skewed, weights)
	back := logarithm.Of(job, skewed)
	logarithm.Undo(back)
	testkit.CheckClose(t, "there and back", back, skewed, 1e-13)
	floats.AddConst(-1, skewed)
	floats.AddConst(10, draws)
	if LogarithmIfSkewed(skewed, weights) != nil || LogarithmIfSkewed(draws, weights) != nil {
		t.Error("a negative or a symmetric target got one")
	}
}
