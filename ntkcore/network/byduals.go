package network

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
)

// HasGivenDual reports whether an activation is given by its dual. Such a network's kernels cannot be
// compiled. They run on one thread, and have neither further outputs nor gradients in their rows.
func (n Network) HasGivenDual() bool {
	return slices.ContainsFunc(n.Nodes, func(node Node) bool { return node.Activation.Kind == ByDual })
}

// plainRows holds each input's columns of some rows, divided by the root of their number, and each
// node's variances before its activation.
type plainRows struct {
	kernel    *Kernel
	n         int
	inputs    [][]float64
	widths    []float64 // of each node
	variances [][]float64
	own       []float64 // the kernel of each row with itself
}

func (k *Kernel) prepareForDuals(job *ntkcore.Job, x ntkcore.Data) (ntkcore.Prepared, error) {
	if err := k.network.Validate(); err != nil {
		return nil, err
	}
	if k.derivatives != 0 || k.everyDepth {
		return nil, fault.Invalid("an activation that is given by its dual has no derivatives and no sweep of depths; compute each matrix on its own")
	}
	groups, err := k.network.explicitColumns(x.Features())
	if err != nil {
		return nil, err
	}
	rows, values := &plainRows{kernel: k, n: x.Len(), widths: k.network.widths(groups), variances: make([][]float64, len(k.network.Nodes))}, x.Dense(job)
	for _, columns := range groups {
		input := job.Floats(x.Len() * len(columns))
		for at := range input {
			input[at] = values[at/len(columns)*x.Features()+columns[at%len(columns)]] / math.Sqrt(float64(len(columns)))
		}
		rows.inputs = append(rows.inputs, input)
	}
	each := job.Ints(x.Len())
	for i := range each {
		each[i] = i
	}
	rows.own, err = rows.recur(job, rows, each, each, true)
	return rows, err
}

// pairState is the covariances and the tangent kernels of some pairs, after a node.
type pairState struct{ covariances, ntks []float64 }

// recur returns the kernel between the rows left[k] of r and right[k] of other. If they are
// each row with itself, it can record their variances.
func (r *plainRows) recur(job *ntkcore.Job, other *plainRows, left, right []int, records bool) ([]float64, error) {
	network, input := r.kernel.network, 0
	states := make([]pairState, len(network.Nodes))
	for position, node := range network.Nodes {
		s := pairState{job.Floats(len(left)), job.Floats(len(left))}
		for _, parent := range node.Parents {
			floats.Add(s.covariances, states[parent].covariances)
			floats.Add(s.ntks, states[parent].ntks)
		}
		switch node.Kind {
		case Input:
			width := len(r.inputs[input]) / max(r.n, 1)
			for k := range left {
				s.covariances[k] = floats.Dot(r.inputs[input][left[k]*width:][:width], other.inputs[input][right[k]*width:][:width])
			}
			input++
		case Layer:
			weightStd, biasStd := network.scalesOf(node)
			weight := weightStd * weightStd / float64(len(node.Parents))
			floats.Scale(weight, s.covariances)
			floats.AddConst(biasStd*biasStd, s.covariances)
			if network.Width == 0 {
				floats.AddScaledTo(s.ntks, s.covariances, weight, s.ntks)
				break
			}
			floats.Scale(weight, s.ntks)
			for _, parent := range node.Parents {
				floats.AddScaled(s.ntks, r.widths[parent], states[parent].covariances)
			}
			if biasStd > 0 {
				floats.AddConst(1, s.ntks)
			}
		}
		if sum := floats.Sum(s.covariances) + floats.Sum(s.ntks); math.IsNaN(sum) || math.IsInf(sum, 0) {
			return nil, fault.Invalid("node %s is not finite; check the rows and the dual, or lower weight_std", network.name(position))
		}
		if records {
			r.variances[position] = job.Floats(r.n)
			copy(r.variances[position], s.covariances)
		}
		if err := s.activate(job, node.Activation, pick(job, r.variances[position], left), pick(job, other.variances[position], right)); err != nil {
			return nil, err
		}
		states[position] = s
	}
	if r.kernel.conjugate {
		return states[len(states)-1].covariances, nil
	}
	return states[len(states)-1].ntks, nil
}

func pick(job *ntkcore.Job, values []float64, at []int) []float64 {
	picked := job.Floats(len(at))
	for k, i := range at {
		picked[k] = values[i]
	}
	return picked
}

func (s pairState) activate(job *ntkcore.Job, a Activation, p, q []float64) error {
	if a.isNone() {
		return nil
	}
	pairs, gains := gaussians{p, q, job.Floats(len(p))}, job.Floats(len(p))
	for k, c := range s.covariances {
		limit := math.Sqrt(p[k] * q[k])
		pairs.c[k] = c
		if math.Abs(c) > limit*(1-1e-15) {
			pairs.c[k] = math.Copysign(limit, c)
		}
	}
	err := a.Dual(job, s.covariances, gains, p, q, pairs.c)
	floats.Mul(s.ntks, gains)
	return err
}

// Against implements [ntkcore.Prepared].
func (r *plainRows) Against(job *ntkcore.Job, other ntkcore.Prepared) (ntkcore.Entries, error) {
	right, ok := other.(*plainRows)
	if other == nil {
		right = r
	} else if !ok || right.kernel != r.kernel {
		return nil, fault.Invalid("the two sets of rows were prepared by different kernels")
	}
	tiles := &plainTiles{job: job, x: r, y: right}
	return onOneThread{engine.NewMatrix(r.n, right.n, 1, other == nil, tiles), tiles}, nil
}

// plainTiles is a [engine.TileSource] for its Job's goroutine alone. It keeps the first error.
type plainTiles struct {
	job  *ntkcore.Job
	x, y *plainRows
	err  error
}

func (p *plainTiles) Diagonal(dst []float64) { copy(dst, p.x.own) }

func (p *plainTiles) FillTile(t ntkcore.Tile) {
	if p.err != nil {
		return
	}
	job := p.job.Scope()
	defer job.Release()
	left, right := job.Ints(t.Rows*t.Columns), job.Ints(t.Rows*t.Columns)
	for k := range left {
		left[k], right[k] = t.I+k/t.Columns, t.J+k%t.Columns
	}
	var values []float64
	if values, p.err = p.x.recur(job, p.y, left, right, false); p.err == nil {
		for i := range t.Rows {
			copy(t.Row(0, i), values[i*t.Columns:])
		}
	}
}

// onOneThread runs a matrix of plainTiles on the caller's goroutine, and reports their error.
type onOneThread struct {
	*engine.Matrix
	tiles *plainTiles
}

func (m onOneThread) run(o ntkcore.Options, do func(o ntkcore.Options) error) error {
	o.Threads = 1
	if err := do(o); err != nil {
		return err
	}
	return m.tiles.err
}

func (m onOneThread) Fill(ctx context.Context, o ntkcore.Options, gram, derivatives []float64) error {
	return m.run(o, func(o ntkcore.Options) error { return m.Matrix.Fill(ctx, o, gram, derivatives) })
}

func (m onOneThread) Scan(ctx context.Context, o ntkcore.Options, visit func(ntkcore.Tile)) error {
	return m.run(o, func(o ntkcore.Options) error { return m.Matrix.Scan(ctx, o, visit) })
}

func (m onOneThread) Apply(ctx context.Context, o ntkcore.Options, t int, dst, v []float64) error {
	return m.run(o, func(o ntkcore.Options) error { return m.Matrix.Apply(ctx, o, t, dst, v) })
}

func (m onOneThread) ApplyBoth(ctx context.Context, o ntkcore.Options, t int, dst, v, transposed, u []float64) error {
	return m.run(o, func(o ntkcore.Options) error { return m.Matrix.ApplyBoth(ctx, o, t, dst, v, transposed, u) })
}

func (m onOneThread) FillGroups(ctx context.Context, o ntkcore.Options, size int, dst []float64) error {
	return m.run(o, func(o ntkcore.Options) error { return m.Matrix.FillGroups(ctx, o, size, dst) })
}
