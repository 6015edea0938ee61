package trees

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/linalg"
)

var forestStyle = style{leaves: 200, leastRows: 3, inputShare: 0.3, ridge: 0.01, drawsTheEdge: true}

const forestTrees = 24 // of each fold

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
