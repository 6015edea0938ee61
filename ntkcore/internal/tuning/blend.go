package tuning

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/optimize"
)

// The prior on the square roots of a blend's shares is normal about those of the likely shares. Leave-one-out
// errors of classes are noisier than the evidence, and so get the firmer one.
const (
	sharePullOfEvidence = 10.0
	sharePullOfErrors   = 30.0
	// A part with under minorShare of the largest share is not worth computing, unless the loss without it is higher by minorLoss.
	minorShare = 0.01
	minorLoss  = 0.5
)

// Blend chooses the weights of an open blend: by the evidence or, for the indicators of classes, by leave-one-out
// errors, since the evidence prefers a kernel that explains their noise. It also returns the result's matrix on the rows.
func Blend(job *ntkcore.Job, open *blend.Kernel, data gaussian.Observations, areIndicators bool) (*blend.Kernel, linalg.Matrix, error) {
	n := data.Len()
	matrix := linalg.New(job, n, n)
	job = job.Scope()
	defer job.Release()
	parts, err := open.PartMatrices(job, data.X)
	if err != nil {
		return nil, linalg.Matrix{}, err
	}
	shares, sizes := likelyShares(open, parts)
	for k, part := range parts {
		floats.Scale(1/sizes[k], part.Data)
	}
	search := newShareSearch(job, parts, open.Constant, shares, data, areIndicators)
	if search.numbers > 0 {
		if shares, err = search.best(); err != nil {
			return nil, linalg.Matrix{}, err
		}
	}
	search.combine(matrix, shares)
	return open.Closed(floats.DivTo(make([]float64, len(shares)), shares, sizes), shares), matrix, nil
}

// likelyShares returns the shares that an open blend suggests, and the variance of each part's matrix.
func likelyShares(open *blend.Kernel, matrices []linalg.Matrix) (shares, sizes []float64) {
	const rounding = 1e-9
	for k, part := range open.Parts() {
		size, diagonal := typicalVariance(matrices[k]), linalg.Mean(linalg.Diagonal(matrices[k]))
		isConstant := !(size > rounding*diagonal)
		if isConstant {
			size = cmp.Or(diagonal, 1)
		}
		share := cmp.Or(part.Share, part.Weight*size)
		if isConstant && open.Constant > 0 {
			share = 0
		}
		shares, sizes = append(shares, share), append(sizes, size)
	}
	if floats.Sum(shares) == 0 {
		floats.AddConst(1, shares)
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares, sizes
}

// shareSearch is the loss of a blend, as a function of the roots of its shares and, last, the logarithm of its noise.
type shareSearch struct {
	job      *ntkcore.Job
	parts    []linalg.Matrix // each of variance 1
	constant float64
	roots    []float64 // of the likely shares
	y        linalg.Matrix
	noises   []float64 // as multiples of the typical one
	counts   []float64 // how much each row's error says; nil for the evidence
	numbers  float64   // as how many independent numbers the targets count
	pull     float64
}

func newShareSearch(job *ntkcore.Job, parts []linalg.Matrix, constant float64, likely []float64, data gaussian.Observations, areIndicators bool) shareSearch {
	s := shareSearch{job: job, parts: parts, constant: constant, y: data.Y, noises: data.NoiseShares(job, data.UnitWeight(job)), pull: sharePullOfEvidence}
	for _, share := range likely {
		s.roots = append(s.roots, math.Sqrt(share))
	}
	for i, noise := range s.noises { // no weight makes a row exact
		s.noises[i] = max(noise, 1)
	}
	rows := float64(data.Len() - 1)
	if areIndicators && data.Y.Cols > 0 {
		s.counts, s.pull = byClassSize(data.Y), sharePullOfErrors
		floats.Div(s.counts, s.noises)
		rows = floats.Sum(s.counts)
	}
	if floats.Norm(data.Y.Data, 1) > 0 {
		s.numbers = rows * math.Sqrt(float64(data.Y.Cols))
	}
	return s
}

func sharesOf(roots []float64) []float64 {
	shares := floats.MulTo(make([]float64, len(roots)), roots, roots)
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

// combine writes the blend's matrix.
func (s shareSearch) combine(dst linalg.Matrix, shares []float64) {
	clear(dst.Data)
	floats.AddConst(s.constant, dst.Data)
	for k, part := range s.parts {
		floats.AddScaled(dst.Data, shares[k], part.Data)
	}
}

func (s shareSearch) best() ([]float64, error) {
	parts := len(s.parts)
	bounds := optimize.Bounds{Lower: append(make([]float64, parts), -14), Upper: append(slices.Repeat([]float64{3}, parts), 5)}
	variances := append(slices.Repeat([]float64{1 / (s.pull + s.numbers/10)}, parts), 1/(0.25+s.numbers/100))
	step := stepReporter(s.job, "Blending")
	problem := optimize.Problem{
		Start: append(slices.Clone(s.roots), math.Log(likelyRatio)), Variances: variances, Bounds: bounds, Tolerance: 0.1, MaxEvaluations: 60,
		Loss: func(point, gradient []float64) (float64, error) {
			step()
			return s.loss(point, gradient)
		},
	}
	found, _, err := problem.Minimize(s.job.Context)
	if err != nil {
		return nil, err
	}
	return s.withoutMinorParts(found)
}

// withoutMinorParts returns the shares at a point, with 0 for each that is small and says little.
func (s shareSearch) withoutMinorParts(point []float64) ([]float64, error) {
	roots, gradient := point[:len(s.parts)], make([]float64, len(point))
	best, err := s.loss(point, gradient)
	for k, root := range roots {
		if err != nil || root == 0 || root >= math.Sqrt(minorShare)*floats.Max(roots) {
			continue
		}
		roots[k] = 0
		var without float64
		if without, err = s.loss(point, gradient); without > best+minorLoss {
			roots[k] = root
		}
	}
	return sharesOf(roots), err
}

func (s shareSearch) loss(point, gradient []float64) (float64, error) {
	job := s.job.Scope()
	defer job.Release()
	n, roots, logNoise := s.y.Rows, point[:len(s.parts)], point[len(s.parts)]
	if floats.Max(roots) == 0 {
		return math.Inf(1), nil
	}
	shares, noise := sharesOf(roots), math.Exp(logNoise)
	precision, alpha := linalg.New(job, n, n), linalg.New(job, n, s.y.Cols)
	s.combine(precision, shares)
	linalg.AddToDiagonal(precision, func(i int) float64 { return noise * s.noises[i] })
	factor, err := linalg.Factorize(job, precision)
	if errors.Is(err, linalg.ErrSingular) {
		return math.Inf(1), nil
	}
	if err != nil {
		return 0, err
	}
	quadratic, logDet := factor.SolveTargets(s.y, alpha).Quadratic, factor.LogDet()
	if err := factor.Invert(job); err != nil {
		return 0, err
	}
	linalg.Mirror(precision, blas.Upper)

	var value float64
	var slopes linalg.Matrix // of the value, in each entry of the covariance
	if s.counts == nil {
		value, slopes = s.evidenceLoss(precision, alpha, quadratic, logDet)
	} else {
		value, slopes = s.errorLoss(job, precision, alpha)
	}
	inShares := make([]float64, len(s.parts))
	for k, part := range s.parts {
		inShares[k] = linalg.Inner(part, slopes)
	}
	for k, root := range roots {
		offset := root - s.roots[k]
		value += s.pull * offset * offset / 2
		gradient[k] = s.pull*offset + 2*root/floats.Dot(roots, roots)*(inShares[k]-floats.Dot(shares, inShares))
	}
	excess := logNoise - math.Log(likelyRatio)
	gradient[len(roots)] = ratioPull*math.Tanh(excess) + noise*floats.Dot(linalg.Diagonal(slopes), s.noises)
	return value + ratioPull*math.Log(math.Cosh(excess)), nil
}

// evidenceLoss is minus the log evidence at the best amplitude. Its slopes overwrite the precision.
func (s shareSearch) evidenceLoss(precision, alpha linalg.Matrix, quadratic, logDet float64) (float64, linalg.Matrix) {
	perRow := s.numbers / 2 / float64(s.y.Rows)
	floats.Scale(perRow, precision.Data)
	linalg.AddProduct(precision, -s.numbers/2/quadratic, blas.NoTrans, alpha, blas.Trans, alpha)
	return s.numbers/2*math.Log(quadratic) + perRow*logDet, precision
}

// errorLoss is that of the leave-one-out predictions at their best slope, which a calibration will find.
func (s shareSearch) errorLoss(job *ntkcore.Job, precision, alpha linalg.Matrix) (float64, linalg.Matrix) {
	n, diagonal := s.y.Rows, linalg.Diagonal(precision)
	predicted := linalg.Copy(job, s.y)
	for i, own := range diagonal {
		floats.AddScaled(linalg.Row(predicted, i), -1/own, linalg.Row(alpha, i))
	}
	slope := BestSlope(s.y, predicted, s.counts)
	squares := SquaredError(s.y, predicted, slope, s.counts)

	// The value depends on the covariance through alpha and through the precision's diagonal.
	inAlpha, scaledPrecision := linalg.Copy(job, s.y), linalg.Copy(job, precision)
	for i, own := range diagonal {
		row := linalg.Row(inAlpha, i)
		floats.AddScaled(row, -slope, linalg.Row(predicted, i))
		floats.Scale(s.numbers*slope*s.counts[i]/squares/own, row)
		floats.Scale(-floats.Dot(row, linalg.Row(alpha, i))/own, linalg.Row(scaledPrecision, i))
	}
	solved, slopes := linalg.New(job, n, s.y.Cols), linalg.New(job, n, n)
	linalg.AddProduct(solved, 1, blas.NoTrans, precision, blas.NoTrans, inAlpha)
	linalg.AddProduct(slopes, -1, blas.NoTrans, solved, blas.Trans, alpha)
	linalg.AddProduct(slopes, -1, blas.NoTrans, precision, blas.NoTrans, scaledPrecision)
	return s.numbers / 2 * math.Log(squares), slopes
}
