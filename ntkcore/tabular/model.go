package tabular

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
)

// Model is a fitted regression or classification. It comes from [Fit] or [Load], and is safe for concurrent use.
//
// Its methods find the table's columns by name, and ignore any others. A level that the fit did not see is welcome.
// A missing cell, in a column that had none, counts as unknown.
type Model ensemble.Handle

func (m *Model) inner() *ensemble.Model { return (*ensemble.Handle)(m).Model() }

func (m *Model) fitted() (*ensemble.Model, error) {
	if m.inner().Targets != nil {
		return nil, fault.Invalid("this Model has several targets; ask one of its Targets")
	}
	if len(m.inner().Experts) == 0 {
		return nil, fault.Invalid("this Model comes neither from Fit nor from Load")
	}
	return m.inner(), nil
}

// Targets returns the model of each target, in order. Only one that Python has fitted may have several, and must be asked through these.
func (m *Model) Targets() (models []*Model) {
	for _, own := range m.inner().Each() {
		models = append(models, (*Model)(own.Handle()))
	}
	return models
}

// begin checks the model, and encodes the table of a prediction.
func (m *Model) begin(ctx context.Context, table []Column) (*ensemble.Model, *ntkcore.Job, linalg.Matrix, error) {
	fitted, err := m.fitted()
	if err != nil {
		return nil, nil, linalg.Matrix{}, err
	}
	if table, err = m.inner().Encoding.Match(table); err != nil {
		return nil, nil, linalg.Matrix{}, err
	}
	job := &ntkcore.Job{Context: ctx, Options: m.inner().Options}
	x, err := m.inner().Encoding.Encode(job, table)
	return fitted, job, x, err
}

// Means returns the expected target of each row. It costs less than Predict.
func (m *Model) Means(ctx context.Context, table []Column) ([]float64, error) {
	fitted, job, x, err := m.begin(ctx, table)
	if err != nil {
		return nil, err
	}
	means := make([]float64, x.Rows)
	if err := fitted.Means(job, x, means); err != nil {
		return nil, err
	}
	return means, nil
}

// Predict returns the expected target of each row, and the root mean square error to expect there.
func (m *Model) Predict(ctx context.Context, table []Column) (means, deviations []float64, err error) {
	fitted, job, x, err := m.begin(ctx, table)
	if err != nil {
		return nil, nil, err
	}
	means, deviations = make([]float64, x.Rows), make([]float64, x.Rows)
	if err := fitted.Deviations(job, x, means, deviations); err != nil {
		return nil, nil, err
	}
	return means, deviations, nil
}

// Quantiles returns, for each row, the values that its target stays below with these
// probabilities. Those at 0.05 and 0.95 are the ends of a 90% interval.
func (m *Model) Quantiles(ctx context.Context, table []Column, probabilities ...float64) (*mat.Dense, error) {
	fitted, job, x, err := m.begin(ctx, table)
	if err != nil {
		return nil, err
	}
	if len(probabilities) == 0 {
		return nil, fault.Invalid("name at least one probability")
	}
	quantiles := mat.NewDense(x.Rows, len(probabilities), nil)
	if err := fitted.Quantiles(job, x, probabilities, quantiles.RawMatrix()); err != nil {
		return nil, err
	}
	return quantiles, nil
}

// Probabilities returns the probability of each class at each row, in the order of ClassNames.
func (m *Model) Probabilities(ctx context.Context, table []Column) (*mat.Dense, error) {
	fitted, job, x, err := m.begin(ctx, table)
	if err != nil {
		return nil, err
	}
	probabilities := mat.NewDense(x.Rows, max(len(m.inner().Classes), 1), nil)
	if err := fitted.Probabilities(job, x, probabilities.RawMatrix()); err != nil {
		return nil, err
	}
	return probabilities, nil
}

// ClassNames returns the target's texts, in order. A regression has none.
func (m *Model) ClassNames() []string { return slices.Clone(m.inner().Classes) }

// ColumnKinds says, by name, what each column was taken for: "number", "time", "category" or "text"; or,
// if it is not used, "constant" or "identifier". The first four need [Numbers], [Times], [Levels] and [Texts].
func (m *Model) ColumnKinds() map[string]string {
	kinds := map[string]string{}
	for _, own := range m.inner().Each() {
		for _, source := range own.Encoding.Sources {
			if !columns.Kind(kinds[source.Name]).IsUsed() {
				kinds[source.Name] = string(source.Kind)
			}
		}
	}
	return kinds
}

// Estimates returns what to expect on new rows like the given ones: the root mean square
// error and R² or, for classes, the log loss and the accuracy.
func (m *Model) Estimates() (loss, score float64) {
	return m.inner().EstimatedError, m.inner().EstimatedScore
}

// ForecastError returns the root mean square error of forecasts within the training rows, if the model has made any.
func (m *Model) ForecastError() (rmse float64, hasForecasts bool) {
	if forecast := m.inner().Forecast; forecast != nil {
		return forecast.EstimatedError, true
	}
	return 0, false
}

// Importances returns, by name, each column's share of the squared change in the predictions when it
// alone is shuffled. The first call computes them, on up to 400 training rows.
func (m *Model) Importances(ctx context.Context) (map[string]float64, error) {
	fitted, err := m.fitted()
	if err != nil {
		return nil, err
	}
	shares, err := fitted.Importances(&ntkcore.Job{Context: ctx, Options: m.inner().Options})
	if err != nil {
		return nil, err
	}
	importances := map[string]float64{}
	for k, source := range m.inner().Encoding.Sources {
		importances[source.Name] = shares[k]
	}
	return importances, nil
}

// Outliers returns the rows that the fit has left out, since their targets are gross errors.
func (m *Model) Outliers() []int { return slices.Clone(m.inner().Outliers) }

// Warnings returns whatever fell short during the fit.
func (m *Model) Warnings() []ntkcore.Warning { return slices.Clone(m.inner().Reported) }

// Save writes the model to a file, which holds its training rows. The path gets either the whole file, or keeps what it had.
func (m *Model) Save(path string) error {
	if _, err := m.Targets()[0].fitted(); err != nil {
		return err
	}
	job := &ntkcore.Job{Context: context.Background()}
	file, err := m.inner().File(job)
	if err != nil {
		return err
	}
	return file.Save(job.Context, path)
}

// Load reads a model that Save wrote, or that Python's TabularRegressor or TabularClassifier saved.
func Load(path string) (*Model, error) {
	var m *ensemble.Model
	job := &ntkcore.Job{Context: context.Background()}
	err := modelfile.Load(job, path, func(file modelfile.File) (err error) {
		m, err = ensemble.OpenFile(job, file)
		return err
	})
	if err != nil {
		return nil, err
	}
	return (*Model)(m.Handle()), nil
}
