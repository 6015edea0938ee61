package trees

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

var (
	boostedStyle = style{leaves: 12, leastRows: 5, inputShare: 0.3, ridge: 3}
	forestStyle  = style{leaves: 200, leastRows: 3, inputShare: 0.3, ridge: 0.01, drawsTheEdge: true}
)

const (
	foldCount = 4
	rowShare  = 0.8 // that each boosted tree sees
	rate      = 0.08
	// Boosting goes on in rounds of so many trees, until some in a row have not lowered the loss out of fold.
	treesPerRound, mostRounds, patience = 10, 40, 3
	forestTrees                         = 24      // of each fold
	mostRows                            = 100_000 // that the trees are fitted to
)

// Table is some encoded rows in random order, with their classes.
type Table struct {
	X       linalg.Matrix
	Numeric int // how many of the features are; the others are levels
	Ignored int // a feature, or -1
	// Shares has a column for each class, or only for the second of two.
	Shares  linalg.Matrix
	Weights []float64 // typically 1
	Groups  []int     // numbered in the order in which they appear; a fold holds out whole ones
	Seed    uint64
}

// Fit returns the mean of the trees of several folds, and its Scores at each row by the fold that has held it out.
func Fit(job *ntkcore.Job, t Table) (*Model, Scores, error) {
	inputs, err := inputsFor(job, t.X, t.Numeric, t.Ignored)
	if err != nil {
		return nil, Scores{}, err
	}
	b, err := binAll(job, inputs, t.X)
	if err != nil {
		return nil, Scores{}, err
	}
	var folds []*fold
	for k := range foldCount {
		if own := newFold(job, t, b, k); len(own.heldOut) > 0 && len(own.training) > 0 {
			folds = append(folds, own)
		}
	}
	outputs := t.Shares.Cols
	m, scores := &Model{inputs: inputs, boosted: sum{outputs: outputs}, forest: sum{outputs: outputs}}, newScores(job, t.X.Rows, outputs)
	rounds, err := boost(job, folds, scores.Logits)
	if err != nil {
		return nil, Scores{}, err
	}
	if err := job.ForEach(len(folds), 1, func(k int) { folds[k].plant(scores.Shares) }); err != nil {
		return nil, Scores{}, err
	}
	for _, own := range folds {
		addMean(&m.boosted, own.boosted[:1+rounds*treesPerRound], len(folds))
		addMean(&m.forest, own.forest, len(folds))
	}
	return m, scores, nil
}

// tree is its nodes, and its values leaf by leaf.
type tree struct {
	nodes  []node
	values []float64
}

func addMean(dst *sum, trees []tree, folds int) {
	for _, own := range trees {
		floats.Scale(1/float64(folds), own.values)
		dst.add(own.nodes, own.values)
	}
}

// boost returns the best number of rounds, and writes the logits out of fold after those.
func boost(job *ntkcore.Job, folds []*fold, outOfFold linalg.Matrix) (best int, err error) {
	least := math.Inf(1)
	for round := 0; round <= min(best+patience, mostRounds); round++ {
		job.Report(ntkcore.Progress{Stage: "Boosting", Unit: "trees", Done: round * treesPerRound})
		losses := make([]float64, len(folds))
		err := job.ForEach(len(folds), 1, func(k int) {
			for len(folds[k].boosted) <= round*treesPerRound {
				folds[k].addBoosted()
			}
			losses[k] = folds[k].heldOutLoss()
		})
		if err != nil {
			return 0, err
		}
		if loss := floats.Sum(losses); loss < least {
			best, least = round, loss
			for _, own := range folds {
				for _, row := range own.heldOut {
					copy(linalg.Row(outOfFold, int(row)), linalg.Row(own.logits, int(row)))
				}
			}
		}
	}
	return best, nil
}

// fold is the trees that are grown without some of the rows.
type fold struct {
	Table
	*grower
	training, heldOut []int32
	boosted, forest   []tree

	logits             linalg.Matrix // of the boosted trees so far, at all rows
	slopes, curvatures linalg.Matrix // of each row's loss
}

func newFold(job *ntkcore.Job, t Table, b binned, number int) *fold {
	room := func() linalg.Matrix { return linalg.New(job, t.X.Rows, t.Shares.Cols) }
	source := rand.New(rand.NewPCG(t.Seed, uint64(number)))
	f := &fold{Table: t, grower: newGrower(b, boostedStyle, t.Shares.Cols, source), logits: room(), slopes: room(), curvatures: room()}
	for row, group := range t.Groups {
		if group%foldCount == number {
			f.heldOut = append(f.heldOut, int32(row))
		} else if row < mostRows {
			f.training = append(f.training, int32(row))
		}
	}
	return f
}

// probabilities writes those of a row's logits. One logit is that of the second class over the first.
func probabilities(dst, logits []float64) {
	if len(logits) == 1 {
		dst[0] = 1 / (1 + math.Exp(-logits[0]))
		return
	}
	largest := floats.Max(logits)
	for class, logit := range logits {
		dst[class] = math.Exp(logit - largest)
	}
	floats.Scale(1/floats.Sum(dst), dst)
}

func (f *fold) heldOutLoss() (loss float64) {
	const least = 1e-12
	chances := make([]float64, f.Shares.Cols)
	for _, row := range f.heldOut {
		probabilities(chances, linalg.Row(f.logits, int(row)))
		shares := linalg.Row(f.Shares, int(row))
		for class, share := range shares {
			if share > 0 {
				loss -= f.Weights[row] * share * math.Log(chances[class]+least)
			}
		}
		if len(shares) == 1 {
			loss -= f.Weights[row] * (1 - shares[0]) * math.Log(1-chances[0]+least)
		}
	}
	return loss
}

// frequencies returns a tree of one leaf, with the logits of the classes' frequencies.
func (f *fold) frequencies() tree {
	counts, total := make([]float64, f.Shares.Cols), 0.0
	for _, row := range f.training {
		floats.AddScaled(counts, f.Weights[row], linalg.Row(f.Shares, int(row)))
		total += f.Weights[row]
	}
	rest := max(total-floats.Sum(counts), 0)
	if len(counts) > 1 {
		rest = total
	}
	for class, count := range counts {
		counts[class] = math.Log((count + 0.5) / (rest + 0.5))
	}
	return tree{[]node{{input: isLeaf}}, counts}
}

func (f *fold) addBoosted() {
	var next tree
	if len(f.boosted) == 0 {
		next = f.frequencies()
	} else {
		rows := make([]int32, 0, len(f.training))
		for _, row := range f.training {
			if f.source.Float64() < rowShare {
				rows = append(rows, row)
				f.differentiate(int(row))
			}
		}
		next = f.step(rows, rate)
	}
	f.boosted = append(f.boosted, next)
	f.addValues(f.logits, next, f.training)
	f.addValues(f.logits, next, f.heldOut)
}

func (f *fold) differentiate(row int) {
	slopes, curvatures := linalg.Row(f.slopes, row), linalg.Row(f.curvatures, row)
	probabilities(slopes, linalg.Row(f.logits, row))
	for class, chance := range slopes {
		slopes[class] = f.Weights[row] * (chance - linalg.Row(f.Shares, row)[class])
		curvatures[class] = f.Weights[row] * chance * (1 - chance)
	}
}

// step grows a tree for a few of the classes, and gives each leaf a factor times Newton's step in all.
func (f *fold) step(rows []int32, factor float64) tree {
	classes := f.source.Perm(f.Shares.Cols)[:f.outputs]
	for _, row := range rows {
		for k, class := range classes {
			f.moments[row][2*k] = float32(linalg.Row(f.slopes, int(row))[class])
			f.moments[row][2*k+1] = float32(linalg.Row(f.curvatures, int(row))[class])
		}
	}
	nodes, leaves := f.grow(rows)
	values, curvatures := linalg.Shaped(len(leaves), f.Shares.Cols, make([]float64, len(leaves)*f.Shares.Cols)), make([]float64, f.Shares.Cols)
	for number, own := range leaves {
		slopes := linalg.Row(values, number)
		for class := range slopes {
			curvatures[class] = float64(f.ridge)
		}
		for _, row := range own {
			for class, slope := range linalg.Row(f.slopes, int(row)) {
				slopes[class] -= factor * slope
				curvatures[class] += linalg.Row(f.curvatures, int(row))[class]
			}
		}
		floats.Div(slopes, curvatures)
	}
	return tree{nodes, values.Data}
}

// addValues adds a tree's values at some rows to theirs in dst.
func (f *fold) addValues(dst linalg.Matrix, t tree, rows []int32) {
	for _, row := range rows {
		own := &t.nodes[0]
		for own.input != isLeaf {
			own = &t.nodes[own.next+int32(^own.mask>>(f.bins[own.input][row]%binCount)&1)]
		}
		for class, value := range t.values[int(own.next)*dst.Cols:][:dst.Cols] {
			dst.Data[int(row)*dst.Cols+class] += value
		}
	}
}

// plant grows the forest on the squared errors of the shares, and writes its mean at the held-out rows.
func (f *fold) plant(outOfFold linalg.Matrix) {
	f.style = forestStyle
	for _, row := range f.training {
		floats.ScaleTo(linalg.Row(f.slopes, int(row)), -f.Weights[row], linalg.Row(f.Shares, int(row)))
		for class := range f.Shares.Cols {
			linalg.Row(f.curvatures, int(row))[class] = f.Weights[row]
		}
	}
	for range forestTrees {
		next := f.step(append([]int32(nil), f.training...), 1.0/forestTrees)
		f.forest = append(f.forest, next)
		f.addValues(outOfFold, next, f.heldOut)
	}
}
