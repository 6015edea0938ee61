package gp

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/kernelspec"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/process"
)

// Model is a fitted Gaussian process, or one for each group of targets. It comes from [Fit] or
// [Load], and is safe for concurrent use.
type Model process.Handle

func (m *Model) inner() *process.Model { return (*process.Handle)(m).Model() }

func (m *Model) fitted() (*process.Model, error) {
	if len(m.inner().Processes) == 0 {
		return nil, fault.Invalid("this Model comes neither from Fit nor from Load")
	}
	return m.inner(), nil
}

// begin checks the model and the rows of a prediction.
func (m *Model) begin(ctx context.Context, x mat.Matrix) (*process.Model, *ntkcore.Job, ntkcore.Data, error) {
	fitted, err := m.fitted()
	if err != nil {
		return nil, nil, ntkcore.Data{}, err
	}
	rows, err := finiteRows("x", x)
	return fitted, &ntkcore.Job{Context: ctx, Options: m.inner().Options}, rows, err
}

// Means returns the posterior mean at each row of x, with one column per target. It costs less than Predict.
func (m *Model) Means(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	fitted, job, rows, err := m.begin(ctx, x)
	if err != nil {
		return nil, err
	}
	means := mat.NewDense(rows.Len(), fitted.Targets(), nil)
	if err := fitted.Predict(job, rows, process.Prediction{Means: means.RawMatrix()}); err != nil {
		return nil, err
	}
	return means, nil
}

// Predict returns the mean and the standard deviation of a new observation at each row of x, with
// one column per target. The first call on a loaded model factorises its covariance again.
func (m *Model) Predict(ctx context.Context, x mat.Matrix) (means, deviations *mat.Dense, err error) {
	return m.PredictPrecomputed(ctx, x, nil)
}

// PredictPrecomputed is Predict for a Precomputed fit. It also takes each new row's kernel with itself.
func (m *Model) PredictPrecomputed(ctx context.Context, x mat.Matrix, diagonal []float64) (means, deviations *mat.Dense, err error) {
	fitted, job, rows, err := m.begin(ctx, x)
	if err != nil {
		return nil, nil, err
	}
	means, deviations = mat.NewDense(rows.Len(), fitted.Targets(), nil), mat.NewDense(rows.Len(), fitted.Targets(), nil)
	if err := fitted.Predict(job, rows, process.Prediction{Means: means.RawMatrix(), Deviations: deviations.RawMatrix(), WithNoise: true, Diagonal: diagonal}); err != nil {
		return nil, nil, err
	}
	return means, deviations, nil
}

// Probabilities returns the probability of each class at each row of x, in the order of ClassNames.
func (m *Model) Probabilities(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	fitted, job, rows, err := m.begin(ctx, x)
	if err != nil {
		return nil, err
	}
	probabilities := mat.NewDense(rows.Len(), max(len(m.inner().Classes), 1), nil)
	err = fitted.Logits(job, rows, func(i int, logits []float64) {
		calibration.ToProbabilities(logits)
		probabilities.SetRow(i, logits)
	})
	if err != nil {
		return nil, err
	}
	return probabilities, nil
}

// ClassNames returns the Classes of the fit. A regression has none.
func (m *Model) ClassNames() []string { return slices.Clone(m.inner().Classes) }

// FeatureNames returns the names of the columns of x, in order, if the fit had any.
func (m *Model) FeatureNames() []string { return slices.Clone(m.inner().FeatureNames) }

// Solver returns the solver that the fit chose.
func (m *Model) Solver() Solver {
	if processes := m.inner().Processes; len(processes) > 0 {
		return Solver(processes[0].Solver)
	}
	return Auto
}

// Warnings returns whatever fell short during the fit.
func (m *Model) Warnings() []ntkcore.Warning { return slices.Clone(m.inner().Reported) }

// LogEvidence returns the log evidence of the standardised targets. Unless the solver is Cholesky, it is an estimate.
func (m *Model) LogEvidence() (sum float64) {
	for _, p := range m.inner().Processes {
		sum += p.LogEvidence
	}
	return sum
}

// Outliers returns the rows that the fit has left out, since their targets are gross errors.
func (m *Model) Outliers() []int { return slices.Clone(m.inner().Training.Outliers) }

// Prior is the tuned covariance Amplitude·Kernel of some standardised Targets. The observations
// at one row, whose weights sum to w, have a mean with the noise variance SharedNoise + Noise/w.
type Prior struct {
	Targets            []int
	Amplitude          float64
	Kernel             ntkcore.Function
	Noise, SharedNoise float64
}

// Priors returns one for each group of targets whose noises are alike.
func (m *Model) Priors() (priors []Prior) {
	for _, p := range m.inner().Processes {
		priors = append(priors, Prior{slices.Clone(p.Targets), p.Prior.Amplitude, kept.Unwrap(p.Prior.Kernel), p.Prior.Noise, p.Prior.Shared})
	}
	return priors
}

// Optima returns where tuning ended, for the Start of a later fit.
func (m *Model) Optima() []Optimum {
	optima := make([]Optimum, len(m.inner().Processes))
	for k, p := range m.inner().Processes {
		if p.Tuning.Rows == 0 {
			continue
		}
		o := &optima[k]
		o.Amplitudes, o.Hyperparameters = slices.Clone(p.Tuning.Amplitudes), slices.Clone(p.Tuning.Hyperparameters)
		switch kernel := kept.Unwrap(p.Prior.Kernel).(type) {
		case ntkcore.ReLU:
			o.Depth, o.InputBias, o.FeatureScales = kernel.Depth, kernel.InputBias, slices.Clone(kernel.FeatureScales)
		case kernelspec.Scaled:
			_, scales := kernel.Unscaled()
			o.FeatureScales = slices.Clone(scales)
		}
	}
	return optima
}

// Save writes the model to a file, which holds its training rows. The path gets either the whole
// file, or keeps what it had. A model on a kernel of your own, or on an activation that is a function, cannot be saved.
func (m *Model) Save(path string) error {
	fitted, err := m.fitted()
	if err != nil {
		return err
	}
	job := &ntkcore.Job{Context: context.Background()}
	file, err := fitted.File(job)
	if err != nil {
		return err
	}
	return file.Save(job.Context, path)
}

// Load reads a model that Save wrote, or that Python's NTKRegressor or NTKClassifier saved.
func Load(path string) (*Model, error) {
	var m *process.Model
	job := &ntkcore.Job{Context: context.Background()}
	err := modelfile.Load(job, path, func(file modelfile.File) (err error) {
		m, err = process.OpenFile(job, file)
		return err
	})
	if err != nil {
		return nil, err
	}
	return (*Model)(m.Handle()), nil
}
