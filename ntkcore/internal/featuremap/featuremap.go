// Package featuremap holds a kernel's fitted features: what package features fits, and how that transforms and is stored.
//
// A network that pools over places or nodes gets layerwise ones. Any other kernel's entries are cheap, so it gets whole rows as landmarks.
package featuremap

import (
	"math"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/layerwise"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/nystrom"
	"fastntk/ntkcore/network"
)

// MostLandmarks limits the width.
const MostLandmarks = 1 << 14

// Map turns rows into features. It is safe for concurrent use.
type Map struct {
	width int

	blueprint layerwise.Blueprint // or else nil, and the rows are the landmarks
	input     layerwise.Input
	network   *layerwise.Network
	ofRows    *nystrom.Map
}

func newMap(kernel ntkcore.Function, width int) (m *Map, err error) {
	if kernel == nil || width < 1 || width > MostLandmarks {
		return nil, fault.Invalid("features need a kernel, and a width from 1 to %s", fault.Count(MostLandmarks))
	}
	m = &Map{width: width, ofRows: &nystrom.Map{Kernel: kernel, Ridge: nystrom.Ridge}}
	switch kernel := kernel.(type) {
	case network.GraphKernel:
		m.blueprint, err = kernel.Layerwise()
	case *network.SerialKernel:
		if m.blueprint, err = kernel.Layerwise(); err == nil && kernel.InFloat64() != nil {
			m.ofRows.Ridge = layerwise.Ridge
		}
	}
	return m, err
}

// Fit returns features of a kernel, with up to width landmarks in each layer, for rows like x.
func Fit(job *ntkcore.Job, kernel ntkcore.Function, x ntkcore.Data, width int, seed gaussian.Seed) (*Map, error) {
	m, err := newMap(kernel, width)
	if err != nil {
		return nil, err
	}
	if x.Len() == 0 {
		return nil, fault.Invalid("features need at least one row to take their landmarks from")
	}
	scope := job.Scope()
	defer scope.Release()
	firsts, _ := dataset.Distinct(scope, x)
	shuffled := linalg.TakeInts(scope, firsts, seed.Order(scope, len(firsts)))
	if m.blueprint == nil {
		m.ofRows.Landmarks = x.Take(job, shuffled[:min(len(shuffled), width)])
		return m, m.ofRows.Prepare(job)
	}
	if m.input, err = m.blueprint.FitInput(job, x, width); err != nil {
		return nil, err
	}
	items, err := m.blueprint.Items(scope, x, m.input)
	if err != nil {
		return nil, err
	}
	m.network = m.blueprint.Network(m.input, width)
	return m, m.network.Fit(job, reordered{items, shuffled}, seed)
}

// reordered is some of the items, in another order.
type reordered struct {
	items     layerwise.Items
	positions []int
}

func (r reordered) Len() int                               { return len(r.positions) }
func (r reordered) Places(item int) int                    { return r.items.Places(r.positions[item]) }
func (r reordered) Neighbors(item int) layerwise.Links     { return r.items.Neighbors(r.positions[item]) }
func (r reordered) Read(item int, row func(int) []float32) { r.items.Read(r.positions[item], row) }

// Features returns the width of the result.
func (m *Map) Features() int {
	if m.blueprint == nil {
		return m.ofRows.Landmarks.Len()
	}
	return m.network.Features()
}

// Transform writes the features of x to dst, which may be padded.
func (m *Map) Transform(job *ntkcore.Job, x ntkcore.Data, dst linalg.Matrix) error {
	if m.blueprint == nil {
		return m.ofRows.Transform(job, x, dst, nil)
	}
	job = job.Scope()
	defer job.Release()
	items, err := m.blueprint.Items(job, x, m.input)
	if err != nil {
		return err
	}
	return m.network.Transform(job, items, dst)
}

// InFloat32 is Transform for rows of float32, one after the other. Its other memory does not grow with their number.
func (m *Map) InFloat32(job *ntkcore.Job, x ntkcore.Data, dst []float32) error {
	features := m.Features()
	if err := fault.CheckSize("the result", dst, x.Len(), features); err != nil {
		return err
	}
	return job.InBlocks(x.Len(), compute.BlockRows(features), func(job *ntkcore.Job, first, end int) error {
		block := linalg.New(job, end-first, features)
		if err := m.Transform(job, x.Slice(first, end), block); err != nil {
			return fault.From(first, err)
		}
		for at, value := range block.Data {
			if !(math.Abs(value) <= math.MaxFloat32) {
				return fault.Invalid("the features of row %d overflow float32; scale the input down, or lower weight_std", first+at/features)
			}
			dst[first*features+at] = float32(value)
		}
		job.Report(ntkcore.Progress{Stage: "Features", Unit: "rows", Done: end, Total: x.Len()})
		return nil
	})
}

// Record is a Map, but for its kernel, as a document holds it.
type Record struct {
	Width     int              `json:"width"`
	Features  int              `json:"features"`
	Input     layerwise.Input  `json:"input,omitzero"`
	Steps     layerwise.Record `json:"steps,omitzero"`
	Landmarks *modelfile.Rows  `json:"landmarks,omitempty"`
}

// Describe returns the record.
func (m *Map) Describe(w *modelfile.Writer) Record {
	if m.blueprint == nil {
		return Record{Width: m.width, Features: m.Features(), Landmarks: new(w.Rows(m.ofRows.Landmarks))}
	}
	return Record{Width: m.width, Features: m.Features(), Input: m.input, Steps: m.network.Describe(w)}
}

// Open returns the features of the kernel that the record was fitted for, unless the reader then has an error.
func (r Record) Open(in *modelfile.Reader, kernel ntkcore.Function) *Map {
	m, err := newMap(kernel, r.Width)
	in.Keep(err)
	in.Require(err != nil || (m.blueprint == nil) == (r.Landmarks != nil), "its features are of another kind of network")
	in.Require(r.Input.Features >= 0 && r.Input.Features <= layerwise.MostFeatures, "its nodes have %d features", r.Input.Features)
	if in.Err() != nil {
		return nil
	}
	if m.blueprint == nil {
		m.ofRows.Landmarks = in.Rows(*r.Landmarks)
	} else {
		m.input, m.network = r.Input, m.blueprint.Network(r.Input, r.Width)
		m.network.Open(in, r.Steps)
	}
	in.Require(m.Features() == r.Features && r.Features > 0, "it has %d features, and not %d", m.Features(), r.Features)
	return m
}
