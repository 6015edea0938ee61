package ntkcore_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/testkit"
)

func TestANilMatrixGetsAnError(t *testing.T) {
	var missing *mat.Dense
	x := testkit.Normal(3, 2, 0)
	_, asX := ntkcore.Gram(t.Context(), ntkcore.ReLU{}, missing, nil)
	_, asY := ntkcore.Gram(t.Context(), ntkcore.ReLU{}, x, missing)
	_, _, withGradient := ntkcore.GramDerivatives(t.Context(), ntkcore.ReLU{}.WithBiasDerivative(), missing, nil)
	_, noKernel := ntkcore.Diagonal(t.Context(), nil, x)
	for k, err := range []error{asX, asY, withGradient, noKernel} {
		if !errors.Is(err, ntkcore.ErrInvalid) {
			t.Errorf("call %d: error %v", k, err)
		}
	}
}

func TestReLUScalesAndExtendsItsRows(t *testing.T) {
	x := testkit.Normal(20, 2, 0)
	mapped := mat.NewDense(20, 3, nil)
	for i := range 20 {
		mapped.SetRow(i, []float64{3 * x.At(i, 0), 0.5 * x.At(i, 1), 1.5})
	}
	k := ntkcore.ReLU{Depth: 2, Bias: 0.7, InputBias: 1.5, FeatureScales: []float64{3, 0.5}}
	want := testkit.Must(ntkcore.Gram(t.Context(), ntkcore.ReLU{Depth: 2, Bias: 0.7}, mapped, nil))
	if !mat.EqualApprox(testkit.Must(ntkcore.Gram(t.Context(), k, x, nil)), want, 1e-13) {
		t.Error("the kernel differs from that of the mapped rows")
	}

	plain, rest, err := ntkcore.GramDerivatives(t.Context(), k.Parts(), x, nil)
	amplitude, mixed := testkit.Must(k, err).Mix(2, 3)
	sum := testkit.Must(ntkcore.Gram(t.Context(), mixed, x, nil)).RawMatrix().Data
	floats.Scale(amplitude, sum)
	floats.AddScaled(sum, -2, plain.RawMatrix().Data)
	floats.AddScaled(sum, -3, rest[0].RawMatrix().Data)
	if floats.Norm(sum, math.Inf(1)) > 1e-12 {
		t.Error("the mix is not the sum of the parts")
	}
}

func TestEveryFormOfDataGivesTheSameRows(t *testing.T) {
	job := &ntkcore.Job{Context: t.Context()}
	values := []float64{1, 0, 2, 0, 0, 0, 0, 3, 4}
	for name, table := range map[string]ntkcore.Data{
		"dense":   testkit.Must(dataset.Dense(3, 3, values)),
		"strided": testkit.Must(dataset.Strided(3, 3, []int8{1, 0, 0, 0, 0, 3, 2, 0, 4}, 1, 3)),
		"sparse":  testkit.Must(dataset.Sparse(dataset.CSR{Features: 3, Starts: []int64{0, 2, 2, 4}, Columns: []int64{0, 2, 1, 2}}, []float64{1, 2, 3, 4})),
	} {
		tail := table.Slice(1, 3)
		for what, c := range map[string]struct {
			got  ntkcore.Data
			want []float64
		}{
			"slice":  {tail, values[3:]},
			"take":   {tail.TakeWith(job, table, []int{1, 2}), []float64{0, 3, 4, 1, 0, 2}},
			"select": {tail.Select(job, []int{2, 1, 2}), []float64{0, 0, 0, 4, 3, 4}},
			"embed":  {testkit.Must(ntkcore.ReLU{}.Embed(job, tail)), []float64{0, 0, 0, 0, 0, 0.6, 0.8, 0}},
		} {
			if got := c.got.Dense(job); !floats.EqualApprox(got, c.want, 1e-15) {
				t.Errorf("%s, %s: got %v", name, what, got)
			}
		}
	}
}

func TestScanAndGroupsShowTheMatrix(t *testing.T) {
	const n, size = 2 * engine.GroupSpan, 11
	job := &ntkcore.Job{Context: t.Context()}
	entries := testkit.Must(ntkcore.Within(job, ntkcore.ReLU{Depth: 1}.Parts(), testkit.Must(dataset.Of(testkit.Normal(n, 3, 0)))))
	want := make([]float64, 2*n*n)
	testkit.Must(0, entries.Fill(t.Context(), ntkcore.Options{}, want[:n*n], want[n*n:]))
	second := func(i, j int) []float64 { return want[n*n+i*n+j:] }

	seen := make([]int, n)
	testkit.Must(0, entries.Scan(t.Context(), ntkcore.Options{}, func(tile ntkcore.Tile) {
		for i := range tile.Rows {
			if slices.Equal(tile.Row(1, i), second(tile.I+i, tile.J)[:tile.Columns]) && seen[tile.I+i] == tile.J {
				seen[tile.I+i] += tile.Columns
			}
		}
	}))
	for i, columns := range seen {
		if columns <= i {
			t.Fatalf("row %d was right for only %d columns", i, columns)
		}
	}

	const groups = 2 * (engine.GroupSpan / size)
	got := make([]float64, 2*groups*size*size)
	testkit.Must(0, entries.FillGroups(t.Context(), ntkcore.Options{}, size, got))
	for row := range groups * size {
		group := row / size
		first := group/(groups/2)*engine.GroupSpan + group%(groups/2)*size
		if !slices.Equal(got[(groups*size+row)*size:][:size], second(first+row%size, first)[:size]) {
			t.Fatalf("group %d differs", group)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	good := testkit.Normal(3, 2, 1)
	gram := func(k ntkcore.ReLU, x, y mat.Matrix) error { _, err := ntkcore.Gram(t.Context(), k, x, y); return err }
	for name, err := range map[string]error{
		"NaN":      gram(ntkcore.ReLU{}, mat.NewDense(1, 1, []float64{math.NaN()}), nil),
		"overflow": gram(ntkcore.ReLU{}, mat.NewDense(1, 1, []float64{1e200}), nil),
		"widths":   gram(ntkcore.ReLU{}, good, testkit.Normal(3, 3, 1)),
		"nil":      gram(ntkcore.ReLU{}, nil, nil),
		"depth":    gram(ntkcore.ReLU{Depth: engine.MaxDepth + 1}, good, nil),
		"bias":     gram(ntkcore.ReLU{Bias: -1}, good, nil),
		"infinite": gram(ntkcore.ReLU{Bias: math.Inf(1), Unnormalized: true}, good, nil),
	} {
		if !errors.Is(err, ntkcore.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ntkcore.Gram(ctx, ntkcore.ReLU{}, testkit.Normal(3, 2, 1), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
