package ntkcore

import "gonum.org/v1/gonum/floats"

// WithFeatureScales returns the kernel on rows whose features are first multiplied
// by these scales. It is [Differentiable] if the kernel is.
func WithFeatureScales(kernel Function, scales []float64) Function {
	plain := scaled{kernel, ScaledDistance(scales)}
	if analytic, ok := kernel.(Differentiable); ok {
		return scaledWithGradients{plain, analytic}
	}
	return plain
}

type scaled struct {
	kernel Function
	scales ScaledDistance
}

// Unscaled returns the arguments of WithFeatureScales.
func (s scaled) Unscaled() (kernel Function, scales []float64) { return s.kernel, s.scales }

func (s scaled) EntryCost() float64 {
	if costly, ok := s.kernel.(Costly); ok {
		return costly.EntryCost()
	}
	return 0
}

func (s scaled) Prepare(job *Job, x Data) (Prepared, error) {
	if s.kernel == nil {
		return nil, errNilKernel
	}
	x, err := s.scales.Embed(job, x)
	if err != nil {
		return nil, err
	}
	return s.kernel.Prepare(job, x)
}

func (s scaled) Embed(job *Job, x Data) (Data, error) {
	x, err := s.scales.Embed(job, x)
	if embedder, ok := s.kernel.(Embedder); ok && err == nil {
		return embedder.Embed(job, x)
	}
	return x, err
}

type scaledWithGradients struct {
	scaled
	analytic Differentiable
}

func (s scaledWithGradients) RowGradients(job *Job, x, y Data, coefficients, dst []float64) ([]float64, error) {
	x, err := s.scales.Embed(job, x)
	if err != nil {
		return nil, err
	}
	if y, err = s.scales.Embed(job, y); err != nil {
		return nil, err
	}
	sums, err := s.analytic.RowGradients(job, x, y, coefficients, dst)
	if err == nil {
		s.chain(dst)
	}
	return sums, err
}

func (s scaledWithGradients) GramGradients(job *Job, x Data, coefficients, dst []float64) ([]float64, error) {
	x, err := s.scales.Embed(job, x)
	if err != nil {
		return nil, err
	}
	sums, err := s.analytic.GramGradients(job, x, coefficients, dst)
	if err == nil {
		s.chain(dst)
	}
	return sums, err
}

func (s scaledWithGradients) DiagonalGradients(job *Job, x Data, dst []float64) error {
	x, err := s.scales.Embed(job, x)
	if err != nil {
		return err
	}
	if err := s.analytic.DiagonalGradients(job, x, dst); err != nil {
		return err
	}
	s.chain(dst)
	return nil
}

// chain turns gradients in the scaled rows into those in the given ones.
func (s scaledWithGradients) chain(gradients []float64) {
	for width := len(s.scales); width > 0 && len(gradients) > 0; gradients = gradients[width:] {
		floats.Mul(gradients[:width], s.scales)
	}
}
