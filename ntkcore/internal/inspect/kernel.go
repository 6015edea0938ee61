package inspect

import (
	"cmp"
	"errors"
	"math"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

// Resolution says how well a kernel tells some distinct rows apart.
type Resolution struct {
	// Spread is the kernel's variance apart from what all rows have in common, as a share of its diagonal.
	Spread float64
	// Angle is 1 less the mean correlation of two rows.
	Angle float64
	// Twins is the share of rows that have another's values of the function, up to a factor.
	Twins float64
	// Nearness is the highest correlation of two rows.
	Nearness float64
	// Size is the mean diagonal.
	Size float64
}

// ResolutionOf measures it on at least two rows.
func ResolutionOf(job *ntkcore.Job, kernel ntkcore.Function, x ntkcore.Data) (Resolution, error) {
	job = job.Scope()
	defer job.Release()
	n := x.Len()
	gram, err := gaussian.Prior{Amplitude: 1, Kernel: kernel}.Gram(job, x)
	if err != nil {
		return Resolution{}, err
	}
	diagonal, pairs := linalg.Diagonal(gram), float64(n*(n-1))
	r := Resolution{Size: linalg.Mean(diagonal)}
	for i, own := range diagonal {
		hasTwin := false
		for j, entry := range linalg.Row(gram, i) {
			if j == i {
				continue
			}
			correlation := 0.0
			if own > 0 && diagonal[j] > 0 {
				correlation = entry / math.Sqrt(own) / math.Sqrt(diagonal[j])
			}
			r.Spread += (own - entry) / cmp.Or(r.Size, 1) / pairs
			r.Angle += (1 - correlation) / pairs
			r.Nearness = max(r.Nearness, math.Abs(correlation))
			hasTwin = hasTwin || correlation > 1-1e-12
		}
		if hasTwin {
			r.Twins += 1 / float64(n)
		}
	}
	return r, nil
}

// NeedsFloat64 reports whether float32's rounding or range would hide the differences that a kernel in float32 sees in some rows.
func NeedsFloat64(job *ntkcore.Job, kernel ntkcore.Function, x ntkcore.Data) (bool, error) {
	const probeRows = 5
	if x.Len() < 2 {
		return false, nil
	}
	job = job.Scope()
	defer job.Release()
	sample := make([]int, min(x.Len(), probeRows))
	for k := range sample {
		sample[k] = robust.SpreadOut(k, len(sample), x.Len())
	}
	r, err := ResolutionOf(job, kernel, x.Take(job, sample))
	if errors.Is(err, ntkcore.ErrInvalid) { // an overflow; any other fault shows again in float64
		return true, nil
	}
	return !(r.Angle > 3e-4 && r.Size > 1e-25 && r.Size < 1e30), err
}
