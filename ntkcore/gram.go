package ntkcore

import (
	"context"

	"gonum.org/v1/gonum/mat"
)

// RowsOf prepares the rows of a gonum matrix, with the constant appended to
// each, in storage of its own.
func RowsOf(ctx context.Context, o Options, data mat.Matrix, constant float64) (*Rows, error) {
	table, err := DataOf(data)
	if err != nil {
		return nil, err
	}
	return PrepareRows(&Job{Context: ctx, Options: o}, table, constant)
}

// Gram returns K(x, y), with one row per row of x. A nil y stands for x.
func (k Kernel) Gram(ctx context.Context, x, y mat.Matrix) (*mat.Dense, error) {
	return Gram(ctx, k.WithInputBias(0), x, y)
}

// GramGradient returns K(x, x) and its derivative in log Bias.
func (k Kernel) GramGradient(ctx context.Context, x mat.Matrix) (gram, gradient *mat.Dense, err error) {
	gram, derivatives, err := GramDerivatives(ctx, k.WithInputBias(0).WithBiasDerivative(), x, nil)
	if err != nil {
		return nil, nil, err
	}
	return gram, derivatives[0], nil
}
