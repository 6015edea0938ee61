// Package stacking combines the predictions of several models, by how they did on rows that they were not fitted to.
package stacking

import (
	"cmp"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/optimize"
)

// shareDeviation is that of the prior on an Average's shares, which matters only with few rows.
const shareDeviation = 0.2

// Average is Floor + Σ Shares[k]·(prediction k - Floor), with no share below 0. The last share is that of the Mean.
type Average struct {
	Floor  float64   `json:"floor"`
	Mean   float64   `json:"mean"` // of the targets
	Shares []float64 `json:"shares"`
}

// FitAverage minimises the squared error, in which each row counts as counts[i] observations.
// A skewed target is measured from 0, so that shares which sum to more than 1 keep it positive.
func FitAverage(predictions [][]float64, y, counts []float64, isSkewed bool) Average {
	size := len(predictions) + 1
	a := Average{Shares: make([]float64, size)}
	a.Mean, _ = gaussian.Moments(linalg.Column(y), 0, counts)
	if !isSkewed {
		a.Floor = a.Mean
	}
	floats.AddConst(1/float64(len(predictions)), a.Shares[:size-1])

	unit := cmp.Or(floats.Max(y)-floats.Min(y), 1)
	fit := optimize.Quadratic{Gradient: make([]float64, size), Information: mat.NewSymDense(size, nil)}
	terms, squares := make([]float64, size), 0.0
	for i, target := range y {
		a.terms(terms, predictions, i)
		for k := range terms {
			terms[k] /= unit
		}
		residual := (target-a.Floor)/unit - floats.Dot(terms, a.Shares)
		squares += counts[i] * residual * residual
		floats.AddScaled(fit.Gradient, counts[i]*residual, terms)
		fit.Information.SymRankOne(fit.Information, counts[i], mat.NewVecDense(size, terms))
	}
	variance := max(squares/floats.Sum(counts), 1e-24)
	for k := range size {
		fit.Information.SetSym(k, k, fit.Information.At(k, k)+variance/(shareDeviation*shareDeviation))
	}
	floats.Add(a.Shares, fit.BestStep(a.Shares))
	return a
}

// terms writes what each share multiplies in row i.
func (a Average) terms(dst []float64, predictions [][]float64, i int) {
	for k, prediction := range predictions {
		dst[k] = prediction[i] - a.Floor
	}
	dst[len(predictions)] = a.Mean - a.Floor
}

// Ignores reports whether the count predictions that start at first all have a share of 0.
func (a Average) Ignores(first, count int) bool {
	return floats.Max(a.Shares[first:][:count]) == 0
}

// Combine writes the average of each row's predictions.
func (a Average) Combine(dst []float64, predictions [][]float64) {
	terms := make([]float64, len(a.Shares))
	for i := range dst {
		a.terms(terms, predictions, i)
		dst[i] = a.Floor + floats.Dot(terms, a.Shares)
	}
}
