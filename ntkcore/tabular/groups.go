package tabular

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/spread"
)

// numberGroups numbers the groups of some rows, in the order of their names. It returns nil if no two of those share one.
func (f *fitter) numberGroups(used []int) ([]int, error) {
	if f.Groups == nil {
		return nil, nil
	}
	names := make([]string, len(used))
	for k, row := range used {
		if names[k] = f.Groups[row]; names[k] == "" {
			return nil, fault.Invalid("row %d has no group; give it one of its own, or drop it", row)
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(names)))
	switch len(distinct) {
	case len(used):
		return nil, nil
	case 1:
		return nil, fault.Invalid("all rows are in one group, so nothing shows how another would differ; give at least two groups, or none")
	}
	groups := f.job.Ints(len(used))
	for k, name := range names {
		groups[k], _ = slices.BinarySearch(distinct, name)
	}
	return groups, nil
}

// groupsOfPlaces numbers the groups of the model's rows in the order in which they appear, which is random. Without groups it returns nil.
func (f *fitter) groupsOfPlaces() []int {
	if f.model.Encoding.Group == nil {
		return nil
	}
	groups, numbers := f.job.Ints(f.model.Rows.Len()), map[float64]int{}
	for place := range groups {
		level := f.model.Rows.At(place, *f.model.Encoding.Group)
		if _, isSeen := numbers[level]; !isSeen {
			numbers[level] = len(numbers)
		}
		groups[place] = numbers[level]
	}
	return groups
}

// groupsAt returns those of the rows at some places. Without groups, each place is its own.
func (f *fitter) groupsAt(places []int) []int {
	if f.groups == nil {
		return places
	}
	return linalg.TakeInts(f.job, f.groups, places)
}

// leaveOut predicts some of a solution's last rows, each without its group.
func (f *fitter) leaveOut(job *ntkcore.Job, solved solver.Solution, prior gaussian.Prior, data gaussian.Observations, last, positions []int) (linalg.Matrix, error) {
	if f.groups == nil {
		posterior, err := solved.Posterior(job, prior, data)
		if err != nil {
			return linalg.Matrix{}, err
		}
		predicted := solver.NewPrediction(job, len(positions), data.Y.Cols)
		return predicted.Means, solver.LeaveRowsOut(job, posterior, positions, predicted)
	}
	tail, err := solved.Tail(job, len(last))
	if err != nil {
		return linalg.Matrix{}, err
	}
	errors, err := tail.GroupErrors(job, f.groupsAt(last))
	if err != nil {
		return linalg.Matrix{}, err
	}
	predicted := linalg.Copy(job, data.Y)
	floats.Sub(linalg.Rows(predicted, data.Len()-len(last), data.Len()).Data, errors.Data)
	return linalg.TakeRows(job, predicted, positions), nil
}

// fromNeighbors predicts the rows at some places from their neighbours in other groups. Those come from nine tenths of the groups.
func (f *fitter) fromNeighbors(e *fittedExpert, data gaussian.Observations, places []int) (solver.Prediction, error) {
	const parts = 10
	predicted := solver.NewPrediction(f.job, len(places), data.Y.Cols)
	if f.groups == nil {
		job := f.job.Scope()
		defer job.Release()
		nearby, err := e.Neighbors(job, data)
		if err != nil {
			return predicted, err
		}
		return predicted, solver.LeaveRowsOut(job, nearby, places, predicted)
	}
	return predicted, f.job.InBlocks(parts, 1, func(job *ntkcore.Job, part, _ int) error {
		own := linalg.Where(job, len(places), func(i int) bool { return f.groups[places[i]]%parts == part })
		if len(own) == 0 {
			return nil
		}
		others := linalg.Where(job, data.Len(), func(place int) bool { return f.groups[place]%parts != part })
		nearby, err := e.Neighbors(job, data.Take(job, others))
		if err != nil {
			return err
		}
		found := solver.NewPrediction(job, len(own), data.Y.Cols)
		if err := nearby.Predict(job, data.X.Take(job, linalg.TakeInts(job, places, own)), found); err != nil {
			return err
		}
		for k, i := range own {
			copy(linalg.Row(predicted.Means, i), linalg.Row(found.Means, k))
			predicted.Variances[i] = found.Variances[k]
		}
		return nil
	})
}

// designEffect returns how many tested rows tell as much as an independent one, by an expert's errors in the first target.
func (f *fitter) designEffect(e *fittedExpert) float64 {
	if f.groups == nil {
		return 1
	}
	errors := linalg.TakeColumns(f.job, linalg.TakeRows(f.job, e.y, f.testedRows()), 0).Data
	floats.Sub(errors, linalg.TakeColumns(f.job, e.outOfFold[0], 0).Data)
	return spread.DesignEffect(errors, f.groupsAt(f.testedPlaces()))
}
