package trees

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/testkit"
)

// accounts returns two amounts that differ by a few per cent, an idle number and a level.
// The class is whether the first is the larger, or else the reverse at one level.
func accounts(n int, seed uint64) Table {
	source := rand.New(rand.NewPCG(seed, 0))
	t := Table{X: linalg.Shaped(n, 4, make([]float64, 4*n)), Numeric: 3, Ignored: -1, Shares: linalg.Column(make([]float64, n))}
	for i := range n {
		size, excess, level := math.Exp(2*source.NormFloat64()), 0.03*source.NormFloat64(), source.IntN(5)
		copy(linalg.Row(t.X, i), []float64{size * (1 + excess), size, source.NormFloat64(), float64(level)})
		if excess > 0 != (level == 2) {
			t.Shares.Data[i] = 1
		}
		t.Weights, t.Groups = append(t.Weights, 1), append(t.Groups, i)
	}
	return t
}

func errorRate(values []float64, threshold float64, truth linalg.Matrix) (rate float64) {
	for i, value := range values {
		if value > threshold != (truth.Data[i] == 1) {
			rate += 1 / float64(len(values))
		}
	}
	return rate
}

func TestBothExpertsFindARatioAndAConjunction(t *testing.T) {
	job, table, unseen := testkit.NewJob(t), accounts(800, 0), accounts(500, 1)
	model, outOfFold, err := Fit(job, table)
	scores := testkit.Must(testkit.Must(model, err).Predict(job, unseen.X))
	rates := []float64{
		errorRate(scores.Logits.Data, 0, unseen.Shares), errorRate(outOfFold.Logits.Data, 0, table.Shares),
		errorRate(scores.Shares.Data, 0.5, unseen.Shares), errorRate(outOfFold.Shares.Data, 0.5, table.Shares),
	}
	if slices.Max(rates) > 0.06 {
		t.Errorf("error rates %v", rates)
	}
}

func TestScoresOutOfFoldKnowNothingOfTheirGroup(t *testing.T) {
	job, table := testkit.NewJob(t), accounts(800, 0)
	for i := range table.Groups {
		table.Groups[i] = i / 4
		copy(linalg.Row(table.X, i), linalg.Row(table.X, i/4*4))
		table.Shares.Data[i] = float64(i / 16 % 2)
	}
	_, scores, err := Fit(job, table)
	if rate := errorRate(testkit.Must(scores, err).Shares.Data, 0.5, table.Shares); rate < 0.4 {
		t.Errorf("the error rate on noise is %g", rate)
	}
}

func TestASplitIsTheBestOfAllSetsOfLevels(t *testing.T) {
	const n, levels = 60, 5
	job, slopes := testkit.NewJob(t), testkit.Normal(1, n, 3).RawRowView(0)
	x := linalg.New(job, n, 1)
	for i := range n {
		x.Data[i] = float64(i % levels)
	}
	b := testkit.Must(binAll(job, []Input{{Form: Level}}, x))
	g, rows := newGrower(b, style{leaves: 2, leastRows: 1, inputShare: 1}, 1, rand.New(rand.NewPCG(0, 0))), make([]int32, n)
	for i := range rows {
		rows[i], g.moments[i] = int32(i), moments{float32(slopes[i]), 1}
	}
	worth := func(mask uint64) (sum float64) {
		var totals, counts [2]float64
		for i, slope := range slopes {
			totals[mask>>(i%levels)&1] += slope
			counts[mask>>(i%levels)&1]++
		}
		return totals[0]*totals[0]/counts[0] + totals[1]*totals[1]/counts[1]
	}
	nodes, _ := g.grow(rows)
	for mask := uint64(1); mask < 1<<levels-1; mask++ {
		if worth(mask) > worth(nodes[0].mask)+1e-9 {
			t.Errorf("the levels %b are better than %b", mask, nodes[0].mask)
		}
	}
}

func TestSwappedAndReopenedScoresAreThoseOfWholeRows(t *testing.T) {
	const rows = 6
	job, table := testkit.NewJob(t), accounts(200, 0)
	model, _, err := Fit(job, table)
	x, donors, sets := linalg.Rows(table.X, 0, rows), linalg.Rows(table.X, rows, 2*rows), [][]int{{1}, {2, 3}, nil}
	got := testkit.Must(testkit.Must(model, err).PredictSwapped(job, x, donors, sets))

	swapped := linalg.New(job, len(sets)*rows, x.Cols)
	for i := range swapped.Rows {
		copy(linalg.Row(swapped, i), linalg.Row(x, i%rows))
		for _, feature := range sets[i/rows] {
			linalg.Row(swapped, i)[feature] = linalg.Row(donors, i%rows)[feature]
		}
	}
	w, record := &modelfile.Writer{Job: job}, new(Record)
	document := testkit.Must(w.Document(model.Describe(w)))
	in := document.Decode(job, record)
	want := testkit.Must(testkit.Must(record.Open(in, x.Cols, 1), in.Err()).Predict(job, swapped))
	testkit.CheckClose(t, "scores", slices.Concat(got.Logits.Data, got.Shares.Data), slices.Concat(want.Logits.Data, want.Shares.Data), 1e-12)

	clear(document.Arrays[record.Forest.Nodes.Array].Ints[:2])
	if record.Open(in, x.Cols, 1); in.Err() == nil {
		t.Error("a node that leads to itself was opened")
	}
}
