package network_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/network"
)

var (
	relu  = network.Activation{Kind: network.ReLU}
	leaky = network.Activation{Kind: network.LeakyReLU, Slope: -0.4, Scale: 1.2}
	abs   = network.Activation{Kind: network.Abs}
	erf   = network.Activation{Kind: network.Erf, Scale: 1.3}
	sin   = network.Activation{Kind: network.Sin}
	gelu  = network.Activation{Kind: network.GELU}
	tanh  = network.Activation{Kind: network.Tanh}
)

func custom(f func(float64) float64) network.Activation {
	return network.Activation{Kind: network.Custom, Function: func(dst, src []float64) error {
		for i, u := range src {
			dst[i] = f(u)
		}
		return nil
	}}
}

func geluOf(u float64) float64   { return u * math.Erfc(-u/math.Sqrt2) / 2 }
func logistic(u float64) float64 { return 1 / (1 + math.Exp(-u)) }

func sign(u float64) float64 {
	if u == 0 {
		return 0
	}
	return math.Copysign(1, u)
}

// skeleton has every kind of node, overlapping inputs and a read-out with two parents.
func skeleton(weightStd, biasStd float64) network.Network {
	return network.Network{WeightStd: weightStd, BiasStd: biasStd, Nodes: []network.Node{
		0: {Kind: network.Input, Name: "a", Columns: []int{2, 0, 1, 0}},
		1: {Kind: network.Input, Name: "b", Columns: []int{3, 2}},
		2: {Kind: network.Layer, Parents: []int{0}, Activation: leaky},
		3: {Kind: network.Layer, Parents: []int{2}},
		4: {Kind: network.Layer, Parents: []int{1, 0}},
		5: {Kind: network.Sum, Parents: []int{3, 4}, Activation: relu},
		6: {Kind: network.Layer, Parents: []int{5, 2, 1}, Activation: erf},
		7: {Kind: network.Input, Name: "all"},
		8: {Kind: network.Layer, Parents: []int{6, 7}},
	}}
}

// closedFormNetworks are those that plainKernels knows.
func closedFormNetworks() map[string]network.Network {
	networks := map[string]network.Network{
		"linear":            network.FullyConnected(0, relu, 1.1, 0.5),
		"skeleton":          skeleton(1.2, 0.2),
		"unbiased skeleton": skeleton(1.2, 0),
	}
	for _, a := range []network.Activation{relu, leaky, abs, erf, sin, gelu} {
		networks[a.Kind.String()] = network.FullyConnected(3, a, 1.2, 0.3)
		networks["unbiased "+a.Kind.String()] = network.FullyConnected(3, a, 1.2, 0)
		networks["residual "+a.Kind.String()] = network.Residual(2, a, 0.9, 0.2)
	}
	return networks
}

// plainDual gives the textbook closed forms, with no care for rounding.
func plainDual(a network.Activation, p, q, c float64) (product, gain float64) {
	switch a.Kind {
	case network.Identity:
		product, gain = c, 1
	case network.Erf:
		size := (1 + 2*p) * (1 + 2*q)
		product = 2 / math.Pi * math.Asin(2*c/math.Sqrt(size))
		gain = 4 / math.Pi / math.Sqrt(size-4*c*c)
	case network.Sin:
		product = math.Exp(-(p+q)/2) * math.Sinh(c)
		gain = math.Exp(-(p+q)/2) * math.Cosh(c)
	case network.GELU:
		size := (1 + p) * (1 + q)
		delta := math.Sqrt(size - c*c)
		product = c/4 + ((c*c+p*q*delta*delta)/(size*delta)+c*math.Atan(c/delta))/(2*math.Pi)
		fraction := c*(2-p*q)/(size*delta) + c*c*c/(size*delta*delta*delta)
		gain = 0.25 + (fraction+math.Atan(c/delta)+c/delta)/(2*math.Pi)
	default:
		slope := a.Slope
		if a.Kind == network.Abs {
			slope = -1
		}
		angle := 0.0
		if p*q > 0 {
			angle = math.Acos(max(-1, min(1, c/math.Sqrt(p*q))))
		}
		bend := (1 - slope) * (1 - slope) / (2 * math.Pi)
		product = bend*(c*(math.Pi-angle)+math.Sqrt(p*q)*math.Sin(angle)) + slope*c
		gain = bend*(math.Pi-angle) + slope
	}
	if a.Scale == 0 {
		return product, gain
	}
	return a.Scale * a.Scale * product, a.Scale * a.Scale * gain
}

// plainKernels runs the recursion on one pair of rows.
func plainKernels(n network.Network, x, z []float64) (nngp, ntk float64) {
	type state struct{ p, q, c, ntk float64 }
	var states []state
	for _, node := range n.Nodes {
		var s state
		for _, parent := range node.Parents {
			from := states[parent]
			s = state{s.p + from.p, s.q + from.q, s.c + from.c, s.ntk + from.ntk}
		}
		switch node.Kind {
		case network.Input:
			columns := node.Columns
			for k := 0; node.Columns == nil && k < len(x); k++ {
				columns = append(columns, k)
			}
			d := float64(len(columns))
			for _, k := range columns {
				s = state{s.p + x[k]*x[k]/d, s.q + z[k]*z[k]/d, s.c + x[k]*z[k]/d, 0}
			}
		case network.Layer:
			w := n.WeightStd * n.WeightStd / float64(len(node.Parents))
			b := n.BiasStd * n.BiasStd
			s = state{w*s.p + b, w*s.q + b, w*s.c + b, w*s.ntk + w*s.c + b}
		}
		p, _ := plainDual(node.Activation, s.p, s.p, s.p)
		q, _ := plainDual(node.Activation, s.q, s.q, s.q)
		c, gain := plainDual(node.Activation, s.p, s.q, s.c)
		states = append(states, state{p, q, c, gain * s.ntk})
	}
	last := states[len(states)-1]
	return last.c, last.ntk
}

func plainGrams(n network.Network, x, y *mat.Dense) (nngp, ntk *mat.Dense) {
	rows, _ := x.Dims()
	columns, _ := y.Dims()
	nngp = mat.NewDense(rows, columns, nil)
	ntk = mat.NewDense(rows, columns, nil)
	for i := range rows {
		for j := range columns {
			covariance, tangent := plainKernels(n, x.RawRowView(i), y.RawRowView(j))
			nngp.Set(i, j, covariance)
			ntk.Set(i, j, tangent)
		}
	}
	return nngp, ntk
}

const features = 4

func randomRows(rows int, scale float64, seed uint64) *mat.Dense {
	random := rand.New(rand.NewPCG(seed, 0))
	x := mat.NewDense(rows, features, nil)
	x.Apply(func(int, int, float64) float64 { return scale * random.NormFloat64() }, x)
	return x
}

// awkwardRows has the first row again, its opposite, a zero row and a half-empty one.
func awkwardRows(rows int, scale float64) *mat.Dense {
	x := randomRows(rows, scale, 0)
	for k, value := range x.RawRowView(0) {
		x.Set(1, k, value)
		x.Set(2, k, -value)
		x.Set(3, k, 0)
		x.Set(4, k/2, 0)
	}
	return x
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gram(f ntkcore.Function, x, y mat.Matrix) *mat.Dense {
	return must(ntkcore.Gram(context.Background(), f, x, y))
}

func fill(job *ntkcore.Job, entries ntkcore.Entries) *mat.Dense {
	rows, columns := entries.Dims()
	result := mat.NewDense(rows, columns, nil)
	return must(result, entries.Fill(job.Context, job.Options, result.RawMatrix().Data, nil))
}

// assertClose compares entries, relative to the largest that is wanted.
func assertClose(t *testing.T, what string, got, want mat.Matrix, tolerance float64) {
	t.Helper()
	limit := tolerance * max(mat.Max(want), -mat.Min(want))
	rows, columns := want.Dims()
	for i := range rows {
		for j := range columns {
			if !(math.Abs(got.At(i, j)-want.At(i, j)) <= limit) {
				t.Errorf("%s (%d, %d) is %.15g, want %.15g", what, i, j, got.At(i, j), want.At(i, j))
				return
			}
		}
	}
}
