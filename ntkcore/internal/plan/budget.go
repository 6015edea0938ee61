// Package plan fits work into a budget of memory: it chooses solvers, folds and the sizes of samples.
package plan

import (
	"cmp"
	"fmt"
	"math"
	"sort"

	"fastntk/ntkcore/internal/fault"
)

// Budget is the bytes that a fit may take. It may be infinite.
type Budget float64

// Of returns the budget of a setting in which 0 means no limit.
func Of(bytes float64) (Budget, error) {
	if !(bytes >= 0) {
		return 0, fault.Invalid("the memory budget must be at least 0, not %g", bytes)
	}
	return Budget(cmp.Or(bytes, math.Inf(1))), nil
}

// Doubles returns the bytes of this many numbers.
func Doubles(count int) Budget { return 8 * Budget(count) }

func (b Budget) String() string { return fault.Bytes(float64(b)) }

// shortfall says that a need exceeds the budget.
func (b Budget) shortfall(need Budget) string {
	return fmt.Sprintf("needs %v, but only %v is available or allowed by max_memory", need, b)
}

// mostRows returns the most rows, up to wanted, whose need is within the budget.
func (b Budget) mostRows(wanted int, need func(rows int) Budget) int {
	return sort.Search(wanted, func(rows int) bool { return need(rows+1) > b })
}
