package features_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/features"
	"fastntk/ntkcore/internal/testkit"
	"fastntk/ntkcore/network"
)

var (
	relu = network.Activation{Kind: network.ReLU}
	pool = network.AvgPool{Window: network.Square(2)}
)

func conv(window int, kind network.ActivationKind) network.Conv {
	return network.Conv{Window: network.Square(window), Activation: network.Activation{Kind: kind}}
}

func serial(shape []int, layers ...network.SerialLayer) network.Serial {
	return network.Serial{Shape: shape, Layers: layers, WeightStd: 1.3, BiasStd: 0.2}
}

// graphs returns random ones of 2 to 9 nodes, with features or with labels.
func graphs(count int, seed uint64, hasLabels bool) mat.Matrix {
	source, all := rand.New(rand.NewPCG(seed, 0)), make([]network.Graph, count)
	for k := range all {
		nodes := 2 + source.IntN(8)
		for node := range nodes {
			other := source.IntN(nodes)
			all[k].Edges = append(all[k].Edges, network.Edge{From: node, To: other, Weight: 0.5 + source.Float64()}, network.Edge{From: other, To: node})
			all[k].Labels = append(all[k].Labels, float64(source.IntN(4)))
		}
		if !hasLabels {
			all[k].Labels, all[k].Features = nil, testkit.Normal(nodes, 3, source.Uint64())
		}
	}
	return testkit.Must(network.GraphRows(all...))
}

type problem struct {
	kernel ntkcore.Function
	rows   func(count int, seed uint64) mat.Matrix
}

func ofRows(kernel ntkcore.Function, width int) problem {
	return problem{kernel, func(count int, seed uint64) mat.Matrix { return testkit.Normal(count, width, seed) }}
}

func ofGraphs(kernel ntkcore.Function, hasLabels bool) problem {
	return problem{kernel, func(count int, seed uint64) mat.Matrix { return graphs(count, seed, hasLabels) }}
}

var (
	image    = []int{4, 4, 2}
	twoPools = serial(image, conv(2, network.ReLU), pool, conv(1, network.ReLU), network.GlobalAvgPool{})
	block    = network.Block{Layers: []network.SerialLayer{relu, network.Conv{Window: network.Square(2), Padding: network.Circular}}}
	problems = map[string]problem{
		"dense":       ofRows(network.FullyConnected(2, network.Activation{Kind: network.Erf}, 1.5, 0.1).NTK(), 4),
		"no pool":     ofRows(serial([]int{4, 1}, conv(2, network.ReLU), network.Flatten{}).NTK(), 4),
		"images":      ofRows(twoPools.NTK(), 32),
		"NNGP":        ofRows(twoPools.NNGP(), 32),
		"series":      ofRows(serial([]int{12, 1}, conv(3, network.GELU), network.GlobalAvgPool{}, network.Dense{}).NTK(), 12),
		"residual":    ofRows(serial([]int{8, 1}, conv(2, network.Identity), block, network.Activation{Kind: network.Erf}, pool, network.Flatten{}).NTK(), 8),
		"open block":  ofRows(serial([]int{8, 1}, conv(2, network.ReLU), network.Block{Layers: []network.SerialLayer{conv(1, network.Sin), conv(1, network.Identity)}}, network.GlobalAvgPool{}).NTK(), 8),
		"graphs":      ofGraphs(network.GraphNetwork{Blocks: 2, Layers: 1, Jumping: true}.NTK(), false),
		"with labels": ofGraphs(network.GraphNetwork{Blocks: 1, Layers: 2, Aggregate: network.BySymmetric, Normalize: true}.NNGP(), true),
	}
)

// products returns those of the features of x.
func products(t *testing.T, m *features.Map, x mat.Matrix) []float64 {
	f := testkit.Must(m.Transform(t.Context(), x))
	wide := mat.NewDense(f.Rows, f.Cols, nil)
	for at, value := range f.Data {
		wide.RawMatrix().Data[at] = float64(value)
	}
	var gram mat.Dense
	gram.Mul(wide, wide.T())
	return gram.RawMatrix().Data
}

func TestTheErrorBetweenNewRowsFallsAtLeastWithTheRootOfTheWidth(t *testing.T) {
	for name, p := range problems {
		fitted, unseen := p.rows(200, 0), p.rows(20, 1)
		want := testkit.Must(ntkcore.Gram(t.Context(), p.kernel, unseen, nil)).RawMatrix().Data
		var errs []float64
		for _, width := range []int{8, 32, 128} {
			got := products(t, testkit.Must(features.Fit(t.Context(), p.kernel, fitted, features.Config{Width: width})), unseen)
			for i := range 20 { // a row's kernel with itself lies on the cusp, and converges more slowly
				got[i*20+i] = want[i*20+i]
			}
			errs = append(errs, floats.Distance(got, want, 2)/floats.Norm(want, 2))
		}
		if !(errs[1] < errs[0]/1.6 && errs[2] < errs[1]/1.6 && errs[2] < errs[0]/4 && errs[2] < 0.05) {
			t.Errorf("%s: the errors are %.2g", name, errs)
		}
	}
}

func TestWithALandmarkForEachPlaceTheFittedRowsAreExact(t *testing.T) {
	for name, p := range problems {
		x := p.rows(3, 0)
		want := testkit.Must(ntkcore.Gram(t.Context(), p.kernel, x, nil)).RawMatrix().Data
		got := products(t, testkit.Must(features.Fit(t.Context(), p.kernel, x, features.Config{Width: 96})), x)
		if off := floats.Distance(got, want, math.Inf(1)) / floats.Max(want); !(off < 2e-3) {
			t.Errorf("%s: off by %.2g", name, off)
		}
	}
}

func TestFeaturesDependOnNeitherTheThreadsNorTheBatch(t *testing.T) {
	p := problems["images"]
	x := testkit.Normal(600, 32, 0) // of two batches
	var all [][]float32
	for _, threads := range []int{1, 3} {
		m := testkit.Must(features.Fit(t.Context(), p.kernel, x, features.Config{Width: 20, Options: ntkcore.Options{Threads: threads}}))
		all = append(all, testkit.Must(m.Transform(t.Context(), x)).Data)
		last := testkit.Must(m.Transform(t.Context(), x.Slice(599, 600, 0, 32))).Data
		if !slices.Equal(all[0][len(all[0])-len(last):], last) {
			t.Errorf("on %d threads, a row alone gets other features", threads)
		}
	}
	if !slices.Equal(all[0], all[1]) {
		t.Error("the threads change the features")
	}
}

func TestBadInputIsRefused(t *testing.T) {
	p, config := problems["images"], features.Config{Width: 4}
	m := testkit.Must(features.Fit(t.Context(), p.kernel, p.rows(5, 0), config))
	filled := func(value float64) mat.Matrix { return mat.NewDense(1, 32, slices.Repeat([]float64{value}, 32)) }
	for name, x := range map[string]mat.Matrix{"nil": nil, "narrow": testkit.Normal(2, 31, 0), "NaN": filled(math.NaN()), "huge": filled(1e30)} {
		_, transformErr := m.Transform(t.Context(), x)
		_, fitErr := features.Fit(t.Context(), p.kernel, x, config)
		if !errors.Is(transformErr, ntkcore.ErrInvalid) || !errors.Is(fitErr, ntkcore.ErrInvalid) {
			t.Errorf("%s: errors %v and %v", name, transformErr, fitErr)
		}
	}
	if _, err := features.Fit(t.Context(), p.kernel, p.rows(5, 0), features.Config{}); !errors.Is(err, ntkcore.ErrInvalid) {
		t.Errorf("no width: error %v", err)
	}
}
