package nearest

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
)

func TestSearchMatchesSorting(t *testing.T) {
	source := rand.New(rand.NewPCG(0, 0))
	onGrid := func() float64 { return float64(source.IntN(3)) }
	for _, c := range []struct {
		n, width, count int
		draw            func() float64
	}{
		{3000, 3, 20, source.NormFloat64},
		{65, 1, 5, source.NormFloat64},
		{500, 2, 70, onGrid}, // ties everywhere
		{300, treeWidth + 1, 20, source.NormFloat64},
		{3, 2, 5, source.NormFloat64},
		{3, 40, 5, source.NormFloat64},
	} {
		const queries = 30
		values := make([]float64, (c.n+queries)*c.width)
		for at := range values {
			values[at] = c.draw()
		}
		all, _ := dataset.Dense(c.n+queries, c.width, values)
		job := &ntkcore.Job{Context: t.Context()}
		index, err := NewIndex(job, all.Slice(0, c.n))
		if err != nil {
			t.Fatal(err)
		}
		found, err := index.Search(job, all.Slice(c.n, c.n+queries), c.count)
		if err != nil {
			t.Fatal(err)
		}
		for query := range queries {
			squares, order := make([]float64, c.n), make([]int, c.n)
			for i := range order {
				offsets := floats.SubTo(make([]float64, c.width), values[i*c.width:][:c.width], values[(c.n+query)*c.width:][:c.width])
				squares[i] = floats.Dot(offsets, offsets)
				order[i] = i
			}
			slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(squares[i], squares[j]) })
			want := append(order, Missing, Missing)[:c.count]
			if got := found[query*c.count:][:c.count]; !slices.Equal(got, want) {
				t.Fatalf("%d × %d: got %v, want %v", c.n, c.width, got, want)
			}
		}
	}
}
