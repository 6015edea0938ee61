package tuning

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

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
	theta, rough, err := t.bestStart(job, data, noise)
	if err != nil {
		return nil, err
	}
	data = data.WithOneNoise(job, rough.Prior)
	start, bounds := t.startingPoint(theta, rough.WithOneNoise(), noise)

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

// bestStart returns Start, and its rough tuning. But if the kernel is flat there, as at a length scale that is far
// too short or too long, the evidence has no slope. It then returns the best of some shifts of all hyperparameters.
func (t Tunable) bestStart(job *ntkcore.Job, data gaussian.Observations, noise *float64) (best []float64, tuned Tuned, err error) {
	const shiftRows, clearGain = 100, 2.0
	tuneAt := func(theta []float64, data gaussian.Observations) (Tuned, error) {
		kernel, err := t.Kernel(theta)
		if err != nil {
			return Tuned{}, err
		}
		return Tune(job, data, Space{Kernel: kernel, Noise: noise}, Method{Rough: true})
	}
	if tuned, err = tuneAt(t.Start, data); err != nil {
		return nil, Tuned{}, err
	}
	// The evidence of standardised targets that are taken for noise alone.
	ofNoise := -float64(len(data.Y.Data)) * (1 + math.Log(2*math.Pi)) / 2
	if tuned.LogEvidence > ofNoise+0.1*float64(len(data.Y.Data))+clearGain {
		return t.Start, tuned, nil
	}
	few, highest := data.Sample(job, max(shiftRows, data.Len()/4), 0), math.Inf(-1)
	for _, shift := range []float64{0, -2, 2, -4, 4, -6, 6, -8, 8, -10, 10, -12, 12} {
		theta := slices.Clone(t.Start)
		floats.AddConst(shift, theta)
		optimize.Bounds{Lower: t.Lower, Upper: t.Upper}.Clip(theta)
		found, err := tuneAt(theta, few)
		if err != nil && !errors.Is(err, ntkcore.ErrInvalid) { // a far trial may overflow
			return nil, Tuned{}, err
		}
		if err == nil && found.LogEvidence > highest+clearGain {
			best, highest = theta, found.LogEvidence
		}
	}
	if best == nil {
		return t.Start, tuned, nil
	}
	tuned, err = tuneAt(best, data)
	return best, tuned, err
}

// startingPoint appends the logarithms of the amplitude and of the noise to some hyperparameters, and to their bounds.
func (t Tunable) startingPoint(theta, amplitudes []float64, noise *float64) ([]float64, optimize.Bounds) {
	// An amplitude near zero has no slope in its logarithm, so it starts well above.
	widest := math.Log(1e8)
	logAmplitude, logNoise := math.Log(max(amplitudes[0], 0.1)), math.Log(amplitudes[1])
	leastNoise, mostNoise := logNoise, logNoise
	if noise == nil {
		logNoise = max(logNoise, math.Log(0.01))
		leastNoise, mostNoise = -widest, widest
	}
	bounds := optimize.Bounds{
		Lower: append(slices.Clone(t.Lower), -widest, leastNoise),
		Upper: append(slices.Clone(t.Upper), widest, mostNoise),
	}
	return append(slices.Clone(theta), logAmplitude, logNoise), bounds
}
