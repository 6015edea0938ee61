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

// Their places for derivatives in the rows.
const (
	byLogVariance = iota
	byCosine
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
	ofRows       bool     // whether the derivatives are those of gradients.go, and not in the scales
	inputs       int      // how many have been met
	states       []state
}

// record compiles the kernel and its derivatives. The plan's inputs are the
// network's, in order, and each is given its rows' variances. For derivatives
// ofRows, each variance is followed by a 1 where that input moves, and a 0 elsewhere.
func (k *Kernel) record(ctx context.Context, ofRows bool) (*tape.Plan, error) {
	derivatives := k.derivatives
	if ofRows {
		derivatives = 0
	}
	r := recursion{
		Kernel: k,
		tape:   tape.New(),
		ofRows: ofRows,
		weight: squared(k.network.WeightStd, byWeightStd, derivatives&WeightStd != 0),
		bias:   squared(k.network.BiasStd, byBiasStd, derivatives&BiasStd != 0),
		states: make([]state, len(k.network.Nodes)),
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
	if ofRows {
		outputs = append(outputs, result.Tangents[:]...)
	}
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
		s = r.input()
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

func (r *recursion) input() state {
	index := r.inputs
	r.inputs++
	if !r.ofRows {
		m := fromGap(r.tape, r.tape.Given(index), r.tape.Gaps(index))
		return state{moments: m, nngp: m.covariance()}
	}
	m := fromGap(r.tape, r.tape.Given(2*index), r.tape.Gaps(index))
	moves := r.tape.Given(2*index + 1)
	leftMoves, _ := moves.Sides()
	m.variance.Tangents[byLogVariance] = moves.Mul(m.variance.Value)
	m.near.Tangents[byCosine] = leftMoves.Scale(-0.5)
	m.far.Tangents[byCosine] = leftMoves.Scale(0.5)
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
	s.ntk = weight.Mul(ntk).Add(s.nngp)
	s.ownNTK = weight.Value.Mul(ownNTK).Add(s.variance.Value)
	return s
}

func (r *recursion) totalCovariance(parents []int) (total tape.Jet) {
	for _, parent := range parents {
		total = total.Add(r.states[parent].nngp)
	}
	return total
}
