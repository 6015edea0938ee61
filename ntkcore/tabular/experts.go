package tabular

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/warped"
)

// The most evaluations of its loss with which a kernel is learned. More overfit.
const (
	evidenceSteps = 22
	logLossSteps  = 15
)

// mostCopies is as how many a row's disagreeing copies count at most while a kernel is learned.
// More would turn that short search to their noise alone.
const mostCopies = 3

// targetForm is the targets of one expert, and how its kernels are learned.
type targetForm struct {
	y             linalg.Matrix
	areIndicators bool
	byLogLoss     bool // or else by the evidence
}

// fittedExpert is an expert, its observations, and its out-of-fold predictions.
type fittedExpert struct {
	*ensemble.Expert
	y         linalg.Matrix // as in its form
	data      gaussian.Observations
	outOfFold []linalg.Matrix // at the given rows that the folds test, in the form's units
}

// testedRows returns the used rows that get out-of-fold predictions.
func (f *fitter) testedRows() []int {
	return linalg.Where(f.job, len(f.given.Places), func(i int) bool { return f.folds.Tests(f.given.Places[i]) })
}

// testedPlaces returns the places of those rows.
func (f *fitter) testedPlaces() []int { return linalg.TakeInts(f.job, f.given.Places, f.testedRows()) }

// fitExperts gives the model an expert for each form. It learns a kernel for each fold, and conditions on it.
func (f *fitter) fitExperts(forms ...targetForm) ([]*fittedExpert, error) {
	var experts []*fittedExpert
	var sets []warped.TrainingSet
	for _, form := range forms {
		expert := f.observe(form)
		experts = append(experts, expert)
		for _, fold := range f.folds.All {
			sets = append(sets, form.trainingSet(expert.data.Take(f.job, fold.Learned), expert.Scale, f.given.AreCounts()))
		}
	}
	layout, err := warped.NewLayout(f.job, f.model.Rows, f.model.Encoding.Numeric())
	if err != nil {
		return nil, err
	}
	if group := f.model.Encoding.Group; group != nil {
		layout.SetGroup(*group)
	}
	priors, err := warped.Learn(f.job, layout, sets)
	if err != nil {
		return nil, err
	}

	progress := ntkcore.Progress{Stage: "Solving", Unit: "kernels", Total: len(priors)}
	tested := f.testedPlaces()
	for _, expert := range experts {
		heldOut := linalg.New(f.job, len(tested), expert.data.Y.Cols)
		for _, fold := range f.folds.All {
			f.job.Report(progress)
			if err := f.addMember(expert, priors[progress.Done], fold, tested, heldOut); err != nil {
				return nil, err
			}
			progress.Done++
		}
		if f.folds.AreExact {
			expert.outOfFold = []linalg.Matrix{expert.Scale.Restore(heldOut)}
		} else if err := f.correctLocally(expert, tested, heldOut); err != nil {
			return nil, err
		}
		f.model.Experts = append(f.model.Experts, expert.Expert)
	}
	f.job.Report(progress)
	f.model.Weights = linalg.Join(f.lasting, experts[0].data.Weights)
	return experts, nil
}

// observe standardises and merges the targets of a form, with the weights scaled so that the typical one is 1.
func (f *fitter) observe(form targetForm) *fittedExpert {
	job := f.job.Scope()
	defer job.Release()
	scale, originals := gaussian.ScaleOf(form.y, f.influences, form.areIndicators), f.given
	originals.Y = scale.Standardize(linalg.Copy(job, form.y))
	data := gaussian.Merge(f.job, f.model.Rows, originals)
	unit := data.UnitWeight(job)
	for i := range data.Weights {
		data.Weights[i] /= unit
		data.Scatter[i] /= unit
	}
	return &fittedExpert{Expert: &ensemble.Expert{Scale: scale}, y: form.y, data: data}
}

func (form targetForm) trainingSet(data gaussian.Observations, scale gaussian.Scale, areCounts bool) warped.TrainingSet {
	for i, count := range data.Copies {
		if count > mostCopies {
			data.Scatter[i] *= mostCopies / count
			data.Copies[i] = mostCopies
		}
	}
	set := warped.TrainingSet{Data: data, AreCounts: areCounts, BlockRows: plan.BlockRows, Steps: evidenceSteps, LogLoss: form.byLogLoss}
	if form.areIndicators {
		set.Classes = warped.Classes{Means: scale.Means, Scale: scale.Deviations[0]}
	}
	if form.byLogLoss {
		set.Steps = logLossSteps
	}
	if floats.Norm(data.Y.Data, 1) == 0 {
		set.Steps = 0
	}
	return set
}

// addMember conditions a prior on a fold's rows. It predicts each of the tested places that the fold holds out, without its group.
func (f *fitter) addMember(e *fittedExpert, prior gaussian.Prior, fold plan.Fold, tested []int, heldOut linalg.Matrix) error {
	job := f.job.Scope()
	defer job.Release()
	data := e.data.Take(job, fold.Solved)
	solved, err := solver.Solve(job, prior, data)
	if err != nil {
		return err
	}
	linalg.WarnOfJitter(job, solved.Jitter)
	member := &ensemble.Member{Prior: prior, Rows: fold.Solved, Alpha: linalg.Copy(f.lasting, solved.Alpha)}
	e.Members = append(e.Members, member)

	last := fold.Solved[len(fold.Solved)-fold.HeldOut:]
	own := linalg.Where(job, len(tested), func(i int) bool { return isAmong(last, tested[i]) || isAmong(fold.Outside, tested[i]) })
	if len(own) == 0 {
		return nil
	}
	places, predicted := linalg.TakeInts(job, tested, own), linalg.Matrix{}
	if fold.HeldOut > 0 {
		positions := job.Ints(e.data.Len())
		for position, row := range fold.Solved {
			positions[row] = position
		}
		predicted, err = f.leaveOut(job, solved, prior, data, last, linalg.TakeInts(job, positions, places))
	} else {
		predicted = linalg.New(job, len(places), data.Y.Cols)
		err = member.Predict(job, f.model.Rows, f.model.Rows.Take(job, places), predicted)
	}
	if err != nil {
		return err
	}
	for k, i := range own {
		copy(linalg.Row(heldOut, i), linalg.Row(predicted, k))
	}
	return nil
}

func isAmong(rising []int, value int) bool {
	_, isThere := slices.BinarySearch(rising, value)
	return isThere
}

// correctLocally gives an expert, whose members saw only part of the rows, its residuals at all of them.
// With groups, heldOut holds the trend at the tested places by the one member that did not see each.
func (f *fitter) correctLocally(e *fittedExpert, tested []int, heldOut linalg.Matrix) error {
	job := f.job.Scope()
	defer job.Release()
	trend, err := e.Trend(job, f.model.Rows, f.model.Rows)
	if err != nil {
		return err
	}
	e.Residuals = linalg.Copy(f.lasting, e.data.Y)
	floats.Sub(e.Residuals.Data, trend.Data)
	residuals := e.data
	residuals.Y = e.Residuals
	corrected, err := f.fromNeighbors(e, residuals, tested)
	if err != nil {
		return err
	}
	if f.groups == nil {
		heldOut = linalg.TakeRows(f.job, trend, tested)
	}
	floats.Add(corrected.Means.Data, heldOut.Data)
	e.outOfFold = []linalg.Matrix{e.Scale.Restore(heldOut), e.Scale.Restore(corrected.Means)}
	return nil
}

// outOfFold returns the predictions of all experts at the tested rows, and how many observations each row counts as.
func (f *fitter) outOfFold(experts []*fittedExpert) (predictions []linalg.Matrix, counts []float64) {
	for _, expert := range experts {
		predictions = append(predictions, expert.outOfFold...)
	}
	first := experts[0]
	counts = linalg.Take(f.job, f.given.Counts(f.job, first.data, first.Members[0].Prior, 0), f.testedRows())
	floats.Scale(1/f.designEffect(first), counts)
	return predictions, counts
}

// seenRows returns how the rows gain from their copies, given the mean squared error of the standardised targets at new rows.
func (f *fitter) seenRows(e *fittedExpert, squaredError float64) copies.Seen {
	repeats := f.given.Repeats(f.job, e.data.Len())
	return copies.Of(f.lasting, e.data, repeats, copies.ByError(squaredError-copies.Within(e.data, repeats)))
}
