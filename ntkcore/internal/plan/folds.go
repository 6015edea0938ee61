package plan

import (
	"slices"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
)

const (
	// Beyond so many rows, half of them teach a kernel about as much as two thirds would.
	mostInThreeFolds = 2800
	// BlockRows is the most rows of a table that count together while its kernel is learned.
	BlockRows   = 700
	mostLearned = 3 * BlockRows
	mostExact   = 10_000
	// Beyond that, each kernel is solved on a part of the rows, and all are tested on the same ones.
	mostInAPart   = 8000
	fewestInAPart = 500
	mostHeldOut   = 5000
)

// Fold holds positions among a table's distinct rows, which come in random order.
type Fold struct {
	Learned []int // the rows that its kernel is learned on
	Solved  []int // the rows that the kernel is conditioned on
	// HeldOut is how many of those it is tested on. They come last, which makes their leave-one-out values cheap.
	HeldOut int
	// Outside holds further rows that it alone is tested on.
	Outside []int
}

// Folds either hold out all rows between them, or else solve on parts of the rows and test some others.
type Folds struct {
	All      []Fold
	AreExact bool   // whether each kernel is solved on all rows
	tested   []bool // by place
}

// Tests reports whether the row at this place gets an out-of-fold prediction.
func (f Folds) Tests(place int) bool { return f.tested[place] }

// Brief returns the first of exact folds alone, learned on one block. That is enough for a trial.
func (f Folds) Brief() Folds {
	if !f.AreExact {
		return f
	}
	fold, tested := f.All[0], make([]bool, len(f.tested))
	fold.Learned = fold.Learned[:min(len(fold.Learned), BlockRows)]
	for _, row := range fold.Solved[len(fold.Solved)-fold.HeldOut:] {
		tested[row] = true
	}
	return Folds{[]Fold{fold}, true, tested}
}

// Table is what the memory of a table's fit depends on.
type Table struct {
	GivenRows   int
	Rows        int // distinct ones
	Features    int
	Coordinates int // at least as many as the kernel has
	Targets     int
	Threads     int
	// Groups, unless nil, has one for each distinct row, numbered in the order in which they appear. A fold holds out whole ones.
	Groups []int
}

func (t Table) foldCount() int {
	if t.Rows > mostInThreeFolds {
		return 2
	}
	return 3
}

// need returns the bytes for a fit that solves on this many rows at a time.
func (t Table) need(solved int) Budget {
	perRow := 4*t.Features + 3*t.Coordinates + 30*t.Targets + 40
	block := min(t.Rows, BlockRows) + 16
	foldCount := t.foldCount()
	learning := min(t.Threads, 2*foldCount) * block * (2*block + 4*(t.Features+t.Coordinates+t.Targets) + 200)
	solving := solved * (solved + solved/(foldCount*foldCount) + 3*(t.Features+t.Coordinates))
	neighbors := min(2_000_000, 5000*t.Rows)
	return Doubles(t.GivenRows*perRow + max(learning, solving, neighbors))
}

// FoldsFor solves on all rows if that is quick and fits the budget, or else on parts of them.
func (b Budget) FoldsFor(job *compute.Job, t Table) (Folds, error) {
	if t.Rows <= mostExact && t.need(t.Rows) <= b {
		return t.crossFitted(), nil
	}
	unseen := min(t.Rows/5, mostHeldOut)
	wanted := min(t.Rows-unseen, mostInAPart)
	affordable := b.mostRows(wanted, t.need)
	if affordable < fewestInAPart {
		return Folds{}, fault.Memory("a table of %s rows, %s features and %s classes or targets %s. Fit fewer rows or columns, or allow more memory",
			fault.Count(t.Rows), fault.Count(t.Features), fault.Count(t.Targets), b.shortfall(t.need(min(t.Rows, fewestInAPart))))
	}
	if t.Rows <= mostExact {
		wanted = t.Rows
	}
	if affordable < wanted {
		job.Warnf(compute.Inaccurate, "Solving on %s rows at a time %s. Using %s at a time, and each row's neighbours, which is approximate.",
			fault.Count(wanted), b.shortfall(t.need(wanted)), fault.Count(affordable))
	}
	if t.Groups != nil {
		return t.groupsInParts(affordable), nil
	}
	return t.inParts(unseen, affordable), nil
}

// rotated returns up to count positions below n, which start at another place for each fold.
func (t Table) rotated(n, fold, count int) []int {
	first := (fold*n + t.foldCount() - 1) / t.foldCount()
	positions := make([]int, min(count, n))
	for k := range positions {
		positions[k] = (first + k) % n
	}
	return positions
}

// split returns the rows of one fold, all others, and those of the others that its kernel is learned on.
func (t Table) split(fold int) (own, rest, learned []int) {
	for row := range t.Rows {
		group := row
		if t.Groups != nil {
			group = t.Groups[row]
		}
		if group%t.foldCount() == fold {
			own = append(own, row)
		} else {
			rest = append(rest, row)
		}
	}
	learned = t.rotated(len(rest), fold, mostLearned)
	for k, at := range learned {
		learned[k] = rest[at]
	}
	return own, rest, learned
}

func (t Table) crossFitted() Folds {
	folds := Folds{AreExact: true, tested: slices.Repeat([]bool{true}, t.Rows)}
	for fold := range t.foldCount() {
		if own, rest, learned := t.split(fold); len(own) > 0 {
			folds.All = append(folds.All, Fold{Learned: learned, Solved: append(rest, own...), HeldOut: len(own)})
		}
	}
	return folds
}

// groupsInParts solves each kernel outside its fold, so that every group is tested, however few they are.
func (t Table) groupsInParts(part int) Folds {
	folds := Folds{tested: make([]bool, t.Rows)}
	for fold := range t.foldCount() {
		own, rest, learned := t.split(fold)
		if len(own) == 0 {
			continue
		}
		own = own[:min(len(own), mostHeldOut/t.foldCount())]
		for _, row := range own {
			folds.tested[row] = true
		}
		folds.All = append(folds.All, Fold{Learned: learned, Solved: rest[:min(len(rest), part)], Outside: own})
	}
	return folds
}

func (t Table) inParts(unseen, part int) Folds {
	folds := Folds{tested: make([]bool, t.Rows)}
	for row := range unseen {
		folds.tested[row] = true
	}
	for fold := range t.foldCount() {
		rows := t.rotated(t.Rows-unseen, fold, max(part, mostLearned))
		for k := range rows {
			rows[k] += unseen
		}
		folds.All = append(folds.All, Fold{Learned: rows[:min(len(rows), mostLearned)], Solved: rows[:part]})
	}
	return folds
}
