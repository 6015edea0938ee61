package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/testkit"
)

func choose(t *testing.T, budget Budget, request Request) (Plan, string, error) {
	var warnings []ntkcore.Warning
	plan, err := budget.Choose(compute.JobFor(t.Context(), ntkcore.Options{}, nil, &warnings), request)
	return plan, fmt.Sprint(warnings), err
}

func TestAutoFollowsSizeAndDimension(t *testing.T) {
	for _, c := range []struct {
		rows, features int
		want           Solver
	}{{8000, 8, Cholesky}, {40_000, 8, Iterative}, {100_000, 8, Neighbors}, {100_000, 784, Iterative}} {
		size := Size{GivenRows: c.rows, Rows: c.rows, Features: c.features, Width: c.features, Targets: 1}
		plan, warnings, err := choose(t, 1e11, Request{Size: size, Solver: Auto, Processes: 1})
		if plan.Solver != c.want || warnings != "[]" || err != nil {
			t.Errorf("%d × %d: %s, warnings %s, error %v", c.rows, c.features, plan.Solver, warnings, err)
		}
	}
}

func TestACostlyKernelKeepsItsMatrixWhileMemoryAllows(t *testing.T) {
	size := Size{GivenRows: 30_000, Rows: 30_000, Features: 3072, Width: 3072, Targets: 10}
	for _, c := range []struct {
		budget        Budget
		asked, solver Solver
		keepsMatrix   bool
		warning       string
	}{
		{1e11, Auto, Cholesky, true, "[]"},
		{2e10, Auto, Iterative, true, "Using solver='iterative'"},
		{6e9, Auto, Neighbors, false, "This kernel is costly"},
		{1e11, Neighbors, Neighbors, false, "[]"},
	} {
		plan, warnings, err := choose(t, c.budget, Request{Size: size, Solver: c.asked, Processes: 1, Matrices: 1})
		if plan.Solver != c.solver || plan.KeepsMatrix != c.keepsMatrix || !strings.Contains(warnings, c.warning) || err != nil {
			t.Errorf("%v: plan %+v, warnings %s, error %v", c.budget, plan, warnings, err)
		}
	}
	if _, _, err := choose(t, 1e6, Request{Size: size, Solver: Auto, Processes: 1, Matrices: 1}); !errors.Is(err, ntkcore.ErrMemory) {
		t.Errorf("got %v", err)
	}
}

func TestNoKernelIsLearnedOnTheRowsThatTestIt(t *testing.T) {
	for _, rows := range []int{2, 100, 5000, 30_000} {
		folds := testkit.Must(Budget(1e11).FoldsFor(testkit.NewJob(t), Table{GivenRows: rows, Rows: rows, Features: 5, Coordinates: 5, Targets: 1, Threads: 2}))
		timesHeldOut := make([]int, rows)
		for _, fold := range folds.All {
			heldOut := fold.Solved[len(fold.Solved)-fold.HeldOut:]
			for _, row := range heldOut {
				timesHeldOut[row]++
			}
			isTested := func(row int) bool { return !folds.AreExact && folds.Tests(row) || slices.Contains(heldOut, row) }
			if slices.ContainsFunc(fold.Learned, isTested) || !folds.AreExact && slices.ContainsFunc(fold.Solved, folds.Tests) {
				t.Errorf("%d rows: a fold sees the rows that test it", rows)
			}
		}
		if folds.AreExact != (rows <= 10_000) || folds.AreExact && (slices.Min(timesHeldOut) != 1 || slices.Max(timesHeldOut) != 1) {
			t.Errorf("%d rows: not each is held out once", rows)
		}
	}
}
