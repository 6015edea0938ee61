package tuning

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

// Family is a set of kernels that are sums of parts, each with an amplitude, so
// that the covariance is linear in what is tuned.
type Family struct {
	// Kernel's multiples are the family.
	Kernel ntkcore.Function
	// AnyBias makes a Kernel that is an [ntkcore.ReLU] stand for every Bias.
	AnyBias bool
}

func (f Family) check() error {
	if _, isReLU := f.Kernel.(ntkcore.ReLU); f.Kernel == nil || f.AnyBias && !isReLU {
		return fault.Invalid("a family needs a kernel, and AnyBias needs a ReLU")
	}
	return nil
}

// Parts returns the number of amplitudes, apart from the noise.
func (f Family) Parts() int {
	if f.AnyBias {
		return 2
	}
	return 1
}

// outputs returns the Function whose outputs are the parts.
func (f Family) outputs() ntkcore.Function {
	if f.AnyBias {
		return f.Kernel.(ntkcore.ReLU).Parts()
	}
	return f.Kernel
}

// member returns the sum of the parts with these amplitudes, without noise.
func (f Family) member(amplitudes []float64) gaussian.Prior {
	if !f.AnyBias {
		return gaussian.Prior{Amplitude: amplitudes[0], Kernel: f.Kernel}
	}
	amplitude, kernel := f.Kernel.(ntkcore.ReLU).Mix(amplitudes[0], amplitudes[1])
	return gaussian.Prior{Amplitude: amplitude, Kernel: kernel}
}

// sizes returns each part's typical diagonal. Amplitudes count in these, which makes
// tuning blind to the features' units.
func (f Family) sizes(job *ntkcore.Job, x ntkcore.Data) ([]float64, error) {
	job = job.Scope()
	defer job.Release()
	sizes := make([]float64, f.Parts())
	for k := range sizes {
		alone := make([]float64, len(sizes))
		alone[k] = 1
		variances, err := f.member(alone).VariancesAt(job, x)
		size := robust.TypicalSquare(variances)
		switch {
		case err != nil:
			return nil, err
		case !linalg.IsFinite(size):
			return nil, fault.Invalid("the kernel's diagonal is not finite; check the kernel, or rescale the features")
		case size < 1e-280 && x.FirstRowWith(func(value float64) bool { return value != 0 }) >= 0:
			return nil, fault.Invalid("the kernel underflows float64; rescale the features")
		case size <= 0:
			size = 1
		}
		sizes[k] = size
	}
	return sizes, nil
}
