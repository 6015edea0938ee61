package nearest

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
)

// scanner compares each query with every point. It ranks them by |z|²/2 - x·z.
type scanner struct {
	dotProduct  ntkcore.ReLU // of depth 0, which the core computes fast for dense and sparse rows
	points      ntkcore.Prepared
	halfSquares []float64
}

func newScanner(job *ntkcore.Job, points ntkcore.Data) (s *scanner, err error) {
	s = &scanner{halfSquares: job.Floats(points.Len())}
	if !points.IsSparse() {
		s.dotProduct.Origin = middle(job, points)
	}
	if s.points, err = s.dotProduct.Prepare(job, points); err != nil {
		return nil, err
	}
	if err := s.dotProduct.Norms(job, points, s.halfSquares); err != nil {
		return nil, err
	}
	floats.Mul(s.halfSquares, s.halfSquares)
	floats.Scale(0.5, s.halfSquares)
	return s, nil
}

// middle returns the medians of three points' coordinates. Measured from there, the
// ranks of points that lie far from the origin do not drown in rounding.
func middle(job *ntkcore.Job, points ntkcore.Data) []float64 {
	n, width := points.Len(), points.Features()
	three := points.Take(job, []int{0, n / 2, n - 1}).Dense(job)
	for k := range width {
		three[k] = median(three[k], three[width+k], three[2*width+k])
	}
	return three[:width]
}

func median(a, b, c float64) float64 { return max(min(a, b), min(max(a, b), c)) }

func (s *scanner) search(job *ntkcore.Job, queries ntkcore.Data, best shortlists) error {
	prepared, err := s.dotProduct.Prepare(job, queries)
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
