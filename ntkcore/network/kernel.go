package network

import (
	"context"
	"slices"
	"sync/atomic"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network/internal/duals"
	"fastntk/ntkcore/network/internal/tape"
)

// Kernel is the NTK or the NNGP kernel of a Network, as an [ntkcore.Function].
//
// It holds a copy of the description, which it checks and compiles on first
// use, so keep it for further calls. It is safe for concurrent use.
type Kernel struct {
	network     Network
	conjugate   bool
	derivatives Derivatives
	everyDepth  bool
	compiled    atomic.Pointer[compiled]
	duals       atomic.Pointer[[]*duals.Dual] // for gradients
}

// compiled holds one of the two ways to compute a Kernel.
type compiled struct {
	chain  *engine.Chain
	plan   *tape.Plan
	layers *engine.Layers // or nil; they hasten the plan
}

// Derivatives is a set of scales, such as BiasStd|WeightStd.
type Derivatives uint

const (
	BiasStd   Derivatives = 1 << iota // the derivative in log BiasStd, which is 0 without a bias
	WeightStd                         // the derivative in log WeightStd
)

// each returns them one by one, in the order of a kernel's outputs.
func (d Derivatives) each() ([]Derivatives, error) {
	if d&^(BiasStd|WeightStd) != 0 {
		return nil, fault.Invalid("a network has derivatives in bias_std and weight_std only")
	}
	return slices.DeleteFunc([]Derivatives{BiasStd, WeightStd}, func(one Derivatives) bool { return d&one == 0 }), nil
}

// NTK returns the neural tangent kernel, which governs training by gradient descent.
func (n Network) NTK() *Kernel { return &Kernel{network: n.clone()} }

// NNGP returns the conjugate kernel: the covariance of the outputs at initialisation.
func (n Network) NNGP() *Kernel { return &Kernel{network: n.clone(), conjugate: true} }

// Network returns the description that the kernel comes from, which must not be changed, and
// whether the kernel is its NTK.
func (k *Kernel) Network() (network Network, isNTK bool) { return k.network, !k.conjugate }

// WithDerivatives returns the kernel with these derivatives as its further
// outputs: first that in log BiasStd, and then that in log WeightStd.
func (k *Kernel) WithDerivatives(derivatives Derivatives) *Kernel {
	if k == nil {
		return nil // which Prepare reports
	}
	return &Kernel{network: k.network, conjugate: k.conjugate, derivatives: derivatives}
}

// MaxSweep is the most activations that [Kernel.AtEveryDepth] takes.
const MaxSweep = 256

// AtEveryDepth returns the kernel with an output for each activation, in the order of the nodes:
// that of the network which ends there with the same read-out. All come from one pass.
func (k *Kernel) AtEveryDepth() *Kernel {
	if k == nil {
		return nil // which Prepare reports
	}
	return &Kernel{network: k.network, conjugate: k.conjugate, everyDepth: true}
}

// compile does its work once, unless it is cancelled. Goroutines that arrive
// together each do it, so that none waits where it cannot be cancelled.
func (k *Kernel) compile(ctx context.Context) (*compiled, error) {
	if known := k.compiled.Load(); known != nil {
		return known, nil
	}
	if _, err := k.derivatives.each(); err != nil {
		return nil, err
	}
	if err := k.network.Validate(); err != nil {
		return nil, err
	}
	if depths := len(k.network.activations()); k.everyDepth && (depths < 1 || depths > MaxSweep) {
		return nil, fault.Invalid("a sweep of the depths takes from 1 to %d activations, not %d", MaxSweep, depths)
	}
	chain, isChain := k.asChain()
	fresh := &compiled{chain: chain}
	if !isChain {
		plan, err := k.record(ctx)
		if err != nil {
			return nil, err
		}
		fresh.plan, fresh.layers = plan, k.asLayers()
	}
	k.compiled.CompareAndSwap(nil, fresh)
	return k.compiled.Load(), nil
}

// Prepare implements [ntkcore.Function]. It warns, at most once, of a Hermite
// series that is inaccurate on these rows.
func (k *Kernel) Prepare(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	if k == nil {
		return nil, fault.Invalid("the kernel is nil")
	}
	if k.network.HasGivenDual() {
		return k.prepareForDuals(job, x)
	}
	code, err := k.compile(job.Context)
	if err != nil {
		return nil, err
	}
	in, err := k.network.prepareInputs(job, x)
	if err != nil {
		return nil, err
	}
	result := &prepared{kernel: k, compiled: code, features: x.Features(), inputs: in}
	if code.chain != nil {
		return result, nil
	}
	result.side, err = code.plan.Prepare(job, tape.Rows{Len: x.Len(), Inputs: in.rows, Given: in.given})
	if err != nil {
		return nil, err
	}
	result.side.Accuracy.Warn(job)
	if code.layers != nil {
		result.inLayers = code.layers.Prepare(job, in.rows[0])
	}
	return result, nil
}

// prepared is a set of rows that a Kernel has prepared.
type prepared struct {
	*compiled
	kernel   *Kernel
	features int
	inputs   inputs
	side     *tape.Side        // nil for a chain
	inLayers *engine.LayerRows // or nil
}

// Against implements [ntkcore.Prepared], and returns an [*engine.Matrix].
func (p *prepared) Against(job *ntkcore.Job, other ntkcore.Prepared) (ntkcore.Entries, error) {
	right, ok := other.(*prepared)
	switch {
	case other == nil:
		right = p
	case !ok || right.kernel != p.kernel:
		return nil, fault.Invalid("the two sets of rows were prepared by different kernels")
	case right.features != p.features:
		return nil, fault.Invalid("Y has %d features but X has %d", right.features, p.features)
	}
	matrix, err := p.matrix(job, right)
	if err != nil {
		return nil, err
	}
	return matrix, nil
}

func (p *prepared) matrix(job *ntkcore.Job, right *prepared) (*engine.Matrix, error) {
	if p.chain != nil {
		return p.kernel.chainMatrix(p.chain, p.inputs.rows[0], right.inputs.rows[0], p.inputs.widths[0])
	}
	bound, err := p.plan.Bind(job, p.side, right.side)
	if err != nil {
		return nil, err
	}
	matrix, err := bound.Matrix()
	if err != nil || p.inLayers == nil || right.inLayers == nil {
		return matrix, err
	}
	return p.layers.Hasten(matrix, p.inLayers, right.inLayers), nil
}
