package optimize

import (
	"context"

	"fastntk/ntkcore/internal/fault"
)

// Problem is a loss to minimise by a [Search].
type Problem struct {
	// Loss returns the value at a point, and writes its gradient.
	Loss             func(point, gradient []float64) (float64, error)
	Start, Variances []float64
	Bounds           Bounds
	// Tolerance is the gain, in three steps together, below which the search ends.
	Tolerance      float64
	MaxEvaluations int
}

// Minimize returns the lowest point that it finds, and whether it got there within MaxEvaluations.
func (p Problem) Minimize(ctx context.Context) (best []float64, converged bool, err error) {
	search := NewSearch(p.Start, p.Variances, p.Bounds)
	gradient := make([]float64, len(p.Start))
	for range p.MaxEvaluations {
		if err := ctx.Err(); err != nil {
			return nil, false, err
		}
		value, err := p.Loss(search.Trial, gradient)
		if err != nil {
			return nil, false, err
		}
		if search.Tell(value, gradient) {
			search.lengthen()
		}
		if len(search.Values) == 0 {
			return nil, false, fault.Invalid("the loss is not finite at the start of its search; rescale the data")
		}
		if search.IsLevel(p.Tolerance) || -search.slope() <= p.Tolerance/1000 {
			return search.Best, true, nil
		}
	}
	return search.Best, false, nil
}
