package network_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	. "fastntk/ntkcore/network"
)

type differentiable interface {
	ntkcore.Function
	ntkcore.Differentiable
}

// checkGradients holds a kernel's gradients at the first row of x against central differences.
func checkGradients(t *testing.T, name string, kernel differentiable, x, y *mat.Dense) {
	t.Helper()
	rows, features := x.Dims()
	others, _ := y.Dims()
	coefficients := make([]float64, rows*others)
	for at := range coefficients {
		coefficients[at] = math.Cos(float64(at))
	}
	left, _ := dataset.Of(x)
	right, _ := dataset.Of(y)
	job := &ntkcore.Job{Context: t.Context()}
	crossed, own := make([]float64, rows*features), make([]float64, rows*features)
	sums, err := kernel.RowGradients(job, left, right, coefficients, crossed)
	if err != nil {
		t.Fatal(name, err)
	}
	if err := kernel.DiagonalGradients(job, left, own); err != nil {
		t.Fatal(name, err)
	}
	moved := func(feature int, step float64) (weighted *mat.Dense, diagonal []float64) {
		z := mat.DenseCopyOf(x)
		for i := range rows {
			z.Set(i, feature, z.At(i, feature)+step)
		}
		weighted, _ = ntkcore.Gram(t.Context(), kernel, z, y)
		weighted.MulElem(weighted, mat.NewDense(rows, others, coefficients))
		diagonal, _ = ntkcore.Diagonal(t.Context(), kernel, z)
		return weighted, diagonal
	}
	if weighted, _ := moved(0, 0); math.Abs(sums[0]-mat.Sum(weighted)) > 1e-6 {
		t.Errorf("%s: the sum is %v, not %v", name, sums[0], mat.Sum(weighted))
	}
	const step = 1e-4
	for feature := range features {
		up, ownUp := moved(feature, step)
		down, ownDown := moved(feature, -step)
		for i := range rows {
			for _, pair := range [][2]float64{
				{crossed[i*features+feature], (floats.Sum(up.RawRowView(i)) - floats.Sum(down.RawRowView(i))) / (2 * step)},
				{own[i*features+feature], (ownUp[i] - ownDown[i]) / (2 * step)},
			} {
				if !(math.Abs(pair[0]-pair[1]) < 3e-6*(1+math.Abs(pair[1]))) {
					t.Fatalf("%s, row %d, feature %d: the slope is %v, not %v", name, i, feature, pair[0], pair[1])
				}
			}
		}
	}
}

func TestRowGradientsOfSkeletonsMatchDifferences(t *testing.T) {
	all := pictures(12, []int{4})
	y := mat.DenseCopyOf(all.Slice(2, 9, 0, 4)) // with a zero row
	x := mat.DenseCopyOf(all.Slice(9, 12, 0, 4))
	for _, kind := range []ActivationKind{ReLU, Abs, Erf, Sin, GELU, Tanh} {
		activation := Activation{Kind: kind}
		skeleton := Network{WeightStd: 1.1, BiasStd: 0.3, Nodes: []Node{
			{Kind: Input, Columns: []int{0, 1, 2}},
			{Kind: Input, Columns: []int{2, 3}},
			{Kind: Layer, Parents: []int{0}, Activation: activation},
			{Kind: Layer, Parents: []int{2, 1}, Activation: relu},
			{Kind: Layer, Parents: []int{3}},
		}}
		for name, net := range map[string]Network{
			"dense":    FullyConnected(3, activation, 1.2, 0.2),
			"no bias":  FullyConnected(2, activation, 1.2, 0),
			"residual": Residual(2, activation, 0.9, 0.1),
			"skeleton": skeleton,
		} {
			checkGradients(t, kind.String()+", "+name, net.NTK(), x, y)
			checkGradients(t, kind.String()+", NNGP, "+name, net.NNGP(), x, y)
		}
	}
}

func TestRowGradientsAtTheOrigin(t *testing.T) {
	y := mat.DenseCopyOf(pictures(9, []int{3}).Slice(4, 9, 0, 3))
	for _, kind := range []ActivationKind{ReLU, Erf} {
		checkGradients(t, kind.String(), FullyConnected(2, Activation{Kind: kind}, 1.2, 0.5).NTK(), mat.NewDense(1, 3, nil), y)
	}
}

func TestRowGradientsOfConvolutionsMatchDifferences(t *testing.T) {
	for name, net := range serialNetworks() {
		all := pictures(7, net.Shape)
		_, size := all.Dims()
		y := mat.DenseCopyOf(all.Slice(2, 5, 0, size)) // with black places
		x := mat.DenseCopyOf(all.Slice(5, 7, 0, size))
		checkGradients(t, name, net.NTK(), x, y)
		checkGradients(t, name+", NNGP", net.NNGP(), x, y)
	}
}
