package tuning

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

// The evidence can take a signal for noise: with few rows, with the indicators of classes, and with a kernel that
// has a few huge eigenvalues which say nothing of the target, as those of images and graphs do. Leave-one-out
// errors depend only on the ratio of the noise to the signal, and do not mind any of that.
const (
	reviewRows = 500
	// The prior on that ratio is smooth, and highest at likelyRatio. It decides where the errors say little.
	likelyRatio = 0.1
	ratioPull   = 0.25 // nats for each factor of e
	// evidenceBonus is by how many nats the errors of all rows must speak against the evidence's own ratio.
	evidenceBonus = 2.0
)

// ratios are those that the review tries, if they are well below the evidence's.
var ratios = []float64{10, 2, 0.5, 0.1, 0.02, 3e-3, 3e-4, 3e-5, 3e-6, 3e-7}

// withReviewedNoise applies reviewNoise. A kernel that was chosen while all seemed noise says nothing, so it is chosen again at the lower noise.
func (m Method) withReviewedNoise(job *ntkcore.Job, data gaussian.Observations, space Space, tuned Tuned) (Tuned, error) {
	reviewed, err := m.reviewNoise(job, data, tuned)
	if err != nil || reviewed.Prior.Amplitude == tuned.Prior.Amplitude || space.Kernel != nil || data.ShowsBothNoises() {
		return reviewed, err
	}
	space.Noise = &reviewed.Prior.Noise
	if tuned, err = m.maximize(job, data, space); err != nil {
		return Tuned{}, err
	}
	return m.reviewNoise(job, data, tuned)
}

// reviewNoise returns the tuned prior or, if that predicts a sample's rows clearly better, one with less noise.
func (m Method) reviewNoise(job *ntkcore.Job, data gaussian.Observations, tuned Tuned) (Tuned, error) {
	typicalNoise := tuned.Prior.NoiseAt(data.UnitWeight(job))
	if typicalNoise < ratios[len(ratios)-1]*floats.Sum(tuned.Amplitudes) {
		return tuned, nil
	}
	job = job.Scope()
	defer job.Release()
	r, err := newReview(job, data.Sample(job, reviewRows, m.Seed), tuned.Prior, typicalNoise, m.AreIndicators)
	if err != nil || !(r.signal > 0) {
		return tuned, err
	}
	ownRatio := typicalNoise / r.signal
	own, err := r.at(job, ownRatio)
	if err != nil {
		return Tuned{}, err
	}
	leastNoise := 0.0
	if !m.AreIndicators && data.TotalScatter().Count > 0 { // copies that disagree have measured it
		leastNoise = typicalNoise - tuned.Prior.Shared
	}
	best := own
	best.loss -= evidenceBonus * linalg.Mean(r.counts) * float64(data.Len()) / float64(len(r.counts))
	for _, ratio := range ratios {
		if ratio > ownRatio/2 {
			continue
		}
		found, err := r.at(job, ratio)
		if err != nil {
			return Tuned{}, err
		}
		if found.loss < best.loss && found.scale*ratio > leastNoise {
			best = found
		}
		if found.interpolates || found.loss > own.loss+0.05*r.numbers()+evidenceBonus {
			break
		}
	}
	if best.ratio == ownRatio {
		return tuned, nil
	}
	return tuned.scaled(best.scale/r.signal, best.scale*best.ratio/typicalNoise), nil
}

// scaled returns the result with a factor on its signal, and one on its noise.
func (t Tuned) scaled(signal, noise float64) Tuned {
	t.Prior.Amplitude *= signal
	t.Prior.Noise *= noise
	t.Prior.Shared *= noise
	t.Amplitudes = slices.Clone(t.Amplitudes)
	floats.Scale(signal, t.Amplitudes[:t.Family.Parts()])
	floats.Scale(noise, t.Amplitudes[t.Family.Parts():])
	t.converged = true
	return t
}

// review is a sample on which ratios of the noise to the signal are compared.
type review struct {
	y      linalg.Matrix
	gram   linalg.Matrix
	signal float64   // the typical variance in gram, apart from what all rows have in common
	noises []float64 // as multiples of the typical one
	counts []float64 // how much each row's error says
	// hasFreeSlope says that a calibration will scale the predictions, so that their size does not matter.
	hasFreeSlope bool
}

func newReview(job *ntkcore.Job, sample gaussian.Observations, prior gaussian.Prior, typicalNoise float64, areIndicators bool) (review, error) {
	gram, err := prior.Gram(job, sample.X)
	if err != nil {
		return review{}, err
	}
	r := review{y: sample.Y, gram: gram, signal: typicalVariance(gram), noises: prior.Noises(job, sample.Weights), counts: linalg.Ones(job, sample.Len())}
	floats.Scale(1/typicalNoise, r.noises)
	if areIndicators {
		r.counts, r.hasFreeSlope = byClassSize(sample.Y), true
	}
	for i, noise := range r.noises {
		r.counts[i] /= max(noise, 1)
	}
	return r, nil
}

// typicalVariance returns half the mean squared distance in a kernel matrix, between the rows that are no outliers.
func typicalVariance(gram linalg.Matrix) float64 {
	diagonal := linalg.Diagonal(gram)
	typical := robust.TypicalSquare(diagonal)
	var sum, pairs float64
	for i, own := range diagonal {
		for j, entry := range linalg.Row(gram, i)[:i] {
			if robust.Excess(max(own, diagonal[j]), typical) == 1 {
				sum += (own+diagonal[j])/2 - entry
				pairs++
			}
		}
	}
	return sum / pairs
}

// byClassSize returns (m - 1)/(m + 1) for each row in a class of m. A row that is alone cannot be predicted from the others.
func byClassSize(indicators linalg.Matrix) []float64 {
	class := func(i int) int {
		row := linalg.Row(indicators, i)
		if floats.Max(row) <= 0 { // the first of two
			return len(row)
		}
		return floats.MaxIdx(row)
	}
	sizes, counts := make([]float64, indicators.Cols+1), make([]float64, indicators.Rows)
	for i := range counts {
		sizes[class(i)]++
	}
	for i := range counts {
		counts[i] = (sizes[class(i)] - 1) / (sizes[class(i)] + 1)
	}
	return counts
}

// numbers returns as how many independent errors the sample counts. Those of one row's targets go together.
func (r review) numbers() float64 { return floats.Sum(r.counts) * math.Sqrt(float64(r.y.Cols)) }

// verdict is how one ratio does.
type verdict struct {
	ratio float64
	loss  float64 // in nats, with the prior
	// scale is the variance of the signal at which the leave-one-out errors are as large as expected.
	scale float64
	// interpolates says that less noise would hardly change a prediction.
	interpolates bool
}

// BestSlope returns the factor, of at least 0, that takes predictions nearest to y. Row i counts as counts[i].
func BestSlope(y, predicted linalg.Matrix, counts []float64) float64 {
	var product, size float64
	for i, count := range counts {
		product += count * floats.Dot(linalg.Row(predicted, i), linalg.Row(y, i))
		size += count * floats.Dot(linalg.Row(predicted, i), linalg.Row(predicted, i))
	}
	return max(product/cmp.Or(size, 1), 0)
}

// SquaredError returns that of the predictions times a slope.
func SquaredError(y, predicted linalg.Matrix, slope float64, counts []float64) (squares float64) {
	for i, count := range counts {
		for target, value := range linalg.Row(y, i) {
			residual := value - slope*linalg.Row(predicted, i)[target]
			squares += count * residual * residual
		}
	}
	return squares
}

func (r review) at(job *ntkcore.Job, ratio float64) (verdict, error) {
	job = job.Scope()
	defer job.Release()
	n := r.y.Rows
	covariance, alpha := linalg.New(job, n, n), linalg.New(job, n, r.y.Cols)
	floats.ScaleTo(covariance.Data, 1/r.signal, r.gram.Data)
	linalg.AddToDiagonal(covariance, func(i int) float64 { return ratio * r.noises[i] })
	factor, err := linalg.Factorize(job, covariance)
	if err == linalg.ErrSingular {
		return verdict{ratio: ratio, loss: math.Inf(1), interpolates: true}, nil
	}
	if err != nil {
		return verdict{}, err
	}
	factor.SolveTargets(r.y, alpha)
	var standardized, noiseShare float64
	predicted := linalg.Copy(job, r.y)
	for i, precision := range factor.InverseDiagonal(job) {
		floats.AddScaled(linalg.Row(predicted, i), -1/precision, linalg.Row(alpha, i))
		standardized += floats.Dot(linalg.Row(alpha, i), linalg.Row(alpha, i)) / precision
		noiseShare += ratio * r.noises[i] * precision / float64(n)
	}
	loss := ratioPull * math.Log(ratio/likelyRatio+likelyRatio/ratio)
	slope := 1.0
	if r.hasFreeSlope {
		slope = BestSlope(r.y, predicted, r.counts)
	}
	if squares := SquaredError(r.y, predicted, slope, r.counts); squares > 0 {
		loss += r.numbers() / 2 * math.Log(squares)
	}
	return verdict{ratio, loss, standardized / float64(len(r.y.Data)), noiseShare < 0.1}, nil
}
