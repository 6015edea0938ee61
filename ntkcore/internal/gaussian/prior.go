package gaussian

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
)

// NoiseFloor is the least noise that tuning chooses or assumes for a typical
// observation, as a share of the target's variance.
const NoiseFloor = 1e-8

// Prior gives the function the covariance Amplitude·Kernel. The noise has two parts: each observation
// of weight w has its own, of the variance Noise/w, and all at one row share another.
type Prior struct {
	Amplitude float64
	Kernel    ntkcore.Function
	Noise     float64
	Shared    float64
}

// LeastOwnShare is the Noise that tuning adds for each unit of Shared, so that a row fades out as its weight nears 0.
const LeastOwnShare = 0.01

// Check reports an error unless p is a covariance.
func (p Prior) Check() error {
	if p.Kernel == nil || !(p.Amplitude > 0 && p.Noise >= 0 && p.Shared >= 0) || math.IsInf(p.Amplitude+p.Noise+p.Shared, 0) {
		return fault.Invalid("a prior needs a kernel, a positive amplitude and a noise of at least 0, all finite")
	}
	return nil
}

// NoiseAt returns the noise variance of a row whose observations together have this weight.
func (p Prior) NoiseAt(weight float64) float64 { return p.Shared + p.Noise/weight }

// Noises returns NoiseAt each weight.
func (p Prior) Noises(job *ntkcore.Job, weights []float64) []float64 {
	noises := job.Floats(len(weights))
	for i, weight := range weights {
		noises[i] = p.NoiseAt(weight)
	}
	return noises
}

// Fill writes the function's covariance between two sets of rows to dst. A nil right stands for left.
func (p Prior) Fill(job *ntkcore.Job, left, right ntkcore.Prepared, dst linalg.Matrix) error {
	job = job.Scope()
	defer job.Release()
	entries, err := left.Against(job, right)
	if err != nil {
		return err
	}
	if err := entries.Fill(job.Context, job.Options, dst.Data, nil); err != nil || p.Amplitude == 1 {
		return err
	}
	return job.ForEach(dst.Rows, compute.BlockRows(32*dst.Cols), func(i int) { floats.Scale(p.Amplitude, linalg.Row(dst, i)) })
}

// Gram returns the function's covariance between the rows of x.
func (p Prior) Gram(job *ntkcore.Job, x ntkcore.Data) (linalg.Matrix, error) {
	gram := linalg.New(job, x.Len(), x.Len())
	job = job.Scope()
	defer job.Release()
	rows, err := p.Kernel.Prepare(job, x)
	if err != nil {
		return linalg.Matrix{}, err
	}
	return gram, p.Fill(job, rows, nil, gram)
}

// Variances writes the function's variance at each row to dst.
func (p Prior) Variances(job *ntkcore.Job, rows ntkcore.Prepared, dst []float64) error {
	job = job.Scope()
	defer job.Release()
	entries, err := rows.Against(job, nil)
	if err != nil {
		return err
	}
	if entries.Outputs() > 1 {
		return fault.Invalid("the kernel of a prior must not have derivatives as further outputs")
	}
	if err := entries.Diagonal(job.Context, job.Options, dst); err != nil {
		return err
	}
	floats.Scale(p.Amplitude, dst)
	return nil
}

// Apply sets dst to the function's covariance between two sets of rows, times v.
func (p Prior) Apply(job *ntkcore.Job, left, right ntkcore.Prepared, dst, v linalg.Matrix) error {
	job = job.Scope()
	defer job.Release()
	entries, err := left.Against(job, right)
	if err != nil {
		return err
	}
	if err := entries.Apply(job.Context, job.Options, v.Cols, dst.Data, v.Data); err != nil {
		return err
	}
	floats.Scale(p.Amplitude, dst.Data)
	return nil
}

// VariancesAt returns the function's variance at each row of x.
func (p Prior) VariancesAt(job *ntkcore.Job, x ntkcore.Data) ([]float64, error) {
	variances := job.Floats(x.Len())
	err := job.InBlocks(x.Len(), compute.BlockRows(8*x.Width()), func(job *ntkcore.Job, first, end int) error {
		rows, err := p.Kernel.Prepare(job, x.Slice(first, end))
		if err != nil {
			return err
		}
		return p.Variances(job, rows, variances[first:end])
	})
	return variances, err
}

// Embed returns points whose Euclidean distance says which rows of x are near.
func Embed(job *ntkcore.Job, kernel ntkcore.Function, x ntkcore.Data) (ntkcore.Data, error) {
	if embedder, ok := kernel.(ntkcore.Embedder); ok {
		return embedder.Embed(job, x)
	}
	return x, nil
}
