package nearest

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/engine"
)

// scanner compares each query with every point. It ranks them by |z|²/2 - x·z.
type scanner struct {
	origin      []float64 // of dense points
	points      *engine.Rows
	halfSquares []float64
}

func newScanner(job *ntkcore.Job, points ntkcore.Data) (s *scanner, err error) {
	s = &scanner{halfSquares: job.Floats(points.Len())}
	if !points.IsSparse() {
		s.origin = middle(job, points)
	}
	if s.points, err = s.prepare(job, points); err != nil {
		return nil, err
	}
	floats.MulTo(s.halfSquares, s.points.Norms(), s.points.Norms())
	floats.Scale(0.5, s.halfSquares)
	return s, nil
}

func (s *scanner) prepare(job *ntkcore.Job, x ntkcore.Data) (*engine.Rows, error) {
	if x.IsSparse() {
		return engine.PrepareRows(job, x, 0)
	}
	centred := dataset.Computed(x.Len(), x.Features(), func(dst []float64, i int) {
		x.Expand(dst, i)
		floats.Sub(dst, s.origin)
	})
	return engine.PrepareRows(job, centred, 0)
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
	prepared, err := s.prepare(job, queries)
	if err != nil {
		return err
	}
	products, err := engine.DotProducts(prepared, s.points)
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
