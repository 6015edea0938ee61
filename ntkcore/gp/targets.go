package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
)

// WarnOfWildTargets warns if a few values, far from the rest, hold most of a
// standardised target's variance. Names, unless empty, has one entry per target.
func WarnOfWildTargets(job *ntkcore.Job, y Matrix, weights []float64, names []string) error {
	const fewestRows = 10
	if err := checkShape("the targets", y, len(weights), y.Cols); err != nil || y.Rows < fewestRows {
		return err
	}
	job = job.Scope()
	defer job.Release()
	distances := job.Floats(y.Rows)
	for target := range y.Cols {
		count, share, worst := wildValues(y, target, weights, distances)
		if share <= 0.5 {
			continue
		}
		subject := "y"
		if y.Cols > 1 || len(names) > 0 {
			subject = listed("target", []int{target}, names)
		}
		job.Warnf(ntkcore.Inaccurate, "%d of the %d values of %s, above all that in row %d, lie far from the rest. They hold %.0f%% "+
			"of its variance, and so decide the fit. Correct or drop them, or transform the target, say by a logarithm.",
			count, y.Rows, subject, worst, math.Floor(100*share))
		return nil
	}
	return nil
}

// wildValues returns how many values of a target are wild, their share of its
// squares about the median, and the row that adds most to that.
func wildValues(y Matrix, target int, weights, distances []float64) (count int, share float64, worst int) {
	const wild = 15 // times the distance from the median within which four fifths lie
	value := func(i int) float64 { return rowOf(y, i)[target] }
	for i := range distances {
		distances[i] = value(i)
	}
	median := quantile(distances, 0.5)
	for i := range distances {
		distances[i] = math.Abs(value(i) - median)
	}
	limit := wild * quantile(distances, 0.8)
	if limit == 0 { // an indicator, or nearly one
		return 0, 0, 0
	}
	var all, most float64
	heaviest := floats.Max(weights)
	for i, distance := range distances {
		if weights[i] == 0 {
			continue
		}
		square := weights[i] / heaviest * distance * distance
		all += square
		if distance > limit {
			count++
			share += square
		}
		if square > most {
			most = square
			worst = i
		}
	}
	return count, share / max(all, math.SmallestNonzeroFloat64), worst
}

// quantile estimates a quantile from a sample of the values.
func quantile(values []float64, share float64) float64 {
	sample := make([]float64, min(len(values), 2000))
	for k := range sample {
		sample[k] = values[spreadOut(k, len(sample), len(values))]
	}
	slices.Sort(sample)
	return sample[int(share*float64(len(sample)-1))]
}

// noiseRatios returns, for each target, the mean square of its errors as a
// multiple of what the posterior expects. Targets that suit one noise have about 1.
func noiseRatios(job *ntkcore.Job, posterior Posterior) (ratios []float64, rows int, err error) {
	prior, data := posterior.model()
	if exact, ok := posterior.(*Exact); ok { // yᵀK⁻¹y sums each row's error given those before it
		ratios = columnProducts(exact.mean.Alpha, data.Y)
		floats.Scale(1/float64(data.Len()), ratios)
		return ratios, data.Len(), nil
	}
	job = job.Scope()
	defer job.Release()
	sample := make([]int, min(data.Len(), 500))
	for k := range sample {
		sample[k] = spreadOut(k, len(sample), data.Len())
	}
	predicted := Prediction{newMatrix(job, len(sample), data.Y.Cols), make([]float64, len(sample))}
	if err := posterior.withoutOwnRow(job, sample, predicted); err != nil {
		return nil, 0, err
	}
	ratios = make([]float64, data.Y.Cols)
	for k, i := range sample {
		expected := max(predicted.Variances[k], 0) + prior.Noise/data.Weights[i]
		for target, value := range rowOf(data.Y, i) {
			miss := value - rowOf(predicted.Means, k)[target]
			ratios[target] += miss * miss / expected / float64(len(sample))
		}
	}
	return ratios, len(sample), nil
}

// WarnOfUnequalNoise warns if the targets clearly need different noises. Names is as for WarnOfWildTargets.
func WarnOfUnequalNoise(job *ntkcore.Job, posterior Posterior, names []string) error {
	if posterior == nil {
		return errNilPosterior
	}
	ratios, rows, err := noiseRatios(job, posterior)
	if err != nil || len(ratios) < 2 {
		return err
	}
	noisiest := floats.MaxIdx(ratios)
	cleanest := noisiest
	for target, ratio := range ratios {
		if ratio > 0 && ratio < ratios[cleanest] { // a constant target has no errors
			cleanest = target
		}
	}
	// A factor of 2 in the deviations, and three standard errors of the logarithm.
	clearly := 4 * math.Exp(3*2/math.Sqrt(float64(rows)))
	if factor := ratios[noisiest] / ratios[cleanest]; factor > clearly {
		job.Warnf(ntkcore.Inaccurate, "The targets share one noise, but %s is %.2g times as hard to predict as %s, "+
			"so the error bars are too narrow for one and too wide for the other. Use noise='per_target', or fit them separately.",
			listed("target", []int{noisiest}, names), math.Sqrt(factor), listed("target", []int{cleanest}, names))
	}
	return nil
}
