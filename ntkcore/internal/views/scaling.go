package views

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
)

// block is some columns that are scaled together, to a mean squared norm of 1.
type block struct {
	blend.View
	// perFeature first gives each column about the same deviation.
	perFeature bool
}

// scaling centres and scales the columns of a row.
type scaling struct{ means, factors []float64 }

// fitScaling measures the rows. Columns outside the blocks stay as they are.
func fitScaling(job *ntkcore.Job, rows linalg.Matrix, blocks []block) scaling {
	s := scaling{job.Floats(rows.Cols), linalg.Ones(job, rows.Cols)}
	share := 1 / float64(rows.Rows)
	for _, b := range blocks {
		means, deviations := in(s.means, b.View), make([]float64, b.Features)
		for i := range rows.Rows {
			floats.AddScaled(means, share, in(linalg.Row(rows, i), b.View))
		}
		for i := range rows.Rows {
			for k, value := range in(linalg.Row(rows, i), b.View) {
				deviations[k] += share * (value - means[k]) * (value - means[k])
			}
		}
		for k, variance := range deviations {
			deviations[k] = math.Sqrt(variance)
		}
		b.setFactors(in(s.factors, b.View), deviations, floats.Norm(means, 2))
	}
	return s
}

func (b block) setFactors(factors, deviations []float64, normOfMeans float64) {
	const rounding = 1e-9 // the views come from standardised items
	if floats.Norm(deviations, 2) <= rounding*max(normOfMeans, 1) {
		clear(factors)
		return
	}
	if b.perFeature {
		floor := 0.05 * linalg.Mean(deviations) // keeps faint columns faint
		for k, deviation := range deviations {
			factors[k] = 1 / (deviation + floor)
		}
	}
	floats.Mul(deviations, factors)
	floats.Scale(1/floats.Norm(deviations, 2), factors)
}

func (s scaling) apply(rows linalg.Matrix) ntkcore.Data {
	for i := range rows.Rows {
		floats.Sub(linalg.Row(rows, i), s.means)
		floats.Mul(linalg.Row(rows, i), s.factors)
	}
	data, _ := dataset.Dense(rows.Rows, rows.Cols, rows.Data)
	return data
}

type scalingRecord struct {
	Means   *modelfile.Ref `json:"means"`
	Factors *modelfile.Ref `json:"factors"`
}

func (s scaling) describe(w *modelfile.Writer) scalingRecord {
	return scalingRecord{w.Vector(s.means), w.Vector(s.factors)}
}

func (r scalingRecord) open(in *modelfile.Reader, features int) scaling {
	s := scaling{in.Vector(r.Means), in.Vector(r.Factors)}
	in.Require(len(s.means) == features && len(s.factors) == features, "its scaling does not suit %d features", features)
	return s
}

// channelScale measures each channel in some items, whose values lie place by place. It skips NaN.
func channelScale(job *ntkcore.Job, channels, items int, content func(i int) []float64) gaussian.Scale {
	const mostValues = 1 << 21
	job = job.Scope()
	defer job.Release()
	most := max(mostValues/channels, 1000)
	samples, counts := linalg.New(job, channels, most), make([]int, channels)
	for k := 0; k < items && slices.Min(counts) < most; k++ {
		for at, value := range content(k) {
			if c := at % channels; !math.IsNaN(value) && counts[c] < most {
				linalg.Row(samples, c)[counts[c]] = value
				counts[c]++
			}
		}
	}
	scale, ones := gaussian.Scale{Means: make([]float64, channels), Deviations: slices.Repeat([]float64{1}, channels)}, linalg.Ones(job, slices.Max(counts))
	for c, count := range counts {
		if count > 0 {
			own := gaussian.ScaleOf(linalg.Column(linalg.Row(samples, c)[:count]), ones[:count], false)
			scale.Means[c], scale.Deviations[c] = own.Means[0], own.Deviations[0]
		}
	}
	return scale
}

// farthest bounds a standardised value, so that no square of one overflows.
const farthest = 1e6

// standardize is that of the scale, within ±farthest. It keeps NaN.
func standardize(scale gaussian.Scale, places linalg.Matrix) {
	for k, value := range scale.Standardize(places).Data {
		places.Data[k] = min(max(value, -farthest), farthest)
	}
}

// spectrum is the eigenvalues of a covariance, in falling order, and its eigenvectors as columns.
type spectrum struct {
	values  []float64
	vectors *mat.Dense
}

// spectrumOf reads the upper triangle.
func spectrumOf(covariance linalg.Matrix) (spectrum, error) {
	var eigen mat.EigenSym
	negated := mat.NewSymDense(covariance.Rows, covariance.Data)
	negated.ScaleSym(-1, negated) // gonum's order is rising
	if !eigen.Factorize(negated, true) {
		return spectrum{}, fault.Invalid("the items' covariance has no eigenvalues; check them for extreme values")
	}
	s := spectrum{eigen.Values(nil), new(mat.Dense)}
	eigen.VectorsTo(s.vectors)
	for k, value := range s.values {
		s.values[k] = max(-value, 0)
	}
	return s, nil
}

// momentsOf returns the spectrum of the second moments of some rows.
func momentsOf(job *ntkcore.Job, rows linalg.Matrix) (spectrum, error) {
	moments := linalg.New(job, rows.Cols, rows.Cols)
	linalg.AddSquare(moments, 1/float64(rows.Rows), blas.Trans, rows)
	return spectrumOf(moments)
}

// power returns (C + ridge·mean eigenvalue)^exponent for the covariance C. If that is 0, it returns the identity.
func (s spectrum) power(job *ntkcore.Job, ridge, exponent float64) linalg.Matrix {
	n, floor := len(s.values), cmp.Or(ridge*linalg.Mean(s.values), 1)
	scaled, result := linalg.Copy(job, s.vectors.RawMatrix()), linalg.New(job, n, n)
	for k, value := range s.values {
		blas64.Scal(math.Pow(value+floor, exponent), blas64.Vector{N: n, Inc: n, Data: scaled.Data[k:]})
	}
	linalg.AddProduct(result, 1, blas.NoTrans, scaled, blas.Trans, s.vectors.RawMatrix())
	return result
}

// warnOfOtherUnit warns if the contrast of some items is more than a factor off that of the fitted ones.
func warnOfOtherUnit(job *ntkcore.Job, noun string, contrast, fitted, factor float64) {
	if ratio := contrast / fitted; contrast > 0 && fitted > 0 && max(ratio, 1/ratio) > factor {
		job.Warnf(compute.Inaccurate, "These %s vary %.2g times as much as the fitted ones. If their unit differs, convert them.", noun, ratio)
	}
}
