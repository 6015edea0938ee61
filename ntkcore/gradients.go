package ntkcore

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Differentiable is a Function with analytic gradients in its rows, which must be dense.
type Differentiable interface {
	// RowGradients sets row i of dst to Σ_j coefficients[i][j]·∂k(x_i, y_j)/∂x_i.
	// One row of coefficients may serve all. It returns Σ_ij coefficients[i][j]·k(x_i, y_j),
	// split into the kernel's parts if it has several.
	RowGradients(job *Job, x, y Data, coefficients, dst []float64) (sums []float64, err error)
	// DiagonalGradients sets row i of dst to ∂k(x_i, x_i)/∂x_i.
	DiagonalGradients(job *Job, x Data, dst []float64) error
}

func (k ReLU) featureScale(feature int) float64 {
	if len(k.FeatureScales) == 0 {
		return 1
	}
	return k.FeatureScales[feature]
}

// RowGradients implements [Differentiable], by [Kernel.Contract]. Its sums are
// those of the part that grows with the rows' norms, and of the part due to Bias.
func (k ReLU) RowGradients(job *Job, x, y Data, coefficients, dst []float64) ([]float64, error) {
	if err := fault.CheckSize("the result", dst, x.rows, x.features); err != nil {
		return nil, err
	}
	job = job.Scope()
	defer job.Release()
	left, err := k.rows(job, x)
	if err != nil {
		return nil, err
	}
	right, err := k.rows(job, y)
	if err != nil {
		return nil, err
	}
	stride := x.features + 3
	contracted := job.Floats(x.rows * stride)
	if err := k.kernel().Contract(job.Context, job.Options, left, right, coefficients, contracted); err != nil {
		return nil, err
	}
	sums := make([]float64, 2)
	for i := range x.rows {
		row := contracted[i*stride:][:stride]
		for feature := range x.features {
			dst[i*x.features+feature] = row[feature] * k.featureScale(feature)
		}
		floats.Add(sums, row[stride-2:])
	}
	return sums, nil
}

// DiagonalGradients implements [Differentiable].
func (k ReLU) DiagonalGradients(job *Job, x Data, dst []float64) error {
	if err := fault.CheckSize("the result", dst, x.rows, x.features); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	mapped, err := k.mapped(job, x)
	if err != nil {
		return err
	}
	// k(x, x) = (factor·|x|)² + a constant
	factor := math.Sqrt(float64(k.Depth+1)) * k.OutputScale()
	for at, value := range mapped.Dense(job) {
		dst[at] = 2 * (value * factor) * (factor * k.featureScale(at%x.features))
	}
	return nil
}

// ScaleDerivatives writes the derivative of K(x, x) in the logarithm of each of
// the FeatureScales to dst, one whole matrix after the other.
//
// With u and v the unit rows, and A the part of K that grows with the norms,
//
//	∂K/∂log s_k = A·(u_k² + v_k²) + ∂K/∂cosine·(2·u_k·v_k - cosine·(u_k² + v_k²))
//
// Written with the gap, the bracket does not cancel where the slope is huge.
func (k ReLU) ScaleDerivatives(job *Job, x Data, dst []float64) error {
	n := x.rows
	if err := fault.CheckSize("the gradient", dst, x.features, n*n); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	rows, err := k.rows(job, Data{rows: n, features: x.features, values: x.Dense(job)})
	if err != nil {
		return err
	}
	f, err := k.kernel().formula(rows, nil)
	if err != nil {
		return err
	}
	if _, err := f.matrix(false); err != nil {
		return err
	}
	derivatives := scaleDerivatives{f, slopes(k.Depth, simd.Smallest), dst}
	across := tile.Count(n, tile.Size)
	whole := tile.Block{Rows: n, Columns: n}
	return run(job.Context, job.Options, across*across, func(w *workspace, task int) error {
		derivatives.fill(w, whole.Part(task/across*tile.Size, task%across*tile.Size, tile.Size, tile.Size))
		return nil
	})
}

type scaleDerivatives struct {
	*radial
	slopes *simd.Table
	dst    []float64
}

func (s scaleDerivatives) fill(w *workspace, b tile.Block) {
	n, padded := s.x.n, tile.Pad(b.Columns, 8)
	var norms, along, slope, sign [tile.Size]float64
	floats.ScaleTo(norms[:padded], s.scale, s.x.norms[b.J:][:padded])
	for strip := range b.Split(s.x.stripRows(), tile.Size) {
		gaps(w.Backend, w.z, s.x, s.x, strip)
		for row := strip.I; row < strip.I+strip.Rows; row++ {
			z, norm := w.z.Row(row-strip.I, padded), s.scale*s.x.norms[row]
			w.Lookup(along[:], nil, s.table, z, norms[:], norm, &[4]float64{0: s.weights[0]}, w.work)
			w.Lookup(slope[:], nil, s.slopes, z, norms[:], norm, &s.weights, w.work)
			for j, gap := range z {
				sign[j] = math.Copysign(1, gap)
				along[j] += 2 * gap * slope[j]
			}
			for feature := range s.x.features {
				u := s.x.from(row)[feature*simd.Panel]
				out := s.dst[(feature*n+row)*n+b.J:][:b.Columns]
				for j := range out {
					v := s.x.from(b.J + j)[feature*simd.Panel]
					difference := u - sign[j]*v
					out[j] = along[j]*(u*u+v*v) - sign[j]*slope[j]*difference*difference
				}
			}
		}
	}
}
