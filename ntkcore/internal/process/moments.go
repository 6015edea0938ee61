package process

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/solver"
)

// errOverflow reports a prediction that is not finite.
var errOverflow = fault.Invalid("the prediction overflows float64; scale X as the training rows were")

// moments returns the standardised means at rows like the training rows and, if asked, the function's variances.
func (p *Process) moments(job *ntkcore.Job, x ntkcore.Data, withVariances bool) (solver.Prediction, error) {
	out := solver.Prediction{Means: linalg.New(job, x.Len(), p.Data.Y.Cols)}
	if withVariances {
		out.Variances = job.Floats(x.Len())
	}
	err := p.eachPredictor(job, withVariances, func(predictor solver.Predictor, isForVariances bool) error {
		if isForVariances {
			return predictor.Predict(job, x, out)
		}
		return predictor.Predict(job, x, solver.Prediction{Means: out.Means})
	})
	if err == nil && !(linalg.AllFinite(out.Means.Data) && linalg.AllFinite(out.Variances)) {
		err = errOverflow
	}
	return out, err
}

// eachPredictor visits the posterior if variances are wanted, and then whatever has better means than that.
func (p *Process) eachPredictor(job *ntkcore.Job, withVariances bool, visit func(predictor solver.Predictor, isForVariances bool) error) error {
	if withVariances {
		posterior, err := p.Posterior(job)
		if err != nil {
			return err
		}
		if err := visit(posterior, true); err != nil || p.Solver != plan.Iterative {
			return err
		}
	}
	predictor, err := p.meanPredictor(job)
	if err != nil {
		return err
	}
	return visit(predictor, false)
}

// precomputedMoments returns the moments that out wants, given the rows' kernel with all the given training rows.
func (p *Process) precomputedMoments(job *ntkcore.Job, kernel ntkcore.Data, out Prediction) (solver.Prediction, error) {
	columns := job.Ints(p.Data.Len())
	for k, position := range p.Data.X.Dense(job) {
		columns[k] = int(position)
	}
	cross := linalg.Shaped(kernel.Len(), len(columns), kernel.Select(job, columns).Dense(job))
	means := linalg.New(job, kernel.Len(), p.Alpha.Cols)
	linalg.AddProduct(means, p.Prior.Amplitude, blas.NoTrans, cross, blas.NoTrans, p.Alpha)
	if !linalg.AllFinite(means.Data) {
		return solver.Prediction{}, errOverflow
	}
	if !out.hasDeviations() {
		return solver.Prediction{Means: means}, nil
	}
	variances, err := p.precomputedVariances(job, linalg.Copy(job, cross), out.Diagonal)
	return solver.Prediction{Means: means, Variances: variances}, err
}

// precomputedVariances overwrites cross, the rows' kernel with the distinct training rows.
func (p *Process) precomputedVariances(job *ntkcore.Job, cross linalg.Matrix, diagonal []float64) ([]float64, error) {
	const rounding = 1e-3 // of float32, with room to spare
	room, err := p.FactorRoom(job)
	if err != nil {
		return nil, err
	}
	room.Factor(p.Data.Len()).Whiten(cross)
	variances, amplitude := job.Floats(cross.Rows), p.Prior.Amplitude
	for i, own := range diagonal {
		explained := amplitude * floats.Dot(linalg.Row(cross, i), linalg.Row(cross, i))
		if !(own >= (1-rounding)*explained && linalg.IsFinite(own)) {
			return nil, fault.Invalid("the diagonal has %g for a row whose kernel with the training rows needs at least %g; pass kernel.diag(X_new)", own, explained)
		}
		variances[i] = amplitude * (own - explained)
	}
	return variances, nil
}

// variance returns the standardised variance of a new observation or, without the noise, of the function.
func (p *Process) variance(ofFunction float64, withNoise bool) float64 {
	if withNoise {
		ofFunction += p.NewNoise()
	}
	return max(ofFunction, 0) // rounding can take a variance that should be zero just below it
}

// restore writes standardised moments to the process's columns of out, in the targets' units. The positions come from seen.Find.
func (p *Process) restore(out Prediction, moments solver.Prediction, seen copies.Seen, positions []int) {
	for i, position := range positions {
		seen.Mix(linalg.Row(moments.Means, i), position)
	}
	means := p.Scale.Restore(moments.Means)
	for i := range means.Rows {
		for k, target := range p.Targets {
			linalg.Row(out.Means, i)[target] = linalg.Row(means, i)[k]
		}
	}
	if !out.hasDeviations() {
		return
	}
	for i, ofFunction := range moments.Variances {
		variance := p.variance(ofFunction, out.WithNoise)
		if positions != nil && out.WithNoise {
			variance = seen.MixVariance(variance, positions[i])
		}
		p.setScaled(linalg.Row(out.Deviations, i), math.Sqrt(variance))
	}
}

// setScaled writes a standardised size to the process's columns of a row, in the targets' units.
func (p *Process) setScaled(row []float64, size float64) {
	for k, target := range p.Targets {
		row[target] = size * p.Scale.Deviations[k]
	}
}

// leaveOneOut fills out for all given observations. Those without weight took no part in the fit.
func (p *Process) leaveOneOut(job *ntkcore.Job, out Prediction, seen copies.Seen) error {
	posterior, err := p.Posterior(job)
	if err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	n := len(p.Training.Places)
	all, positions := solver.NewPrediction(job, n, p.Data.Y.Cols), job.Ints(n)
	for i := range positions {
		positions[i] = dataset.Missing
	}
	place := func(rows []int, moments solver.Prediction) {
		for k, i := range rows {
			copy(linalg.Row(all.Means, i), linalg.Row(moments.Means, k))
			all.Variances[i] = moments.Variances[k]
		}
	}
	used := p.Training.Used(job)
	moments := solver.NewPrediction(job, len(used), p.Data.Y.Cols)
	if err := solver.LeaveOneOut(job, posterior, p.Training.Originals(job, used, p.Scale, p.Prior.Noise), moments); err != nil {
		return err
	}
	place(used, moments)
	if unused := p.Training.unused(job); len(unused) > 0 {
		if moments, err = p.moments(job, p.Training.UnusedRows, true); err != nil {
			return err
		}
		place(unused, moments)
		for k, position := range seen.Find(job, p.Data.X, p.Training.UnusedRows) {
			positions[unused[k]] = position
		}
	}
	p.restore(out, all, seen, positions)
	return nil
}

// joint writes the means at x, and the joint covariance of each standardised target.
func (p *Process) joint(job *ntkcore.Job, x ntkcore.Data, out Prediction, seen copies.Seen, covariance linalg.Matrix) error {
	posterior, err := p.Posterior(job)
	if err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	x = x.Like(job, p.Data.X)
	means := linalg.New(job, x.Len(), p.Data.Y.Cols)
	if err := posterior.(*solver.Exact).Joint(job, x, means, covariance); err != nil {
		return err
	}
	if !linalg.AllFinite(means.Data) {
		return errOverflow
	}
	for i := range covariance.Rows {
		variance := &linalg.Row(covariance, i)[i]
		*variance = p.variance(*variance, out.WithNoise)
	}
	positions := seen.Find(job, p.Data.X, x)
	if out.WithNoise {
		seen.MixCovariance(covariance, positions)
	}
	p.restore(out, solver.Prediction{Means: means}, seen, positions)
	return nil
}

// differentiate fills out, which has a row for each feature of each row of x, with the derivatives of a prediction.
func (p *Process) differentiate(job *ntkcore.Job, x ntkcore.Data, out Prediction) error {
	job = job.Scope()
	defer job.Release()
	x = x.Like(job, p.Data.X)
	means := linalg.New(job, out.Means.Rows, len(p.Targets))
	var variances []float64
	if out.hasDeviations() {
		variances = job.Floats(means.Rows)
	}
	err := p.eachPredictor(job, out.hasDeviations(), func(predictor solver.Predictor, isForVariances bool) error {
		if isForVariances {
			return predictor.Differentiate(job, x, solver.Gradients{Means: means.Data, Variances: variances})
		}
		return predictor.Differentiate(job, x, solver.Gradients{Means: means.Data})
	})
	if err != nil {
		return err
	}
	if !linalg.AllFinite(means.Data) || !linalg.AllFinite(variances) {
		return errOverflow
	}
	for i := range means.Rows {
		for k, target := range p.Targets {
			linalg.Row(out.Means, i)[target] = linalg.Row(means, i)[k] * p.Scale.Deviations[k]
		}
	}
	if !out.hasDeviations() {
		return nil
	}
	return p.deviationSlopes(job, x, variances, out)
}

// deviationSlopes turns the variances' derivatives into those of out's deviations. A deviation of 0 has slope 0.
func (p *Process) deviationSlopes(job *ntkcore.Job, x ntkcore.Data, varianceSlopes []float64, out Prediction) error {
	moments, err := p.moments(job, x, true)
	if err != nil {
		return err
	}
	priorVariances, err := p.Prior.VariancesAt(job, x)
	if err != nil {
		return err
	}
	for at, slope := range varianceSlopes {
		i := at / x.Features()
		variance, factor := p.variance(moments.Variances[i], out.WithNoise), 0.0
		if variance > 1e-10*priorVariances[i] { // any less is rounding
			factor = slope / (2 * math.Sqrt(variance))
		}
		p.setScaled(linalg.Row(out.Deviations, at), factor)
	}
	return nil
}
