package solver

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

// LeaveOneOut predicts each of the originals from all other observations, its own
// copies included. Copies that all agree count as one observation, and stay out together.
func LeaveOneOut(job *ntkcore.Job, posterior Posterior, originals gaussian.Originals, out Prediction) error {
	prior, data := posterior.model()
	count := len(originals.Places)
	err := errors.Join(
		linalg.CheckShape("the targets", originals.Y, count, data.Y.Cols),
		fault.CheckSize("the weights", originals.Weights, count, 1),
		linalg.CheckShape("the means", out.Means, count, data.Y.Cols),
		fault.CheckSize("the variances", out.Variances, count, 1),
		linalg.CheckPositions(originals.Places, data.Len()),
	)
	if err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	distinct := linalg.SortedDistinct(job, originals.Places)
	without := NewPrediction(job, len(distinct), data.Y.Cols)
	if err := posterior.withoutOwnRow(job, distinct, without); err != nil {
		return err
	}
	for i, place := range originals.Places {
		at, _ := slices.BinarySearch(distinct, place)
		means, variance := linalg.Row(out.Means, i), without.Variances[at]
		copy(means, linalg.Row(without.Means, at))
		out.Variances[i] = variance
		own := originals.Weights[i]
		rest := data.Weights[place] - own
		if data.Copies[place] == 0 || rest <= 1e-9*own {
			continue
		}
		variance = max(variance, 1e-300)
		gain := variance / (variance + prior.Noise/rest)
		for target, merged := range linalg.Row(data.Y, place) {
			others := (data.Weights[place]*merged - own*linalg.Row(originals.Y, i)[target]) / rest
			means[target] += gain * (others - means[target])
		}
		out.Variances[i] *= 1 - gain
	}
	return nil
}

// NoiseRatios returns, for each target, the mean square of its errors as a
// multiple of what the posterior expects. Targets that suit one noise have about 1.
func NoiseRatios(job *ntkcore.Job, posterior Posterior) (ratios []float64, rows int, err error) {
	prior, data := posterior.model()
	if exact, ok := posterior.(*Exact); ok { // yᵀK⁻¹y sums each row's error given those before it
		ratios = linalg.ColumnProducts(exact.mean.Alpha, data.Y)
		floats.Scale(1/float64(data.Len()), ratios)
		return ratios, data.Len(), nil
	}
	job = job.Scope()
	defer job.Release()
	sample := make([]int, min(data.Len(), 500))
	for k := range sample {
		sample[k] = robust.SpreadOut(k, len(sample), data.Len())
	}
	predicted := NewPrediction(job, len(sample), data.Y.Cols)
	if err := posterior.withoutOwnRow(job, sample, predicted); err != nil {
		return nil, 0, err
	}
	ratios = make([]float64, data.Y.Cols)
	for k, i := range sample {
		expected := max(predicted.Variances[k], 0) + prior.Noise/data.Weights[i]
		for target, value := range linalg.Row(data.Y, i) {
			miss := value - linalg.Row(predicted.Means, k)[target]
			ratios[target] += miss * miss / expected / float64(len(sample))
		}
	}
	return ratios, len(sample), nil
}
