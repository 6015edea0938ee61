package gp

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/tuning"
)

func (f *fitter) hasClasses() bool { return len(f.Classes) > 0 }

// logClassWeights returns what the class weights add to each logit.
func (f *fitter) logClassWeights(given observations) ([]float64, error) {
	if !f.hasClasses() {
		return nil, nil
	}
	return calibration.ClassWeights{Factors: f.ClassWeights, Balanced: f.BalanceClasses}.LogFactors(given.labels, given.weights, given.classes)
}

// fitIndicators is tuneAndCondition for the indicators of classes, which the evidence can take for noise although they can be predicted.
func (f *fitter) fitIndicators(p process.Process, varying gaussian.Observations, space tuning.Space, method tuning.Method) (*process.Process, error) {
	// With two rows or fewer in a class, its indicator looks like noise.
	observations := float64(varying.Len()) + floats.Sum(varying.Copies)
	method.KeepSignal = observations <= float64(2*max(varying.Y.Cols, 2))
	first, err := f.tuneAndCondition(p, varying, space, method)
	if err != nil {
		return nil, err
	}

	// Images and graphs give kernels with a few huge eigenvalues that say nothing of the class.
	// To avoid those, the evidence may drop the whole kernel, and with it a good classifier.
	const fewRows = 2000 // for which a second fit is cheap
	_, isKept := space.Kernel.(*kept.Kernel)
	noiseShare := first.Tuning.Amplitudes[len(first.Tuning.Amplitudes)-1]
	if !isKept || space.Noise != nil || varying.Len() > fewRows || noiseShare < tuning.AllNoise {
		return first, nil
	}
	method.KeepSignal = true
	second, err := f.tuneAndCondition(p, varying, space, method)
	if err != nil {
		return nil, err
	}
	firstRight, firstErr := f.labelsRight(first)
	secondRight, secondErr := f.labelsRight(second)
	if secondRight > firstRight {
		first = second
	}
	return first, cmp.Or(firstErr, secondErr)
}

// labelsRight counts the observations whose class the others predict.
func (f *fitter) labelsRight(p *process.Process) (right int, err error) {
	job := f.job.Scope()
	defer job.Release()
	rows := p.Training.Used(job)
	scores, err := p.LeaveOut(job, rows)
	if err != nil {
		return 0, err
	}
	truth := calibration.Labels(job, p.Training.Y)
	for k, label := range calibration.Labels(job, p.Scale.Restore(scores.Means)) {
		if label == truth[rows[k]] {
			right++
		}
	}
	return right, nil
}

// calibrate fits a softmax to the leave-one-out scores of a sample of the observations.
func (f *fitter) calibrate(p *process.Process, labels []int) (calibration.Softmax, error) {
	job := f.job.Scope()
	defer job.Release()
	classes, used := len(f.Classes), p.Training.Used(job)
	softmax := calibration.Softmax{Slopes: []float64{calibration.UsualSlope}, Offsets: make([]float64, classes)}
	if calibration.AreOftenAlone(linalg.TakeInts(job, labels, used), linalg.TakeInts(job, p.Training.Places, used), p.Data, classes) {
		softmax.Slopes[0] += 2 * math.Log(float64(classes)/2) // a perfect score then gives a probability of 0.98 or more
		return softmax, nil
	}
	rows := used
	if most := f.budget.RowsForCalibration(classes); len(used) > most {
		rows = linalg.TakeInts(job, used, gaussian.Seed(f.Seed).Order(job, len(used))[:most])
	}
	predicted, err := p.LeaveOut(job, rows)
	if err != nil {
		return calibration.Softmax{}, err
	}
	scores := calibration.Clipped(job, calibration.PerClass(job, p.Scale.Restore(predicted.Means)))
	counts := p.Data.Counts(job, linalg.Take(job, p.Training.Weights, rows))
	prior := calibration.Prior{Centre: softmax, SlopeDeviation: 1, Logarithmic: true}
	return prior.Fit(job, []linalg.Matrix{scores}, linalg.TakeInts(job, labels, rows), counts)
}
