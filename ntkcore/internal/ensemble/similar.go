package ensemble

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// Comparable returns the positions of the fitted table's rows that all targets have used, or an error unless there are count of them.
func (m *Model) Comparable(job *ntkcore.Job, count int) ([]int, error) {
	models := m.Each()
	if models[0].Places == nil {
		return nil, fault.Invalid("this model was fitted by an earlier release, which did not keep the positions of its rows; fit it again")
	}
	rows := linalg.Where(job, len(models[0].Places), func(row int) bool {
		return !slices.ContainsFunc(models, func(own *Model) bool { return own.Places[row] == Unused })
	})
	if count < 1 || count > len(rows) {
		return nil, fault.Invalid("the number of similar rows must be from 1 to %d, as many as were fitted, but is %d", len(rows), count)
	}
	return rows, nil
}

// SimilarRows writes, for each row of a table with the model's columns, the positions of the fitted table's most similar
// rows, and their similarities. Those are 1 less the squared distance in the kernels' space, over its mean
// between fitted rows. With several targets, it takes the mean of theirs.
func (m *Model) SimilarRows(job *ntkcore.Job, table []columns.Column, positions []int, similarities linalg.Matrix) error {
	job = job.Scope()
	defer job.Release()
	count := similarities.Cols
	candidates, err := m.Comparable(job, count)
	if err := cmp.Or(err, fault.CheckSize("the positions", positions, similarities.Rows, count)); err != nil {
		return err
	}
	var comparisons []comparison
	for _, own := range m.Each() {
		c, err := own.newComparison(job, table)
		if err != nil {
			return err
		}
		if err := linalg.CheckShape("the similarities", similarities, c.x.Rows, count); err != nil {
			return err
		}
		comparisons = append(comparisons, c)
	}
	return job.InBlocks(similarities.Rows, compute.BlockRows(len(candidates)), func(job *ntkcore.Job, first, end int) error {
		sums := linalg.New(job, end-first, len(candidates))
		for _, c := range comparisons {
			if err := c.addDistances(job, sums, first, candidates); err != nil {
				return err
			}
		}
		return job.ForEach(end-first, 1, func(i int) {
			distances := linalg.Row(sums, i)
			for k, at := range smallest(distances, count) {
				positions[(first+i)*count+k] = candidates[at]
				linalg.Row(similarities, first+i)[k] = 1 - distances[at]/float64(len(comparisons))
			}
		})
	})
}

// smallest returns the positions of the least values, in order. Of equal ones, the earlier comes first.
func smallest(values []float64, count int) (best []int) {
	trim := func() {
		slices.SortFunc(best, func(a, b int) int { return cmp.Or(cmp.Compare(values[a], values[b]), a-b) })
		best = best[:min(len(best), count)]
	}
	for at, value := range values {
		if len(best) < count || at < 2*count || value < values[best[count-1]] {
			best = append(best, at)
		}
		if len(best) == 2*count {
			trim()
		}
	}
	trim()
	return best
}

// comparison is some complete rows, and the training rows as each member of the first expert sees them.
type comparison struct {
	x      linalg.Matrix
	places []int
	spaces []space
}

type space struct {
	prior     gaussian.Prior
	rows      ntkcore.Prepared
	variances []float64
	unit      float64 // the mean squared distance between two rows
}

func (m *Model) newComparison(job *ntkcore.Job, table []columns.Column) (c comparison, err error) {
	if c.x, err = m.Encoding.Encode(job, table); err != nil {
		return c, err
	}
	if c.x, err = m.withFirstDonors(job, c.x); err != nil {
		return c, err
	}
	m.Encoding.ForgetGroups(c.x)
	c.places = m.Places
	training := AsData(m.firstRows(job, m.Rows.Len()))
	for _, member := range m.Experts[0].Members {
		s, err := newSpace(job, member.Prior, training)
		if err != nil {
			return c, err
		}
		c.spaces = append(c.spaces, s)
	}
	return c, nil
}

func newSpace(job *ntkcore.Job, prior gaussian.Prior, training ntkcore.Data) (s space, err error) {
	const sampleSize = 300
	s = space{prior: prior, variances: job.Floats(training.Len())}
	if s.rows, err = prior.Kernel.Prepare(job, training); err != nil {
		return s, err
	}
	gram, err := prior.Gram(job, training.Slice(0, min(training.Len(), sampleSize)))
	if err != nil {
		return s, err
	}
	s.unit = max(2*(linalg.Mean(linalg.Diagonal(gram))-linalg.Mean(gram.Data)), 1e-300)
	return s, prior.Variances(job, s.rows, s.variances)
}

// addDistances adds to dst the mean squared distances, in their units, of the rows from first on to some of the fitted table.
func (c comparison) addDistances(job *ntkcore.Job, dst linalg.Matrix, first int, candidates []int) error {
	x, own := AsData(linalg.Rows(c.x, first, first+dst.Rows)), job.Floats(dst.Rows)
	cross := linalg.New(job, dst.Rows, len(c.spaces[0].variances))
	for _, s := range c.spaces {
		rows, err := s.prior.Kernel.Prepare(job, x)
		if err != nil {
			return err
		}
		if err := cmp.Or(s.prior.Variances(job, rows, own), s.prior.Fill(job, rows, s.rows, cross)); err != nil {
			return err
		}
		for i := range dst.Rows {
			distances := floats.AddScaledTo(linalg.Row(cross, i), s.variances, -2, linalg.Row(cross, i))
			for k, row := range candidates {
				linalg.Row(dst, i)[k] += max(distances[c.places[row]]+own[i], 0) / s.unit / float64(len(c.spaces))
			}
		}
	}
	return nil
}
