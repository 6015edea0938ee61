// Package circuit differentiates the kernels of dense and recurrent networks in their rows, by going back through the layers.
//
// One row of X goes against a tile of Y's rows at a time, which lie in the lanes of a row of pairs.
package circuit

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/adjoint"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
	"fastntk/ntkcore/network/internal/duals"
)

// Term is an affine map of an earlier node.
type Term struct {
	From   int
	Affine simd.Affine
}

// Node is a sum of terms, and then any activation. Without terms it is an input: a dot product, with a tangent kernel of 0.
type Node struct {
	Terms []Term
	Dual  *duals.Dual
	// For each side: an input's group of columns, or the node of the side's own circuit that has an activation's variances.
	Sides [2]int
}

func (n Node) isInput() bool { return len(n.Terms) == 0 }

// Circuit lists nodes after those that they read.
type Circuit []Node

// rowsOfNodes gives each node a row of a pass, which it leaves to a later node after its last reader. So few rows serve, and stay in the cache.
func (c Circuit) rowsOfNodes() []int {
	lastReader := make([]int, len(c))
	for k, node := range c {
		for _, term := range node.Terms {
			lastReader[term.From] = k
		}
	}
	rows, count := make([]int, len(c)), 0
	var free []int
	for k, node := range c {
		if len(free) == 0 {
			free, count = append(free, count), count+1
		}
		rows[k], free = free[len(free)-1], free[:len(free)-1]
		for _, term := range node.Terms {
			if lastReader[term.From] == k {
				free, lastReader[term.From] = append(free, rows[term.From]), 0
			}
		}
	}
	return rows
}

// Side describes the rows of X or of Y.
type Side struct {
	Groups [][]int // of columns
	Own    Circuit // takes each row with itself
}

// Network is a kernel: the sum of the last nodes of some circuits.
type Network struct {
	Sides    [2]Side
	Circuits []Circuit
	IsNTK    bool
}

// Gradients sets dst to that of Σ weights[i][j]·k(x_i, y_j) in x, and returns the sum. With symmetric weights, y must be x.
func (n Network) Gradients(job *ntkcore.Job, x, y ntkcore.Data, weights adjoint.Weights, dst []float64) (float64, error) {
	be, err := compute.Backend(job.Options)
	if err != nil {
		return 0, err
	}
	job = job.Scope()
	defer job.Release()
	sides := [2]*rows{newRows(job, n.Sides[0], x)}
	if sides[1] = sides[0]; !weights.Symmetric {
		sides[1] = newRows(job, n.Sides[1], y)
	}
	if err := findVariances(job, be, slices.Compact(slices.Clone(sides[:]))); err != nil {
		return 0, err
	}
	sum := adjoint.Sum{Weights: weights, Width: sides[0].slopeWidth, Height: tile.Size, Span: weights.Span()}
	totals, err := sum.Run(job, func() adjoint.Member { return newCrossing(job, be, n, sides, weights).add })
	if err != nil {
		return 0, err
	}
	if err := sides[0].backThroughVariances(job, be, totals); err != nil {
		return 0, err
	}
	clear(dst)
	total := 0.0
	for i := range x.Len() {
		slopes := totals.Row(i, sum.Width)
		total += slopes[valueSlot]
		for g, columns := range n.Sides[0].Groups {
			for at, column := range columns {
				dst[i*x.Features()+column] += slopes[sides[0].groups[g].slot+at]
			}
		}
	}
	if !linalg.AllFinite(dst) {
		return 0, fault.Invalid("the kernel's gradient overflows; rescale the features or lower weight_std")
	}
	return total, nil
}
