package gaussian

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

// Observations is a training set, with one entry or row in each field per row of X.
type Observations struct {
	X       ntkcore.Data
	Y       linalg.Matrix // the standardised targets
	Weights []float64     // each divides its row's noise

	// A row may stand for several with different targets. Copies counts those
	// beyond the first, and Scatter is their weighted sum of squares about Y.
	Copies, Scatter []float64
}

// Len returns the number of rows.
func (o Observations) Len() int { return o.X.Len() }

// Check reports an error unless the fields agree in size, and hold usable numbers.
func (o Observations) Check() error {
	n := o.Len()
	if n == 0 {
		return fault.Invalid("there are no observations")
	}
	if !linalg.AllFinite(o.Y.Data) {
		return fault.Invalid("the targets contain NaN or infinity; impute or drop such values")
	}
	if slices.ContainsFunc(o.Weights, func(weight float64) bool { return !(weight > 0 && linalg.IsFinite(weight)) }) {
		return fault.Invalid("the weights must be positive and finite; to ignore a row, drop it")
	}
	return errors.Join(
		linalg.CheckShape("Y", o.Y, n, o.Y.Cols),
		fault.CheckSize("Weights", o.Weights, n, 1),
		fault.CheckSize("Copies", o.Copies, n, 1),
		fault.CheckSize("Scatter", o.Scatter, n, 1),
	)
}

// Take returns a copy of the rows at these positions.
func (o Observations) Take(job *ntkcore.Job, rows []int) Observations {
	return Observations{
		X:       o.X.Take(job, rows),
		Y:       linalg.TakeRows(job, o.Y, rows),
		Weights: linalg.Take(job, o.Weights, rows),
		Copies:  linalg.Take(job, o.Copies, rows),
		Scatter: linalg.Take(job, o.Scatter, rows),
	}
}

// UnitWeight returns the weight of a typical observation.
func (o Observations) UnitWeight(job *ntkcore.Job) float64 {
	job = job.Scope()
	defer job.Release()
	each := job.Floats(o.Len())
	for i, weight := range o.Weights {
		each[i] = weight / (1 + o.Copies[i])
	}
	return robust.SortedMedian(each)
}

// NoiseShares returns each row's noise as a multiple of that of a row of the unit weight.
func (o Observations) NoiseShares(job *ntkcore.Job, unit float64) []float64 {
	shares := job.Floats(o.Len())
	for i, weight := range o.Weights {
		shares[i] = unit / weight
	}
	return shares
}

// Originals are some observations as they were before Merge.
type Originals struct {
	Places  []int // where Merge put them
	Y       linalg.Matrix
	Weights []float64
}

// Take returns a copy of the observations at these positions.
func (o Originals) Take(job *ntkcore.Job, rows []int) Originals {
	return Originals{linalg.TakeInts(job, o.Places, rows), linalg.TakeRows(job, o.Y, rows), linalg.Take(job, o.Weights, rows)}
}

// ShowsBothNoises reports whether the two parts of a prior's noise differ in their effects: through unequal weights, or through copies that disagree.
func (o Observations) ShowsBothNoises() bool {
	return floats.Max(o.Weights) > (1+1e-9)*floats.Min(o.Weights) || floats.Max(o.Copies) > 0
}

// WithOneNoise returns the observations with the weights at which a single noise is in proportion to both of the prior's.
func (o Observations) WithOneNoise(job *ntkcore.Job, prior Prior) Observations {
	if prior.Shared == 0 {
		return o
	}
	weights, zeros := prior.Noises(job, o.Weights), job.Floats(o.Len())
	for i, noise := range weights {
		weights[i] = 1 / noise
	}
	return Observations{X: o.X, Y: o.Y, Weights: weights, Copies: zeros, Scatter: zeros}
}

// leastWeight is the share of the largest weight up to which a row counts as having none.
const leastWeight = 1e-30

// Weighted returns the positions of the rows that have weight, or an error if the weights are unusable.
func Weighted(job *ntkcore.Job, weights []float64) ([]int, error) {
	if len(weights) == 0 || !linalg.AllFinite(weights) || floats.Min(weights) < 0 || floats.Max(weights) == 0 {
		return nil, fault.Invalid("the weights must be finite, none negative, and not all zero")
	}
	least := leastWeight * floats.Max(weights)
	return linalg.Where(job, len(weights), func(i int) bool { return weights[i] > least }), nil
}
