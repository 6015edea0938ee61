package structured

import (
	"bytes"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/testkit"
	"fastntk/ntkcore/network"
)

// chain returns a path whose edges all have one label.
func chain(nodes int, label string) Graph {
	g := Graph{Nodes: nodes, Descriptors: []float64{float64(nodes)}, Fragments: map[string]map[uint32]float64{"nodes": {7: float64(nodes)}}}
	for node := range nodes - 1 {
		g.Edges = append(g.Edges, network.Edge{From: node, To: node + 1}, network.Edge{From: node + 1, To: node})
	}
	g.EdgeLabels = map[string][]string{"bond": slices.Repeat([]string{label}, len(g.Edges))}
	return g
}

// twoClasses returns items of each kind, whose classes take turns.
func twoClasses(count int, seed uint64) map[string]Items {
	pixels := testkit.Normal(count, 64, seed)
	var series []mat.Matrix
	var graphs []Graph
	for i := range count {
		row := pixels.RawRowView(i)
		for k := range row {
			row[k] += 3 * float64([]int{k, k / 8}[i%2]%2) // standing or lying stripes
		}
		series, graphs = append(series, mat.NewVecDense(64-i%5, row[:64-i%5])), append(graphs, chain(3+i/2+int(seed), []string{"single", "double"}[i%2]))
	}
	return map[string]Items{"images": Images(pixels, 8, 8, 1), "series": Series(series...), "graphs": Graphs(graphs...)}
}

func TestEachKindIsLearnedAndStored(t *testing.T) {
	labels, others := slices.Repeat([]float64{0, 1}, 10), twoClasses(6, 1)
	for kind, items := range twoClasses(20, 0) {
		ctx := compute.WithJob(testkit.NewJob(t)) // which poisons what it frees
		model := testkit.Must(Fit(ctx, items, labels, Config{Classes: []string{"a", "b"}}))
		probabilities := testkit.Must(model.Probabilities(t.Context(), others[kind]))
		for i := range 6 {
			if !(probabilities.At(i, i%2) > 0.7) {
				t.Errorf("%s: item %d has the probabilities %v", kind, i, probabilities.RawRowView(i))
			}
		}
		testkit.CheckClose(t, "shares", []float64{floats.Sum(slices.Collect(maps.Values(model.Blend())))}, []float64{1}, 1e-12)

		path := filepath.Join(t.TempDir(), kind)
		testkit.Must(0, model.Save(path))
		loaded := testkit.Must(testkit.Must(Load(path)).Probabilities(t.Context(), others[kind]))
		testkit.CheckClose(t, kind, loaded.RawMatrix().Data, probabilities.RawMatrix().Data, 1e-12)
	}
}

func TestResultsDoNotDependOnTheThreads(t *testing.T) {
	targets := testkit.Normal(20, 1, 3).RawMatrix().Data
	for kind, items := range twoClasses(20, 0) {
		var results []*mat.Dense
		for _, threads := range []int{1, 3} {
			model := testkit.Must(Fit(t.Context(), items, targets, Config{Options: ntkcore.Options{Threads: threads}}))
			results = append(results, testkit.Must(model.Quantiles(t.Context(), twoClasses(4, 1)[kind], 0.1, 0.9)))
		}
		if !mat.Equal(results[0], results[1]) {
			t.Errorf("%s: %v against %v", kind, results[0], results[1])
		}
	}
}

func TestBadItemsAreRefused(t *testing.T) {
	fitted := twoClasses(4, 0)
	model := testkit.Must(Fit(t.Context(), fitted["graphs"], []float64{0, 1, 2, 3}, Config{}))
	unlabelled := chain(3, "single")
	unlabelled.EdgeLabels = nil
	for name, items := range map[string]Items{
		"nil":               nil,
		"no series":         Series(),
		"no graphs":         Graphs(),
		"no pixels":         Images(nil, 8, 8, 1),
		"a wrong shape":     Images(testkit.Normal(2, 64, 0), 8, 7, 1),
		"unlike channels":   Series(testkit.Normal(5, 1, 0), testkit.Normal(5, 2, 0)),
		"unlike graphs":     Graphs(chain(3, "single"), unlabelled),
		"a lacking label":   Graphs(unlabelled),
		"a dangling edge":   Graphs(Graph{Nodes: 1, Edges: []network.Edge{{From: 0, To: 1}}}),
		"negative nodes":    Graphs(Graph{Nodes: -1}),
		"images for graphs": fitted["images"],
	} {
		if _, _, err := model.Predict(t.Context(), items); !errors.Is(err, ntkcore.ErrInvalid) {
			t.Errorf("%s: error %v", name, err)
		}
	}
	if _, err := new(Model).Probabilities(t.Context(), fitted["series"]); !errors.Is(err, ntkcore.ErrInvalid) {
		t.Errorf("the zero Model: error %v", err)
	}
	if _, err := Fit(t.Context(), fitted["series"], []float64{1}, Config{}); !errors.Is(err, ntkcore.ErrInvalid) {
		t.Errorf("too few targets: error %v", err)
	}
}

func TestManyItemsStreamThroughAProcessOnFeatures(t *testing.T) {
	const count = 260
	labels, others := slices.Repeat([]float64{0, 1}, count/2), twoClasses(6, 1)["series"]
	weights := slices.Repeat([]float64{1, 1, 2, 0, 1}, count/5)
	ctx := compute.WithJob(testkit.NewJob(t)) // which poisons what it frees
	for _, classes := range [][]string{nil, {"a", "b"}} {
		model := testkit.Must(Fit(ctx, twoClasses(count, 0)["series"], labels, Config{Classes: classes, Weights: weights, MaxMemory: 15e6}))
		path := filepath.Join(t.TempDir(), "model")
		testkit.Must(0, model.Save(path))
		if document := testkit.Must(model.inner().Describe(testkit.NewJob(t), false)); !bytes.Contains(document.JSON, []byte("feature_process")) {
			t.Fatal("the process is exact")
		}
		for _, m := range []*Model{model, testkit.Must(Load(path))} {
			var got []float64
			if classes == nil {
				got = testkit.Must(m.Quantiles(t.Context(), others, 0.5)).RawMatrix().Data
			} else {
				got = mat.Col(nil, 1, testkit.Must(m.Probabilities(t.Context(), others)))
			}
			testkit.CheckClose(t, "predictions", got, labels[:6], 0.1)
		}
	}
}
