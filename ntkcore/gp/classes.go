package gp

import (
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
)

func (f *fitter) hasClasses() bool { return len(f.Classes) > 0 }

// logClassWeights returns what the class weights add to each logit.
func (f *fitter) logClassWeights() ([]float64, error) {
	if !f.hasClasses() {
		return nil, nil
	}
	return f.model.Training.LogClassWeights(f.job, calibration.ClassWeights{Factors: f.ClassWeights, Balanced: f.BalanceClasses}, len(f.Classes))
}

// calibrate goes by the observations of a sample of the rows.
func (f *fitter) calibrate(p *process.Process, logWeights []float64) (process.Calibration, error) {
	job := f.job.Scope()
	defer job.Release()
	places := linalg.TakeInts(job, p.Training.Places, p.Training.Used(job))
	sample := job.Sequence(len(places))
	if most := f.budget.RowsForCalibration(len(f.Classes)); p.Data.Len() > most {
		ranks := gaussian.Seed(f.Seed).Order(job, p.Data.Len())
		sample = linalg.Where(job, len(places), func(i int) bool { return ranks[places[i]] < most })
	}
	tested, err := p.Test(job, sample, p.LeaveOut)
	if err != nil {
		return process.Calibration{}, err
	}
	return p.Calibrate(job, tested, logWeights)
}
