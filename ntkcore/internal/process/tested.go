package process

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/outliers"
	"fastntk/ntkcore/internal/robust"
	"fastntk/ntkcore/internal/solver"
)

// Tested is some observations, each with its prediction from all other rows.
type Tested struct {
	Observations []int         // by their positions among those that have weight
	Y, Means     linalg.Matrix // in the targets' own units
	Variances    []float64     // of the function, standardised
	Counts       []float64     // as how many observations each one counts for new rows
}

// LeaveOut predicts the distinct rows at some places, which may repeat, each from all others. The moments are standardised.
type LeaveOut func(job *ntkcore.Job, places []int) (solver.Prediction, error)

// LeaveOut is that of the process's own posterior.
func (p *Process) LeaveOut(job *ntkcore.Job, places []int) (solver.Prediction, error) {
	posterior, err := p.Posterior(job)
	if err != nil {
		return solver.Prediction{}, err
	}
	out := solver.NewPrediction(job, len(places), p.Data.Y.Cols)
	return out, solver.LeaveRowsOut(job, posterior, places, out)
}

// Test predicts some observations, given by their positions among those that have weight.
func (p *Process) Test(job *ntkcore.Job, observations []int, leaveOut LeaveOut) (Tested, error) {
	given := p.Training.Given(job)
	predicted, err := leaveOut(job, linalg.TakeInts(job, given.Places, observations))
	if err != nil {
		return Tested{}, err
	}
	counts := given.Counts(job, p.Data, p.Prior, robust.Median(job, predicted.Variances))
	return Tested{
		Observations: observations, Y: linalg.TakeRows(job, given.Y, observations), Means: p.Scale.Restore(predicted.Means),
		Variances: predicted.Variances, Counts: linalg.Take(job, counts, observations),
	}, nil
}

// LogClassWeights returns what some class weights add to each logit.
func (t TrainingSet) LogClassWeights(job *ntkcore.Job, weights calibration.ClassWeights, classes int) ([]float64, error) {
	job = job.Scope()
	defer job.Release()
	given := t.Given(job)
	return weights.LogFactors(calibration.Labels(job, given.Y), given.Influences(job, t.Rows.Len(), true), classes)
}

// Calibrate fits a softmax to the tested scores, and adds the logarithms of the class weights.
func (p *Process) Calibrate(job *ntkcore.Job, tested Tested, logWeights []float64) (Calibration, error) {
	job = job.Scope()
	defer job.Release()
	classes, given := len(logWeights), p.Training.Given(job)
	scores, truth := calibration.Clipped(job, calibration.PerClass(job, tested.Means)), calibration.Labels(job, tested.Y)
	centre := calibration.Softmax{Slopes: []float64{calibration.LikelySlope(classes)}, Offsets: make([]float64, classes)}
	prior := calibration.Prior{Centre: centre, SlopeDeviation: 1, Logarithmic: true}
	isLone := calibration.LoneClasses(calibration.Labels(job, given.Y), given.Places, classes)
	imputed, informative := calibration.WithLoneRowsImputed(job, []linalg.Matrix{scores}, truth, tested.Counts, isLone)
	softmax, err := prior.Fit(job, imputed, truth, informative)
	if err != nil {
		return Calibration{}, err
	}
	squaredError := calibration.SquaredError(softmax.Logits(job, scores), truth, tested.Counts)
	floats.Add(softmax.Offsets, logWeights)
	return Calibration{Softmax: softmax, LogWeights: logWeights, SquaredError: squaredError}, nil
}

// FindOutliers returns the observations that hold a gross error in any target. It tests the suspects of each target, and holds
// their residuals against those of a sample. Both count by their positions among the observations that have weight.
func (p *Process) FindOutliers(job *ntkcore.Job, suspectsOf func(target outliers.Target, column int) []int, sample []int, leaveOut LeaveOut) (found []int, err error) {
	job = job.Scope()
	defer job.Release()
	used, given := p.Training.Used(job), p.Training.Given(job)
	var targets []outliers.Target
	var suspects []int
	for column := range given.Y.Cols {
		targets = append(targets, outliers.Examine(job, given, p.Data, column))
		suspects = append(suspects, suspectsOf(targets[column], column)...)
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	tested, err := p.Test(job, append(suspects, sample...), leaveOut)
	if err != nil {
		return nil, err
	}
	residuals, doubts, typicalVariance := job.Floats(len(used)), job.Floats(len(used)), robust.Median(job, tested.Variances)+p.NewNoise()
	for k, i := range tested.Observations {
		doubts[i] = math.Sqrt((max(tested.Variances[k], 0) + p.NewNoise()) / typicalVariance)
	}
	for column, target := range targets {
		floats.AddConst(math.NaN(), residuals)
		for k, i := range tested.Observations {
			residuals[i] = linalg.Row(tested.Y, k)[column] - linalg.Row(tested.Means, k)[column]
		}
		found = append(found, linalg.TakeInts(job, used, target.Find(job, residuals, doubts))...)
	}
	return found, nil
}
