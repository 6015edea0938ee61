package gp

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// Observations is a training set, with one entry or row in each field per row of X.
type Observations struct {
	X       ntkcore.Data
	Y       Matrix    // the standardised targets
	Weights []float64 // each divides its row's noise

	// A row may stand for several with different targets. Copies counts those
	// beyond the first, and Scatter is their weighted sum of squares about Y.
	Copies, Scatter []float64
}

// Len returns the number of rows.
func (o Observations) Len() int { return o.X.Len() }

func (o Observations) check() error {
	n := o.Len()
	if n == 0 {
		return fault.Invalid("there are no observations")
	}
	if slices.ContainsFunc(o.Y.Data, func(value float64) bool { return !isFinite(value) }) {
		return fault.Invalid("the targets contain NaN or infinity; impute or drop such values")
	}
	if slices.ContainsFunc(o.Weights, func(weight float64) bool { return !(weight > 0 && isFinite(weight)) }) {
		return fault.Invalid("the weights must be positive and finite; to ignore a row, drop it")
	}
	return errors.Join(
		checkShape("Y", o.Y, n, o.Y.Cols),
		fault.CheckSize("Weights", o.Weights, n, 1),
		fault.CheckSize("Copies", o.Copies, n, 1),
		fault.CheckSize("Scatter", o.Scatter, n, 1),
	)
}

func (o Observations) take(job *ntkcore.Job, rows []int) Observations {
	return Observations{
		X:       o.X.Take(job, rows),
		Y:       takeRows(job, o.Y, rows),
		Weights: take(job, o.Weights, rows),
		Copies:  take(job, o.Copies, rows),
		Scatter: take(job, o.Scatter, rows),
	}
}

// unitWeight returns the weight of a typical observation.
func (o Observations) unitWeight(job *ntkcore.Job) float64 {
	job = job.Scope()
	defer job.Release()
	each := job.Floats(o.Len())
	for i, weight := range o.Weights {
		each[i] = weight / (1 + o.Copies[i])
	}
	return sortedMedian(each)
}

// sortedMedian sorts the values, and returns their median.
func sortedMedian(values []float64) float64 {
	slices.Sort(values)
	return values[(len(values)-1)/2]/2 + values[len(values)/2]/2
}

// noiseShares returns each row's noise as a multiple of that of a row of the unit weight.
func (o Observations) noiseShares(job *ntkcore.Job, unit float64) []float64 {
	shares := job.Floats(o.Len())
	for i, weight := range o.Weights {
		shares[i] = unit / weight
	}
	return shares
}

// Standardize returns each column's weighted mean and deviation. The deviation
// is 1 for a constant, whose mean is exact. With oneScale, all columns get the
// root mean square of their deviations.
func Standardize(y Matrix, weights []float64, oneScale bool) (means, scales []float64, err error) {
	if y.Rows == 0 {
		return nil, nil, fault.Invalid("there are no targets")
	}
	if err := checkShape("the targets", y, len(weights), y.Cols); err != nil {
		return nil, nil, err
	}
	means, scales = make([]float64, y.Cols), make([]float64, y.Cols)
	for target := range y.Cols {
		means[target], scales[target] = moments(y, target, weights)
	}
	common := floats.Norm(scales, 2) / math.Sqrt(float64(y.Cols))
	for target := range scales {
		if oneScale {
			scales[target] = common
		}
		if scales[target] == 0 {
			scales[target] = 1
		}
	}
	return means, scales, nil
}

func moments(y Matrix, target int, weights []float64) (mean, deviation float64) {
	// Measured from the first value, a constant is exactly zero. In units of the
	// spread, no square overflows.
	origin, spread := y.Data[target], 0x1p-1022
	for i := range y.Rows {
		spread = max(spread, math.Abs(y.Data[i*y.Stride+target]-origin))
	}
	heaviest := floats.Max(weights)
	average := func(of func(value float64) float64) float64 {
		var sum, total float64
		for i, weight := range weights {
			share := weight / heaviest
			sum += share * of((y.Data[i*y.Stride+target]-origin)/spread)
			total += share
		}
		return sum / total
	}
	centre := average(func(value float64) float64 { return value })
	variance := average(func(value float64) float64 { return (value - centre) * (value - centre) })
	return origin + spread*centre, spread * math.Sqrt(variance)
}
