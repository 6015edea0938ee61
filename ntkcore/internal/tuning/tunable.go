package tuning

import (
	"cmp"
	"math"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/optimize"
	"fastntk/ntkcore/internal/plan"
)

// Tunable is a family of kernels with hyperparameters. Package gp describes its fields.
type Tunable struct {
	Start, Lower, Upper []float64
	Kernel              func(theta []float64) (ntkcore.Function, error)
	Gram                func(theta []float64, x ntkcore.Data) (gram, derivatives []float64, err error)
}

// Check reports an error unless the fields suit each other.
func (t Tunable) Check() error {
	if t.Kernel == nil || t.Gram == nil || len(t.Start) == 0 || len(t.Lower) != len(t.Start) || len(t.Upper) != len(t.Start) {
		return fault.Invalid("a tunable kernel needs both its functions, and a start and two bounds for each hyperparameter")
	}
	return nil
}

// Tune returns the hyperparameters at the maximum of the evidence that is nearest to Start,
// on a sample within the budget. A noise that is not nil is fixed.
func (t Tunable) Tune(job *ntkcore.Job, data gaussian.Observations, noise *float64, budget plan.Budget, seed gaussian.Seed) ([]float64, error) {
	count := len(t.Start)
	rows, err := budget.RowsForHyperparameters(data.Len(), count)
	if err != nil {
		return nil, err
	}
	job = job.Scope()
	defer job.Release()
	data = data.Sample(job, rows, seed)
	start, bounds, err := t.startingPoint(job, data, noise)
	if err != nil {
		return nil, err
	}

	n, numbers := data.Len(), float64(len(data.Y.Data))
	onStep := stepReporter(job, "Tuning the kernel's hyperparameters")
	best, converged, err := optimize.Problem{
		Loss: func(point, gradient []float64) (float64, error) {
			onStep()
			gram, derivatives, err := t.Gram(point[:count], data.X)
			if err != nil || len(gram) == 0 {
				return math.NaN(), err
			}
			if err := cmp.Or(fault.CheckSize("the matrix", gram, n, n), fault.CheckSize("its gradient", derivatives, n*n, count)); err != nil {
				return 0, err
			}
			loss := ParameterLoss{data, linalg.Shaped(n, n, gram), linalg.Shaped(n*n, count, derivatives), noise != nil}
			return loss.Evaluate(job, math.Exp(point[count]), math.Exp(point[count+1]), gradient)
		},
		Start:          start,
		Variances:      slices.Repeat([]float64{1 / numbers}, len(start)),
		Bounds:         bounds,
		Tolerance:      1e-6 * numbers,
		MaxEvaluations: 200,
	}.Minimize(job.Context)
	if err != nil {
		return nil, err
	}
	if !converged {
		job.Warnf(compute.Unconverged, "The kernel's hyperparameters stopped short of their optimum; start them nearer to it.")
	}
	return best[:count], nil
}

// startingPoint appends the logarithms of the amplitude and of the noise to Start and to its bounds.
func (t Tunable) startingPoint(job *ntkcore.Job, data gaussian.Observations, noise *float64) ([]float64, optimize.Bounds, error) {
	kernel, err := t.Kernel(t.Start)
	if err != nil {
		return nil, optimize.Bounds{}, err
	}
	rough, err := Tune(job, data, Space{Kernel: kernel, Noise: noise}, Method{Rough: true})
	if err != nil {
		return nil, optimize.Bounds{}, err
	}
	// An amplitude near zero has no slope in its logarithm, so it starts well above.
	widest := math.Log(1e8)
	logAmplitude, logNoise := math.Log(max(rough.Amplitudes[0], 0.1)), math.Log(rough.Amplitudes[1])
	leastNoise, mostNoise := logNoise, logNoise
	if noise == nil {
		logNoise = max(logNoise, math.Log(0.01))
		leastNoise, mostNoise = -widest, widest
	}
	bounds := optimize.Bounds{
		Lower: append(slices.Clone(t.Lower), -widest, leastNoise),
		Upper: append(slices.Clone(t.Upper), widest, mostNoise),
	}
	return append(slices.Clone(t.Start), logAmplitude, logNoise), bounds, nil
}
