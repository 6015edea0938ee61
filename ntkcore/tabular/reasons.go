package tabular

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// Explanation is the Shapley values of some rows. For each row, the Base and all Values add up to its mean, or to its probabilities.
type Explanation struct {
	// Values holds, by the columns' names, a row for each row, with one number or one for each class.
	Values map[string]*mat.Dense
	Base   []float64 // the mean prediction of typical training rows
}

// Explain says how much each column moves each row's prediction away from that of typical training rows.
// The values are exact for up to six columns in use, and sampled for more.
func (m *Model) Explain(ctx context.Context, table []Column) (Explanation, error) {
	fitted, job, x, err := m.begin(ctx, table)
	if err != nil {
		return Explanation{}, err
	}
	outputs := fitted.Outputs()
	values := mat.NewDense(x.Rows, len(fitted.Encoding.Sources)*outputs, nil)
	e := Explanation{map[string]*mat.Dense{}, make([]float64, outputs)}
	if err := fitted.Explain(job, x, linalg.Matrix{}, values.RawMatrix(), e.Base); err != nil {
		return Explanation{}, err
	}
	for k, source := range fitted.Encoding.Sources {
		e.Values[source.Name] = mat.DenseCopyOf(values.Slice(0, x.Rows, k*outputs, (k+1)*outputs))
	}
	return e, nil
}

// SimilarRows returns, for each row, the positions of the count fitted rows that the learned kernels find nearest,
// and their similarities. That is 1 for an equal row, and about 0 for one at random.
func (m *Model) SimilarRows(ctx context.Context, table []Column, count int) (positions [][]int, similarities *mat.Dense, err error) {
	fitted, err := m.fitted()
	if err != nil {
		return nil, nil, err
	}
	job := &ntkcore.Job{Context: ctx, Options: fitted.Options}
	if _, err := fitted.Comparable(job, count); err != nil {
		return nil, nil, err
	}
	if table, err = fitted.Encoding.Match(table); err != nil {
		return nil, nil, err
	}
	rows, err := fitted.Encoding.RowsOf(table)
	if err != nil {
		return nil, nil, err
	}
	all, similarities := make([]int, rows*count), mat.NewDense(rows, count, nil)
	if err := fitted.SimilarRows(job, table, all, similarities.RawMatrix()); err != nil {
		return nil, nil, err
	}
	return slices.Collect(slices.Chunk(all, count)), similarities, nil
}
