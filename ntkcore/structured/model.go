package structured

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blended"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/modelfile"
)

// Model is a fitted regression or classifier. It comes from [Fit] or [Load], and is safe for concurrent use.
type Model blended.Handle

func (m *Model) inner() *blended.Model { return (*blended.Handle)(m).Model() }

// job checks the model.
func (m *Model) job(ctx context.Context) (*ntkcore.Job, error) {
	if m.inner().Encoder == nil {
		return nil, fault.Invalid("this Model comes neither from Fit nor from Load")
	}
	return &ntkcore.Job{Context: ctx, Options: m.inner().Options}, nil
}

// Predict returns each item's expected target, and the root mean square error to expect there.
func (m *Model) Predict(ctx context.Context, items Items) (means, deviations []float64, err error) {
	job, err := m.job(ctx)
	if err := cmp.Or(err, checkItems(items)); err != nil {
		return nil, nil, err
	}
	means, deviations = make([]float64, items.Len()), make([]float64, items.Len())
	if err := m.inner().Means(job, items, means, deviations); err != nil {
		return nil, nil, err
	}
	return means, deviations, nil
}

// Quantiles returns, in each item's row, the values that its target stays below with these probabilities.
func (m *Model) Quantiles(ctx context.Context, items Items, probabilities ...float64) (*mat.Dense, error) {
	job, err := m.job(ctx)
	if err := cmp.Or(err, checkItems(items)); err != nil {
		return nil, err
	}
	if len(probabilities) == 0 {
		return nil, fault.Invalid("give at least one probability")
	}
	quantiles := mat.NewDense(items.Len(), len(probabilities), nil)
	if err := m.inner().Quantiles(job, items, probabilities, quantiles.RawMatrix()); err != nil {
		return nil, err
	}
	return quantiles, nil
}

// Probabilities returns the probability of each class for each item, in the order of ClassNames.
func (m *Model) Probabilities(ctx context.Context, items Items) (*mat.Dense, error) {
	job, err := m.job(ctx)
	if err := cmp.Or(err, checkItems(items)); err != nil {
		return nil, err
	}
	probabilities := mat.NewDense(items.Len(), max(len(m.ClassNames()), 1), nil)
	err = m.inner().Logits(job, items, func(i int, logits []float64) {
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

// Blend returns each kernel's share in the variance, by its name.
func (m *Model) Blend() map[string]float64 {
	shares := map[string]float64{}
	if m.inner().Encoder != nil {
		for _, part := range m.inner().Blend.Parts() {
			shares[part.Name] = part.Share
		}
	}
	return shares
}

// Estimates returns the RMSE and R², or the log loss and the accuracy, to expect on new items like the fitted ones.
func (m *Model) Estimates() (loss, score float64) {
	return m.inner().EstimatedError, m.inner().EstimatedScore
}

// Outliers returns the items that the fit has left out, since their targets are gross errors.
func (m *Model) Outliers() []int { return slices.Clone(m.inner().Outliers) }

// Warnings returns whatever fell short during the fit.
func (m *Model) Warnings() []ntkcore.Warning { return slices.Clone(m.inner().Reported) }

// Save writes the model to a file, which may hold encoded training items. The path gets either the whole file, or keeps what it had.
func (m *Model) Save(path string) error {
	job, err := m.job(context.Background())
	if err != nil {
		return err
	}
	file, err := m.inner().File(job)
	if err != nil {
		return err
	}
	return file.Save(job.Context, path)
}

// Load reads a model that Save wrote, or that one of Python's estimators for images, series and graphs saved.
func Load(path string) (*Model, error) {
	var m *blended.Model
	job := &ntkcore.Job{Context: context.Background()}
	err := modelfile.Load(job, path, func(file modelfile.File) (err error) {
		m, err = blended.OpenFile(job, file)
		return err
	})
	if err != nil {
		return nil, err
	}
	return (*Model)(m.Handle()), nil
}
