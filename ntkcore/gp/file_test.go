package gp

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/testkit"
	"fastntk/ntkcore/network"
)

func TestASavedModelPredictsTheSame(t *testing.T) {
	x, y := testkit.Wave(40, 0)
	fresh, erf := testkit.Normal(5, 3, 9), network.Activation{Kind: network.Erf}
	series := network.Serial{Shape: []int{3, 1}, WeightStd: 1, BiasStd: 0.5, Layers: []network.SerialLayer{network.Dense{Activation: erf}, network.Flatten{}}}
	infinite := math.Inf(1)
	for name, config := range map[string]Config{
		"default":       {},
		"infinite bias": {Space: Space{Bias: &infinite, Depths: []int{1}}},
		"iterative":     {Solver: Iterative, Weights: append(linalg.Ones(testkit.NewJob(t), 39), 0)},
		"neighbours":    {Neighbors: 9, PerTarget: true, Space: Space{Kernel: testkit.Prior.Kernel}},
		"network":       {LearnScales: true, Space: Space{Kernel: network.Residual(1, erf, 1.2, 0.1).NNGP()}},
		"kept matrix":   {EntryCost: 1e7, Space: Space{Kernel: series.NTK()}},
	} {
		path, model := filepath.Join(t.TempDir(), "model.ntk"), testkit.Must(Fit(t.Context(), x, y, config))
		testkit.Must(0, model.Save(path))
		predicted := func(m *Model) []float64 {
			means, deviations, err := m.Predict(t.Context(), fresh)
			return append(testkit.Must(means, err).RawMatrix().Data, deviations.RawMatrix().Data...)
		}
		testkit.CheckClose(t, name, predicted(testkit.Must(Load(path))), predicted(model), 1e-12)
	}
}

func TestAForeignKernelIsNotSaved(t *testing.T) {
	x, y := testkit.Wave(20, 0)
	folder := t.TempDir()
	err := testkit.Must(Fit(t.Context(), x, y, Config{Space: Space{Kernel: testkit.Opaque{Function: testkit.Prior.Kernel}}})).Save(filepath.Join(folder, "model.ntk"))
	if !errors.Is(err, ntkcore.ErrInvalid) || len(testkit.Must(os.ReadDir(folder))) > 0 {
		t.Errorf("got %v, or a file", err)
	}
}
