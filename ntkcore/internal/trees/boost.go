package trees

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/linalg"
)

var boostedStyle = style{leaves: 12, leastRows: 5, inputShare: 0.3, ridge: 3}

const (
	rowShare = 0.8 // that each tree sees
	rate     = 0.08
	// Boosting goes on in rounds of so many trees, until some in a row have not lowered the loss out of fold.
	treesPerRound, mostRounds, patience = 10, 40, 3
)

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

// probabilities writes those of a row's logits. One logit is that of the second class over the first.
func probabilities(dst, logits []float64) {
	if len(logits) == 1 {
		dst[0] = 1 / (1 + math.Exp(-logits[0]))
		return
	}
	copy(dst, logits)
	calibration.ToProbabilities(dst)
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
