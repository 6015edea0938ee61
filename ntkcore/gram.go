package ntkcore

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/dataset"
)

// Gram returns K(x, y), with one row per row of x. A nil y stands for x.
func Gram(ctx context.Context, f Function, x, y mat.Matrix) (*mat.Dense, error) {
	gram, _, err := GramDerivatives(ctx, f, x, y)
	return gram, err
}

// GramDerivatives is Gram, and also returns f's further outputs.
func GramDerivatives(ctx context.Context, f Function, x, y mat.Matrix) (gram *mat.Dense, derivatives []*mat.Dense, err error) {
	entries, err := entriesOf(ctx, f, x, y)
	if err != nil {
		return nil, nil, err
	}
	rows, columns := entries.Dims()
	size := rows * columns
	values := make([]float64, entries.Outputs()*size)
	if err := entries.Fill(ctx, Options{}, values[:size], values[size:]); err != nil {
		return nil, nil, err
	}
	for output := 1; output < entries.Outputs(); output++ {
		derivatives = append(derivatives, mat.NewDense(rows, columns, values[output*size:][:size]))
	}
	return mat.NewDense(rows, columns, values[:size]), derivatives, nil
}

// Diagonal returns the kernel of each row of x with itself, in linear time.
func Diagonal(ctx context.Context, f Function, x mat.Matrix) ([]float64, error) {
	entries, err := entriesOf(ctx, f, x, nil)
	if err != nil {
		return nil, err
	}
	rows, _ := entries.Dims()
	diagonal := make([]float64, rows)
	if err := entries.Diagonal(ctx, Options{}, diagonal); err != nil {
		return nil, err
	}
	return diagonal, nil
}

func entriesOf(ctx context.Context, f Function, x, y mat.Matrix) (Entries, error) {
	job := &Job{Context: ctx}
	left, err := dataset.Of(x)
	if err != nil {
		return nil, err
	}
	if y == nil {
		return Within(job, f, left)
	}
	right, err := dataset.Of(y)
	if err != nil {
		return nil, err
	}
	return Between(job, f, left, right)
}
