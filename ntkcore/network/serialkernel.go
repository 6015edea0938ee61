package network

import (
	"cmp"
	"sync"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/adjoint"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network/internal/conv"
)

// SerialKernel is a kernel of a Serial, as an [ntkcore.Function]. It plans its work
// on first use, so keep it for further calls. It is safe for concurrent use.
//
// With a pool, an entry costs the square of the number of places in each layer
// before it; without one, only that number. Attention costs their cube.
type SerialKernel struct {
	network  Serial
	output   conv.Output
	compiled func() (*conv.Kernel, error)
	precise  func() *SerialKernel // in float64 and without derivatives, for gradients
}

func newSerialKernel(s Serial, output conv.Output, derivatives Derivatives) *SerialKernel {
	k := &SerialKernel{network: s, output: output}
	k.compiled = sync.OnceValues(func() (*conv.Kernel, error) {
		l, err := s.lower(output, derivatives)
		if err != nil {
			return nil, err
		}
		return conv.Compile(l.model), nil
	})
	k.precise = sync.OnceValue(func() *SerialKernel {
		if !s.Float32 && derivatives == 0 {
			return k
		}
		return newSerialKernel(s.inFloat64(), output, 0)
	})
	return k
}

func (s Serial) inFloat64() Serial {
	s.Float32 = false
	return s
}

// WithDerivatives is as for a [Kernel]. The result computes in float64.
func (k *SerialKernel) WithDerivatives(derivatives Derivatives) *SerialKernel {
	if k == nil {
		return nil // which Prepare reports
	}
	return newSerialKernel(k.network.inFloat64(), k.output, derivatives)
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
	return k.precise()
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

// Prepare implements [ntkcore.Function]. It keeps each image's pixels, two
// numbers for each place at each activation, and the weights of any attention.
func (k *SerialKernel) Prepare(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	compiled, err := k.plannedFor(x)
	if err != nil {
		return nil, err
	}
	images, err := compiled.Prepare(job, x)
	if err != nil {
		return nil, err
	}
	return preparedImages{compiled, images}, nil
}

// gradients works in float64.
func (k *SerialKernel) gradients(job *ntkcore.Job, x, y ntkcore.Data, weights adjoint.Weights, dst []float64) (float64, error) {
	_, xErr := k.plannedFor(x)
	_, yErr := k.plannedFor(y)
	if err := cmp.Or(xErr, yErr); err != nil {
		return 0, err
	}
	compiled, err := k.precise().planned()
	if err != nil {
		return 0, err
	}
	return compiled.Gradients(job, x, y, weights, dst)
}

// RowGradients implements [ntkcore.Differentiable], in float64, and in about twice the memory of the values.
func (k *SerialKernel) RowGradients(job *ntkcore.Job, x, y ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	return reverseMode(k.gradients).RowGradients(job, x, y, coefficients, dst)
}

// GramGradients implements [ntkcore.Differentiable].
func (k *SerialKernel) GramGradients(job *ntkcore.Job, x ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	return reverseMode(k.gradients).GramGradients(job, x, coefficients, dst)
}

// DiagonalGradients implements [ntkcore.Differentiable].
func (k *SerialKernel) DiagonalGradients(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
	return reverseMode(k.gradients).DiagonalGradients(job, x, dst)
}

type preparedImages struct {
	kernel *conv.Kernel
	images conv.Images
}

func (p preparedImages) Against(job *ntkcore.Job, other ntkcore.Prepared) (ntkcore.Entries, error) {
	if other == nil {
		return p.kernel.Between(job, p.images, nil)
	}
	same, ok := other.(preparedImages)
	if !ok || same.kernel != p.kernel {
		return nil, fault.Invalid("the two sets of rows were prepared by different kernels")
	}
	return p.kernel.Between(job, p.images, &same.images)
}
