package gp

import (
	"slices"

	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/outliers"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/process"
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

func (f *fitter) outliersOf(p *process.Process) ([]int, error) {
	const sampleRows = 2000
	job := f.job.Scope()
	defer job.Release()
	suspectsOf := func(target outliers.Target, column int) []int {
		if p.Solver == plan.Neighbors {
			return target.Suspects(job, nil)
		}
		return target.Suspects(job, linalg.TakeColumns(job, p.Alpha, column).Data)
	}
	order := gaussian.Seed(f.Seed).Order(job, p.Training.Observations())
	return p.FindOutliers(job, suspectsOf, order[:min(len(order), sampleRows)], p.LeaveOut)
}

func (f *fitter) warnOfOutliers(found, known []int) {
	fresh := slices.DeleteFunc(slices.Clone(found), func(row int) bool { return slices.Contains(known, row) })
	if len(fresh) > 0 {
		outliers.Warn(f.job, fresh, "If they are right, transform the target, say by a logarithm; NTKRegressor also keeps them with noise_variance or noise=0.")
	}
}
