package plan

import "fastntk/ntkcore/internal/fault"

// The rows on which L-BFGS learns a kernel: at most, and at least unless there are fewer.
const (
	mostLearningRows   = 2000
	fewestLearningRows = 100
)

// RowsForScales returns on how many rows to learn a scale for each feature.
func (b Budget) RowsForScales(rows, features, targets int) (int, error) {
	// Three square matrices, some dense copies of the rows, and the minimiser's history.
	need := func(rows int) Budget { return Doubles(rows*(3*rows+10*features+8*targets) + 150*features) }
	if least := need(min(rows, fewestLearningRows)); least > b {
		return 0, fault.Memory("learning scales for %s features %s. Use fewer features, leave feature_scales out, or allow more memory",
			fault.Count(features), b.shortfall(least))
	}
	return b.mostRows(mostLearningRows, need), nil
}

// RowsForHyperparameters returns on how many rows to tune a kernel's own hyperparameters.
func (b Budget) RowsForHyperparameters(rows, count int) (int, error) {
	// The gradient, the kernel's temporaries of that size, and some square matrices.
	need := func(rows int) Budget { return Doubles(rows * rows * (4*count + 6)) }
	if least := need(min(rows, fewestLearningRows)); least > b {
		return 0, fault.Memory("tuning %s hyperparameters %s. Fix some of them, use feature_scales='auto' for length scales, or allow more memory",
			fault.Count(count), b.shortfall(least))
	}
	return b.mostRows(mostLearningRows, need), nil
}

// RowsForBlend returns on how many rows to choose the weights of this many parts.
func (b Budget) RowsForBlend(parts int) int {
	const most = 1000
	return max(fewestLearningRows, b.mostRows(most, func(rows int) Budget { return Doubles((parts + 4) * rows * rows) }))
}

// RowsForCalibration returns on how many rows to calibrate the probabilities of the classes.
func (b Budget) RowsForCalibration(classes int) int {
	const fewest, most = 200, 10_000
	// Calibration holds a few arrays of all scores, and may take half of the budget.
	return max(fewest, (b/2).mostRows(most, func(rows int) Budget { return Doubles(10 * rows * classes) }))
}
