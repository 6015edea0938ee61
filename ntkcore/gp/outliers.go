package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/outliers"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/robust"
)

// takesTargetsAsTheyAre reports whether the fit looks for no outliers: in classes, or where the user vouches for the targets.
func (f *fitter) takesTargetsAsTheyAre() bool {
	return f.hasClasses() || f.NoiseVariances != nil || f.Space.Noise != nil && *f.Space.Noise == 0
}

// findOutliers returns the observations of a model that hold a gross error in any target.
func (f *fitter) findOutliers(m *process.Model) (found []int, err error) {
	if f.takesTargetsAsTheyAre() {
		return nil, nil
	}
	for _, p := range m.Processes {
		own, err := f.outliersOf(p)
		if err != nil {
			return nil, err
		}
		found = append(found, own...)
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

func (f *fitter) outliersOf(p *process.Process) (found []int, err error) {
	const sampleRows = 2000 // whose residuals show the tail that the suspects' are held against
	job := f.job.Scope()
	defer job.Release()
	used, given := p.Training.Used(job), p.Training.Given(job)
	var targets []outliers.Target
	var suspects []int
	for column := range given.Y.Cols {
		var coefficients []float64
		if p.Solver != plan.Neighbors {
			coefficients = linalg.TakeColumns(job, p.Alpha, column).Data
		}
		targets = append(targets, outliers.Examine(job, given, p.Data, column))
		suspects = append(suspects, targets[column].Suspects(job, coefficients)...)
	}
	if len(suspects) == 0 {
		return nil, nil
	}

	tested := append(suspects, gaussian.Seed(f.Seed).Order(job, len(used))[:min(len(used), sampleRows)]...)
	predicted, err := p.LeaveRowsOut(job, linalg.TakeInts(job, used, tested))
	if err != nil {
		return nil, err
	}
	means, residuals := p.Scale.Restore(predicted.Means), job.Floats(len(used))
	doubts, typicalVariance := job.Floats(len(used)), robust.Median(job, predicted.Variances)+p.NewNoise()
	for k, i := range tested {
		doubts[i] = math.Sqrt((max(predicted.Variances[k], 0) + p.NewNoise()) / typicalVariance)
	}
	for column, target := range targets {
		floats.AddConst(math.NaN(), residuals)
		for k, i := range tested {
			residuals[i] = linalg.Row(given.Y, i)[column] - linalg.Row(means, k)[column]
		}
		found = append(found, linalg.TakeInts(job, used, target.Find(job, residuals, doubts))...)
	}
	return found, nil
}

func (f *fitter) warnOfOutliers(found, known []int) {
	fresh := slices.DeleteFunc(slices.Clone(found), func(row int) bool { return slices.Contains(known, row) })
	if len(fresh) > 0 {
		outliers.Warn(f.job, fresh, "If they are right, transform the target, say by a logarithm; NTKRegressor also keeps them with noise_variance or noise=0.")
	}
}
