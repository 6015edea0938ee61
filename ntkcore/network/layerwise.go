package network

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/layerwise"
	"fastntk/ntkcore/network/internal/conv"
)

// Layerwise serves package features. It returns nil if the network has no pool, since its entries are then cheap,
// and if it has layers that such features lack.
func (k *SerialKernel) Layerwise() (layerwise.Blueprint, error) {
	if _, err := k.planned(); err != nil {
		return nil, err
	}
	inFloat32 := k.network
	inFloat32.Float32 = true
	l, err := inFloat32.lower(k.output, 0)
	if err != nil || l.outline.doesMore || !l.outline.isPooled() {
		return nil, err
	}
	return imageBlueprint{k, l.model, l.outline}, nil
}

// Layerwise serves package features.
func (k GraphKernel) Layerwise() (layerwise.Blueprint, error) { return k.model() }

// imageBlueprint implements [layerwise.Blueprint].
type imageBlueprint struct {
	kernel  *SerialKernel
	model   conv.Model
	outline outline
}

func (imageBlueprint) FitInput(*ntkcore.Job, ntkcore.Data, int) (layerwise.Input, error) {
	return layerwise.Input{}, nil
}

func (b imageBlueprint) Network(_ layerwise.Input, width int) *layerwise.Network {
	return &layerwise.Network{Steps: b.outline.layerwise(width), IsNTK: b.model.Output == conv.NTK, Channels: b.model.Channels, Places: b.model.Segments[0].Places.Count()}
}

func (b imageBlueprint) Items(_ *ntkcore.Job, x ntkcore.Data, _ layerwise.Input) (layerwise.Items, error) {
	_, err := b.kernel.plannedFor(x)
	if i := x.FirstRowWith(func(value float64) bool { return !(math.Abs(value) <= math.MaxFloat32) }); i >= 0 {
		err = cmp.Or(err, fault.Invalid("row %d contains NaN, infinity, or a number beyond float32; impute or drop such values", i))
	}
	pixels := func(i int) []float64 {
		values := make([]float64, x.Features())
		x.Expand(values, i)
		floats.Scale(1/math.Sqrt(float64(b.model.Channels)), values) // Σ starts as a mean over the channels
		return values
	}
	return layerwise.Grids{Count: x.Len(), Size: x.Features() / b.model.Channels, Values: pixels}, err
}
