package network_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network"
)

func TestKernelsMatchThePlainRecursion(t *testing.T) {
	x := randomRows(19, 1, 1)
	y := randomRows(131, 1.5, 2) // more than a tile
	for name, n := range closedFormNetworks() {
		nngp, ntk := plainGrams(n, x, y)
		assertClose(t, name+" NNGP", gram(n.NNGP(), x, y), nngp, 1e-11)
		assertClose(t, name+" NTK", gram(n.NTK(), x, y), ntk, 1e-11)
	}
}

func TestAwkwardRowsMatchThePlainRecursion(t *testing.T) {
	x := awkwardRows(8, 1)
	for name, n := range closedFormNetworks() {
		nngp, ntk := plainGrams(n, x, x)
		assertClose(t, name+" NNGP", gram(n.NNGP(), x, nil), nngp, 1e-11)
		// At a cusp the plain arc cosine loses half its digits.
		assertClose(t, name+" NTK", gram(n.NTK(), x, nil), ntk, 1e-7)
	}
}

// The first layer has variance 2, and its bias shrinks a small angle by √2. The
// ReLU's gain falls by that angle over 2π, and multiplies an NTK of 2.
func TestNearlyParallelRowsKeepTheirAngle(t *testing.T) {
	const angle = 1e-9
	x := mat.NewDense(2, 2, []float64{math.Sqrt2, 0, math.Sqrt2, math.Sqrt2 * angle})
	k := gram(network.FullyConnected(1, relu, 1, 1).NTK(), x, nil)
	drop := k.At(0, 0) - k.At(0, 1)
	if want := angle / math.Sqrt2 / math.Pi; math.Abs(drop/want-1) > 1e-4 {
		t.Errorf("the kernel drops by %g, want %g", drop, want)
	}
}

func TestEqualRowsStayEqualInChaoticNetworks(t *testing.T) {
	x := awkwardRows(6, 0.5)
	for _, a := range []network.Activation{sin, erf} {
		n := network.FullyConnected(60, a, 4, 0.3)
		want, _ := plainKernels(n, x.RawRowView(0), x.RawRowView(1))
		if got := gram(n.NNGP(), x, nil).At(0, 1); math.Abs(got/want-1) > 1e-10 {
			t.Errorf("%s gives %g for equal rows, want %g", a.Kind, got, want)
		}
	}
}

func TestDerivativesMatchFiniteDifferences(t *testing.T) {
	networks := closedFormNetworks()
	networks["tanh"] = network.FullyConnected(2, tanh, 0.9, 0.3)
	networks["custom"] = network.FullyConnected(2, custom(logistic), 0.9, 0.3)
	kinds := map[string]func(network.Network) *network.Kernel{"NTK": network.Network.NTK, "NNGP": network.Network.NNGP}
	x := awkwardRows(7, 1)
	const step = 1e-5
	for name, n := range networks {
		for kind, kernel := range kinds {
			difference := func(bias, weight float64) *mat.Dense {
				at := func(step float64) *mat.Dense {
					moved := n
					moved.BiasStd *= math.Exp(bias * step)
					moved.WeightStd *= math.Exp(weight * step)
					return gram(kernel(moved), x, nil)
				}
				var slope mat.Dense
				slope.Sub(at(step), at(-step))
				slope.Scale(0.5/step, &slope)
				return &slope
			}
			byBias := difference(1, 0)
			byWeight := difference(0, 1)
			for set, want := range map[network.Derivatives][]*mat.Dense{
				network.BiasStd:                     {byBias},
				network.WeightStd:                   {byWeight},
				network.BiasStd | network.WeightStd: {byBias, byWeight},
			} {
				_, got, err := ntkcore.GramDerivatives(t.Context(), kernel(n).WithDerivatives(set), x, nil)
				if err != nil || len(got) != len(want) {
					t.Fatalf("%s %s: %d derivatives, error %v", name, kind, len(got), err)
				}
				for i := range want {
					// The step leaves 1e-9, and a change in a series' length 1e-10/step.
					assertClose(t, fmt.Sprint(name, " ", kind, " set ", set, " derivative ", i), got[i], want[i], 1e-6)
				}
			}
		}
	}
}

func sparseData(x *mat.Dense) ntkcore.Data {
	rows, _ := x.Dims()
	pattern := dataset.CSR{Features: features, Starts: []int64{0}}
	var values []float64
	for i := range rows {
		for k, value := range x.RawRowView(i) {
			if value != 0 {
				pattern.Columns = append(pattern.Columns, int64(k))
				values = append(values, value)
			}
		}
		pattern.Starts = append(pattern.Starts, int64(len(values)))
	}
	return must(dataset.Sparse(pattern, values))
}

func TestEveryWayToTheMatrixAgrees(t *testing.T) {
	const rows = 21
	x := awkwardRows(rows, 1)
	tables := map[string]ntkcore.Data{
		"dense":   must(dataset.Of(x)),
		"sparse":  sparseData(x),
		"strided": must(dataset.Strided(rows, features, mat.DenseCopyOf(x.T()).RawMatrix().Data, 1, rows)),
	}
	for _, n := range []network.Network{skeleton(1.2, 0.2), network.FullyConnected(2, leaky, 1, 0), network.Residual(1, tanh, 0.7, 0.1)} {
		kernel := n.NTK()
		want := gram(kernel, x, nil)
		assertClose(t, "the transpose", want.T(), want, 0)
		diagonal := must(ntkcore.Diagonal(t.Context(), kernel, x))
		assertClose(t, "the diagonal", mat.NewDiagDense(rows, diagonal), want.DiagView(), 1e-14)
		for layout, table := range tables {
			for _, backend := range simd.Names() {
				job := &ntkcore.Job{Context: t.Context(), Options: ntkcore.Options{Backend: backend}}
				got := fill(job, must(ntkcore.Between(job, kernel, table, table)))
				assertClose(t, layout+" on "+backend, got, want, 1e-12)
			}
			job := &ntkcore.Job{Context: t.Context()}
			empty := must(ntkcore.Between(job, kernel, table.Slice(0, 0), table))
			if r, c := empty.Dims(); r != 0 || c != rows || empty.Diagonal(t.Context(), job.Options, nil) != nil {
				t.Errorf("no %s rows give %d × %d entries", layout, r, c)
			}
		}
	}
}

func TestAKernelIgnoresLaterChangesToItsDescription(t *testing.T) {
	x := randomRows(3, 1, 1)
	n := skeleton(1, 0.1)
	_, want := plainGrams(n, x, x)
	kernel := n.NTK()
	n.Nodes[0].Columns[0] = 3
	n.Nodes[6].Parents[0] = 3
	assertClose(t, "the NTK", gram(kernel, x, nil), want, 1e-7)
}

// poisoningMemory fills what is freed with NaN, and counts what is not.
type poisoningMemory struct{ held int }

func (m *poisoningMemory) Allocate(size int) []float64 {
	m.held += size
	return make([]float64, size)
}

func (m *poisoningMemory) Free(block []float64) {
	m.held -= len(block)
	for i := range block {
		block[i] = math.NaN()
	}
}

func TestPreparedRowsLiveInTheirJobsMemory(t *testing.T) {
	for name, test := range map[string]struct {
		network network.Network
		rows    int
	}{
		"skeleton": {skeleton(1.2, 0.2), 20000},
		"series":   {network.FullyConnected(1, tanh, 1, 0.2), 900},
	} {
		kernel := test.network.NTK()
		x := randomRows(test.rows, 1, 1)
		y := randomRows(2, 1, 2)
		memory := new(poisoningMemory)
		ctx, cancel := context.WithCancel(t.Context())
		owner := &ntkcore.Job{Context: ctx, Memory: memory}
		left := must(kernel.Prepare(owner, must(dataset.Of(x))))
		cancel() // the rows outlive their context
		if memory.held == 0 {
			t.Errorf("%s: the rows are all on Go's heap", name)
		}
		job := &ntkcore.Job{Context: t.Context()}
		right := must(kernel.Prepare(job, must(dataset.Of(y))))
		got := fill(job, must(left.Against(job, right)))
		assertClose(t, name, got.Slice(0, 5, 0, 2), gram(kernel, x.Slice(0, 5, 0, features), y), 1e-9)
		owner.Release()
		if memory.held != 0 {
			t.Errorf("%s: %d numbers were never freed", name, memory.held)
		}
	}
}
