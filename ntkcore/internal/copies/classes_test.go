package copies

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
)

func TestTheConcentrationOfDrawnRowsIsFound(t *testing.T) {
	const rows, copies = 2000, 6
	job, source := testkit.NewJob(t), rand.NewPCG(0, 0)
	for _, want := range []float64{0.4, 10} {
		c := Counted{slices.Repeat([]float64{copies}, rows), linalg.New(job, rows, 2)}
		for row := range rows {
			chance := distuv.Beta{Alpha: 0.3 * want, Beta: 0.7 * want, Src: source}.Rand()
			share := distuv.Binomial{N: copies, P: chance, Src: source}.Rand() / copies
			copy(linalg.Row(c.Shares, row), []float64{share, 1 - share})
		}
		got := c.concentration(job.Sequence(rows), linalg.Shaped(rows, 2, slices.Repeat([]float64{0.3, 0.7}, rows)))
		if math.Abs(math.Log(got/want)) > 0.3 {
			t.Errorf("got %g, want %g", got, want)
		}
	}
}
