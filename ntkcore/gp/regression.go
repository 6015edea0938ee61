package gp

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// Config says how to [Fit]. Its zero value tunes a ReLU kernel, and solves exactly.
type Config struct {
	Space Space
	// Neighbors, unless 0, is the number of nearest rows that each prediction uses,
	// at most MaxNeighbors. Tuning then goes by Vecchia's evidence, and the cost is
	// about linear in the rows. An exact fit takes cubic time, and the memory of
	// two square matrices: beyond a few thousand rows, set this to about 63.
	Neighbors int
	// Weights, unless nil, are positive, and each divides one row's noise.
	Weights []float64
	// Seed chooses the rows on which large fits are tuned.
	Seed    Seed
	Options ntkcore.Options
}

// Regression is a fitted Gaussian process. It is safe for concurrent use.
type Regression struct {
	// Prior is the tuned covariance of the standardised targets.
	Prior Prior
	// LogEvidence is that of the standardised targets; with Neighbors, an estimate.
	LogEvidence float64
	// Warnings lists whatever fell short during the fit.
	Warnings []ntkcore.Warning

	posterior     Posterior
	means, scales []float64 // of the targets
	newNoise      float64   // of an observation of the median weight
	options       ntkcore.Options
}

// Fit tunes a prior on the rows of x and the targets y, which has one column per
// target, and conditions it on them. Rows far from the origin are centred, but no feature is
// rescaled, so standardise them first.
func Fit(ctx context.Context, x, y mat.Matrix, config Config) (*Regression, error) {
	r := &Regression{options: config.Options}
	job := &ntkcore.Job{Context: ctx, Options: config.Options}
	job.OnWarning = func(w ntkcore.Warning) { r.Warnings = append(r.Warnings, w) }
	if config.Neighbors < 0 || config.Neighbors > MaxNeighbors {
		return nil, fault.Invalid("Neighbors must lie between 0 and %d, not %d", MaxNeighbors, config.Neighbors)
	}
	rows, targets, weights, err := readTraining(job, x, y, config.Weights)
	if err != nil {
		return nil, err
	}
	if r.means, r.scales, err = Standardize(targets, weights, false); err != nil {
		return nil, err
	}
	for i := range targets.Rows {
		floats.Sub(rowOf(targets, i), r.means)
		floats.Div(rowOf(targets, i), r.scales)
	}
	if err := WarnOfWildTargets(job, targets, weights, nil); err != nil {
		return nil, err
	}
	data, _, err := Merge(job, rows, targets, weights)
	if err != nil {
		return nil, err
	}
	varying := data
	varying.Y = varyingColumns(job, data.Y, targets)
	space, err := inspect(job, config.Space, data.X)
	if err != nil {
		return nil, err
	}
	tuned, err := Tune(job, varying, space, Method{Vecchia: config.Neighbors > 0, Sampler: config.Seed})
	if err != nil {
		return nil, err
	}
	r.Prior = tuned.Prior
	r.LogEvidence = tuned.LogEvidence
	r.newNoise = r.Prior.Noise / sortedMedian(weights)
	if config.Neighbors > 0 {
		r.posterior, err = NewNeighbors(job, r.Prior, data, config.Neighbors)
	} else {
		r.posterior, err = r.solveExactly(job, data)
	}
	if err == nil && config.Space.Noise == nil && data.Y.Cols > 1 {
		err = WarnOfUnequalNoise(job, r.posterior, nil)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// readTraining checks the arguments of Fit, and returns copies of them.
func readTraining(job *ntkcore.Job, x, y mat.Matrix, given []float64) (rows ntkcore.Data, targets Matrix, weights []float64, err error) {
	rows, xErr := finiteData(job, "x", x)
	table, yErr := finiteData(job, "y", y)
	weights = slices.Clone(given)
	if given == nil {
		weights = slices.Repeat([]float64{1}, rows.Len())
	}
	switch {
	case xErr != nil || yErr != nil:
		err = cmp.Or(xErr, yErr)
	case table.Len() != rows.Len() || len(weights) != rows.Len():
		err = fault.Invalid("x has %d rows, but there are %d targets and %d weights", rows.Len(), table.Len(), len(weights))
	case slices.ContainsFunc(weights, func(w float64) bool { return !(w > 0 && isFinite(w)) }):
		err = fault.Invalid("the weights must be positive and finite; to ignore a row, drop it")
	}
	return rows, shaped(table.Len(), table.Features(), table.Dense(job)), weights, err
}

func finiteData(job *ntkcore.Job, name string, m mat.Matrix) (ntkcore.Data, error) {
	data, err := ntkcore.DataOf(m)
	if err != nil {
		return ntkcore.Data{}, fault.Invalid("%s: %w", name, err)
	}
	if at := slices.IndexFunc(data.Dense(job), func(value float64) bool { return !isFinite(value) }); at >= 0 {
		return ntkcore.Data{}, fault.Invalid("row %d of %s contains NaN or infinity; impute or drop such values", at/data.Features(), name)
	}
	return data, nil
}

// inspect returns the space, centred if the rows need that, and warns of rows that its kernels cannot see well.
func inspect(job *ntkcore.Job, space Space, x ntkcore.Data) (Space, error) {
	origin, scales := space.Origin, space.FeatureScales
	if given, ok := space.Kernel.(ntkcore.ReLU); ok {
		origin, scales = given.Origin, given.FeatureScales
	}
	survey, err := NewSurvey(x, origin, scales)
	if err != nil {
		return Space{}, err
	}
	survey.WarnIfDrowned(job, nil)
	if space.Kernel == nil && len(origin) == 0 {
		space.Origin = survey.Origin()
	} else {
		survey.WarnIfFar(job)
	}
	return space, nil
}

// varyingColumns returns the columns of merged that are not all zero in the standardised targets.
func varyingColumns(job *ntkcore.Job, merged, targets Matrix) Matrix {
	var varying []int
	for target, squares := range columnProducts(targets, targets) {
		if squares > 0 {
			varying = append(varying, target)
		}
	}
	result := newMatrix(job, merged.Rows, len(varying))
	for i := range merged.Rows {
		for k, target := range varying {
			rowOf(result, i)[k] = rowOf(merged, i)[target]
		}
	}
	return result
}

func (r *Regression) solveExactly(job *ntkcore.Job, data Observations) (Posterior, error) {
	solved, err := Solve(job, r.Prior, data, newMatrix(job, data.Len(), data.Len()))
	if err != nil {
		return nil, err
	}
	WarnOfJitter(job, solved.Jitter)
	r.LogEvidence = solved.LogEvidence
	mean, err := NewMean(job, r.Prior, data.X, solved.Alpha)
	if err != nil {
		return nil, err
	}
	return NewExact(mean, data, solved.Factor)
}

// Predict returns the mean and the standard deviation of a new observation at
// each row of x, with one column per target.
func (r *Regression) Predict(ctx context.Context, x mat.Matrix) (means, deviations *mat.Dense, err error) {
	if r == nil || r.posterior == nil {
		return nil, nil, fault.Invalid("this Regression does not come from Fit")
	}
	job := &ntkcore.Job{Context: ctx, Options: r.options}
	rows, err := finiteData(job, "x", x)
	if err != nil {
		return nil, nil, err
	}
	out := Prediction{newMatrix(job, rows.Len(), len(r.means)), job.Floats(rows.Len())}
	if err := r.posterior.Predict(job, rows, out); err != nil {
		return nil, nil, err
	}
	means = mat.NewDense(rows.Len(), len(r.means), out.Means.Data)
	deviations = mat.NewDense(rows.Len(), len(r.means), nil)
	for i, variance := range out.Variances {
		floats.Mul(means.RawRowView(i), r.scales)
		floats.Add(means.RawRowView(i), r.means)
		// Rounding can take a variance that should be zero just below it.
		floats.ScaleTo(deviations.RawRowView(i), math.Sqrt(max(variance, 0)+r.newNoise), r.scales)
	}
	return means, deviations, nil
}
