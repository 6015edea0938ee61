package ntkcore

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/fault"
)

// ReLU is [Kernel] as a [Function] of raw rows, which it shifts, scales and extends.
type ReLU struct {
	Depth        int     // hidden layers, 0 to MaxDepth
	Bias         float64 // β ≥ 0; it may be infinite unless Unnormalized
	Unnormalized bool    // compute Θ instead of k

	// InputBias is a constant appended to every row. Without it the kernel is
	// linear along each ray from the origin. About a typical row's norm works well.
	InputBias float64
	// FeatureScales, unless empty, multiply the features before that.
	FeatureScales []float64
	// Origin, unless empty, is subtracted from every row first. That makes sparse rows dense.
	Origin []float64
}

// WithInputBias returns the kernel on rows that have this constant appended.
func (k Kernel) WithInputBias(constant float64) ReLU {
	return ReLU{Depth: k.Depth, Bias: k.Bias, Unnormalized: k.Unnormalized, InputBias: constant}
}

func (k ReLU) kernel() Kernel { return Kernel{k.Depth, k.Bias, k.Unnormalized} }

// OutputScale returns the factor on the output of the network whose NTK is k.
func (k ReLU) OutputScale() float64 {
	if k.Unnormalized {
		return 1
	}
	return 1 / (math.Sqrt(float64(k.Depth+1)) * math.Hypot(1, k.Bias))
}

// Prepare implements [Function].
func (k ReLU) Prepare(job *Job, x Data) (Prepared, error) {
	return reluOutputs{k, valueOnly}.Prepare(job, x)
}

// WithBiasDerivative returns the kernel with a second output, its derivative in log Bias.
func (k ReLU) WithBiasDerivative() Function { return reluOutputs{k, biasDerivative} }

// Parts returns the normalised kernels at Bias 0 and at infinity, as two outputs
// of one pass. Every Bias gives a weighted mean of the two; see [ReLU.Mix].
func (k ReLU) Parts() Function {
	k.Bias = 0
	k.Unnormalized = false
	return reluOutputs{k, bothParts}
}

// Mix returns the weighted sum of the two Parts, as an amplitude and a kernel.
func (k ReLU) Mix(plain, biased float64) (amplitude float64, kernel ReLU) {
	k.Unnormalized = false
	k.Bias = math.Inf(1)
	if plain > 0 {
		k.Bias = math.Sqrt(biased) / math.Sqrt(plain)
	}
	return plain + biased, k
}

// mapped returns x with the Origin and the FeatureScales applied.
func (k ReLU) mapped(job *Job, x Data) (Data, error) {
	shifted, scaled := len(k.Origin) > 0, len(k.FeatureScales) > 0
	switch {
	case math.IsNaN(k.InputBias) || math.IsInf(k.InputBias, 0):
		return Data{}, fault.Invalid("the input bias must be finite, not %g", k.InputBias)
	case floats.HasNaN(k.Origin) || floats.HasNaN(k.FeatureScales):
		return Data{}, fault.Invalid("the origin or the feature scales contain NaN")
	case shifted && len(k.Origin) != x.features:
		return Data{}, fault.Invalid("the origin has %d features, but the rows have %d", len(k.Origin), x.features)
	case scaled && len(k.FeatureScales) != x.features:
		return Data{}, fault.Invalid("there are %d feature scales for %d features", len(k.FeatureScales), x.features)
	case !shifted && !scaled:
		return x, nil
	case !shifted && x.IsSparse():
		return scaleSparse(job, x, k.FeatureScales), nil
	}
	read := func(dst []float64, row int) {
		x.expand(dst, row)
		if shifted {
			floats.Sub(dst, k.Origin)
		}
		if scaled {
			floats.Mul(dst, k.FeatureScales)
		}
	}
	return Data{rows: x.rows, features: x.features, read: read}, nil
}

func scaleSparse(job *Job, x Data, scales []float64) Data {
	pattern, values := x.Sparse(job)
	products := job.Floats(len(values))
	for at, column := range pattern.Columns {
		products[at] = values[at] * scales[column]
	}
	return Data{rows: x.rows, features: x.features, values: products, starts: pattern.Starts, columns: pattern.Columns}
}

// Norms writes the norm of each row of x, shifted and scaled but without the InputBias, to dst.
func (k ReLU) Norms(job *Job, x Data, dst []float64) error {
	if err := fault.CheckSize("the result", dst, x.rows, 1); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	mapped, err := k.mapped(job, x)
	if err != nil {
		return err
	}
	scratch := mapped.Scratch()
	for i := range dst {
		values, _ := mapped.Row(i, scratch)
		dst[i] = floats.Norm(values, 2)
	}
	return nil
}

func (k ReLU) rows(job *Job, x Data) (*Rows, error) {
	mapped, err := k.mapped(job, x)
	if err != nil {
		return nil, err
	}
	return PrepareRows(job, mapped, k.InputBias)
}

// reluOutputs is the kernel with a choice of outputs.
type reluOutputs struct {
	ReLU
	choice outputChoice
}

type outputChoice int

const (
	valueOnly outputChoice = iota
	biasDerivative
	bothParts
)

func (k reluOutputs) Prepare(job *Job, x Data) (Prepared, error) {
	rows, err := k.rows(job, x)
	if err != nil {
		return nil, err
	}
	return &preparedReLU{k.kernel(), k.choice, rows}, nil
}

type preparedReLU struct {
	kernel Kernel
	choice outputChoice
	rows   *Rows
}

func (p *preparedReLU) Against(_ *Job, other Prepared) (Entries, error) {
	var right *Rows
	if other != nil {
		same, ok := other.(*preparedReLU)
		if !ok {
			return nil, fault.Invalid("the two sets of rows were prepared by different kernels")
		}
		right = same.rows
	}
	f, err := p.kernel.formula(p.rows, right)
	if err != nil {
		return nil, err
	}
	if p.choice == bothParts {
		f.weights = [4]float64{0: 1, 3: 1}
	}
	matrix, err := f.matrix(p.choice != valueOnly)
	if err != nil {
		return nil, err
	}
	return matrix, nil
}
