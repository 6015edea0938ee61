package trees

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// searched is the most outputs that count in the choice of a tree's splits.
const searched = 4

// moments holds a loss's slope and then its curvature in each searched output, for one row or summed over several.
type moments [2 * searched]float32

// style says how a tree grows.
type style struct {
	leaves       int
	leastRows    int     // in a leaf
	inputShare   float64 // that each node tries
	ridge        float32 // added to each curvature
	drawsTheEdge bool    // or else it takes the best
}

// node is a leaf or a split.
type node struct {
	input int32 // or isLeaf
	next  int32 // for a leaf, its number
	mask  uint64
}

const isLeaf = -1

// child returns next if the bit of a row's bin is set in the mask, and else the node after that.
func (n *node) child(bin uint8) int32 { return n.next + int32(^n.mask>>(bin%binCount)&1) }

// grower is one goroutine's room for growing trees.
type grower struct {
	binned
	style
	source  *rand.Rand
	outputs int       // that are searched
	moments []moments // of each row

	order    []int // of the inputs
	gathered []moments
	spare    []int32
}

func newGrower(b binned, s style, outputs int, source *rand.Rand) *grower {
	rows := len(b.bins[0])
	return &grower{
		binned: b, style: s, source: source, outputs: min(outputs, searched), order: source.Perm(len(b.inputs)),
		moments: make([]moments, rows), gathered: make([]moments, rows), spare: make([]int32, rows),
	}
}

// leaf is a node with its rows, and with its best split.
type leaf struct {
	position int
	rows     []int32
	split    node
	gain     float32
}

// grow splits the leaf that gains most, again and again. It reorders the rows, and returns those of each leaf.
func (g *grower) grow(rows []int32) (nodes []node, leafRows [][]int32) {
	nodes, leaves := make([]node, 1), []leaf{g.leafOf(0, rows)}
	for len(leaves) < g.leaves {
		best := 0
		for k := range leaves {
			if leaves[k].gain > leaves[best].gain {
				best = k
			}
		}
		parent, next := leaves[best], len(nodes)
		if !(parent.gain > 0) {
			break
		}
		parent.split.next = int32(next)
		nodes[parent.position] = parent.split
		nodes = append(nodes, node{}, node{})
		count := g.partition(parent.rows, parent.split)
		leaves[best] = g.leafOf(next, parent.rows[:count])
		leaves = append(leaves, g.leafOf(next+1, parent.rows[count:]))
	}
	for number, own := range leaves {
		nodes[own.position] = node{input: isLeaf, next: int32(number)}
		leafRows = append(leafRows, own.rows)
	}
	return nodes, leafRows
}

// partition moves the rows of a split's first child to the front, and counts them.
func (g *grower) partition(rows []int32, split node) (count int) {
	bins, others := g.bins[split.input], 0
	for _, row := range rows {
		isFirst := int(split.mask >> bins[row] & 1)
		rows[count], g.spare[others] = row, row
		count += isFirst
		others += 1 - isFirst
	}
	copy(rows[count:], g.spare[:others])
	return count
}

func (g *grower) leafOf(position int, rows []int32) leaf {
	best := leaf{position: position, rows: rows}
	if len(rows) < 2*g.leastRows {
		return best
	}
	var total sums
	for k, row := range rows {
		g.gathered[k] = g.moments[row]
		total.add(&sums{g.moments[row], 1}, g.outputs)
	}
	const leastGain = 1e-4
	floor := g.worth(&total)*(1+leastGain) + leastGain
	for k := range max(int(g.inputShare*float64(len(g.order))+0.5), min(2, len(g.order))) {
		drawn := k + g.source.IntN(len(g.order)-k)
		g.order[k], g.order[drawn] = g.order[drawn], g.order[k]
		if mask, worth := g.bestSplit(g.order[k], rows, &total); worth-floor > best.gain {
			best.split, best.gain = node{input: int32(g.order[k]), mask: mask}, worth-floor
		}
	}
	return best
}

// sums is those of some rows.
type sums struct {
	moments
	rows int32
}

func (s *sums) add(other *sums, outputs int) {
	for k := range 2 * outputs {
		s.moments[k] += other.moments[k]
	}
	s.rows += other.rows
}

// worth returns twice the loss that one Newton step saves for these rows.
func (g *grower) worth(s *sums) (worth float32) {
	for k := range g.outputs {
		worth += s.moments[2*k] * s.moments[2*k] / (s.moments[2*k+1] + g.ridge)
	}
	return worth
}

func (g *grower) count(histogram *[binCount]sums, input int, rows []int32) {
	bins, gathered := g.bins[input], g.gathered[:len(rows)]
	if g.outputs == 1 {
		for k, row := range rows {
			bin := &histogram[bins[row]%binCount]
			bin.moments[0] += gathered[k][0]
			bin.moments[1] += gathered[k][1]
			bin.rows++
		}
		return
	}
	for k, row := range rows {
		bin, own := &histogram[bins[row]%binCount], &gathered[k]
		for at := 0; at < len(own); at += 4 {
			bin.moments[at] += own[at]
			bin.moments[at+1] += own[at+1]
			bin.moments[at+2] += own[at+2]
			bin.moments[at+3] += own[at+3]
		}
		bin.rows++
	}
}

// bestSplit returns the mask of the bins up to some edge, and the worth of both sides. Levels are ordered by their slope in one output.
func (g *grower) bestSplit(input int, rows []int32, total *sums) (best uint64, most float32) {
	var histogram [binCount]sums
	var room [binCount]uint8
	g.count(&histogram, input, rows)
	filled, absent, isLevel := room[:0], ^uint64(0), g.inputs[input].Form == Level
	for bin := range g.counts[input] {
		if histogram[bin].rows > 0 {
			filled = append(filled, uint8(bin))
			absent &^= 1 << bin
		}
	}
	if len(filled) < 2 {
		return 0, 0
	}
	if isLevel {
		g.orderLevels(filled, &histogram, total)
	}
	first, last := 0, len(filled)-2
	if g.drawsTheEdge {
		first = g.source.IntN(len(filled) - 1)
		last = first
	}
	var below sums
	var mask uint64
	for k, bin := range filled[:last+1] {
		below.add(&histogram[bin], g.outputs)
		if mask |= 1 << bin; !isLevel { // the empty bins go to the nearer side
			mask = 1<<((bin+filled[k+1]+1)/2) - 1
		}
		if k < first || min(below.rows, total.rows-below.rows) < int32(g.leastRows) {
			continue
		}
		var above sums
		for at := range 2 * g.outputs {
			above.moments[at] = total.moments[at] - below.moments[at]
		}
		if worth := g.worth(&below) + g.worth(&above); worth > most {
			best, most = mask, worth
			if isLevel && 2*below.rows > total.rows { // other levels, such as new ones, go with most rows
				best |= absent
			}
		}
	}
	return best, most
}

// orderLevels sorts them by how far their slope lies from that of all, which a few rows cannot move far.
func (g *grower) orderLevels(levels []uint8, histogram *[binCount]sums, total *sums) {
	const priorRows = 20
	if g.drawsTheEdge {
		g.source.Shuffle(len(levels), func(a, b int) { levels[a], levels[b] = levels[b], levels[a] })
		return
	}
	at := 2 * g.source.IntN(g.outputs)
	var keys [binCount]float32
	for _, level := range levels {
		own := &histogram[level]
		keys[level] = (own.moments[at] - float32(own.rows)*total.moments[at]/float32(total.rows)) / float32(own.rows+priorRows)
	}
	slices.SortStableFunc(levels, func(a, b uint8) int { return cmp.Compare(keys[a], keys[b]) })
}
