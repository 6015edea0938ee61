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

// LeaveRowsOut predicts the rows at some places, which may repeat, each from all other rows. So it shows what a new row gets.
func LeaveRowsOut(job *ntkcore.Job, posterior Posterior, places []int, out Prediction) error {
	_, data := posterior.model()
	err := errors.Join(
		linalg.CheckShape("the means", out.Means, len(places), data.Y.Cols),
		fault.CheckSize("the variances", out.Variances, len(places), 1),
		linalg.CheckPositions(places, data.Len()),
	)
	if err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	distinct := linalg.SortedDistinct(job, places)
	without := NewPrediction(job, len(distinct), data.Y.Cols)
	if err := posterior.withoutOwnRow(job, distinct, without); err != nil {
		return err
	}
	for i, place := range places {
		at, _ := slices.BinarySearch(distinct, place)
		copy(linalg.Row(out.Means, i), linalg.Row(without.Means, at))
		out.Variances[i] = without.Variances[at]
	}
	return nil
}

// LeaveOneOut predicts each of the originals from all other observations, its own copies included. Copies that
// all agree stay out together. Where copies inform a prediction, its variance is less the Shared noise that they reveal.
func LeaveOneOut(job *ntkcore.Job, posterior Posterior, originals gaussian.Originals, out Prediction) error {
	prior, data := posterior.model()
	count := len(originals.Places)
	err := errors.Join(linalg.CheckShape("the targets", originals.Y, count, data.Y.Cols), fault.CheckSize("the weights", originals.Weights, count, 1))
	if err != nil {
		return err
	}
	if err := LeaveRowsOut(job, posterior, originals.Places, out); err != nil {
		return err
	}
	for i, place := range originals.Places {
		own := originals.Weights[i]
		rest := data.Weights[place] - own
		if data.Copies[place] == 0 || rest <= 1e-9*own {
			continue
		}
		means, variance := linalg.Row(out.Means, i), max(out.Variances[i]+prior.Shared, 1e-300)
		gain := variance / (variance + prior.Noise/rest)
		for target, merged := range linalg.Row(data.Y, place) {
			others := (data.Weights[place]*merged - own*linalg.Row(originals.Y, i)[target]) / rest
			means[target] += gain * (others - means[target])
		}
		out.Variances[i] = (1-gain)*variance - prior.Shared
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
		expected := max(predicted.Variances[k], 0) + prior.NoiseAt(data.Weights[i])
		for target, value := range linalg.Row(data.Y, i) {
			miss := value - linalg.Row(predicted.Means, k)[target]
			ratios[target] += miss * miss / expected / float64(len(sample))
		}
	}
	return ratios, len(sample), nil
}
