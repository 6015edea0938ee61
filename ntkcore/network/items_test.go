package network_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/network"
)

func ExampleGraphNetwork() {
	bond := []network.Edge{{From: 0, To: 1}, {From: 1, To: 0, Weight: 1}}
	molecules := []network.Graph{{Labels: []float64{6, 8}, Edges: bond}, {Labels: []float64{8, 8}, Edges: bond}}
	net := network.GraphNetwork{Blocks: 2, Layers: 2, Normalize: true}
	gram, err := net.NTK().Gram(context.Background(), molecules, nil)
	fmt.Printf("%.2f %v\n", gram.RawRowView(0), err)
	// Output: [1.00 0.53] <nil>
}

func ExampleRecurrent() {
	short, long := mat.NewVecDense(1, []float64{1}), mat.NewVecDense(2, []float64{1, 1})
	net := network.Recurrent{Activation: network.Activation{Kind: network.Abs}, WeightStd: 1, InputStd: 1}
	gram, err := net.NTK().Gram(context.Background(), []mat.Matrix{short, long}, nil)
	fmt.Printf("%.1f %.1f %v\n", gram.At(0, 0), gram.At(1, 1), err)
	// Output: 2.0 5.0 <nil>
}

// Without edges, a graph network is a dense one on each node, whose kernel comes from other code.
func TestIsolatedNodesHaveTheDenseKernel(t *testing.T) {
	features := mat.NewDense(3, 2, []float64{1, 2, -1, 0.5, 0.3, -2})
	dense, err := ntkcore.Gram(t.Context(), ntkcore.ReLU{Depth: 6}, features, nil)
	if err != nil {
		t.Fatal(err)
	}
	kernel := network.GraphNetwork{Blocks: 3, Layers: 2, Aggregate: network.ByMean}.NTK()
	rows, err := network.GraphRows(network.Graph{Features: features})
	nodes := mat.NewDense(3, 3, nil)
	if err := errors.Join(err, kernel.BetweenNodes(&ntkcore.Job{Context: t.Context()}, rows, nodes.RawMatrix().Data)); err != nil {
		t.Fatal(err)
	}
	whole, err := kernel.Gram(t.Context(), []network.Graph{{Features: features}}, nil)
	if err != nil || math.Abs(whole.At(0, 0)/mat.Sum(nodes)-1) > 1e-12 {
		t.Fatalf("the graph's kernel is not the sum of its nodes': %v", err)
	}
	nodes.Scale(dense.At(0, 0)/nodes.At(0, 0), nodes)
	if !mat.EqualApprox(nodes, dense, 1e-9) {
		t.Errorf("got %v, want %v", nodes, dense)
	}
}

func TestBadItemsGetAnError(t *testing.T) {
	good, kernel := network.Graph{Labels: []float64{1}}, network.GraphNetwork{Blocks: 1, Layers: 1}.NTK()
	for name, bad := range map[string]network.Graph{
		"no nodes":        {},
		"a nil matrix":    {Features: (*mat.Dense)(nil)},
		"NaN":             {Labels: []float64{math.NaN()}},
		"another width":   {Features: mat.NewDense(1, 2, nil)},
		"an outside edge": {Labels: []float64{1}, Edges: []network.Edge{{To: 1, Weight: 1}}},
		"negative weight": {Labels: []float64{1, 1}, Edges: []network.Edge{{To: 1, Weight: -1}}},
	} {
		if _, err := kernel.Gram(t.Context(), []network.Graph{good, bad}, nil); !errors.Is(err, ntkcore.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	recurrent := network.Recurrent{Activation: network.Activation{Kind: network.Erf}, WeightStd: 1, InputStd: 1}.NTK()
	for name, bad := range map[string]mat.Matrix{"nil": nil, "empty": &mat.Dense{}, "another width": mat.NewDense(1, 2, nil)} {
		if _, err := recurrent.Gram(t.Context(), []mat.Matrix{mat.NewDense(1, 1, nil), bad}, nil); !errors.Is(err, ntkcore.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, f := range []ntkcore.Function{kernel, recurrent} {
		if _, err := ntkcore.Gram(t.Context(), f, mat.NewDense(2, 9, nil), nil); !errors.Is(err, ntkcore.ErrInvalid) {
			t.Errorf("plain rows: got %v", err)
		}
	}
}
