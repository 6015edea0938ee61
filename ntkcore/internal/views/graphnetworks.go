package views

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/featuremap"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/network"
)

// Exact kernels cost the square of all graphs' nodes. From cheaperNodes on, narrow features cost less, but they miss rare
// substructures. So they must first prove as good on a sample. From tooManyNodes on, wide ones serve in any case.
const (
	cheaperNodes, narrowFeatures = 30_000, 512
	tooManyNodes, wideFeatures   = 200_000, 1024
	comparedNodes                = 12_000
)

// graphNetwork is one of the blend's.
type graphNetwork struct {
	name      string
	view      int
	blocks    int
	aggregate network.Aggregation
	share     float64
}

func (n graphNetwork) ntk() network.GraphKernel {
	return network.GraphNetwork{Blocks: n.blocks, Layers: 2, Aggregate: n.aggregate, Jumping: true}.NTK()
}

func (e *graphEncoder) networks() []graphNetwork {
	all := []graphNetwork{
		{"features, 1 block of sums", featureView, 1, network.BySum, 1},
		{"features, 3 blocks of means", featureView, 3, network.ByMean, 1},
		{"labels, 1 block of sums", labelView, 1, network.BySum, 0.5},
		{"labels, 3 blocks of sums", labelView, 3, network.BySum, 0.5},
	}
	if len(e.Fragments) > 0 { // those already count the exact neighbourhoods, and the labels would only overfit
		return all[:2]
	}
	return all
}

// networkView returns where the features of one of the networks lie.
func (e *graphEncoder) networkView(at int) blend.View {
	view := blend.View{Features: e.features[at].Features()}
	for _, earlier := range e.features[:at] {
		view.First += earlier.Features()
	}
	return view
}

// cheapest returns the exact encoder of x, or else one with features if that is cheaper for all graphs and no worse.
func (x Graphs) cheapest(job, scope *ntkcore.Job, exact Fitted, setting Setting) (_ Fitted, err error) {
	n := x.Len()
	allNodes, width := float64(x.NodeStarts[n])*float64(setting.Items)/float64(n), narrowFeatures
	switch {
	case allNodes < cheaperNodes:
		return exact, nil
	case allNodes >= tooManyNodes:
		width = wideFeatures
	}
	e := *exact.Encoder.(*graphEncoder)
	if err := e.fitFeatures(job, exact.Rows, width, setting.Seed); err != nil {
		return Fitted{}, err
	}
	approximate := Fitted{Encoder: &e, Kernel: e.kernel(setting.HasClasses)}
	if approximate.Rows, err = e.withFeatures(scope, exact.Rows); err != nil || width == wideFeatures {
		return approximate, err
	}
	first, _ := slices.BinarySearch(x.NodeStarts, x.NodeStarts[n]-comparedNodes)
	if isAsGood, err := setting.Compare(exact, approximate, min(first, n-1)); err != nil || !isAsGood {
		return exact, err
	}
	return approximate, nil
}

// fitFeatures takes the landmarks from rows that hold graphs.
func (e *graphEncoder) fitFeatures(job *ntkcore.Job, rows ntkcore.Data, width int, seed gaussian.Seed) error {
	scope := job.Scope()
	defer scope.Release()
	for _, n := range e.networks() {
		features, err := featuremap.Fit(job, n.ntk(), rows.Columns(scope, n.view, GraphWidth), width, seed)
		if err != nil {
			return err
		}
		e.features = append(e.features, features)
	}
	return nil
}

// withFeatures returns the rows with the networks' features in the place of the graphs.
func (e *graphEncoder) withFeatures(job *ntkcore.Job, rows ntkcore.Data) (ntkcore.Data, error) {
	scope := job.Scope()
	defer scope.Release()
	last := e.networkView(len(e.features) - 1)
	features := linalg.New(scope, rows.Len(), last.First+last.Features)
	for at, n := range e.networks() {
		view := e.networkView(at)
		dst := linalg.Block(features, 0, view.First, features.Rows, view.Features)
		if err := e.features[at].Transform(scope, rows.Columns(scope, n.view, GraphWidth), dst); err != nil {
			return ntkcore.Data{}, err
		}
		job.Report(ntkcore.Progress{Stage: "Features", Unit: "networks", Done: at + 1, Total: len(e.features)})
	}
	otherViews := func(i int) ([]float64, []int64) {
		values, stored := rows.Row(i, nil)
		first, _ := slices.BinarySearch(stored, descriptorView)
		return values[first:], stored[first:]
	}
	joined := dataset.NewSparse(job, rows.Len(), rows.Features(), func(i int) int {
		values, _ := otherViews(i)
		return features.Cols + len(values)
	})
	for i := range rows.Len() {
		values, stored := joined.Row(i, nil)
		copy(values, linalg.Row(features, i))
		for column := range features.Cols {
			stored[column] = int64(column)
		}
		otherValues, otherStored := otherViews(i)
		copy(values[features.Cols:], otherValues)
		copy(stored[features.Cols:], otherStored)
	}
	return joined, nil
}
