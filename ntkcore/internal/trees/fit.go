package trees

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

const (
	foldCount = 4
	mostRows  = 100_000 // that the trees are fitted to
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
			own = &t.nodes[own.child(f.bins[own.input][row])]
		}
		for class, value := range t.values[int(own.next)*dst.Cols:][:dst.Cols] {
			dst.Data[int(row)*dst.Cols+class] += value
		}
	}
}
