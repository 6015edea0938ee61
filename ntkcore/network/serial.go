package network

import (
	"cmp"
	"slices"
	"sync"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network/internal/conv"
)

// Serial is a convolutional network: layers in a row, and a dense read-out after the last.
// Its kernels take images as rows, flattened with the channels last.
type Serial struct {
	// Shape is height, width and channels or, for a series, steps and channels.
	Shape []int
	// Layers must come down to one place, by [Flatten] or [GlobalAvgPool] say.
	Layers []SerialLayer
	// The scales of the read-out, and of every layer without its own.
	WeightStd, BiasStd float64
	// Float32 computes twice as many entries at a time, to four or five digits.
	Float32 bool
}

// SerialLayer is a [Conv], [Dense], [AvgPool], [GlobalAvgPool], [Flatten], [Block] or
// bare [Activation]. Activations must have a closed form: not Tanh, Custom or ByDual.
type SerialLayer interface {
	lower(l *lowering) error
}

// Size is a window or a stride. A series takes only the Width.
type Size struct{ Height, Width int }

// Square returns the Size with this side.
func Square(side int) Size { return Size{side, side} }

// Padding says what a window sees beyond the edge.
type Padding int

const (
	Same     Padding = iota // zeros, so that there are ⌈places/stride⌉ results
	Valid                   // nothing: every window lies inside
	Circular                // as Same, with the places of the other edge
)

// Conv is a convolution with infinitely many channels, and then its activation.
type Conv struct {
	Window, Stride     Size // a zero Stride means 1
	Padding            Padding
	Activation         Activation
	WeightStd, BiasStd *float64 // nil for the network's
}

// Dense is a dense layer on the channels of each place, and then its activation.
type Dense struct {
	Activation         Activation
	WeightStd, BiasStd *float64 // nil for the network's
}

// AvgPool takes means over windows, which must cover the places exactly. A zero Stride means the Window.
type AvgPool struct{ Window, Stride Size }

// GlobalAvgPool takes the mean over all places.
type GlobalAvgPool struct{}

// Flatten turns all places into the channels of one.
type Flatten struct{}

// Block is a residual block: h + Layers(h). The Layers must keep the places, and
// end with a Conv or a Dense without an activation.
type Block struct{ Layers []SerialLayer }

// Convolutional returns depth convolutions with Same padding, and then readOut: a
// Flatten or a GlobalAvgPool.
func Convolutional(shape []int, depth, window int, activation Activation, readOut SerialLayer, weightStd, biasStd float64) Serial {
	network := Serial{Shape: shape, WeightStd: weightStd, BiasStd: biasStd}
	if depth >= 0 && depth <= engine.MaxDepth { // otherwise it has no layers, which its kernels refuse
		layer := Conv{Window: Square(window), Activation: activation}
		network.Layers = append(slices.Repeat([]SerialLayer{layer}, depth), readOut)
	}
	return network
}

// Myrtle returns the network of Shankar et al. (2020) of depth 5, 7 or 10: three groups of
// 3 × 3 ReLU convolutions, with 2 × 2 pools between them and a global one after.
// Any other depth gives a network without layers, which its kernels refuse.
func Myrtle(shape []int, depth int, weightStd, biasStd float64) Serial {
	network := Serial{Shape: shape, WeightStd: weightStd, BiasStd: biasStd}
	layer := Conv{Window: Square(3), Activation: Activation{Kind: ReLU}}
	pools := []SerialLayer{AvgPool{Window: Square(2)}, AvgPool{Window: Square(2)}, GlobalAvgPool{}}
	for group, count := range map[int][]int{5: {2, 1, 1}, 7: {2, 2, 2}, 10: {3, 3, 3}}[depth] {
		network.Layers = append(network.Layers, slices.Repeat([]SerialLayer{layer}, count)...)
		network.Layers = append(network.Layers, pools[group])
	}
	return network
}

// clone returns a copy that shares no memory with s.
func (s Serial) clone() Serial {
	s.Shape = slices.Clone(s.Shape)
	s.Layers = cloneLayers(s.Layers)
	return s
}

func cloneLayers(layers []SerialLayer) []SerialLayer {
	layers = slices.Clone(layers)
	for k, layer := range layers {
		switch layer := layer.(type) {
		case Conv:
			layer.WeightStd, layer.BiasStd = cloneScale(layer.WeightStd), cloneScale(layer.BiasStd)
			layers[k] = layer
		case Dense:
			layers[k] = Dense{layer.Activation, cloneScale(layer.WeightStd), cloneScale(layer.BiasStd)}
		case Block:
			layers[k] = Block{cloneLayers(layer.Layers)}
		}
	}
	return layers
}

// Validate reports the first mistake in the description, as the kernels do on first use.
func (s Serial) Validate() error {
	_, err := s.lower()
	return err
}

// NTK returns the neural tangent kernel.
func (s Serial) NTK() *SerialKernel { return s.kernel(conv.NTK) }

// NNGP returns the conjugate kernel.
func (s Serial) NNGP() *SerialKernel { return s.kernel(conv.NNGP) }

func (s Serial) kernel(output conv.Output) *SerialKernel {
	model, err := s.lower()
	inFloat64 := s
	inFloat64.Float32 = false
	precise, _ := inFloat64.lower()
	return &SerialKernel{output, s.clone(), precise, sync.OnceValues(func() (*conv.Kernel, error) {
		if err != nil {
			return nil, err
		}
		return conv.Compile(model), nil
	})}
}

// SerialKernel is a kernel of a Serial, as an [ntkcore.Function]. It plans its work
// on first use, so keep it for further calls. It is safe for concurrent use.
//
// With a pool, an entry costs the square of the number of places in each layer
// before it; without one, only that number.
type SerialKernel struct {
	output   conv.Output
	network  Serial
	precise  conv.Model // in float64, for gradients
	compiled func() (*conv.Kernel, error)
}

func (k *SerialKernel) planned() (*conv.Kernel, error) {
	if k == nil || k.compiled == nil {
		return nil, fault.Invalid("the kernel must come from a Serial's NTK or NNGP")
	}
	return k.compiled()
}

func (k *SerialKernel) plannedFor(x ntkcore.Data) (*conv.Kernel, error) {
	compiled, err := k.planned()
	if err == nil && x.Features() != compiled.Features() {
		return nil, fault.Invalid("X has %d features, but images of shape %v have %d", x.Features(), k.network.Shape, compiled.Features())
	}
	return compiled, err
}

// Values returns how many pairs of places one entry takes, summed over the layers. Each costs about a nanosecond or two.
func (k *SerialKernel) Values() (int, error) {
	compiled, err := k.planned()
	if err != nil {
		return 0, err
	}
	return compiled.Values(), nil
}

// Network returns the description that the kernel comes from, which must not be changed, and
// whether the kernel is its NTK.
func (k *SerialKernel) Network() (network Serial, isNTK bool) { return k.network, k.output == conv.NTK }

// InFloat64 returns the same kernel without float32's rounding, or nil if it has none.
func (k *SerialKernel) InFloat64() *SerialKernel {
	if !k.network.Float32 {
		return nil
	}
	precise := k.network
	precise.Float32 = false
	return precise.kernel(k.output)
}

// EntryCost implements [ntkcore.Costly]. A kernel in float32 always counts as costly, since only
// a kept matrix can be repaired of that rounding.
func (k *SerialKernel) EntryCost() float64 {
	const perValue = 40
	values, _ := k.Values() // Prepare reports any error
	if values > 0 && k.network.Float32 {
		return max(perValue*float64(values), itemCost)
	}
	return perValue * float64(values)
}

// Prepare implements [ntkcore.Function]. It keeps each image's pixels, and two
// numbers for each place at each activation.
func (k *SerialKernel) Prepare(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	compiled, err := k.plannedFor(x)
	if err != nil {
		return nil, err
	}
	images, err := compiled.Prepare(job, x)
	if err != nil {
		return nil, err
	}
	return preparedImages{compiled, k.output, images}, nil
}

// RowGradients implements [ntkcore.Differentiable], in float64 and on one thread. It holds
// whole layers, 16 bytes for each of Values, and a pair takes about as long as 100 entries.
func (k *SerialKernel) RowGradients(job *ntkcore.Job, x, y ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	stride, strideErr := coefficientStride(coefficients, x, y)
	_, yErr := k.plannedFor(y)
	if err := cmp.Or(k.checkGradients(x, dst), yErr, strideErr); err != nil {
		return nil, err
	}
	job = job.Scope()
	defer job.Release()
	sum, err := conv.NewDifferentiator(job, k.precise, k.output).RowGradients(x, y, coefficients, stride, dst)
	return []float64{sum}, err
}

// DiagonalGradients implements [ntkcore.Differentiable].
func (k *SerialKernel) DiagonalGradients(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
	if err := k.checkGradients(x, dst); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	return conv.NewDifferentiator(job, k.precise, k.output).DiagonalGradients(x, dst)
}

func (k *SerialKernel) checkGradients(x ntkcore.Data, dst []float64) error {
	_, err := k.plannedFor(x)
	return cmp.Or(err, fault.CheckSize("the result", dst, x.Len(), x.Features()))
}

type preparedImages struct {
	kernel *conv.Kernel
	output conv.Output
	images conv.Images
}

func (p preparedImages) Against(job *ntkcore.Job, other ntkcore.Prepared) (ntkcore.Entries, error) {
	entries := conv.Entries{Kernel: p.kernel, Output: p.output, Job: job, X: p.images, Z: p.images, Symmetric: other == nil}
	if other != nil {
		same, ok := other.(preparedImages)
		if !ok || same.kernel != p.kernel {
			return nil, fault.Invalid("the two sets of rows were prepared by different kernels")
		}
		entries.Z = same.images
	}
	return entries, nil
}
