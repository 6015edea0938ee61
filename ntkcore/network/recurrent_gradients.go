package network

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/adjoint"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/circuit"
	"fastntk/ntkcore/network/internal/sequences"
)

// mostNodes bounds the pairs of steps in a gradient, each of which has its nodes.
const mostNodes = 1 << 21

// OnRows returns the kernel's gradients for sequences that are flattened into plain rows, step after step.
// Those of one table have equal lengths, and the two tables may differ in that.
func (k *RecurrentKernel) OnRows(channels int) ntkcore.Differentiable {
	return reverseMode(func(job *ntkcore.Job, x, y ntkcore.Data, weights adjoint.Weights, dst []float64) (float64, error) {
		if err := k.check(); err != nil {
			return 0, err
		}
		if channels < 1 || min(x.Features(), y.Features()) < 1 || x.Features()%channels != 0 || y.Features()%channels != 0 {
			return 0, fault.Invalid("rows of %d and %d numbers are no sequences of %d channels", x.Features(), y.Features(), channels)
		}
		u := unrolling{k.model, channels, [2]int{x.Features() / channels, y.Features() / channels}}
		if k.network.MeanOverTime && u.steps[0]*u.steps[1] > mostNodes {
			return 0, fault.Invalid("the gradient of a mean over time takes up to %d pairs of steps; cut the sequences into windows", mostNodes)
		}
		return u.network().Gradients(job, x, y, weights, dst)
	})
}

// unrolling writes out the steps of two sides.
type unrolling struct {
	model    *sequences.Model
	channels int
	steps    [2]int
}

func (u unrolling) directions() int {
	if u.model.Bidirectional {
		return 2
	}
	return 1
}

// appendChain appends an input and a state for each of count pairs of steps, from these on, in one direction.
func (u unrolling) appendChain(nodes circuit.Circuit, steps, first [2]int, count, direction int) circuit.Circuit {
	m := u.model
	for k := range count {
		var input, state circuit.Node
		for side, length := range steps {
			t := first[side] + k
			input.Sides[side], state.Sides[side] = t+direction*(length-1-2*t), 2*(direction*length+t)+1
		}
		state.Dual = m.Dual
		state.Terms = []circuit.Term{{From: len(nodes), Affine: simd.Affine{m.InputStd * m.InputStd / float64(u.channels), m.BiasStd * m.BiasStd, 1}}}
		if k > 0 {
			state.Terms = append(state.Terms, circuit.Term{From: len(nodes) - 1, Affine: simd.Affine{m.WeightStd * m.WeightStd, 0, 1}})
		}
		nodes = append(nodes, input, state)
	}
	return nodes
}

func (u unrolling) side(length int) (side circuit.Side) {
	for t := range length {
		columns := make([]int, u.channels)
		for channel := range columns {
			columns[channel] = t*u.channels + channel
		}
		side.Groups = append(side.Groups, columns)
	}
	for direction := range u.directions() {
		side.Own = u.appendChain(side.Own, [2]int{length, length}, [2]int{}, length, direction)
	}
	return side
}

// diagonal returns the circuit of the pairs of steps at one offset, with their share of the read-out, but without its bias.
func (u unrolling) diagonal(offset, direction int) circuit.Circuit {
	first := [2]int{max(-offset, 0), max(offset, 0)}
	nodes := u.appendChain(nil, u.steps, first, min(u.steps[0]-first[0], u.steps[1]-first[1]), direction)
	weight, firstRead := u.model.ReadOutWeight/float64(u.directions()), len(nodes)-1
	if u.model.MeanOverTime {
		weight, firstRead = weight/float64(u.steps[0]*u.steps[1]), 1
	}
	var readOut circuit.Node
	for state := firstRead; state < len(nodes); state += 2 {
		readOut.Terms = append(readOut.Terms, circuit.Term{From: state, Affine: simd.Affine{weight, 0, 1}})
	}
	return append(nodes, readOut)
}

func (u unrolling) network() circuit.Network {
	n := circuit.Network{Sides: [2]circuit.Side{u.side(u.steps[0]), u.side(u.steps[1])}, IsNTK: !u.model.Conjugate}
	least, most := u.steps[1]-u.steps[0], u.steps[1]-u.steps[0]
	if u.model.MeanOverTime {
		least, most = 1-u.steps[0], u.steps[1]-1
	}
	for direction := range u.directions() {
		for offset := least; offset <= most; offset++ {
			n.Circuits = append(n.Circuits, u.diagonal(offset, direction))
		}
	}
	first := n.Circuits[0]
	first[len(first)-1].Terms[0].Affine[1] = u.model.ReadOutBias
	return n
}
