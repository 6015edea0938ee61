package plan

import (
	"fmt"
	"math"
	"slices"

	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
)

// Solver names a way to condition a prior on observations.
type Solver string

// The solvers, and Auto for the most exact one that is quick enough and fits the budget.
const (
	Auto      Solver = "auto"
	Cholesky  Solver = "cholesky"
	Iterative Solver = "iterative"
	Neighbors Solver = "neighbors"
)

// Solvers lists them, the most exact first.
var Solvers = []Solver{Cholesky, Iterative, Neighbors}

// approximate says what each solver does not compute exactly.
var approximate = map[Solver]string{Iterative: "tuning and deviations", Neighbors: "predictions"}

// The ranks of the iterative solver's preconditioner.
const leastRank, mostRank = 50, 4000

// Size is what the memory of one process depends on.
type Size struct {
	GivenRows int
	Rows      int // after merging
	Features  int
	Width     int // the numbers that a row takes in memory
	Targets   int
}

// data returns the bytes for the copies of the rows and targets that any fit makes.
func (s Size) data() Budget { return Doubles(s.GivenRows*(4*s.Targets+8) + 2*s.Rows*s.Width) }

// work returns the bytes, beyond the data, without which a solver cannot tune and condition.
func (s Size) work(solver Solver) Budget {
	switch solver {
	case Cholesky: // tuning holds two half matrices, a whole one, and some bands of rows
		return Doubles(s.Rows * (2*s.Rows + 1000 + s.Width + 8*s.Targets))
	case Iterative:
		return s.work(Neighbors) + Doubles(s.Rows*(leastRank+10*s.Targets+40))
	}
	return Doubles(2*s.Rows*s.Width + min(5000*s.Rows, 8_000_000))
}

func (s Size) roundedMatrix() Budget { return Doubles((s.Rows + 256) * s.Rows / 4) }

// Rounds reports whether the iterative solver should keep the kernel's matrix in float32, given the Budget of a [Plan].
// That takes at most a third of it, and 6 GB.
func (s Size) Rounds(budget Budget) bool {
	return s.roundedMatrix() <= min((budget-s.work(Iterative))/3, 6e9)
}

// Rank returns the rank of the preconditioner.
func (s Size) Rank(budget Budget, rounds bool) int {
	// Setting up costs n·rank², and a pass n² times this, so the rank balances the two.
	entry := 25 + s.Width
	if rounds {
		entry, budget = 10, budget-s.roundedMatrix()
	}
	balanced := max(1.15*math.Sqrt(float64(s.Rows*entry)), 100) // so much costs next to nothing
	affordable := leastRank + max(budget-s.work(Iterative), 0)/Doubles(2*s.Rows)
	return int(min(balanced, float64(affordable), mostRank))
}

// Request is a fit of some processes of one size.
type Request struct {
	Size
	Solver    Solver
	Processes int
	// Matrices is how many kernel matrices are worth keeping: 0 unless the kernel is costly.
	Matrices int
}

// Plan says how to fit each process.
type Plan struct {
	Solver      Solver
	KeepsMatrix bool
	// Budget is what is left for one process, beside its data and any matrix.
	Budget Budget
}

// options returns the plans that are quick enough, the best first.
func (r Request) options() (options []Plan) {
	// Tuning and calibration from neighbours ask for up to 25 million entries, as many as this matrix has.
	const rowsWorthAMatrix = 7000
	isCostly := r.Matrices > 0
	switch {
	case r.Solver != Auto && isCostly && (r.Solver != Neighbors || r.Rows <= rowsWorthAMatrix):
		return []Plan{{Solver: r.Solver, KeepsMatrix: true}, {Solver: r.Solver}}
	case r.Solver != Auto:
		return []Plan{{Solver: r.Solver}}
	case isCostly:
		return []Plan{{Solver: Cholesky, KeepsMatrix: true}, {Solver: Iterative, KeepsMatrix: true}, {Solver: Neighbors}}
	}
	if r.Rows <= 10_000 {
		options = append(options, Plan{Solver: Cholesky})
	}
	// With many features, the nearest rows say little and are slow to find.
	if r.Rows <= 50_000 || r.Rows <= 200_000 && r.Features > 20 {
		options = append(options, Plan{Solver: Iterative})
	}
	return append(options, Plan{Solver: Neighbors})
}

// held returns the bytes for the data of all processes, and for any matrices.
func (r Request) held(option Plan) Budget {
	held := Budget(r.Processes) * r.data()
	if option.KeepsMatrix {
		held += Budget(r.Matrices) * Doubles(r.Rows*r.Rows)
	}
	return held
}

func (r Request) need(option Plan) Budget {
	return r.held(option) + Budget(r.Processes)*r.work(option.Solver)
}

// Choose returns the best plan within the budget, and warns if the budget has ruled out a better one.
func (b Budget) Choose(job *compute.Job, r Request) (Plan, error) {
	options := r.options()
	at := slices.IndexFunc(options, func(option Plan) bool { return r.need(option) <= b })
	if at < 0 {
		return Plan{}, b.refuse(r, options[len(options)-1])
	}
	best, chosen := options[0], options[at]
	switch {
	case best.KeepsMatrix && !chosen.KeepsMatrix:
		job.Warnf(compute.Inaccurate, "This kernel is costly, and a fit that keeps its matrix %s. "+
			"Using solver='%s' without the matrix, which computes entries more than once.", b.shortfall(r.need(options[at-1])), chosen.Solver)
	case chosen != best:
		job.Warnf(compute.Inaccurate, "solver='%s' %s. Using solver='%s', whose %s are approximate.",
			best.Solver, b.shortfall(r.need(best)), chosen.Solver, approximate[chosen.Solver])
	}
	chosen.Budget = (b - r.held(chosen)) / Budget(r.Processes)
	return chosen, nil
}

func (b Budget) refuse(r Request, smallest Plan) error {
	subject := fmt.Sprintf("solver='%s' on %s rows", smallest.Solver, fault.Count(r.Rows))
	if targets := r.Targets * r.Processes; targets > 1 {
		subject += fmt.Sprintf(" and %s targets", fault.Count(targets))
	}
	remedy := "Fit fewer rows"
	if r.Solver != Auto {
		remedy += ", let solver='auto' approximate if they are rows of numbers"
	}
	return fault.Memory("%s %s. %s, or allow more memory", subject, b.shortfall(r.need(smallest)), remedy)
}

// ForPrecomputed returns the plan of processes that share a given matrix, which the budget no longer covers.
func (b Budget) ForPrecomputed(r Request) (Plan, error) {
	exact := Plan{Solver: Cholesky}
	if need := r.need(exact); need > b {
		return Plan{}, fault.Memory("an exact fit to a precomputed matrix of %s rows, beside that matrix, %s. Fit fewer rows, or allow more memory",
			fault.Count(r.Rows), b.shortfall(need))
	}
	exact.Budget = (b - r.held(exact)) / Budget(r.Processes)
	return exact, nil
}
