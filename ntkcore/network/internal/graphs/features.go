package graphs

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/layerwise"
	"fastntk/ntkcore/internal/simd"
)

// sharedChannels serve all labels but the most frequent, each of which has its own.
const sharedChannels = 64

// FitInput implements [layerwise.Blueprint].
func (m Model) FitInput(job *ntkcore.Job, x ntkcore.Data, width int) (layerwise.Input, error) {
	job = job.Scope()
	defer job.Release()
	all, err := m.readAll(job, x)
	if err != nil {
		return layerwise.Input{}, err
	}
	counts := map[float64]int{}
	for _, g := range all {
		for node := 0; node < g.nodes && g.width == 0; node++ {
			counts[g.features[node]]++
		}
	}
	labels := slices.SortedFunc(maps.Keys(counts), func(a, b float64) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	labels = labels[:min(len(labels), width)]
	slices.Sort(labels)
	return layerwise.Input{Form: all[0].form(), Features: all[0].width, Labels: labels}, nil
}

// Network implements [layerwise.Blueprint].
func (m Model) Network(input layerwise.Input, width int) *layerwise.Network {
	readOut := layerwise.Branch{layerwise.Total{}, layerwise.Emit{}}
	steps := []layerwise.Step{layerwise.Weigh{}}
	for depth := range m.Blocks * m.Layers {
		if depth%m.Layers == 0 && m.Jumping {
			steps = append(steps, readOut)
		}
		if depth%m.Layers == 0 {
			steps = append(steps, layerwise.Aggregate{})
		}
		activation := &layerwise.Activation{Dual: relu(simd.Precision{Single: true}), Width: width}
		if depth < m.Blocks*m.Layers-1 {
			steps = append(steps, activation, &layerwise.Projection{Of: activation, Rank: (width + 1) / 2}, layerwise.Weigh{})
			continue
		}
		activation.ReadOuts = 1
		steps, readOut = append(steps, activation), layerwise.Branch{layerwise.Total{}, &layerwise.Projection{Of: activation}, layerwise.Emit{}}
	}
	channels := cmp.Or(input.Features, len(input.Labels)+sharedChannels)
	return &layerwise.Network{Steps: append(steps, readOut), IsNTK: !m.Conjugate, Normalize: m.Normalize, Channels: channels, Places: 1}
}

// Items implements [layerwise.Blueprint].
func (m Model) Items(job *ntkcore.Job, x ntkcore.Data, input layerwise.Input) (layerwise.Items, error) {
	all, err := m.readAll(job, x)
	if err == nil && len(all) > 0 && (all[0].form() != input.Form || all[0].width != input.Features) {
		err = fault.Invalid("the graphs have %s, but the fitted ones have %s", all[0].form(), input.Form)
	}
	return nodesOf{all, input}, err
}

// nodesOf implements [layerwise.Items].
type nodesOf struct {
	graphs []*graph
	input  layerwise.Input
}

func (x nodesOf) Len() int            { return len(x.graphs) }
func (x nodesOf) Places(item int) int { return x.graphs[item].nodes }

func (x nodesOf) Neighbors(item int) layerwise.Links {
	g := x.graphs[item]
	return layerwise.Links{Starts: g.starts, Sources: g.neighbors, Weights: g.weights}
}

func (x nodesOf) Read(item int, row func(place int) []float32) {
	g := x.graphs[item]
	for own := range g.nodes {
		features := node{g, own}.features()
		if g.width == 0 {
			row(own)[x.channelOf(features[0])] = 1
			continue
		}
		dst := row(own)
		for k, value := range features {
			dst[k] = float32(value)
		}
	}
}

func (x nodesOf) channelOf(label float64) int {
	if at, isFrequent := slices.BinarySearch(x.input.Labels, label); isFrequent {
		return at
	}
	bits := math.Float64bits(label)
	return len(x.input.Labels) + int((bits^bits>>32)*0x9e3779b97f4a7c15>>40%sharedChannels)
}
