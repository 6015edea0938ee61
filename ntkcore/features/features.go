// Package features turns rows into explicit features, whose dot products approach a kernel as their width grows.
//
// The cost is linear in the number of rows, where a kernel matrix takes its square. A network that pools, and any graph
// network, gets landmarks in each layer, from the patches or the nodes of the data. Any other kernel gets whole rows as landmarks.
package features

import (
	"context"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/featuremap"
	"fastntk/ntkcore/internal/gaussian"
)

// Config says how to [Fit].
type Config struct {
	// Width is the most landmarks in each layer, from 1 to 16,384. Between distinct rows, the error falls at least with its root.
	Width int
	// Seed draws the landmarks.
	Seed    uint64
	Options ntkcore.Options
}

// Map is the features of one kernel. It comes from [Fit], and is safe for concurrent use.
type Map struct {
	fitted  *featuremap.Map
	options ntkcore.Options
}

// Fit takes the landmarks from the rows of x. For graphs and sequences, those come from package network.
func Fit(ctx context.Context, kernel ntkcore.Function, x mat.Matrix, config Config) (*Map, error) {
	rows, err := dataset.Of(x)
	if err != nil {
		return nil, err
	}
	fitted, err := featuremap.Fit(&ntkcore.Job{Context: ctx, Options: config.Options}, kernel, rows, config.Width, gaussian.Seed(config.Seed))
	if err != nil {
		return nil, err
	}
	return &Map{fitted, config.Options}, nil
}

// Transform returns the features of each row of x.
func (m *Map) Transform(ctx context.Context, x mat.Matrix) (blas32.General, error) {
	if m == nil || m.fitted == nil {
		return blas32.General{}, fault.Invalid("this Map does not come from Fit")
	}
	rows, err := dataset.Of(x)
	if err != nil {
		return blas32.General{}, err
	}
	width := m.fitted.Features()
	result := blas32.General{Rows: rows.Len(), Cols: width, Stride: width, Data: make([]float32, rows.Len()*width)}
	if err := m.fitted.InFloat32(&ntkcore.Job{Context: ctx, Options: m.options}, rows, result.Data); err != nil {
		return blas32.General{}, err
	}
	return result, nil
}
