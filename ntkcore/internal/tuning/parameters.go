package tuning

import (
	"errors"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// ParameterLoss is the negative log evidence at one setting of a kernel's own parameters.
type ParameterLoss struct {
	Data gaussian.Observations
	// Gram is the kernel on the rows of Data. Derivatives has a row for each of its
	// entries, and a column for each parameter.
	Gram, Derivatives linalg.Matrix
	// FixedNoise is as for [ScaleLoss].
	FixedNoise bool
}

// Evaluate returns the loss, and writes its gradient in the parameters, in the logarithm of
// the amplitude, and in that of the noise. The noise is as in [Tuned]. The amplitude counts
// in the mean diagonal, so that parameters need not drag it along when they resize the kernel.
func (l ParameterLoss) Evaluate(job *ntkcore.Job, amplitude, noise float64, gradient []float64) (float64, error) {
	n, parameters := l.Data.Len(), l.Derivatives.Cols
	err := errors.Join(
		l.Data.Check(),
		linalg.CheckShape("the kernel", l.Gram, n, n),
		linalg.CheckShape("the derivatives", l.Derivatives, n*n, parameters),
		fault.CheckSize("the gradient", gradient, parameters+2, 1),
	)
	if err != nil {
		return 0, err
	}
	job = job.Scope()
	defer job.Release()
	size, unit := linalg.Mean(linalg.Diagonal(l.Gram)), l.Data.UnitWeight(job)
	noises := l.Data.NoiseShares(job, noise*unit)
	covariance := linalg.New(job, n, n)
	floats.ScaleTo(covariance.Data, amplitude/size, l.Gram.Data)
	linalg.AddToDiagonal(covariance, func(i int) float64 { return noises[i] })
	value, slope, err := Evidence{}.Evaluate(job, covariance, l.Data.Y)
	clear(gradient)
	if err == linalg.ErrSingular {
		return singularLoss, nil
	}
	if err != nil {
		return 0, err
	}

	byParameters, byAmplitude := gradient[:parameters], amplitude/size*linalg.Inner(slope, l.Gram)
	linalg.AddProduct(linalg.Shaped(parameters, 1, byParameters), amplitude/size, blas.Trans, l.Derivatives, blas.NoTrans, linalg.Shaped(n*n, 1, slope.Data))
	for i := range n { // through the size
		floats.AddScaled(byParameters, -byAmplitude/(size*float64(n)), linalg.Row(l.Derivatives, i*n+i))
	}
	gradient[parameters] = byAmplitude
	ofScatter, byNoise := noiseTerms(l.Data.TotalScatter().Per(unit), l.FixedNoise, noise, noises, slope)
	gradient[parameters+1] = byNoise
	return value + ofScatter, nil
}

// noiseTerms returns the scatter's part of a loss, and the whole loss's derivative in the
// noise's logarithm. It takes each row's noise, and the loss's slope in the covariance.
func noiseTerms(copies gaussian.Scatter, isFixed bool, noise float64, noises []float64, slope linalg.Matrix) (ofScatter, derivative float64) {
	if !isFixed {
		ofScatter = -copies.LogLikelihood(noise)
		derivative = -noise * copies.Slope(noise)
	}
	for i, variance := range noises {
		derivative += variance * linalg.Row(slope, i)[i]
	}
	return ofScatter, derivative
}
