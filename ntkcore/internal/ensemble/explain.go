package ensemble

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/shapley"
)

// Outputs returns how many numbers the model predicts for a row: the mean, or each class's probability.
func (m *Model) Outputs() int { return max(len(m.Classes), 1) }

func (m *Model) outputsAt(job *ntkcore.Job, x linalg.Matrix) (linalg.Matrix, error) {
	outputs := linalg.New(job, x.Rows, m.Outputs())
	if len(m.Classes) == 0 {
		return outputs, m.Means(job, x, outputs.Data)
	}
	return outputs, m.Probabilities(job, x, outputs)
}

// Explain writes the Shapley values of encoded rows, each with those of one column after the other for all
// Outputs, and the mean outputs at some encoded background rows. Without any, training rows stand in for all.
func (m *Model) Explain(job *ntkcore.Job, x, background, values linalg.Matrix, base []float64) (err error) {
	outputs := m.Outputs()
	if err := cmp.Or(linalg.CheckShape("the values", values, x.Rows, len(m.Encoding.Sources)*outputs), fault.CheckSize("the base", base, outputs, 1)); err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	sources, features := m.Encoding.Used()
	if background.Rows == 0 {
		background, err = m.typicalRows(job, shapley.Backgrounds(len(sources)))
	} else {
		background, err = m.withFirstDonors(job, background)
	}
	if err != nil {
		return err
	}
	atBackground, err := m.outputsAt(job, background)
	if err != nil {
		return err
	}
	floats.ScaleTo(base, 1/float64(background.Rows), linalg.ColumnSums(atBackground))

	e := explainer{m, shapley.New(len(sources), background.Rows), sources, features, background}
	clear(values.Data)
	return job.InBlocks(x.Rows, rowsAtOnce, func(job *ntkcore.Job, first, end int) error {
		return e.explain(job, linalg.Rows(x, first, end), linalg.Rows(values, first, end))
	})
}

// rowsAtOnce is how many rows' mixtures are predicted together, which keeps the threads busy.
const rowsAtOnce = 32

// withFirstDonors returns encoded rows with any unknown cells taken from the nearest training row.
func (m *Model) withFirstDonors(job *ntkcore.Job, x linalg.Matrix) (linalg.Matrix, error) {
	c, err := m.complete(job, x)
	return linalg.TakeRows(job, c.x, c.starts[:x.Rows]), err
}

// explainer knows the design's columns by their sources and their features.
type explainer struct {
	*Model
	design     shapley.Design
	sources    []int
	features   [][]int
	background linalg.Matrix
}

// explain adds the values of some rows to dst. Where a row has unknown cells, the background rows take turns with its completions.
func (e explainer) explain(job *ntkcore.Job, x, dst linalg.Matrix) error {
	credit := func(row int, shares []shapley.Share, outputs []float64) {
		for _, share := range shares {
			floats.AddScaled(linalg.Row(dst, row)[e.sources[share.Column]*len(outputs):][:len(outputs)], share.Factor, outputs)
		}
	}
	whole, err := e.outputsAt(job, x)
	if err != nil {
		return err
	}
	for row := range x.Rows {
		credit(row, e.design.OfRow, linalg.Row(whole, row))
	}
	c, err := e.complete(job, x)
	if err != nil {
		return err
	}
	count := len(e.design.Mixtures)
	return job.InBlocks(x.Rows*count, compute.BlockRows(x.Cols), func(job *ntkcore.Job, first, end int) error {
		mixed := linalg.New(job, end-first, x.Cols)
		for at := first; at < end; at++ {
			row, mixture := at/count, e.design.Mixtures[at%count]
			completion := c.starts[row] + mixture.Background%(c.starts[row+1]-c.starts[row])
			e.mix(linalg.Row(mixed, at-first), mixture, linalg.Row(c.x, completion))
		}
		outputs, err := e.outputsAt(job, mixed)
		for at := first; at < end && err == nil; at++ {
			credit(at/count, e.design.Mixtures[at%count].Shares, linalg.Row(outputs, at-first))
		}
		return err
	})
}

func (e explainer) mix(dst []float64, mixture shapley.Mixture, row []float64) {
	copy(dst, linalg.Row(e.background, mixture.Background))
	for _, column := range mixture.Columns {
		for _, feature := range e.features[column] {
			dst[feature] = row[feature]
		}
	}
}

// typicalRows returns a few training rows whose mean in the kernel's space is near that of all.
// Each next one is the best to add, as in kernel herding (Chen, Welling and Smola, 2010). A row may repeat.
func (m *Model) typicalRows(job *ntkcore.Job, count int) (linalg.Matrix, error) {
	const mostCandidates = 1500
	x := m.firstRows(job, mostCandidates)
	shares := m.repeats(job)[:x.Rows]
	if x.Rows <= count && floats.Max(shares) == floats.Min(shares) {
		return x, nil
	}
	floats.Scale(1/floats.Sum(shares), shares)
	gram, err := m.Experts[0].Members[0].Prior.Gram(job, AsData(x))
	if err != nil {
		return linalg.Matrix{}, err
	}
	withAll, withChosen, chosen := job.Floats(x.Rows), job.Floats(x.Rows), make([]int, count)
	for i := range withAll {
		withAll[i] = floats.Dot(linalg.Row(gram, i), shares)
	}
	for k := range chosen {
		best := math.Inf(-1)
		for i := range x.Rows {
			if gain := float64(k+1)*withAll[i] - withChosen[i] - linalg.Row(gram, i)[i]/2; gain > best {
				chosen[k], best = i, gain
			}
		}
		floats.Add(withChosen, linalg.Row(gram, chosen[k]))
	}
	return linalg.TakeRows(job, x, chosen), nil
}

// repeats returns how often the fitted table had each of the model's rows, or 1 if that is not known.
func (m *Model) repeats(job *ntkcore.Job) []float64 {
	repeats := job.Floats(m.Rows.Len())
	for _, place := range m.Places {
		if place != Unused {
			repeats[place]++
		}
	}
	for place, count := range repeats {
		repeats[place] = max(count, 1)
	}
	return repeats
}
