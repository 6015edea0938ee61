package ntkcore

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestANilMatrixGetsAnError(t *testing.T) {
	var missing *mat.Dense
	x := normal(3, 2, 0)
	_, asX := Kernel{}.Gram(t.Context(), missing, nil)
	_, asY := Kernel{}.Gram(t.Context(), x, missing)
	_, _, withGradient := Kernel{}.GramGradient(t.Context(), missing)
	_, asRows := RowsOf(t.Context(), Options{}, missing, 0)
	_, noKernel := Diagonal(t.Context(), nil, x)
	for k, err := range []error{asX, asY, withGradient, asRows, noKernel} {
		if !errors.Is(err, ErrInvalid) {
			t.Errorf("call %d: error %v", k, err)
		}
	}
}

func TestReLUScalesAndExtendsItsRows(t *testing.T) {
	x := normal(20, 2, 0)
	mapped := mat.NewDense(20, 3, nil)
	for i := range 20 {
		mapped.SetRow(i, []float64{3 * x.At(i, 0), 0.5 * x.At(i, 1), 1.5})
	}
	k := ReLU{Depth: 2, Bias: 0.7, InputBias: 1.5, FeatureScales: []float64{3, 0.5}}
	want := must(Kernel{Depth: 2, Bias: 0.7}.Gram(t.Context(), mapped, nil))
	if !mat.EqualApprox(must(Gram(t.Context(), k, x, nil)), want, 1e-13) {
		t.Error("the kernel differs from that of the mapped rows")
	}

	plain, rest, err := GramDerivatives(t.Context(), k.Parts(), x, nil)
	amplitude, mixed := must(k, err).Mix(2, 3)
	sum := must(Gram(t.Context(), mixed, x, nil)).RawMatrix().Data
	floats.Scale(amplitude, sum)
	floats.AddScaled(sum, -2, plain.RawMatrix().Data)
	floats.AddScaled(sum, -3, rest[0].RawMatrix().Data)
	if floats.Norm(sum, math.Inf(1)) > 1e-12 {
		t.Error("the mix is not the sum of the parts")
	}
}

func TestEveryFormOfDataGivesTheSameRows(t *testing.T) {
	job := &Job{Context: t.Context()}
	values := []float64{1, 0, 2, 0, 0, 0, 0, 3, 4}
	for name, table := range map[string]Data{
		"dense":   must(DenseData(3, 3, values)),
		"strided": must(StridedData(3, 3, []int8{1, 0, 0, 0, 0, 3, 2, 0, 4}, 1, 3)),
		"sparse":  must(SparseData(CSR{3, []int64{0, 2, 2, 4}, []int64{0, 2, 1, 2}}, []float64{1, 2, 3, 4})),
	} {
		tail := table.Slice(1, 3)
		for what, c := range map[string]struct {
			got  Data
			want []float64
		}{
			"slice":  {tail, values[3:]},
			"take":   {tail.TakeWith(job, table, []int{1, 2}), []float64{0, 3, 4, 1, 0, 2}},
			"select": {tail.Select(job, []int{2, 1, 2}), []float64{0, 0, 0, 4, 3, 4}},
			"embed":  {must(ReLU{}.Embed(job, tail)), []float64{0, 0, 0, 0, 0, 0.6, 0.8, 0}},
		} {
			if got := c.got.Dense(job); !floats.EqualApprox(got, c.want, 1e-15) {
				t.Errorf("%s, %s: got %v", name, what, got)
			}
		}
	}
}

func TestScanAndGroupsShowTheMatrix(t *testing.T) {
	const n, size = 2 * GroupSpan, 11
	job := &Job{Context: t.Context()}
	entries := must(Within(job, ReLU{Depth: 1}.Parts(), must(DataOf(normal(n, 3, 0)))))
	want := make([]float64, 2*n*n)
	must(0, entries.Fill(t.Context(), Options{}, want[:n*n], want[n*n:]))
	second := func(i, j int) []float64 { return want[n*n+i*n+j:] }

	seen := make([]int, n)
	must(0, entries.Scan(t.Context(), Options{}, func(tile Tile) {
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

	const groups = 2 * (GroupSpan / size)
	got := make([]float64, 2*groups*size*size)
	must(0, entries.FillGroups(t.Context(), Options{}, size, got))
	for row := range groups * size {
		group := row / size
		first := group/(groups/2)*GroupSpan + group%(groups/2)*size
		if !slices.Equal(got[(groups*size+row)*size:][:size], second(first+row%size, first)[:size]) {
			t.Fatalf("group %d differs", group)
		}
	}
}
