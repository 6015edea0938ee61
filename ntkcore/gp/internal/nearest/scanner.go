package nearest

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
)

// dotProduct is the kernel x·z, which the core computes fast for dense and sparse rows.
var dotProduct = ntkcore.ReLU{Depth: 0, Bias: 0}

// scanner compares each query with every point. It ranks them by |z|²/2 - x·z.
type scanner struct {
	points      ntkcore.Prepared
	halfSquares []float64
}

func newScanner(job *ntkcore.Job, points ntkcore.Data) (*scanner, error) {
	prepared, err := dotProduct.Prepare(job, points)
	if err != nil {
		return nil, err
	}
	halfSquares := job.Floats(points.Len())
	scratch := points.Scratch()
	for i := range halfSquares {
		values, _ := points.Row(i, scratch)
		halfSquares[i] = floats.Dot(values, values) / 2
	}
	return &scanner{prepared, halfSquares}, nil
}

func (s *scanner) search(job *ntkcore.Job, queries ntkcore.Data, best shortlists) error {
	prepared, err := dotProduct.Prepare(job, queries)
	if err != nil {
		return err
	}
	products, err := prepared.Against(job, s.points)
	if err != nil {
		return err
	}
	return products.Scan(job.Context, job.Options, func(t ntkcore.Tile) {
		halfSquares := s.halfSquares[t.J:][:t.Columns]
		for i := range t.Rows {
			list := best.of(t.I + i)
			limit := list.limit()
			for j, product := range t.Row(0, i) {
				if rank := halfSquares[j] - product; rank <= limit {
					list.offer(rank, t.J+j)
					limit = list.limit()
				}
			}
		}
	})
}
