package network

import (
	"context"
	"math"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network/internal/tape"
)

// The places of the derivatives in a tape.Jet.
const (
	byBiasStd = iota
	byWeightStd
)

// state is what the recursion knows after a node.
type state struct {
	moments
	nngp tape.Jet // the covariance
	ntk  tape.Jet
	// ownNTK is that of each row with itself. It bounds the others, so it tells
	// of an overflow before any pair is computed.
	ownNTK tape.Value
}

// recursion records a kernel on a tape, node by node.
type recursion struct {
	*Kernel
	tape         *tape.Tape
	weight, bias tape.Jet // variances
	inputs       int      // how many have been met
	states       []state
	columns      map[int]tape.Value // of each Input, per row
}

// record compiles the kernel and its derivatives. The plan's inputs are the network's, in order, with the values of [inputs.given].
func (k *Kernel) record(ctx context.Context) (*tape.Plan, error) {
	derivatives := k.derivatives
	r := recursion{
		Kernel:  k,
		tape:    tape.New(),
		weight:  squared(k.network.WeightStd, byWeightStd, derivatives&WeightStd != 0),
		bias:    squared(k.network.BiasStd, byBiasStd, derivatives&BiasStd != 0),
		columns: map[int]tape.Value{},
		states:  make([]state, len(k.network.Nodes)),
	}
	for position := range r.states {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r.states[position] = r.node(position)
	}
	if k.everyDepth {
		return r.tape.Compile(ctx, r.readOuts())
	}
	result := r.resultOf(r.states[len(r.states)-1])
	outputs := []tape.Value{result.Value}
	if derivatives&BiasStd != 0 {
		outputs = append(outputs, result.Tangents[byBiasStd])
	}
	if derivatives&WeightStd != 0 {
		outputs = append(outputs, result.Tangents[byWeightStd])
	}
	return r.tape.Compile(ctx, outputs)
}

func (r *recursion) resultOf(readOut state) tape.Jet {
	if r.conjugate {
		return readOut.nngp
	}
	return readOut.ntk
}

// readOuts returns the kernels of the read-out, were it to follow each of the activations.
func (r *recursion) readOuts() (outputs []tape.Value) {
	readOut := r.network.Nodes[len(r.states)-1]
	for _, position := range r.network.activations() {
		readOut.Parents = []int{position}
		outputs = append(outputs, r.resultOf(r.layer(readOut, true)).Value)
	}
	return outputs
}

// squared returns std², and if wanted its derivative in log std at this place.
func squared(std float64, place int, wanted bool) tape.Jet {
	variance := tape.Number(std * std)
	if wanted {
		variance.Tangents[place] = tape.Constant(2 * std * std)
	}
	return variance
}

func (r *recursion) node(position int) state {
	node := r.network.Nodes[position]
	var s state
	switch node.Kind {
	case Input:
		s = r.input(position)
	case Layer:
		s = r.layer(node, position == len(r.states)-1)
	case Sum:
		s = r.sum(node.Parents)
	}
	name := r.network.name(position)
	overflow := func() error { return errOverflow(name) }
	r.tape.Require(s.variance.Value, math.MaxFloat64, overflow)
	if !r.conjugate {
		r.tape.Require(s.ownNTK, math.MaxFloat64, overflow)
	}
	if node.Activation.isNone() {
		return s
	}
	out := node.Activation.respond(r.tape, s.moments, name, !r.conjugate)
	return state{
		moments: out.moments,
		nngp:    out.covariance(),
		ntk:     out.gain.Mul(s.ntk),
		ownNTK:  out.ownGain.Mul(s.ownNTK),
	}
}

func errOverflow(node string) error {
	return fault.Invalid("node %s overflows; rescale the features or lower weight_std", node)
}

func (r *recursion) input(position int) state {
	index := r.inputs
	r.inputs++
	r.columns[position] = r.tape.Given(2*index + 1)
	m := fromGap(r.tape, r.tape.Given(2*index), r.tape.Gaps(index))
	return state{moments: m, nngp: m.covariance()}
}

// gather returns the parents' moments, and the sums of their tangent kernels.
func (r *recursion) gather(parents []int) (parts []moments, ntk tape.Jet, ownNTK tape.Value) {
	parts = make([]moments, 0, len(parents)+1) // with room for a bias
	for _, parent := range parents {
		parts = append(parts, r.states[parent].moments)
		ntk = ntk.Add(r.states[parent].ntk)
		ownNTK = ownNTK.Add(r.states[parent].ownNTK)
	}
	return parts, ntk, ownNTK
}

func (r *recursion) sum(parents []int) state {
	parts, ntk, ownNTK := r.gather(parents)
	m := mix(parts)
	return state{moments: m, nngp: m.covariance(), ntk: ntk, ownNTK: ownNTK}
}

func (r *recursion) layer(node Node, isReadOut bool) state {
	parents, weight, bias := node.Parents, r.weight, r.bias
	weightStd, biasStd := r.network.scalesOf(node)
	if node.WeightStd != nil {
		weight = tape.Number(weightStd * weightStd)
	}
	if node.BiasStd != nil {
		bias = tape.Number(biasStd * biasStd)
	}
	weight = weight.Scale(1 / float64(len(parents)))
	parts, ntk, ownNTK := r.gather(parents)
	for i := range parts {
		parts[i].variance = weight.Mul(parts[i].variance)
	}
	if biasStd > 0 {
		parts = append(parts, moments{variance: bias, far: one}) // the same for all rows
	}
	s := state{moments: mix(parts)}
	if isReadOut {
		// No cusp follows, so the plain sum is as accurate, and far shorter.
		s.nngp = weight.Mul(r.totalCovariance(parents)).Add(bias)
	} else {
		s.nngp = s.covariance()
	}
	ofParameters, ownOfParameters := s.nngp, s.variance.Value
	if r.network.Width > 0 {
		ofParameters, ownOfParameters = r.standardGradients(parents, biasStd > 0)
	}
	s.ntk = weight.Mul(ntk).Add(ofParameters)
	s.ownNTK = weight.Value.Mul(ownNTK).Add(ownOfParameters)
	return s
}

// standardGradients returns what a layer's own parameters add to the tangent kernel in the standard parameterisation: the
// dot product of its inputs, and 1 for any bias. It does so for a pair, and for each row with itself.
func (r *recursion) standardGradients(parents []int, hasBias bool) (pair tape.Jet, own tape.Value) {
	if hasBias {
		pair, own = one, one.Value
	}
	for _, parent := range parents {
		width, isInput := r.columns[parent]
		if !isInput {
			width = tape.Constant(float64(r.network.hiddenWidth(parent)))
		}
		ofPair, _ := tape.Fixed(width).Sides()
		pair = pair.Add(ofPair.Mul(r.states[parent].nngp))
		own = own.Add(width.Mul(r.states[parent].variance.Value))
	}
	return pair, own
}

func (r *recursion) totalCovariance(parents []int) (total tape.Jet) {
	for _, parent := range parents {
		total = total.Add(r.states[parent].nngp)
	}
	return total
}
