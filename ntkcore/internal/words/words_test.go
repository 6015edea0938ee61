package words

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestTokensOfSeveralScripts(t *testing.T) {
	want := []string{"são", "paulo", ",", "2x", "!", "東", "京"}
	if got := tokensOf(" SA\u0303O  Paulo,2x! 東京"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSerialNumbersShareNoWords(t *testing.T) {
	var serials, names []string
	for k := range 50 {
		serials = append(serials, fmt.Sprintf("row %d-%d", 100+k/2, k))
		names = append(names, fmt.Sprintf("%s no%d", []string{"Mr", "Mrs"}[k%2], k))
	}
	if AreShared(serials) || !AreShared(names) {
		t.Error("only the names share words")
	}
}

func TestScoresAndTopicsAgreeWithDenseSolves(t *testing.T) {
	const n = 40
	job, source := testkit.NewJob(t), gaussian.Seed(1).Source()
	corpus := Corpus{Originals: gaussian.Originals{Places: job.Sequence(n), Y: testkit.Normal(n, 1, 0).RawMatrix(), Weights: linalg.Ones(job, n)}}
	for range n {
		corpus.Texts = append(corpus.Texts, fmt.Sprintf("a%d b%d c%d", source.IntN(2), source.IntN(5), source.IntN(9)))
	}
	p, numbers, err := Fit(job, job, corpus)
	x := mat.NewDense(n, len(testkit.Must(p, err).Terms), nil)
	for i, text := range corpus.Texts {
		for k, term := range p.Terms {
			if slices.Contains(termsOf(text), term) {
				x.Set(i, k, p.Rarities[k])
			}
		}
		row := x.RowView(i).(*mat.VecDense)
		row.ScaleVec(1/row.Norm(2), row)
	}

	var svd mat.SVD
	svd.Factorize(x, mat.SVDNone)
	testkit.CheckClose(t, "first topic", []float64{math.Sqrt(linalg.ColumnProducts(numbers, numbers)[1])}, svd.Values(nil)[:1], 1e-4)

	others := mat.DenseCopyOf(x)
	for i := 0; i < n; i += foldCount {
		clear(others.RawRowView(i))
	}
	var squares mat.Dense
	var products, slopes mat.VecDense
	squares.Mul(others.T(), others)
	linalg.AddToDiagonal(squares.RawMatrix(), func(int) float64 { return ridge })
	products.MulVec(others.T(), mat.NewVecDense(n, corpus.Y.Data))
	testkit.Must(0, slopes.SolveVec(&squares, &products))
	testkit.CheckClose(t, "score", numbers.Data[:1], []float64{mat.Dot(x.RowView(0), &slopes)}, 1e-6)
}
