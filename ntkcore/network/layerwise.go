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

// Layerwise serves package features. It returns nil if the network has no pool, since its entries are then cheap.
func (k *SerialKernel) Layerwise() (layerwise.Blueprint, error) {
	if _, err := k.planned(); err != nil || !k.precise.IsPooled() {
		return nil, err
	}
	inFloat32 := k.network
	inFloat32.Float32 = true
	model, err := inFloat32.lower()
	return imageBlueprint{k, model}, err
}

// Layerwise serves package features.
func (k GraphKernel) Layerwise() (layerwise.Blueprint, error) { return k.model() }

// imageBlueprint implements [layerwise.Blueprint].
type imageBlueprint struct {
	kernel *SerialKernel
	model  conv.Model
}

func (imageBlueprint) FitInput(*ntkcore.Job, ntkcore.Data, int) (layerwise.Input, error) {
	return layerwise.Input{}, nil
}

func (b imageBlueprint) Network(_ layerwise.Input, width int) *layerwise.Network {
	return b.model.Layerwise(b.kernel.output, width)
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
