package network

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/adjoint"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/circuit"
	"fastntk/ntkcore/network/internal/duals"
)

// reverseMode implements [ntkcore.Differentiable]. It sets dst to the gradient of Σ weights[i][j]·k(x_i, y_j) in x, and returns that sum.
type reverseMode func(job *ntkcore.Job, x, y ntkcore.Data, weights adjoint.Weights, dst []float64) (float64, error)

func (f reverseMode) run(job *ntkcore.Job, x, y ntkcore.Data, weights adjoint.Weights, err error, dst []float64) ([]float64, error) {
	if err := cmp.Or(err, fault.CheckSize("the result", dst, x.Len(), x.Features())); err != nil {
		return nil, err
	}
	sum, err := f(job, x, y, weights, dst)
	return []float64{sum}, err
}

func (f reverseMode) RowGradients(job *ntkcore.Job, x, y ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	weights, err := adjoint.Between(coefficients, x.Len(), y.Len())
	return f.run(job, x, y, weights, err, dst)
}

func (f reverseMode) GramGradients(job *ntkcore.Job, x ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	weights, err := adjoint.Within(coefficients, x.Len())
	return f.run(job, x, x, weights, err, dst)
}

func (f reverseMode) DiagonalGradients(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
	_, err := f.run(job, x, x, adjoint.Identity(x.Len()), nil, dst)
	return err
}

// RowGradients implements [ntkcore.Differentiable]. At a cusp, the result is the mean of the slopes on either side.
func (k *Kernel) RowGradients(job *ntkcore.Job, x, y ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	return reverseMode(k.gradients).RowGradients(job, x, y, coefficients, dst)
}

// GramGradients implements [ntkcore.Differentiable].
func (k *Kernel) GramGradients(job *ntkcore.Job, x ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	return reverseMode(k.gradients).GramGradients(job, x, coefficients, dst)
}

// DiagonalGradients implements [ntkcore.Differentiable].
func (k *Kernel) DiagonalGradients(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
	return reverseMode(k.gradients).DiagonalGradients(job, x, dst)
}

func (k *Kernel) gradients(job *ntkcore.Job, x, y ntkcore.Data, weights adjoint.Weights, dst []float64) (float64, error) {
	if k == nil || x.Features() != y.Features() {
		return 0, fault.Invalid("gradients need a kernel, and rows of equal widths")
	}
	if err := k.network.Validate(); err != nil {
		return 0, err
	}
	if k.everyDepth || k.network.HasGivenDual() {
		return 0, fault.Invalid("neither a sweep of the depths nor an activation that is given by its dual has analytic gradients")
	}
	groups, err := k.network.explicitColumns(x.Features())
	if err != nil {
		return 0, err
	}
	job = job.Scope()
	defer job.Release()
	if chain, isChain := k.asChain(); isChain && k.network.Nodes[0].Columns == nil {
		left, right, err := denseRows(job, x, y, weights.Symmetric)
		if err != nil {
			return 0, err
		}
		// A chain's table is quicker, but takes a zero row to have no slope.
		if !slices.Contains(left.Norms(), 0) {
			sums, err := chain.Contract(job, left, right, weights, dst)
			return floats.Sum(sums), err
		}
	}
	side := circuit.Side{Groups: groups, Own: k.circuit(groups)}
	return circuit.Network{Sides: [2]circuit.Side{side, side}, Circuits: []circuit.Circuit{side.Own}, IsNTK: !k.conjugate}.Gradients(job, x, y, weights, dst)
}

func denseRows(job *ntkcore.Job, x, y ntkcore.Data, areSame bool) (left, right *engine.Rows, err error) {
	if left, err = engine.PrepareRows(job, x.AsDense(job), 0); err != nil || areSame {
		return left, left, err
	}
	right, err = engine.PrepareRows(job, y.AsDense(job), 0)
	return left, right, err
}

// explicitColumns is inputColumns, with all columns written out.
func (n Network) explicitColumns(features int) ([][]int, error) {
	groups, err := n.inputColumns(features)
	for input, columns := range groups {
		for column := 0; columns == nil && column < features; column++ {
			groups[input] = append(groups[input], column)
		}
	}
	return groups, err
}

// laneDuals returns that of each node's activation, or nil for none.
func (k *Kernel) laneDuals() []*duals.Dual {
	if known := k.duals.Load(); known != nil {
		return *known
	}
	all, shared := make([]*duals.Dual, len(k.network.Nodes)), tables{}
	for position, node := range k.network.Nodes {
		if !node.Activation.isNone() {
			all[position] = shared.dualOf(node.Activation, simd.Precision{}, !k.conjugate)
		}
	}
	k.duals.Store(&all)
	return all
}

// circuit returns the network's, whose inputs have these columns.
func (k *Kernel) circuit(groups [][]int) (nodes circuit.Circuit) {
	n, inputs, laneDuals := k.network, 0, k.laneDuals()
	widths := n.widths(groups)
	for position, node := range n.Nodes {
		own, gain := circuit.Node{Dual: laneDuals[position], Sides: [2]int{position, position}}, node.Activation.rate()*node.Activation.rate()
		weightStd, biasStd := n.scalesOf(node)
		for _, parent := range node.Parents {
			affine := simd.Affine{gain, 0, 0}
			if node.Kind == Layer {
				weight := weightStd * weightStd / float64(len(node.Parents))
				if affine = (simd.Affine{gain * weight, 0, 1}); n.Width > 0 {
					affine[2] = widths[parent] / weight
				}
			}
			if n.Nodes[parent].Kind == Input { // which holds a plain dot product
				affine[0] /= widths[parent]
			}
			own.Terms = append(own.Terms, circuit.Term{From: parent, Affine: affine})
		}
		switch bias := biasStd * biasStd; {
		case node.Kind == Input:
			own.Sides = [2]int{inputs, inputs}
			inputs++
		case node.Kind == Layer && n.Width == 0:
			own.Terms[0].Affine[1] = gain * bias
		case node.Kind == Layer && bias > 0:
			own.Terms = append(own.Terms, circuit.Term{From: node.Parents[0], Affine: simd.Affine{0, gain * bias, 1 / bias}})
		}
		nodes = append(nodes, own)
	}
	return nodes
}
