package gp

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/robust"
)

func (f *fitter) hasClasses() bool { return len(f.Classes) > 0 }

// logClassWeights returns what the class weights add to each logit.
func (f *fitter) logClassWeights(given observations) ([]float64, error) {
	if !f.hasClasses() {
		return nil, nil
	}
	job := f.job.Scope()
	defer job.Release()
	t := f.model.Training
	labels, influences := linalg.TakeInts(job, given.labels, t.Used(job)), t.Given(job).Influences(job, t.Rows.Len(), true)
	return calibration.ClassWeights{Factors: f.ClassWeights, Balanced: f.BalanceClasses}.LogFactors(labels, influences, given.classes)
}

// calibrate fits a softmax to the scores of a sample of the observations, each from all other rows, and adds the class weights.
func (f *fitter) calibrate(p *process.Process, labels []int, logWeights []float64) (process.Calibration, error) {
	job := f.job.Scope()
	defer job.Release()
	classes, used, given := len(f.Classes), p.Training.Used(job), p.Training.Given(job)
	labels = linalg.TakeInts(job, labels, used)
	sample := job.Sequence(len(used))
	if most := f.budget.RowsForCalibration(classes); p.Data.Len() > most {
		ranks := gaussian.Seed(f.Seed).Order(job, p.Data.Len())
		sample = linalg.Where(job, len(used), func(i int) bool { return ranks[given.Places[i]] < most })
	}
	predicted, err := p.LeaveRowsOut(job, linalg.TakeInts(job, used, sample))
	if err != nil {
		return process.Calibration{}, err
	}
	counts := given.Counts(job, p.Data, p.Prior, robust.Median(job, predicted.Variances))
	counts = linalg.Take(job, counts, sample)

	scores, truth := calibration.Clipped(job, calibration.PerClass(job, p.Scale.Restore(predicted.Means))), linalg.TakeInts(job, labels, sample)
	centre := calibration.Softmax{Slopes: []float64{calibration.LikelySlope(classes)}, Offsets: make([]float64, classes)}
	prior := calibration.Prior{Centre: centre, SlopeDeviation: 1, Logarithmic: true}
	imputed, informative := calibration.WithLoneRowsImputed(job, []linalg.Matrix{scores}, truth, counts, calibration.LoneClasses(labels, given.Places, classes))
	softmax, err := prior.Fit(job, imputed, truth, informative)
	if err != nil {
		return process.Calibration{}, err
	}
	squaredError := calibration.SquaredError(softmax.Logits(job, scores), truth, counts)
	floats.Add(softmax.Offsets, logWeights)
	return process.Calibration{Softmax: softmax, LogWeights: logWeights, SquaredError: squaredError}, nil
}
