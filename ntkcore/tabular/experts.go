package tabular

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/robust"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/warped"
)

// The most evaluations of its loss with which a kernel is learned. More overfit.
const (
	evidenceSteps = 22
	logLossSteps  = 15
)

// fewestRepeats is how often the typical row must occur for copies that agree to count as observations.
const fewestRepeats = 5

// targetForm is the targets of one expert, and how its kernels are learned.
type targetForm struct {
	y             linalg.Matrix
	areIndicators bool
	byLogLoss     bool // or else by the evidence
}

// fittedExpert is an expert, its observations, and its out-of-fold predictions.
type fittedExpert struct {
	*ensemble.Expert
	data      gaussian.Observations
	tested    gaussian.Originals // the given rows that the folds test
	outOfFold []linalg.Matrix    // at those rows, in the form's units
}

// testedRows returns the used rows that get out-of-fold predictions.
func (f *fitter) testedRows() []int {
	return linalg.Where(f.job, len(f.places), func(i int) bool { return f.folds.Tests(f.places[i]) })
}

// fitExperts gives the model an expert for each form. It learns a kernel for each fold, and conditions on it.
func (f *fitter) fitExperts(forms ...targetForm) ([]*fittedExpert, error) {
	var experts []*fittedExpert
	var sets []warped.TrainingSet
	for _, form := range forms {
		expert := f.observe(form)
		experts = append(experts, expert)
		for _, fold := range f.folds.All {
			sets = append(sets, form.trainingSet(expert.data.Take(f.job, fold.Learned), expert.Scale))
		}
	}
	layout, err := warped.NewLayout(f.job, f.model.Rows, f.model.Encoding.Numeric())
	if err != nil {
		return nil, err
	}
	priors, err := warped.Learn(f.job, layout, sets)
	if err != nil {
		return nil, err
	}

	progress := ntkcore.Progress{Stage: "Solving", Unit: "kernels", Total: len(priors)}
	for _, expert := range experts {
		heldOut := linalg.New(f.job, expert.tested.Y.Rows, expert.tested.Y.Cols)
		for _, fold := range f.folds.All {
			f.job.Report(progress)
			if err := f.addMember(expert, priors[progress.Done], fold, heldOut); err != nil {
				return nil, err
			}
			progress.Done++
		}
		if f.folds.AreExact() {
			expert.outOfFold = []linalg.Matrix{expert.Scale.Restore(heldOut)}
		} else if err := f.correctLocally(expert); err != nil {
			return nil, err
		}
		f.model.Experts = append(f.model.Experts, expert.Expert)
	}
	f.job.Report(progress)
	f.model.Weights = linalg.Join(f.lasting, experts[0].data.Weights)
	return experts, nil
}

// observe standardises and merges the targets of a form, with the weights scaled so that the typical one is 1.
//
// Copies that agree usually come from a join or from resampling, and count as one observation.
// In a table that lists few cases many times, they are what new rows will be like.
func (f *fitter) observe(form targetForm) *fittedExpert {
	job := f.job.Scope()
	defer job.Release()
	scale := gaussian.ScaleOf(form.y, f.weights, form.areIndicators)
	originals := gaussian.Originals{Places: f.places, Y: scale.Standardize(linalg.Copy(job, form.y)), Weights: f.weights}
	data := gaussian.Merge(f.job, f.model.Rows, originals)

	repeats := job.Floats(data.Len())
	for _, place := range f.places {
		repeats[place]++
	}
	if robust.Median(job, repeats) >= fewestRepeats {
		copy(data.Copies, repeats)
		floats.AddConst(-1, data.Copies)
	}
	unit := data.UnitWeight(job)
	tested := originals.Take(f.job, f.testedRows())
	for _, values := range [][]float64{data.Weights, data.Scatter, tested.Weights} {
		for i := range values {
			values[i] /= unit
		}
	}
	return &fittedExpert{Expert: &ensemble.Expert{Scale: scale}, data: data, tested: tested}
}

func (form targetForm) trainingSet(data gaussian.Observations, scale gaussian.Scale) warped.TrainingSet {
	set := warped.TrainingSet{Data: data, BlockRows: plan.BlockRows, Steps: evidenceSteps, LogLoss: form.byLogLoss}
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

// addMember conditions a prior on a fold's rows. It writes the leave-one-out means of the tested rows that the fold holds out.
func (f *fitter) addMember(e *fittedExpert, prior gaussian.Prior, fold plan.Fold, heldOut linalg.Matrix) error {
	job := f.job.Scope()
	defer job.Release()
	data := e.data.Take(job, fold.Solved)
	solved, err := solver.Solve(job, prior, data)
	if err != nil {
		return err
	}
	linalg.WarnOfJitter(job, solved.Jitter)
	e.Members = append(e.Members, &ensemble.Member{Prior: prior, Rows: fold.Solved, Alpha: linalg.Copy(f.lasting, solved.Alpha)})
	if fold.HeldOut == 0 {
		return nil
	}

	positions := job.Ints(e.data.Len())
	for position, row := range fold.Solved {
		positions[row] = position
	}
	firstHeldOut := data.Len() - fold.HeldOut
	own := linalg.Where(job, len(e.tested.Places), func(i int) bool { return positions[e.tested.Places[i]] >= firstHeldOut })
	originals := e.tested.Take(job, own)
	originals.Places = linalg.TakeInts(job, positions, originals.Places)
	posterior, err := solved.Posterior(job, prior, data)
	if err != nil {
		return err
	}
	predicted := solver.NewPrediction(job, len(own), data.Y.Cols)
	if err := solver.LeaveOneOut(job, posterior, originals, predicted); err != nil {
		return err
	}
	for k, i := range own {
		copy(linalg.Row(heldOut, i), linalg.Row(predicted.Means, k))
	}
	return nil
}

// correctLocally gives an expert, whose members saw only part of the rows, its residuals at all of them.
func (f *fitter) correctLocally(e *fittedExpert) error {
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
	local, err := e.Neighbors(job, residuals)
	if err != nil {
		return err
	}

	testedTrend, missed := linalg.TakeRows(f.job, trend, e.tested.Places), e.tested
	missed.Y = linalg.Copy(job, e.tested.Y)
	floats.Sub(missed.Y.Data, testedTrend.Data)
	corrected := solver.NewPrediction(f.job, missed.Y.Rows, missed.Y.Cols)
	if err := solver.LeaveOneOut(job, local, missed, corrected); err != nil {
		return err
	}
	floats.Add(corrected.Means.Data, testedTrend.Data)
	e.outOfFold = []linalg.Matrix{e.Scale.Restore(testedTrend), e.Scale.Restore(corrected.Means)}
	return nil
}

// outOfFold returns the predictions of all experts at the tested rows, and how many observations each row counts as.
func (f *fitter) outOfFold(experts []*fittedExpert) (predictions []linalg.Matrix, counts []float64) {
	for _, expert := range experts {
		predictions = append(predictions, expert.outOfFold...)
	}
	return predictions, experts[0].data.Counts(f.job, experts[0].tested.Weights)
}
