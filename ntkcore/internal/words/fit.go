package words

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

const (
	mostTopics = 16
	foldCount  = 10
	ridge      = 1.0 // for unit vectors, and a weight of 1 for the typical text
)

// Corpus is some observations of distinct texts.
type Corpus struct {
	Texts []string
	// Each observation has a position among the texts, standardised targets and a weight.
	gaussian.Originals
	// Groups, unless nil, numbers the sets of observations that must not predict each other.
	Groups []int
}

func (c Corpus) foldOf(observation int) int {
	if c.Groups != nil {
		return c.Groups[observation] % foldCount
	}
	return c.Places[observation] % foldCount
}

// Fit returns the projection of texts that [AreShared], in memory from lasting, and the numbers of each observation.
// Their scores come from the other folds, so they are no better than those of a new text.
func Fit(lasting, job *ntkcore.Job, corpus Corpus) (*Projection, linalg.Matrix, error) {
	sample := sampleOf(corpus.Texts)
	counts := sharedTerms(sample)
	p := &Projection{Terms: mostFrequent(counts)}
	p.Rarities = lasting.Floats(len(p.Terms))
	for k, term := range p.Terms {
		p.Rarities[k] = 1 + math.Log(float64(1+len(sample))/float64(1+counts[term]))
	}
	scope := job.Scope()
	defer scope.Release()
	v, err := p.vectorsOf(scope, corpus.Texts)
	if err != nil {
		return nil, linalg.Matrix{}, err
	}
	topics, err := v.topics(scope)
	if err != nil {
		return nil, linalg.Matrix{}, err
	}
	targets := corpus.Y.Cols
	p.Basis = linalg.New(lasting, len(p.Terms), targets+topics.Cols)
	linalg.Assign(linalg.Block(p.Basis, 0, targets, topics.Rows, topics.Cols), topics)
	byText := linalg.New(scope, len(corpus.Texts), p.Basis.Cols)
	v.times(byText, p.Basis)
	numbers := linalg.TakeRows(job, byText, corpus.Places)

	slopes, scores, err := v.regress(scope, corpus)
	if err != nil {
		return nil, linalg.Matrix{}, err
	}
	for term := range slopes.Rows {
		for k, slope := range linalg.Row(slopes, term) {
			linalg.Row(p.Basis, term)[k%targets] += slope / foldCount
		}
	}
	for i, place := range corpus.Places {
		copy(linalg.Row(numbers, i)[:targets], linalg.Row(scores, place)[corpus.foldOf(i)*targets:])
	}
	round(numbers)
	return p, numbers, nil
}

// topics returns the first right singular vectors, by subspace iteration.
func (v vectors) topics(job *ntkcore.Job) (linalg.Matrix, error) {
	const rounds, spare = 6, 8
	basis, source := linalg.New(job, len(v.rarities), mostTopics+spare), gaussian.Seed(0).Source()
	for at := range basis.Data {
		basis.Data[at] = source.NormFloat64()
	}
	for range rounds {
		if err := job.Context.Err(); err != nil {
			return linalg.Matrix{}, err
		}
		byText := linalg.New(job, len(v.terms), basis.Cols)
		v.times(byText, basis)
		v.transposedTimes(basis, byText)
		var err error
		if basis, err = orthonormal(job, basis); err != nil {
			return linalg.Matrix{}, err
		}
	}
	return linalg.Block(basis, 0, 0, basis.Rows, min(basis.Cols, mostTopics)), nil
}

// orthonormal returns the left singular vectors that stand out from rounding, the largest first.
func orthonormal(job *ntkcore.Job, m linalg.Matrix) (linalg.Matrix, error) {
	squares := linalg.New(job, m.Cols, m.Cols)
	linalg.AddSquare(squares, 1, blas.Trans, m)
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(m.Cols, squares.Data), true) {
		return linalg.Matrix{}, fault.Invalid("the topics of a text column do not converge; drop the column")
	}
	var directions mat.Dense
	eigen.VectorsTo(&directions)
	values := eigen.Values(nil)
	last := len(values) - 1
	count := floats.Count(func(value float64) bool { return value > 1e-10*values[last] }, values)
	rotation, result := linalg.New(job, m.Cols, count), linalg.New(job, m.Rows, count)
	for i := range m.Cols {
		for k := range count {
			linalg.Row(rotation, i)[k] = directions.At(i, last-k) / math.Sqrt(values[last-k])
		}
	}
	linalg.AddProduct(result, 1, blas.NoTrans, m, blas.NoTrans, rotation)
	return result, nil
}

// regress returns the slopes of ridge regressions, and their scores at each text. There is a column
// for each fold and then each target, which the other folds' observations determine.
func (v vectors) regress(job *ntkcore.Job, corpus Corpus) (slopes, scores linalg.Matrix, err error) {
	const steps = 30
	weights, scores := corpus.totals(job)
	slopes = linalg.New(job, len(v.rarities), scores.Cols)
	residual, product := linalg.Copy(job, slopes), linalg.Copy(job, slopes)
	v.transposedTimes(residual, scores)
	direction, squares := linalg.Copy(job, residual), linalg.ColumnProducts(residual, residual)
	for range steps { // of conjugate gradients
		if err := job.Context.Err(); err != nil {
			return slopes, scores, err
		}
		v.times(scores, direction)
		floats.Mul(scores.Data, weights.Data)
		v.transposedTimes(product, scores)
		floats.AddScaled(product.Data, ridge, direction.Data)
		lengths := ratios(squares, linalg.ColumnProducts(direction, product))
		for at := range slopes.Data {
			slopes.Data[at] += lengths[at%slopes.Cols] * direction.Data[at]
			residual.Data[at] -= lengths[at%slopes.Cols] * product.Data[at]
		}
		earlier := squares
		squares = linalg.ColumnProducts(residual, residual)
		kept := ratios(squares, earlier)
		for at := range direction.Data {
			direction.Data[at] = residual.Data[at] + kept[at%slopes.Cols]*direction.Data[at]
		}
	}
	v.times(scores, slopes)
	return slopes, scores, nil
}

// totals returns each text's weight, and its weighted sum of targets, in the columns of regress.
func (c Corpus) totals(job *ntkcore.Job) (weights, sums linalg.Matrix) {
	weights = linalg.New(job, len(c.Texts), foldCount*c.Y.Cols)
	sums = linalg.Copy(job, weights)
	unit := floats.Sum(c.Weights) / float64(len(c.Texts))
	for i, place := range c.Places {
		for k := range weights.Cols {
			if k/c.Y.Cols != c.foldOf(i) {
				linalg.Row(weights, place)[k] += c.Weights[i] / unit
				linalg.Row(sums, place)[k] += c.Weights[i] / unit * linalg.Row(c.Y, i)[k%c.Y.Cols]
			}
		}
	}
	return weights, sums
}

// ratios divides each pair, and gives 0 where the divisor has vanished.
func ratios(above, below []float64) []float64 {
	quotients := make([]float64, len(above))
	for k := range quotients {
		if below[k] > 1e-200 {
			quotients[k] = above[k] / below[k]
		}
	}
	return quotients
}
