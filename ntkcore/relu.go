package ntkcore

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
)

// ReLU is the neural tangent kernel of a fully connected ReLU network whose biases
// start at zero. With a and b two functions of the cosine of the rows x and z,
//
//	Θ = |x||z|·a(cosine) + Bias²·b(cosine)        k = Θ / ((Depth+1)(1+Bias²))
//
// so k is 1 for a unit row with itself.
type ReLU struct {
	Depth        int     // hidden layers, 0 to 10,000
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

func (k ReLU) formula() engine.ReLU {
	return engine.ReLU{Depth: k.Depth, Bias: k.Bias, Unnormalized: k.Unnormalized}
}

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
	case shifted && len(k.Origin) != x.Features():
		return Data{}, fault.Invalid("the origin has %d features, but the rows have %d", len(k.Origin), x.Features())
	case scaled && len(k.FeatureScales) != x.Features():
		return Data{}, fault.Invalid("there are %d feature scales for %d features", len(k.FeatureScales), x.Features())
	case !shifted && !scaled:
		return x, nil
	case !shifted && x.IsSparse():
		return x.ScaleSparse(job, k.FeatureScales), nil
	}
	read := func(dst []float64, row int) {
		x.Expand(dst, row)
		if shifted {
			floats.Sub(dst, k.Origin)
		}
		if scaled {
			floats.Mul(dst, k.FeatureScales)
		}
	}
	return dataset.Computed(x.Len(), x.Features(), read), nil
}

// Norms writes the norm of each row of x, shifted and scaled but without the InputBias, to dst.
func (k ReLU) Norms(job *Job, x Data, dst []float64) error {
	if err := fault.CheckSize("the result", dst, x.Len(), 1); err != nil {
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

func (k ReLU) rows(job *Job, x Data) (*engine.Rows, error) {
	mapped, err := k.mapped(job, x)
	if err != nil {
		return nil, err
	}
	return engine.PrepareRows(job, mapped, k.InputBias)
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
	return &preparedReLU{k.formula(), k.choice, rows}, nil
}

type preparedReLU struct {
	kernel engine.ReLU
	choice outputChoice
	rows   *engine.Rows
}

func (p *preparedReLU) Against(_ *Job, other Prepared) (Entries, error) {
	var right *engine.Rows
	if other != nil {
		same, ok := other.(*preparedReLU)
		if !ok {
			return nil, fault.Invalid("the two sets of rows were prepared by different kernels")
		}
		right = same.rows
	}
	matrix, err := p.matrix(right)
	if err != nil {
		return nil, err
	}
	return matrix, nil
}

func (p *preparedReLU) matrix(right *engine.Rows) (*engine.Matrix, error) {
	if p.choice == bothParts {
		return p.kernel.Parts(p.rows, right)
	}
	return p.kernel.Matrix(p.rows, right, p.choice == biasDerivative)
}
