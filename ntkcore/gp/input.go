package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
)

// observations are the checked arguments of a fit. They may borrow the caller's memory.
type observations struct {
	x              ntkcore.Data
	y              linalg.Matrix // of a regression
	labels         []int         // of a classification
	classes        int
	weights        []float64
	noiseVariances linalg.Matrix
}

func (o observations) targets() int {
	if o.classes > 0 {
		return calibration.Targets(o.classes)
	}
	return o.y.Cols
}

// target returns one real target of observation i.
func (o observations) target(i, target int) float64 {
	switch {
	case o.classes == 0:
		return linalg.Row(o.y, i)[target]
	case o.classes == 2:
		return float64(o.labels[i])
	case o.labels[i] == target:
		return 1
	}
	return 0
}

// storeTargets gives a training set its own copy of the real targets.
func (o observations) storeTargets(job *ntkcore.Job, training *process.TrainingSet) {
	if o.classes > 0 {
		training.Y = calibration.Indicators(job, o.labels, o.classes)
		return
	}
	training.Y = linalg.Copy(job, o.y)
	training.NoiseVariances = linalg.Copy(job, o.noiseVariances)
}

func (f *fitter) read(x, y mat.Matrix) (o observations, err error) {
	o = observations{classes: len(f.Classes), weights: f.Weights}
	if o.x, err = finiteRows("x", x); err != nil {
		return o, err
	}
	if o.y, err = finiteMatrix(f.job, "y", y); err != nil {
		return o, err
	}
	if o.weights == nil {
		o.weights = linalg.Ones(f.job, o.x.Len())
	}
	switch {
	case o.y.Rows != o.x.Len() || len(o.weights) != o.x.Len():
		return o, fault.Invalid("x has %d rows, but there are %d targets and %d weights", o.x.Len(), o.y.Rows, len(o.weights))
	case len(f.FeatureNames) > 0 && len(f.FeatureNames) != o.x.Features() || len(f.TargetNames) > 0 && len(f.TargetNames) != o.targets():
		return o, fault.Invalid("there must be a name for each of the %d features and %d targets, or none", o.x.Features(), o.targets())
	case f.hasClasses():
		o.labels, err = readLabels(f.job, o.y, o.classes)
	case f.NoiseVariances != nil:
		o.noiseVariances, err = readVariances(f.job, f.NoiseVariances, o.y)
	}
	return o, err
}

func finiteRows(name string, m mat.Matrix) (ntkcore.Data, error) {
	rows, err := dataset.Of(m)
	if err != nil {
		return ntkcore.Data{}, fault.Invalid("%s: %w", name, err)
	}
	if rows.Len() == 0 || rows.Features() == 0 {
		return ntkcore.Data{}, fault.Invalid("%s is empty", name)
	}
	if i := rows.FirstRowWith(func(value float64) bool { return !linalg.IsFinite(value) }); i >= 0 {
		return ntkcore.Data{}, fault.Invalid("row %d of %s contains NaN or infinity; impute or drop such values", i, name)
	}
	return rows, nil
}

func finiteMatrix(job *ntkcore.Job, name string, m mat.Matrix) (linalg.Matrix, error) {
	rows, err := finiteRows(name, m)
	return linalg.Shaped(rows.Len(), rows.Features(), rows.Dense(job)), err
}

func readLabels(job *ntkcore.Job, y linalg.Matrix, classes int) ([]int, error) {
	if y.Cols != 1 {
		return nil, fault.Invalid("with Classes, y must be one column of positions among them, but has %d", y.Cols)
	}
	labels := job.Ints(y.Rows)
	for i, value := range y.Data {
		if value < 0 || value >= float64(classes) || value != math.Floor(value) {
			return nil, fault.Invalid("row %d of y is %g, but the positions of the classes are the whole numbers from 0 to %d", i, value, classes-1)
		}
		labels[i] = int(value)
	}
	return labels, nil
}

func readVariances(job *ntkcore.Job, given mat.Matrix, y linalg.Matrix) (linalg.Matrix, error) {
	variances, err := finiteMatrix(job, "NoiseVariances", given)
	if err == nil && (variances.Rows != y.Rows || variances.Cols != y.Cols || floats.Min(variances.Data) < 0) {
		err = fault.Invalid("NoiseVariances must have the shape of y, and no negative entry")
	}
	return variances, err
}
