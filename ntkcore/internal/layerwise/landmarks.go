package layerwise

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// sampleRows is enough for each landmark to be a mean, as long as that is cheap.
func (a *Activation) sampleRows() int { return max(min(20*a.Width, 10_000), 2*a.Width) }

// fit starts from distinct places of the sample, and moves those by k-means if they are too few for all.
func (a *Activation) fit(job *ntkcore.Job, p *pass, sample [2]sheet) error {
	const rounds = 3
	if err := a.checkSample(sample[covariance]); err != nil {
		return err
	}
	distinct := a.distinctRows(p, sample)
	chosen := distinct[:min(len(distinct), a.Width)]
	for stream, own := range sample {
		a.landmarks[stream] = linalg.New(job, len(chosen), own.columns)
		for j, i := range chosen {
			widen(linalg.Row(a.landmarks[stream], j), own.row(i))
		}
	}
	a.normalize(nil)
	for round := 0; round < rounds && len(distinct) > a.Width; round++ {
		if err := a.recentre(p, sample); err != nil {
			return err
		}
	}
	return nil
}

func (a *Activation) checkSample(sample sheet) error {
	largest := 0.0
	for i := range sample.rows {
		largest = max(largest, sample.squaredNorm(i))
	}
	return a.checkRange(largest)
}

// distinctRows returns one of each set of places that the activation cannot tell apart beyond
// rounding, in a random order. It compares their projections on a random direction.
func (a *Activation) distinctRows(p *pass, sample [2]sheet) []int {
	const rounding = 2e-6
	source, keys := p.sample.source, make([]float64, sample[covariance].rows)
	for _, own := range sample {
		direction := p.job.Floats(own.columns)
		for k := range direction {
			direction[k] = source.NormFloat64()
		}
		for i := range keys {
			for k, value := range own.row(i) {
				keys[i] += direction[k] * float64(value)
			}
		}
	}
	var rows []int
	largest := 0.0
	for i := range keys {
		norm := math.Sqrt(sample[covariance].squaredNorm(i))
		if a.isHomogeneous() {
			if norm == 0 {
				continue
			}
			keys[i], norm = keys[i]/norm, 1
		}
		rows, largest = append(rows, i), max(largest, norm)
	}
	if len(rows) == 0 {
		return []int{0}
	}
	slices.SortStableFunc(rows, func(i, j int) int { return cmp.Compare(keys[i], keys[j]) })
	rows = slices.CompactFunc(rows, func(i, j int) bool { return math.Abs(keys[i]-keys[j]) <= rounding*largest })
	slices.Sort(rows)
	source.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows
}

// normalize gives each landmark the variance 1 if the activation allows that. Otherwise it divides it by any count.
func (a *Activation) normalize(counts []float64) {
	for j := range a.count() {
		size := 1.0
		if a.isHomogeneous() {
			size = cmp.Or(floats.Norm(linalg.Row(a.landmarks[covariance], j), 2), 1)
		} else if counts != nil {
			size = counts[j]
		}
		for _, own := range a.landmarks {
			floats.Scale(1/size, linalg.Row(own, j))
		}
	}
}

// recentre moves each landmark to the mean of the places that are nearest to it, if there are any.
func (a *Activation) recentre(p *pass, sample [2]sheet) error {
	owners, err := a.nearestLandmarks(p, sample[covariance])
	if err != nil {
		return err
	}
	counts := make([]float64, a.count())
	for i, j := range owners {
		if a.isHomogeneous() && sample[covariance].squaredNorm(i) == 0 {
			continue
		}
		for stream, own := range sample {
			sums := linalg.Row(a.landmarks[stream], j)
			if counts[j] == 0 {
				clear(sums)
			}
			for k, value := range own.row(i) {
				sums[k] += float64(value)
			}
		}
		counts[j]++
	}
	for j, count := range counts {
		counts[j] = max(count, 1)
	}
	a.normalize(counts)
	return nil
}

func (a *Activation) nearestLandmarks(p *pass, sample sheet) ([]int, error) {
	job := p.job.Scope()
	defer job.Release()
	landmarks := a.landmarks[covariance]
	panels, products := panelsOf(job, landmarks), newSheet(job, sample.rows, landmarks.Rows)
	halves, owners := make([]float32, landmarks.Rows), make([]int, sample.rows)
	for j := range halves {
		if !a.isHomogeneous() {
			halves[j] = float32(floats.Dot(linalg.Row(landmarks, j), linalg.Row(landmarks, j)) / 2)
		}
	}
	return owners, p.inBands(sample.rows, func(first, end int) {
		p.multiply(products, sample, panels, first, end)
		for i := first; i < end; i++ {
			best := float32(math.Inf(-1))
			for j, product := range products.row(i) {
				if product-halves[j] > best {
					best, owners[i] = product-halves[j], j
				}
			}
		}
	})
}
