package network_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/network"
)

func assertInvalid(t *testing.T, err error, cause string) {
	t.Helper()
	if !errors.Is(err, ntkcore.ErrInvalid) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got error %v, want one that says %q", err, cause)
	}
}

func TestBadDescriptionsAreRefusedByName(t *testing.T) {
	type net = *network.Network
	for cause, spoil := range map[string]func(net){
		"weight_std must be":                 func(n net) { n.WeightStd = 0 },
		"bias_std must be":                   func(n net) { n.BiasStd = math.NaN() },
		"has no nodes":                       func(n net) { n.Nodes = nil },
		"or a depth from 0":                  func(n net) { *n = network.Residual(-1, relu, 1, 0) },
		"node 3 is of the unknown kind 9":    func(n net) { n.Nodes[3].Kind = 9 },
		"node 3 has no parents":              func(n net) { n.Nodes[3].Parents = nil },
		"node 3 has the parent 3":            func(n net) { n.Nodes[3].Parents[0] = 3 },
		"node 3 has the parent -1":           func(n net) { n.Nodes[3].Parents[0] = -1 },
		"node 3 has columns":                 func(n net) { n.Nodes[3].Columns = []int{0} },
		"input b can have neither":           func(n net) { n.Nodes[1].Activation = relu },
		"input b has no columns":             func(n net) { n.Nodes[1].Columns = []int{} },
		"input b reads column -1":            func(n net) { n.Nodes[1].Columns[0] = -1 },
		"reads column 4, but X has only 4":   func(n net) { n.Nodes[1].Columns[0] = 4 },
		"8, is the read-out":                 func(n net) { n.Nodes[8].Activation = relu },
		"node all does not lead":             func(n net) { n.Nodes[8].Parents = []int{6} },
		"Gaussian parents, and b is not one": func(n net) { n.Nodes[5].Parents = []int{3, 4, 1} },
		"Gaussian parents, and 2 is not one": func(n net) { n.Nodes[5].Parents = []int{3, 4, 2} },
		"Gaussian parents, and 3 is not one": func(n net) { n.Nodes[5].Parents = []int{3, 4, 3} },
		"kind 99 is unknown":                 func(n net) { n.Nodes[2].Activation.Kind = 99 },
		"from -1 to 1":                       func(n net) { n.Nodes[2].Activation.Slope = 2 },
		"leaky_relu only":                    func(n net) { n.Nodes[6].Activation.Slope = 0.1 },
		"scale must be":                      func(n net) { n.Nodes[6].Activation.Scale = -1 },
		"needs a function":                   func(n net) { n.Nodes[6].Activation.Kind = network.Custom },
		"custom activation only":             func(n net) { n.Nodes[6].Activation.Function = custom(sign).Function },
		"at node 6 must give finite values":  func(n net) { n.Nodes[6].Activation = custom(math.Log) },
		"erf at node 6 has a variance above": func(n net) { n.BiasStd = 1e16 },
		"node 2 overflows":                   func(n net) { n.WeightStd = 1e160 },
	} {
		n := skeleton(1, 0.1)
		spoil(&n)
		_, err := ntkcore.Gram(t.Context(), n.NTK(), randomRows(3, 1, 1), nil)
		assertInvalid(t, err, cause)
	}
}

func TestOverflowNamesTheNode(t *testing.T) {
	// From a variance of 1, node k has 2·50ᵏ, which passes 1.8e308 at k = 182.
	x := mat.NewDense(1, 1, []float64{1})
	for _, biasStd := range []float64{0, 0.1} {
		_, err := ntkcore.Gram(t.Context(), network.FullyConnected(300, relu, 10, biasStd).NNGP(), x, nil)
		assertInvalid(t, err, "node 182 overflows; rescale the features or lower weight_std")
	}
	// A bounded activation keeps the variances small, but not the NTK.
	for _, a := range []network.Activation{sin, erf} {
		chaotic := network.FullyConnected(900, a, 9, 1)
		_, err := ntkcore.Gram(t.Context(), chaotic.NTK(), x, nil)
		assertInvalid(t, err, "overflows")
	}
}

func TestBadRowsAreRefused(t *testing.T) {
	job := &ntkcore.Job{Context: t.Context()}
	n := skeleton(1, 0.1)
	kernel := n.NTK()
	x := randomRows(3, 1, 1)
	rows := must(kernel.Prepare(job, must(dataset.Of(x))))

	_, err := rows.Against(job, must(n.NNGP().Prepare(job, must(dataset.Of(x)))))
	assertInvalid(t, err, "different kernels")
	_, err = rows.Against(job, must(kernel.Prepare(job, must(dataset.Of(mat.NewDense(1, 5, nil))))))
	assertInvalid(t, err, "Y has 5 features but X has 4")
	_, err = rows.Against(job, must(kernel.Prepare(job, sparseData(x))))
	assertInvalid(t, err, "both be dense")
	_, err = kernel.Prepare(job, must(dataset.Dense(3, 0, nil)))
	assertInvalid(t, err, "no features")
	x.Set(2, 1, math.NaN())
	_, err = kernel.Prepare(job, must(dataset.Of(x)))
	assertInvalid(t, err, "row 2 contains NaN")
}

func TestAnActivationsErrorIsPassedOn(t *testing.T) {
	failure := errors.New("out of order")
	broken := network.Activation{Kind: network.Custom, Function: func(_, _ []float64) error { return failure }}
	_, err := ntkcore.Gram(t.Context(), network.FullyConnected(1, broken, 1, 0).NTK(), randomRows(3, 1, 1), nil)
	if !errors.Is(err, failure) {
		t.Errorf("got error %v", err)
	}
}

func TestCancellationStopsTheQuadrature(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	largeBatches := 0
	cancelling := network.Activation{Kind: network.Custom, Function: func(dst, src []float64) error {
		if len(src) > 100000 {
			largeBatches++
			cancel()
		}
		copy(dst, src)
		return nil
	}}
	_, err := ntkcore.Gram(ctx, network.FullyConnected(2, cancelling, 1, 0).NTK(), randomRows(2000, 1, 1), nil)
	if !errors.Is(err, context.Canceled) || largeBatches != 1 {
		t.Errorf("got error %v after %d large batches", err, largeBatches)
	}
}

func TestAKernelSurvivesACancelledCompilation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	n := skeleton(1, 0.1)
	kernel := n.NNGP()
	x := randomRows(3, 1, 1)
	if _, err := ntkcore.Gram(ctx, kernel, x, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v", err)
	}
	want, _ := plainGrams(n, x, x)
	assertClose(t, "the NNGP", gram(kernel, x, nil), want, 1e-12)
}
